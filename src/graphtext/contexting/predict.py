"""A saved ConTextING model. torch is imported when it first scores a text."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from safetensors.numpy import load_file, save

from ..classifier.card import quote, rare_words_fact
from ..classifier.encoder_files import read_encoder, write_encoder
from ..classifier.model import Classifier, Contributions, strongest_words
from ..core.imports import check_trusted
from ..text.encoders.subwords import SubwordReader, Subwords
from ..text.encoders.weights import Weights
from ..text.rare_words import Copies, is_shared
from ..text.tokens import EMAIL, NUMBER
from ..text.vocabulary import every_word
from .graph import document_graphs
from .settings import LAYERS, ContextingSettings

CANDIDATE_WORDS = 2000  # the commonest words, among which each class's top words are found
TOP_WORDS = 10


@dataclass(frozen=True, eq=False, kw_only=True)
class ContextualClassifier(Classifier):
    """A trained ConTextING: its tokenizer, the network's weights, and the chosen η."""

    kind: ClassVar[str] = "contexting"
    title: ClassVar[str] = "ConTextING"
    caption: ClassVar[tuple[str, str]] = (
        "Document features",
        "Each dot is a test row, placed (by t-SNE) near those that the model finds similar. The "
        "commonest labels have colours. Labels that overlap here are hard to tell apart.",
    )
    files: ClassVar[tuple[str, ...]] = ("encoder", "network.safetensors")
    libraries: ClassVar[tuple[str, ...]] = (
        "tokenizers",
        "torch",
        "torch-geometric",
        "transformers",
    )

    reader: SubwordReader = field(repr=False)
    window: int
    settings: ContextingSettings
    eta: float
    weights: Weights = field(repr=False)
    class_words: dict[str, list[str]] = field(default_factory=dict, repr=False)

    def top_words(self, count: int = 10) -> dict[str, list[str]]:
        return {label: words[:count] for label, words in self.class_words.items()}

    def with_top_words(self, texts: Iterable[str]) -> Self:
        """Find each class's top words, by scoring each common, shared word as a text."""
        texts = list(texts)
        found = every_word(texts, "unicode")
        counts = found.counts()
        shared = is_shared(counts, Copies.among(texts))
        document_frequency = Counter(
            found.words[word] for word in counts.indices[shared[counts.indices]].tolist()
        )
        del document_frequency[EMAIL], document_frequency[NUMBER]
        common = dict(document_frequency.most_common(CANDIDATE_WORDS))
        if not common:
            return self
        scores = self.decision_function(list(common))
        log_frequency = np.log(list(common.values()))
        top_words = strongest_words(
            self.labels, list(common), scores - scores.mean(0), log_frequency, TOP_WORDS, self.task
        )
        return replace(self, class_words=top_words).with_facts(rare_words=False)

    def facts(self) -> dict[str, str]:
        return {
            "Encoder": f"{quote(self.about['encoder'])}, whose own licence also applies",
            "Network": f"variant `{self.settings.variant}`, layer {quote(self.settings.layer)}, "
            f"η = {self.eta:g}, over {self.reader.units} graphs",
            "Ignores": f"all but the first {self.reader.limit:,} tokens of a text",
        }

    def holds(self) -> list[str]:
        held = ["Weights that were fitted to the texts, and may have memorised parts of them."]
        if words := set().union(*self.class_words.values()):
            held.append(f"{len(words):,} top words of the labels. {rare_words_fact(self)}")
        return held

    def write(self, folder: Path) -> dict[str, Any]:
        (folder / "network.safetensors").write_bytes(save(self.weights.rest))
        return {
            "reader": write_encoder(folder, self.weights, self.reader),
            "network": asdict(self.settings),
            "window": self.window,
            "eta": self.eta,
            "class_words": self.class_words,
        }

    @classmethod
    def read(cls, folder: Path, settings: dict[str, Any], **common: Any) -> Self:
        weights, reader = read_encoder(folder, settings["reader"])
        return cls(
            reader=reader,
            settings=ContextingSettings(**settings["network"]),
            weights=replace(weights, rest=load_file(folder / "network.safetensors")),
            **{name: settings[name] for name in ("window", "eta", "class_words")},
            **common,
        )

    def require_trust(self, trusted: str | None) -> None:
        layer = self.settings.layer
        if layer not in LAYERS:
            check_trusted("layer", layer, trusted)

    def features(self, texts: list[str]) -> Subwords:
        return self.reader.read(texts)

    def scores(self, features: Subwords) -> np.ndarray:
        from .batches import Documents
        from .inference import predict_outputs
        from .model import mix

        documents = Documents(features, document_graphs(features, self.window))
        lengths = documents.lengths
        rows = np.arange(len(lengths))
        outputs = self._network.run(
            lambda network: predict_outputs(network, documents.batch, rows, lengths)
        )
        return mix(outputs, self.eta, self.task).numpy()

    def known(self, features: Subwords) -> np.ndarray:
        return features.known

    def cuts(self, texts: list[str]) -> list[bool]:
        return self.reader.cuts(texts)

    def _contributions(self, text: str, label: int) -> Contributions:
        return super()._contributions(self.reader.part_read(text), label)

    @cached_property
    def _network(self) -> Any:
        from ..core.devices import PlacedNetwork
        from .inference import restore

        build = partial(restore, self.weights, len(self.labels), self.settings, task=self.task)
        return PlacedNetwork(build, self.device)
