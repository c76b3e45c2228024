"""The metrics, predictions and report of a run in which no row has a label to score."""

from typing import Any

import numpy as np
import pandas as pd

from ..classifier.model import Classifier
from ..corpus.output.own_columns import join_other_columns
from .advice import Step
from .metrics import DEFAULT_DETAILS, FORMAT_VERSION, TrainingSummary
from .page import render
from .summary import headline

FIRST_STEPS = (
    Step(
        "Read what each class was given.",
        "If a class has the wrong rows, reword its description.",
        "labels",
    ),
    Step(
        "Label a few rows of each class, and train again.",
        "`graphtext suggest` picks the rows most worth labelling. The report can then say "
        "how often the model is right.",
    ),
)
EXAMPLES_PER_CLASS = 3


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
        **DEFAULT_DETAILS | training.details,
        "accuracy": None,
        "macro_f1": None,
        "unseen_labels": {},
        "warnings": corpus["warnings"] + training.warnings,
    }


def list_guesses(
    model: Classifier,
    texts: pd.DataFrame,
    answers: pd.DataFrame,
    embeddings: np.ndarray | None = None,
) -> pd.DataFrame:
    """Return every row with the model's prediction and the user's own columns."""
    model = model.with_cached_embeddings(texts["text"], embeddings)
    rows = answers.join(texts)[["origin", "split", "text", "label"]]
    return join_other_columns(rows.join(model.predict_table(rows["text"])), answers)


def write_unscored_report(
    metrics: dict[str, Any], predictions: pd.DataFrame, model: Classifier
) -> bytes:
    """Return a report that shows the rows given to each class, for the user to judge."""
    by_confidence = predictions.sort_values("confidence", ascending=False, kind="stable")
    classes = []
    for label in model.labels:
        texts = by_confidence["text"][by_confidence["predicted_label"] == label]
        evenly_spaced = np.linspace(
            0, len(texts) - 1, min(EXAMPLES_PER_CLASS, len(texts)), dtype=int
        )
        classes.append((label, len(texts), texts.iloc[evenly_spaced].tolist()))
    return render(
        "unscored.html.jinja",
        metrics=metrics,
        model=model,
        opening=[headline(metrics)],
        recipe=None,
        steps=FIRST_STEPS,
        classes=classes,
        row_count=len(predictions),
    )
