"""A text's message to related rows: its scores by ridge regression, and a short embedding."""

import numpy as np
import pandas as pd

from ..models.targets import targets_of
from ..relations.holdouts import Holdout, held_out_parts

PENALTIES = np.logspace(-2, 2, 9)  # the candidates, as multiples of the mean eigenvalue of XᵀX
MAX_ROWS = 50_000
COMPONENTS, MAX_PCA_ROWS = 96, 5000  # the short embedding is the first principal components


def learn_messages(embeddings: np.ndarray, labels: pd.DataFrame) -> np.ndarray:
    """Return the `tables` of `relations.viewing`, with one that all the graphs share."""
    from sklearn.linear_model import RidgeCV

    targets, width = targets_of(labels), embeddings.shape[1]
    parts, classes = held_out_parts(labels), len(targets.classes)
    tables = np.zeros((len(parts), 1, width, classes + min(COMPONENTS, width)), np.float32)
    for (table,), part in zip(tables, parts, strict=True):
        known = Holdout.of(part, labels, targets).known
        order = np.random.default_rng(0).permutation(len(known.rows))
        labelled = order[known.is_labelled[order]][:MAX_ROWS]
        points = embeddings[known.rows[labelled]].astype(float)
        if len(points) > 1 and (scale := points.var(0).mean() * len(points)) > 1e-9:
            ridge = RidgeCV(scale * PENALTIES).fit(points, known.indicators[labelled])
            table[:, :classes] = ridge.coef_.T.reshape(width, -1)
            covariance = np.cov(embeddings[known.rows[order[:MAX_PCA_ROWS]]].T)
            table[:, classes:] = np.linalg.eigh(covariance)[1][:, -COMPONENTS:]
    return tables
