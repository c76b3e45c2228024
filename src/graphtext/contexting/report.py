"""ConTextING's training summary, and its picture for the report."""

from typing import Any

import numpy as np
import pandas as pd

from ..corpus.labels.sets import strata
from ..models.results import Fits
from ..reports.metrics import TrainingSummary
from .features import Features


def summarise_training(fits: Fits, graph: dict[str, Any]) -> TrainingSummary:
    return TrainingSummary.of(fits, details={"graph": graph})


def draw_feature_map(features: Features, answers: pd.DataFrame) -> bytes:
    """Return an SVG of the encoder's and the graph network's features (the paper's Figure 3)."""
    from ..reports import charts

    labels = strata(answers["label"].iloc[features.rows]).tolist()
    layouts = {name: _tsne(vectors) for name, vectors in features.sides.items()}
    return charts.svg(charts.feature_map, layouts, labels)


def _tsne(vectors: np.ndarray) -> np.ndarray:
    """Return [documents, 2]. With too few distinct vectors for t-SNE, take two of their columns."""
    from sklearn.manifold import TSNE

    if len(np.unique(vectors, axis=0)) <= 3:
        return vectors[:, [0, -1]]
    perplexity = min(30, (len(vectors) - 1) / 3)
    # Fewer and coarser steps than the defaults, which is enough for a small picture.
    tsne = TSNE(perplexity=perplexity, max_iter=400, angle=0.8, random_state=0)
    return np.asarray(tsne.fit_transform(vectors))
