"""A run's charts, drawn with matplotlib.

Each chart is a function that returns a `Figure`. Pass it to `svg` or `png`, which call it with
graphtext's style in force. matplotlib is slow to import, so import this module only inside the
functions that draw: a run that reuses its charts then never loads it.
"""

import io
import warnings
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import font_manager, style
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator, PercentFormatter

from .confusion import Grid, shorten

MAX_CLASSES_WITH_COUNTS = 25  # a larger matrix has no room for numbers in its cells
MAX_COLOURS = 10  # in matplotlib's colour cycle
PANEL_WIDTH, PANEL_HEIGHT = 3.7, 2.6  # inches: a panel fits a phone's screen without shrinking

BLUE, ORANGE, GREY, PALE, INK = "#2563a8", "#c05f0c", "#77818d", "#e3e7ec", "#1c2430"
FONT = "DejaVu Sans"  # comes with matplotlib
FALLBACK_FONTS = (  # for Chinese, Japanese, Korean and emoji in a PNG, where they are installed
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "WenQuanYi Micro Hei",
    "Arial Unicode MS",
    "Microsoft YaHei",
    "Malgun Gothic",
    "Segoe UI Emoji",
)
STYLE = {
    "font.size": 9,
    "font.sans-serif": [FONT],
    "text.color": INK,
    "text.parse_math": False,  # a label such as $x$ is not a formula
    "axes.edgecolor": PALE,
    "axes.titlesize": "medium",
    "grid.color": PALE,
    "legend.frameon": False,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "xtick.major.pad": 5,
    "ytick.major.pad": 5,
    "savefig.bbox": "tight",
    "savefig.pad_inches": 0.04,
    "svg.fonttype": "none",  # text stays text, so the browser finds a font for any script
    "svg.hashsalt": "graphtext",  # element ids are otherwise random
}


def svg(chart: Callable[..., Figure], *arguments: Any) -> bytes:
    """Draw `chart(*arguments)` as SVG. The same arguments give the same bytes."""
    file = io.BytesIO()
    with style.context(["default", STYLE]), warnings.catch_warnings():
        # matplotlib only measures the text here. The browser draws it, in its own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        chart(*arguments).savefig(file, format="svg", metadata={"Date": None})
    return file.getvalue()


def png(chart: Callable[..., Figure], *arguments: Any) -> bytes:
    """Draw `chart(*arguments)` as PNG. Pass users' text through `escape_missing_glyphs` first."""
    file = io.BytesIO()
    with style.context(["default", STYLE, {"font.family": _installed_fonts()}]):
        chart(*arguments).savefig(file, format="png", dpi=150)
    return file.getvalue()


def escape_missing_glyphs(text: str) -> str:
    """Write each character that a PNG would show as an empty box as its Python escape."""
    font_files = map(font_manager.findfont, _installed_fonts())
    fonts = [font_manager.get_font(file) for file in font_files]
    return "".join(
        char if any(font.get_char_index(ord(char)) for font in fonts) else ascii(char)[1:-1]
        for char in text
    )


def confusion_matrix(grid: Grid) -> Figure:
    """A cell's colour shows its share of the true label's rows."""
    matrix, size, width = grid.counts, len(grid.labels), len(grid.columns)
    rows, columns = np.nonzero(matrix)
    shares = grid.shares[rows, columns]

    with_counts = size <= MAX_CLASSES_WITH_COUNTS
    digits = len(str(matrix.max(initial=0)))
    cell_inches = max(0.3, 0.09 * digits) if with_counts else 0.115
    figure = Figure(figsize=(cell_inches * width, cell_inches * size))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(size, 0))
    axes.hlines(range(size), 0, width, PALE, linewidth=0.6, zorder=0)
    axes.vlines(range(width), 0, size, PALE, linewidth=0.6, zorder=0)
    cells = [
        Rectangle(corner, 1, 1) for corner in zip(columns.tolist(), rows.tolist(), strict=True)
    ]
    shades = np.sqrt(shares)  # so that a rare mistake is still visible
    axes.add_collection(PatchCollection(cells, array=shades, cmap="Blues", clim=(-0.15, 1.1)))
    if with_counts:
        for row, column, share in zip(rows, columns, shares, strict=True):
            count, colour = matrix[row, column], "white" if share > 0.4 else INK
            axes.text(column + 0.5, row + 0.5, count, color=colour, ha="center", va="center")

    middles, names = np.arange(width) + 0.5, list(map(shorten, grid.columns))
    axes.xaxis.tick_top()
    axes.xaxis.set_label_position("top")
    axes.set_xticks(middles, names, rotation=90, rotation_mode="anchor", ha="left", va="center")
    axes.set_yticks(middles[:size], names[:size])
    axes.tick_params(labelsize=9 if with_counts else 7)
    left_out = f" (the {size} largest of {grid.classes:,})" if size < grid.classes else ""
    axes.set_xlabel(f"The model's label{left_out}", loc="left")
    axes.set_ylabel("Your label", loc="top")
    return figure


def calibration(bins: Sequence[Mapping[str, float]]) -> Figure:
    """Draw accuracy against confidence. A dot's area shows its bin's share of the rows."""
    confidence, accuracy, rows = (
        np.array([one[key] for one in bins]) for key in ("confidence", "accuracy", "documents")
    )
    figure, (axes,) = _panels(["Share of rows that were right"], "The model's confidence")
    axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.8)
    axes.plot(confidence, accuracy, color=BLUE)
    areas = 10 + 250 * rows / rows.sum()
    axes.scatter(confidence, accuracy, s=areas, color=BLUE, clip_on=False, zorder=3)
    axes.set(xlim=(0, 1), ylim=(0, 1))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return figure


