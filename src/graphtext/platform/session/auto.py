"""`--model auto`: the model and encoder for a corpus, on this machine."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...core.errors import GraphtextError
from ...core.nested import flatten
from ...corpus.cells import counted
from ...corpus.language import other_language
from ...corpus.splits.folds import count_labels, label_regime, tests_by_date
from ...corpus.table import Corpus
from ...labelling.spelling import NO_ENCODER
from ...text.encoders.pretrained import PretrainedEncoder
from ...text.encoders.subwords import MAX_TOKENS
from ...text.spacy_models import MODEL_NAME, find_model
from ..config.loader import ConfigLoader
from ..config.parameters import Parameters

log = logging.getLogger(__name__)

LARGE = "sentence-transformers/all-mpnet-base-v2"
SMALL = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

FEW_LABELS = 1000  # with no more than this, a tenth is too few to validate on, so folds are used
CHARACTERS_PER_TOKEN = 4.5
PASSAGE_OVERHEAD = 1.1  # each sentence of a long text has its own special tokens
LARGE_SPEED = 350  # tokens a second, in float32 on one CPU thread
INT8_GAIN, MAX_THREADS = 2.5, 16
TIMES_AS_FAST = {SMALL: 5, MULTILINGUAL: 2.5}  # as LARGE
MAX_EMBEDDING_SECONDS = 600


@dataclass
class Choice:
    """`overrides` are parameters by dotted name. `reasons` are sentences for the user."""

    model: str = "blend"
    overrides: dict[str, Any] = field(default_factory=dict)
    reasons: list[str] = field(default_factory=list)

    def announce(self) -> None:
        encoder = f", with {self.overrides['blend.encoder']}" if self.model == "blend" else ""
        log.info("%s", "\n  ".join([f"auto chose --model {self.model}{encoder}:", *self.reasons]))


def choose(corpus: Corpus, loader: ConfigLoader) -> Choice:
    """Choose what the user has not set, and fetch the pretrained models that the choice needs.

    Raises GraphtextError if an encoder is needed, or was named, and cannot be loaded.
    """
    given, texts = dict(flatten(loader.given())), corpus.rows["text"].tolist()
    choice, parameters = _choose_language(texts, loader)
    labelled, unlabelled = count_labels(corpus, parameters.split)
    has_no_labels = bool(corpus.descriptions and not labelled)
    without_encoder = "tensorgcn" if parameters.read.has_relations else "linear"
    may_choose_model = not (corpus.descriptions or _names_encoder(parameters, given))
    if may_choose_model and (asked := _asks_for_network(loader)):
        choice.model = "tensorgcn"
        choice.reasons.append(f"You set {', '.join(asked)}, which only TensorGCN reads.")
    elif (
        may_choose_model
        and (seconds := _seconds_with_quickest(texts, parameters)) > MAX_EMBEDDING_SECONDS
    ):
        choice.model = without_encoder
        cost = _describe_time(seconds, texts)
        choice.reasons.append(f"An encoder would take {cost}. To wait, use --model blend.")
    elif not _choose_encoder(choice, texts, parameters, given):
        if has_no_labels:
            raise GraphtextError(
                "With no labelled row, training needs an encoder, and none can be loaded. Connect "
                "to the network, give --encoder a folder, or label some rows."
            )
        choice.model = without_encoder
        choice.reasons.append(
            "No encoder that is quick enough is on this machine, or can be downloaded."
        )
    elif _choose_folds(choice, corpus, parameters, labelled, unlabelled):
        return choice
    _drop_missing_models(choice, parameters, given)
    return choice


def encoder_to_compare(texts: list[str], loader: ConfigLoader) -> dict[str, Any]:
    """Choose the language and the encoder as `auto` would, and return them as overrides.

    If no encoder can be loaded, it is `none`, which compares texts by their spelling.
    """
    choice, parameters = _choose_language(texts, loader)
    if parameters.blend.encoder.lower() == NO_ENCODER:
        return choice.overrides
    if _choose_encoder(choice, texts, parameters, dict(flatten(loader.given()))):
        lines = [f"Comparing texts with {choice.overrides['blend.encoder']}:", *choice.reasons]
        log.info("%s", "\n  ".join(lines))
        return choice.overrides
    log.warning(
        "No encoder is on this machine, and none could be downloaded, so texts are compared by "
        "their spelling alone. Give an encoder's folder with --encoder, or use `--encoder none` to "
        "skip the download."
    )
    return choice.overrides | {"blend.encoder": NO_ENCODER}


def _choose_language(texts: list[str], loader: ConfigLoader) -> tuple[Choice, Parameters]:
    choice, parameters = Choice(), loader.parameters
    is_default = parameters.language == "en" and "language" not in (loader.runtime_params or {})
    if is_default and (found := other_language(texts, "en")):
        choice.overrides["language"] = found
        choice.reasons.append(f"The text looks like the language '{found}'.")
        parameters = loader.overridden(choice.overrides).parameters
    return choice, parameters


def _asks_for_network(loader: ConfigLoader) -> list[str]:
    recipe = loader.parameters.recipe
    return [f"recipe={recipe}"] * (recipe != "tuned") + loader.network_settings()


def _names_encoder(parameters: Parameters, given: Collection[str]) -> bool:
    is_given = "encoder" in given or "blend.encoder" in given
    default = LARGE if parameters.language == "en" else MULTILINGUAL
    return is_given or parameters.blend.encoder != default


def _choose_encoder(
    choice: Choice, texts: Sequence[str], parameters: Parameters, given: Collection[str]
) -> bool:
    """Add an encoder to `choice`. Return False if none can be loaded."""
    if _names_encoder(parameters, given):
        choice.overrides["blend.encoder"] = parameters.blend.encoder
        choice.reasons.append("The encoder is the one that you named.")
        return True
    seconds = _seconds_with_large(texts, parameters)
    cost = _describe_time(seconds, texts)
    if parameters.language != "en":
        wanted, reason = [MULTILINGUAL], f"This encoder reads '{parameters.language}'."
    elif seconds <= MAX_EMBEDDING_SECONDS:
        wanted, reason = [LARGE, SMALL], f"This is the more accurate encoder, and takes {cost}."
    else:
        wanted, reason = [SMALL], f"This is the quicker encoder. The other would take {cost}."
    usable = next(filter(_can_load, wanted), None)
    if usable is None:
        return False
    choice.overrides["blend.encoder"] = usable
    choice.reasons.append(reason if usable == wanted[0] else f"{wanted[0]} cannot be downloaded.")
    return True


def _describe_time(seconds: float, texts: Sequence[str]) -> str:
    time = f"about {counted(round(seconds / 60), 'minute')}" if seconds > 60 else "under a minute"
    return f"{time} for {counted(len(texts), 'text')} on this machine"


def _seconds_with_quickest(texts: Sequence[str], parameters: Parameters) -> float:
    quickest = SMALL if parameters.language == "en" else MULTILINGUAL
    return _seconds_with_large(texts, parameters) / TIMES_AS_FAST[quickest]


def _seconds_with_large(texts: Sequence[str], parameters: Parameters) -> float:
    """Estimate the time from the texts' length, so that one machine always makes one choice."""
    import torch

    from ...core.devices import resolve_device

    device = resolve_device(parameters.device)
    lengths = (min(MAX_TOKENS, 2 + len(text) / CHARACTERS_PER_TOKEN) for text in texts)
    tokens = sum(n * PASSAGE_OVERHEAD if n > parameters.blend.longest else n for n in lengths)
    threads = min(torch.get_num_threads(), MAX_THREADS) if device.type == "cpu" else 100
    gain = 1 if parameters.blend.precision == "float32" else INT8_GAIN
    return tokens / (LARGE_SPEED * threads * gain)


