"""Fair results for rows that also trained the model, or chose a threshold or an epoch for it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.lazy import pd
from .tasks import Task

FOLDS = 5
# With 100 to 300 labels of banking77, a cross-validated accuracy's error has a standard deviation
# this many times that of as many independent rows.
CROSS_VALIDATION_SPREAD = 1.2


def with_wider_intervals(metrics: dict[str, Any]) -> dict[str, Any]:
    """Return cross-validated `metrics`, with each `NAME_interval` stretched around its `NAME`.

    Each row trains the models that score the others, so the rows' errors are correlated, and an
    interval for independent rows is too narrow. See Bates, Hastie and Tibshirani (2023),
    "Cross-validation: what does it estimate and how well does it do it?".
    """
    wider = {
        key: widened(score, metrics[key]).clip(0, 1)
        for name, score in metrics.items()
        if (key := f"{name}_interval") in metrics
    }
    return metrics | {key: interval.tolist() for key, interval in wider.items()}


def widened(score: float, interval: Sequence[float]) -> np.ndarray:
    """Stretch the interval of a cross-validated `score` around it."""
    return score + CROSS_VALIDATION_SPREAD * (np.array(interval) - score)


def predict_out_of_fold(
    task: Task,
    temperature: float,
    scores: np.ndarray,
    y: np.ndarray,
    folds: np.ndarray,
    classes: Sequence[str],
) -> pd.DataFrame:
    """Return `task.columns` for each row, with `task.fitted` to the rows of the other folds.

    A threshold for each label can fit the noise in a few rows, so it would flatter their score.
    `scores` are held-out ones, `y` has their labels, and `folds` has each row's fold.
    """
    tables = []
    for fold in np.unique(folds):
        is_inside = folds == fold
        fitted = task.fitted(scores[~is_inside], y[~is_inside])
        table = fitted.columns(fitted.probabilities(scores[is_inside], temperature), classes)
        tables.append(table.set_axis(np.flatnonzero(is_inside)))
    return pd.concat(tables).sort_index()


def optimism(credits: np.ndarray) -> float:
    """Return how far the best of several accuracies overstates what its model gets on new texts.

    `credits` is [candidates, rows], from `Task.credit`. Part of the best candidate's lead is luck.
    So each fold is scored by the candidate that is best on the other folds, or the mean of a tie.
    """
    by_fold = np.stack([credits[:, fold::FOLDS].sum(1, dtype=float) for fold in range(FOLDS)], 1)
    totals = by_fold.sum(1)
    elsewhere = totals[:, None] - by_fold
    fair = np.average(by_fold, 0, np.isclose(elsewhere, elsewhere.max(0), rtol=0)).sum()
    return float(totals.max() - fair) / credits.shape[1]
