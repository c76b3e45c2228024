import io
import subprocess
import sys
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.image import imread
from reports.scored import answered, metrics_of

from graphtext.reports import charts
from graphtext.reports.confusion import Grid
from graphtext.reports.drawing import draw_plots
from graphtext.reports.metrics import TrainingSummary

pytestmark = pytest.mark.filterwarnings("error")

AWKWARD = ["$x$", r"$\frac{$", "<b>", "_hidden", "中文", "🙂", "हिन्दी", "a & \x01"]
METRICS = metrics_of(answered([0.9, 0.6], [True, False]))


def texts_in(svg):
    return [element.text for element in ElementTree.fromstring(svg).findall(".//{*}text")]


def grid(labels, counts):
    return Grid.of(METRICS | {"confusion_matrix": {"labels": labels, "counts": counts}})


def matrix_png(labels):
    counts = np.eye(len(labels), dtype=int).tolist()
    return draw_plots(METRICS | {"confusion_matrix": {"labels": labels, "counts": counts}})[0]


def test_a_matrix_shades_each_cell_by_its_share_of_the_true_label():
    (axes,) = charts.confusion_matrix(grid(["a", "b"], [[1, 9], [0, 0]])).axes
    counts = {text.get_position(): text.get_text() for text in axes.texts}
    assert counts == {(0.5, 0.5): "1", (1.5, 0.5): "9"}
    cells = axes.collections[-1]
    assert [tuple(path.vertices[0]) for path in cells.get_paths()] == [(0, 0), (1, 0)]
    light, dark = cells.to_rgba(cells.get_array())[:, :3].sum(axis=1)
    assert dark < light < 3


def test_a_large_matrix_keeps_the_largest_classes_and_says_so():
    labels = [f"c{n}" for n in range(102)]
    (axes,) = charts.confusion_matrix(grid(labels, np.diag(np.arange(102)))).axes
    assert [label.get_text() for label in axes.get_yticklabels()] == labels[2:]
    assert "the 100 largest of 102" in axes.get_xlabel()


@pytest.mark.parametrize(
    "arguments",
    [
        (charts.confusion_matrix, grid(AWKWARD, np.eye(8, dtype=int))),
        (charts.word_neighbours, {"word": {"graph": [(word, 1.0) for word in AWKWARD], "b": []}}),
        (charts.feature_map, {"encoder": np.arange(16).reshape(8, 2)}, AWKWARD),
    ],
)
def test_users_text_is_drawn_as_it_is(arguments, caplog):
    assert {*AWKWARD[:-1], "a & \\x01"} <= set(texts_in(charts.svg(*arguments)))
    assert not caplog.records


def test_long_labels_that_start_alike_stay_distinct():
    svg = charts.svg(
        charts.confusion_matrix, grid(["x" * 200 + "one", "x" * 200 + "two"], np.eye(2))
    )
    shown = {text for text in texts_in(svg) if text.startswith("x")}
    assert {(len(text), text[-3:]) for text in shown} == {(30, "one"), (30, "two")}


def test_a_png_tells_labels_apart_even_without_a_font_for_them(caplog):
    assert matrix_png(AWKWARD) != matrix_png([label.replace("中", "日") for label in AWKWARD])
    assert charts.escape_missing_glyphs("é\U0010fffd") == "é\\U0010fffd"
    assert not caplog.records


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
    figure = charts.learning_curves(history, None, charts.learning_panels(history))
    assert sum(len(axes.lines) for axes in figure.axes) == len(history)
    for axes in figure.axes:
        low, high = axes.get_ylim()
        values = np.array([value for line in axes.lines for value in line.get_ydata()])
        assert all(low <= value <= high for value in values[np.isfinite(values)])
    plots = draw_plots(METRICS, TrainingSummary(history=history, choices=[{"epochs": 1}]))
    assert [imread(io.BytesIO(plot)).min() < 0.5 for plot in plots] == [True] * 3


def test_a_model_with_no_top_word_still_gets_a_picture():
    assert texts_in(charts.svg(charts.word_neighbours, {})) == []


def test_charts_neither_depend_on_nor_change_the_users_matplotlib_settings():
    def draw():
        return charts.svg(charts.calibration, METRICS["calibration"]), draw_plots(METRICS)

    expected = draw()
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30, "svg.fonttype": "path"}):
        before = matplotlib.rcParams.copy()
        assert draw() == expected
        assert dict(dict.items(matplotlib.rcParams)) == dict(dict.items(before))


@pytest.mark.slow
def test_matplotlib_is_imported_only_to_draw_and_pyplot_never():
    code = """
import sys
import graphtext.blend.pipeline, graphtext.contexting.pipeline, graphtext.reports.evaluation
assert "matplotlib" not in sys.modules
from graphtext.reports import charts
charts.png(charts.score_by_labels, [dict(labels=1, score=1)], "a")
assert "matplotlib.pyplot" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)
