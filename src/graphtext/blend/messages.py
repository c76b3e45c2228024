"""What a text tells the rows related to it: its scores by ridge regression on embeddings."""

import numpy as np
import pandas as pd

from ..models.targets import targets_of
from ..relations.holdouts import teachers

PENALTIES = np.logspace(-2, 2, 9)  # the candidates, as multiples of the mean eigenvalue of XᵀX
MAX_ROWS = 50_000


def learn_messages(embeddings: np.ndarray, labels: pd.DataFrame) -> np.ndarray:
    """Return the `tables` of `relations.train`, with one that all the graphs share."""
    from sklearn.linear_model import RidgeCV

    targets, width = targets_of(labels), embeddings.shape[1]
    parts, classes = teachers(labels, targets), len(targets.classes)
    tables = np.zeros((len(parts), 1, width, classes), np.float32)
    for table, rows in zip(tables, parts, strict=True):
        rows = np.random.default_rng(0).permutation(rows)[:MAX_ROWS]
        points = embeddings[rows].astype(float)
        if len(rows) > 1 and (scale := points.var(0).mean() * len(rows)) > 1e-9:
            indicators = targets.task.indicators(targets.y[rows], classes)
            table[0] = RidgeCV(scale * PENALTIES).fit(points, indicators).coef_.T.reshape(width, -1)
    return tables
