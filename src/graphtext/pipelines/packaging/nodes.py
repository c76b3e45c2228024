from pathlib import Path
from typing import Any

import pandas as pd

from graphtext.classifier.contextual import ContextualClassifier
from graphtext.classifier.model import Classifier
from graphtext.classifier.words import WordClassifier
from graphtext.graphs.settings import WindowSettings
from graphtext.models.contexting.results import Weights
from graphtext.models.contexting.settings import ContextingSettings
from graphtext.models.results import Fits
from graphtext.text.subwords import SubwordReader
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
    name = Path(encoder).name if Path(encoder).expanduser().is_dir() else encoder
    model = ContextualClassifier(
        reader=reader,
        window=graphs.window,
        settings=settings,
        eta=fits.seeds[0].choices.eta or 0,
        weights=weights,
        **_common(fits, labels, corpus, metrics, recipe=recipe, encoder=name),
    )
    return model.with_top_words(texts["text"][labels["label"] != ""])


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
