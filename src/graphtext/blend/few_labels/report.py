"""What the metrics say about a blend that was cross-validated."""

from typing import Any

import pandas as pd

from ...corpus.splits.folds import folds_of
from ...models.neighbours import DocumentGraph
from ...models.scores import Scores
from ...models.targets import targets_of
from ...reports.metrics import TrainingSummary
from .cross_validation import FewLabelFit

UNCALIBRATED = (
    "The model learned from the classes' names and descriptions alone, so its confidence is not "
    "calibrated: it is no true chance of being right. It may be wrong about whole classes. "
    "`graphtext suggest` says which rows to label first."
)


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
