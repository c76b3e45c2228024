"""What is reported of a model that was cross-validated, or had no label to be scored on."""

from typing import Any

import numpy as np
import pandas as pd

from graphtext.classifier.model import Classifier
from graphtext.corpus.folds import folds_of
from graphtext.corpus.own_columns import join_other_columns
from graphtext.graphs.neighbours import DocumentGraph
from graphtext.models.blend.cross_validation import FewLabelFit
from graphtext.models.scores import Scores
from graphtext.models.targets import targets_of
from graphtext.reports.metrics import FORMAT_VERSION, NO_DETAILS, TrainingSummary
from graphtext.reports.story import Step
from graphtext.reports.summary import cautions, headline

UNCALIBRATED = (
    "The model learned from the classes' names and descriptions alone, so its confidence is not "
    "calibrated: it is no true chance of being right. It may be wrong about whole classes. "
    "`graphtext suggest` says which rows to label first."
)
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


def summarise_folds(
    fit: FewLabelFit, scores: Scores, graph: DocumentGraph, labels: pd.DataFrame
) -> TrainingSummary:
    targets = targets_of(labels)
    edges = {"documents": len(graph.rows), "edges": graph.adjacency.nnz // 2}
    details: dict[str, Any] = {"document_graph": edges}
    if not len(rows := targets.train):
        return TrainingSummary(choices=[fit.choices()], details=details, warnings=[UNCALIBRATED])
    values = scores.at(rows).values[0]
    task = targets.task.fitted(values, targets.y[rows])
    scored = task.metrics(
        labels.iloc[rows].assign(predicted_label=task.decide(values, scores.classes))
    )
    kept = {key: scored[key] for name in task.headline for key in (name, f"{name}_interval")}
    details["cross_validation"] = {"folds": len(folds_of(labels)), "rows": len(rows), **kept}
    return TrainingSummary(choices=[fit.choices()], details=details)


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
    from graphtext.reports.page import templates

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
