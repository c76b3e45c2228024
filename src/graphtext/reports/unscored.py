"""The metrics and the report of a model that had no label to be scored on."""

from typing import Any

import numpy as np
import pandas as pd

from ..classifier.model import Classifier
from ..corpus.output.own_columns import join_other_columns
from .metrics import FORMAT_VERSION, NO_DETAILS, TrainingSummary
from .story import Step
from .summary import cautions, headline

FIRST_STEPS = (
    Step(
        "Read what each class was given.",
        "If a class has the wrong rows, reword its description.",
        "labels",
    ),
    Step(
        "Label a few rows of each class, and train again.",
        "The report can then say how often the model is right.",
    ),
)
EXAMPLES = 3


def describe_unscored(
    corpus: dict[str, Any], recipe: str, training: TrainingSummary, *, model: str
) -> dict[str, Any]:
    """Return the metrics of a run with no label at all. Its scores are null."""
    return {
        "format_version": FORMAT_VERSION,
        "corpus": corpus["name"],
        "model": model,
        "recipe": recipe,
        "setting": "inductive",
        "transductive": False,
        "refit_on_all": False,
        "device": training.device,
        **{name: corpus[name] for name in ("language", "split", "documents", "notes")},
        **NO_DETAILS | training.details,
        **dict.fromkeys(("accuracy", "macro_f1")),
        "unseen_labels": {},
        "warnings": corpus["warnings"] + training.warnings,
    }


def list_guesses(
    model: Classifier,
    texts: pd.DataFrame,
    answers: pd.DataFrame,
    embeddings: np.ndarray | None = None,
) -> pd.DataFrame:
    model = model.recalling(texts["text"], embeddings)
    rows = answers.join(texts)[["origin", "split", "text", "label"]]
    return join_other_columns(rows.join(model.predict_table(rows["text"])), answers)


def write_unscored_report(
    metrics: dict[str, Any], predictions: pd.DataFrame, model: Classifier
) -> bytes:
    """With nothing to score, show what each class was given, for the user to judge."""
    from .page import templates

    given = predictions.sort_values("confidence", ascending=False, kind="stable")
    by_class = dict(list(given.groupby("predicted_label")["text"]))
    texts = {label: by_class.get(label, given["text"][:0]) for label in model.labels}
    spread = {
        label: own.iloc[np.unique(np.linspace(0, len(own) - 1, min(EXAMPLES, len(own)), dtype=int))]
        for label, own in texts.items()
    }
    classes = [(label, len(texts[label]), spread[label].tolist()) for label in model.labels]
    page = templates().get_template("unscored.html.jinja")
    said = {"opening": [headline(metrics)], "cautions": cautions(metrics), "steps": FIRST_STEPS}
    shown = {"name": model.title, "classes": classes, "rows": len(given)}
    return page.render(metrics=metrics, **said, **shown).encode()
