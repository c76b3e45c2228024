"""What the metrics and the report say about a ConTextING."""

from typing import Any

import pandas as pd

from ..corpus.labels.sets import strata
from ..models.results import Fits
from ..reports import charts
from ..reports.metrics import TrainingSummary
from .features import Features

QUICK_TSNE = {"max_iter": 400, "angle": 0.8}


def summarise_training(fits: Fits, graph: dict[str, Any]) -> TrainingSummary:
    return TrainingSummary.of(fits, details={"graph": graph})


def draw_feature_map(features: Features, answers: pd.DataFrame) -> bytes:
    """Draw the encoder's and the graph network's features by t-SNE, as in the paper's Figure 3."""
    labels = strata(answers["label"].iloc[features.rows]).tolist()
    planes = {side: charts.tsne(points, **QUICK_TSNE) for side, points in features.sides.items()}
    return charts.feature_chart(planes, labels).svg()
