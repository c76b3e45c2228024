"""Fair results for rows that chose a threshold or an epoch: the other rows choose for each fold."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..core.lazy import pd
from .tasks import Task

FOLDS = 5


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
