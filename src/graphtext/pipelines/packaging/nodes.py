from dataclasses import fields
from pathlib import Path
from typing import Any

import pandas as pd

from graphtext.classifier.blended import BlendClassifier
from graphtext.classifier.contextual import ContextualClassifier
from graphtext.classifier.model import Classifier
from graphtext.classifier.words import WordClassifier
from graphtext.graphs.settings import WindowSettings
from graphtext.models.blending import BlendSettings, KernelHead
from graphtext.models.contexting.results import Weights
from graphtext.models.contexting.settings import ContextingSettings
from graphtext.models.results import Fits
from graphtext.pipelines.embedding.nodes import sentence_reader
from graphtext.text.encoders.pretrained import PretrainedEncoder
from graphtext.text.encoders.subwords import SubwordReader
from graphtext.text.vocabulary import Tokens


def package_tensorgcn(
    tokens: Tokens,
    graphs: tuple[str, ...],
    fits: Fits,
    labels: pd.DataFrame,
    corpus: dict[str, Any],
    recipe: str,
    metrics: dict[str, Any] | None = None,
) -> Classifier:
    common = _common(fits, labels, corpus, metrics, recipe=recipe, graphs=list(graphs))
    scorer = fits.seeds[0].scorer
    assert scorer is not None
    return WordClassifier(words=tokens.words, cleaning=tokens.cleaning, scorer=scorer, **common)


def package_blend(
    head: KernelHead,
    blend: Fits,
    encoder: PretrainedEncoder,
    settings: BlendSettings,
    *tensorgcn: Any,
) -> Classifier:
    words, network, choices = package_tensorgcn(*tensorgcn), encoder.load(), blend.seeds[0].choices
    kept = {field.name: getattr(words, field.name) for field in fields(words)}
    kept["temperature"] = choices.temperature
    kept["about"] |= {"encoder": _name_of(encoder.name)}
    state = {name: value.numpy() for name, value in network.state_dict().items()}
    return BlendClassifier(
        reader=sentence_reader(encoder, settings.longest),
        encoder=Weights(network.config.to_json_string(), state, {}),
        head=head,
        encoder_weight=choices.encoder_weight or 0,
        **kept,
    )


def package_contexting(
    weights: Weights,
    reader: SubwordReader,
    texts: pd.DataFrame,
    encoder: str,
    graphs: WindowSettings,
    settings: ContextingSettings,
    fits: Fits,
    labels: pd.DataFrame,
    corpus: dict[str, Any],
    recipe: str,
    metrics: dict[str, Any] | None = None,
) -> Classifier:
    model = ContextualClassifier(
        reader=reader,
        window=graphs.window,
        settings=settings,
        eta=fits.seeds[0].choices.eta or 0,
        weights=weights,
        **_common(fits, labels, corpus, metrics, recipe=recipe, encoder=_name_of(encoder)),
    )
    return model.with_top_words(texts["text"][labels["label"] != ""])


def _name_of(encoder: str) -> str:
    """A model that is shared should not tell where its author keeps files."""
    return Path(encoder).name if Path(encoder).expanduser().is_dir() else encoder


def _common(
    fits: Fits,
    labels: pd.DataFrame,
    corpus: dict[str, Any],
    metrics: dict[str, Any] | None,
    **about: Any,
) -> dict[str, Any]:
    """Return what every model keeps of its first seed, with the facts for its card."""
    first = fits.seeds[0]
    labelled = int((labels["label"] != "").sum())
    about |= {"corpus": corpus["name"], "labelled": labelled, "seed": first.seed}
    if metrics is not None:
        about["scores"] = {
            **{name: metrics["seeds"][0][name] for name in ("accuracy", "macro_f1")},
            **{name: metrics[name] for name in ("setting", "refit_on_all")},
            "baseline": metrics["baseline"]["accuracy"],
        }
    return {
        "labels": fits.classes,
        "temperature": first.choices.temperature,
        "text_columns": tuple(corpus["text_columns"]),
        "label_column": corpus["label_column"],
        "language": corpus.get("language", "en"),
        "about": about,
    }