def _can_load(name: str) -> bool:
    encoder = PretrainedEncoder(name)
    try:
        encoder.tokenizer(encoder.sentence_settings.lowercase)
        encoder.load()
    except GraphtextError:
        return False
    return True


def _choose_folds(
    choice: Choice, corpus: Corpus, parameters: Parameters, labelled: int, unlabelled: int
) -> bool:
    """Decide whether the blend is cross-validated, and return that."""
    may_choose_folds = parameters.split.cross_validate == "auto" and not tests_by_date(corpus)
    is_few = label_regime(corpus, parameters.split) != "many"
    if may_choose_folds and not is_few and 0 < labelled <= FEW_LABELS:
        choice.overrides["split.cross_validate"] = is_few = True
    rows = f"{counted(labelled, 'labelled row')} and {unlabelled:,} unlabelled"
    if not is_few:
        plan = "a linear model and the encoder vote, at a weight chosen on held-out rows"
    elif not labelled:
        plan = "it learns from the classes' names and descriptions, through the document graph"
    else:
        plan = "it trains on every label, and is tuned by cross-validation"
    choice.reasons.append(f"With {rows}, {plan}.")
    return is_few


def _drop_missing_models(choice: Choice, parameters: Parameters, given: Collection[str]) -> None:
    """Leave out the parser or the word vectors if they cannot be downloaded."""
    uses_spacy = choice.model == "tensorgcn" and parameters.parser == "spacy"
    parses = uses_spacy and "syntactic" in parameters.graphs
    for key, name, lost in (
        ("parsing.model", parses and parameters.parsing.model, "the syntactic graph"),
        ("vectors", parameters.uses_vectors and parameters.vectors, "pretrained word vectors"),
    ):
        if name and key not in given and MODEL_NAME.fullmatch(name):
            try:
                find_model(name)
            except GraphtextError:
                choice.overrides[key] = None
                choice.reasons.append(f"{name} cannot be downloaded, so it does without {lost}.")
