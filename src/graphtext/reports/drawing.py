"""The two stages that draw charts: as PNG for kedro viz and MLflow, and as SVG in the report."""

from dataclasses import replace
from typing import Any

import pandas as pd

from ..classifier.model import Classifier
from ..corpus.table import SEEN
from ..models.tasks import task_of_metrics
from .confusion import Grid
from .metrics import TrainingSummary
from .page import ReportCharts, curve_title, render_report


def draw_plots(metrics: dict[str, Any], training: TrainingSummary | None = None) -> list[bytes]:
    """Return PNGs of the confusion matrix, the calibration and, given `training`, its curves."""
    from . import charts

    grid, escaped = Grid.of(metrics), charts.escape_missing_glyphs
    grid = replace(grid, columns=list(map(escaped, grid.columns)))
    plots = [
        charts.png(charts.confusion_matrix, grid),
        charts.png(charts.calibration, metrics["calibration"]),
    ]
    if training:
        history, epoch = training.history, training.chosen_epoch
        panels = charts.learning_panels(history)
        plots.append(charts.png(charts.learning_curves, history, epoch, panels))
    return plots


def write_report(
    metrics: dict[str, Any],
    predictions: pd.DataFrame,
    model: Classifier,
    training: TrainingSummary | None = None,
    picture: bytes | None = None,
    review: dict[str, Any] | None = None,
) -> bytes:
    """Return report.html.

    `picture` is the model's own SVG, which `model.caption` describes. `review` is the dataset
    `label_review`.
    """
    from . import charts

    drawn = ReportCharts(
        calibration=charts.svg(charts.calibration, metrics["calibration"]),
        picture=picture,
    )
    if review and len(review.get("curve", ())) > 1:
        title = curve_title(task_of_metrics(metrics))
        drawn.more_labels = charts.svg(charts.score_by_labels, review["curve"], title)
    if training and training.history:
        history, epoch = training.history, training.chosen_epoch
        for title in charts.learning_panels(history):  # one image each, to stack on a phone
            drawn.learning[title] = charts.svg(charts.learning_curves, history, epoch, [title])
    scored = predictions[predictions["label"].fillna("") != ""]
    if metrics["documents"].get(SEEN):
        scored = scored[scored["split"] != SEEN]
    return render_report(metrics, scored, model, drawn, review)