def score_by_labels(curve: Sequence[Mapping[str, float]], title: str) -> Figure:
    """Draw the score against the number of labels, which about doubles from point to point."""
    figure, (axes,) = _panels([title], "Labelled rows that it learned from")
    axes.plot([point["score"] for point in curve], "o-", color=BLUE, markersize=4, clip_on=False)
    axes.set_xticks(range(len(curve)), [f"{point['labels']:,}" for point in curve])
    axes.set_ylim(0, 1)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return figure


def learning_panels(history: Mapping[str, Sequence[float]]) -> list[str]:
    """Return the titles of the learning curves that can be drawn from `history`."""
    return ["Loss", "Validation accuracy"] if history.get("validation_accuracy") else ["Loss"]


def learning_curves(
    history: Mapping[str, Sequence[float]], chosen_epoch: float | None, titles: Sequence[str]
) -> Figure:
    """Draw the panels named by `titles`, from `learning_panels`, side by side."""

    def plot(axes: Axes, key: str, label: str, colour: str) -> None:
        if values := history.get(key):
            marker = "." if len(values) < 20 else ""
            axes.plot(range(1, len(values) + 1), values, color=colour, marker=marker, label=label)

    figure, panels = _panels(titles, "Epoch")
    for title, axes in zip(titles, panels, strict=True):
        if title == "Loss":
            plot(axes, "train_loss", "training", ORANGE)
            plot(axes, "validation_loss", "validation", BLUE)
            axes.set_ylim(bottom=0)
            if axes.lines:
                axes.legend(loc="upper right")
        else:
            plot(axes, "validation_accuracy", "validation", BLUE)
            low, high = axes.get_ylim()
            axes.set_ylim(max(low, -0.005), min(high, 1.005))
            axes.yaxis.set_major_formatter(PercentFormatter(1))
        if chosen_epoch:
            axes.axvline(chosen_epoch, color=GREY, linewidth=0.8)
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    return figure


def word_neighbours(words: Mapping[str, Mapping[str, Sequence[tuple[str, float]]]]) -> Figure:
    """Draw each word among its neighbours: a row for each word, and a column for each graph.

    `words[word][graph]` lists (neighbour, weight), the heaviest edge first.
    """
    rows, columns = max(len(words), 1), max([1, *map(len, words.values())])
    figure = Figure(figsize=(3.4 * columns, 2.4 * rows))
    grid = figure.add_gridspec(rows, columns, left=0, right=1, bottom=0, top=1, wspace=0)
    for row, (word, graphs) in enumerate(words.items()):
        for column, (graph, neighbours) in enumerate(graphs.items()):
            axes = figure.add_subplot(grid[row, column], xlim=(-1.5, 1.5), ylim=(-1.2, 1.2))
            axes.set_axis_off()
            axes.set_title(graph if neighbours else f"{graph}: none")
            for index, (neighbour, weight) in enumerate(neighbours):
                angle = 2 * np.pi * index / len(neighbours)
                x, y = np.sin(angle), np.cos(angle)
                axes.plot([0, x], [0, y], GREY, linewidth=0.3 + 2.2 * weight / neighbours[0][1])
                _boxed_word(axes, x, y, neighbour, INK, "#e8eff8")
            _boxed_word(axes, 0, 0, word, "white", BLUE)
    return figure


def feature_map(layouts: Mapping[str, np.ndarray], labels: Sequence[str]) -> Figure:
    """Draw each of `layouts`, [documents, 2], as a scatter plot. Large classes get colours."""
    largest = [label for label, _ in Counter(filter(None, labels)).most_common(MAX_COLOURS)]
    figure, panels = _panels([f"The {name}'s features" for name in layouts], "")
    figure.set_figheight(PANEL_WIDTH)
    true_labels = np.array(labels, dtype=object)
    members = [true_labels == label for label in largest]
    is_other = ~np.isin(true_labels, largest)
    for axes, points in zip(panels, layouts.values(), strict=True):
        axes.set(xticks=[], yticks=[])
        x, y = points.T
        axes.scatter(x[is_other], y[is_other], s=6, color="#cfd4da")
        dots = [axes.scatter(x[rows], y[rows], s=6) for rows in members]
    names = [shorten(label) for label in largest]
    panels[-1].legend(dots, names, loc="upper left", bbox_to_anchor=(1, 1), markerscale=2.5)
    return figure


def _panels(titles: Sequence[str], xlabel: str) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(PANEL_WIDTH * len(titles), PANEL_HEIGHT))
    panels = list(figure.subplots(1, len(titles), squeeze=False)[0])
    for axes, title in zip(panels, titles, strict=True):
        axes.set_title(title, loc="left")
        axes.set_xlabel(xlabel)
        axes.grid(axis="y")
    return figure, panels


def _boxed_word(axes: Axes, x: float, y: float, word: str, colour: str, fill: str) -> None:
    box = {"facecolor": fill, "edgecolor": "none", "pad": 3}
    axes.text(x, y, shorten(word, 14), color=colour, bbox=box, ha="center", va="center")


def _installed_fonts() -> list[str]:
    installed = font_manager.get_font_names()
    return [FONT, *(name for name in FALLBACK_FONTS if name in installed)]
