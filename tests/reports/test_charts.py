import io
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from reports.scored import answered, metrics_of

from graphtext.reports.canvas import Canvas
from graphtext.reports.charts import Plot, confusion_chart, learning_charts
from graphtext.reports.drawing import draw_plots
from graphtext.reports.metrics import TrainingSummary


def darkness(png):
    return 255 - np.array(Image.open(io.BytesIO(png)).convert("L"), dtype=int)


def test_a_matrix_is_darkest_where_its_rows_went():
    chart = confusion_chart({"labels": ["<a> & \x01", "中文"], "counts": [[1, 9], [0, 0]]})
    drawing = ElementTree.fromstring(chart.svg())
    assert {"<a> & \\x01", "中文", "1", "9"} <= set(drawing.itertext())
    few, most = (shape.points[0] for shape in chart.shapes if shape.kind == "box")
    assert (most[0] > few[0], most[1]) == (True, few[1])
    pixels = darkness(chart.png())
    at = [pixels[2 * y + 4, 2 * x + 4] for x, y in (most, few, (few[0], few[1] + 30))]
    assert at[0] > at[1] > at[2] == 0


@pytest.mark.parametrize("upright", [False, True])
def test_text_begins_or_ends_at_its_place(upright):
    for anchor in ("start", "end"):
        canvas = Canvas(100, 100)
        canvas.text((50, 50), "Ωmega", anchor, upright=upright)
        inked = np.flatnonzero(darkness(canvas.png()).any(axis=int(upright)))
        assert (inked.min() >= 100) if (anchor == "start") != upright else (inked.max() <= 100)


@pytest.mark.parametrize(
    "history",
    [
        {},
        {"train_loss": [0.0]},
        {"train_loss": [2e4, float("nan"), 1], "validation_loss": [3, 2, float("inf")]},
        {"train_loss": [1] * 300, "validation_accuracy": [1.0] * 300},
        {"train_loss": [1, 0.5], "validation_accuracy": [0.0, 0.0]},
    ],
)
def test_any_history_is_drawn_inside_its_axes(history):
    for chart in learning_charts(history, 1):
        points = [p for shape in chart.shapes if shape.kind != "text" for p in shape.points]
        assert all(Plot.LEFT <= x <= Plot.RIGHT and Plot.TOP <= y <= Plot.BOTTOM for x, y in points)
    rows = answered([0.9, 0.6], [True, False])
    pictures = draw_plots(metrics_of(rows), TrainingSummary(history=history))
    assert [darkness(picture).any() for picture in pictures] == [True] * 3


def test_drawing_does_not_import_matplotlib():
    draw = (
        "import sys; from graphtext.reports import charts, drawing, page;"
        "charts.calibration_chart([]).png(); assert 'matplotlib' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", draw], check=True)
