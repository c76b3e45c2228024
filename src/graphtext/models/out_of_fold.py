"""Predictions for the rows that calibrated a model, from thresholds that the other rows chose."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..core.lazy import pd
from .tasks import Task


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
