"""The training summary of a blend with few labels, including its cross-validated scores."""

from typing import Any

import pandas as pd

from ...corpus.splits.folds import folds_of
from ...corpus.table import FOLD
from ...models.neighbours import DocumentGraph
from ...models.out_of_fold import predict_out_of_fold, with_wider_intervals
from ...models.scores import Scores
from ...models.targets import targets_of
from ...reports.metrics import TrainingSummary
from .cross_validation import FewLabelFit

UNCALIBRATED = (
    "The model learned from the classes' names and descriptions alone, so its confidence is not "
    "calibrated: 90% does not mean right 9 times in 10. It may be wrong about whole classes. "
    "`graphtext suggest` says which rows to label first."
)


def summarise_folds(
    fit: FewLabelFit, scores: Scores, graph: DocumentGraph, labels: pd.DataFrame
) -> TrainingSummary:
    targets = targets_of(labels)
    graph_size = {"documents": len(graph.rows), "edges": graph.adjacency.nnz // 2}
    details: dict[str, Any] = {"document_graph": graph_size}
    rows = targets.monitored
    if not len(rows):
        return TrainingSummary(choices=[fit.choices()], details=details, warnings=[UNCALIBRATED])
    task, folds = targets.task, labels[FOLD].to_numpy()[rows]
    values, y = scores.at(rows).values[0], targets.y[rows]
    predicted = predict_out_of_fold(task, 1, values, y, folds, scores.classes)["predicted_label"]
    scored = labels.iloc[rows].assign(predicted_label=predicted.to_numpy())
    metrics = with_wider_intervals(task.metrics(scored))
    details["cross_validation"] = {
        "folds": len(folds_of(labels)),
        "rows": len(rows),
        **{key: metrics[key] for name in task.headline for key in (name, f"{name}_interval")},
    }
    return TrainingSummary(choices=[fit.choices()], details=details)
