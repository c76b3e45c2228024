"""A run's pictures and its report, as bytes."""

from typing import Any

import pandas as pd

from ..classifier.model import Classifier
from . import charts
from .canvas import Canvas
from .metrics import TrainingSummary


def draw_plots(metrics: dict[str, Any], training: TrainingSummary | None = None) -> list[bytes]:
    """Return the confusion matrix, the calibration and, if there was training, its curves."""
    drawn = [
        charts.confusion_chart(metrics["confusion_matrix"]),
        charts.calibration_chart(metrics["calibration"]),
    ]
    if curves := _learning_charts(training):
        drawn.append(Canvas.grid(curves, len(curves)))
    return [canvas.png() for canvas in drawn]


def write_report(
    metrics: dict[str, Any],
    predictions: pd.DataFrame,
    model: Classifier,
    training: TrainingSummary | None = None,
    picture: bytes | None = None,
    review: dict[str, Any] | None = None,
) -> bytes:
    """`picture` is the model's own, which its `caption` describes."""
    from .page import report_page

    rows = predictions[predictions["label"].fillna("") != ""]
    learning = _learning_charts(training) if training and training.history else None
    words = model.top_words()
    return report_page(metrics, rows, words, learning, picture, model=model, review=review).encode()


def _learning_charts(training: TrainingSummary | None) -> list[Canvas]:
    if training is None:
        return []
    chosen = training.choices[0].get("epochs") if training.choices else None
    return charts.learning_charts(training.history, chosen)
