"""The release's matplotlib figures. A run draws its own with `reports.charts`, which is quicker."""

import io
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter

from graphtext.reports.charts import in_plane, short

BLUE, ORANGE, GREY = "#2563a8", "#d9731a", "#9aa3ad"
MOST_CLASSES, COLOURED_CLASSES, LONGEST_LABEL = 100, 20, 36

STYLE: Any = {
    "font.size": 9,
    "font.family": "sans-serif",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "text.parse_math": False,  # a label with two dollar signs is not a formula
    "svg.fonttype": "none",  # the browser has fonts for every script
    "svg.hashsalt": "graphtext",
}


@rc_context(STYLE)
def render(figure: Figure, kind: str) -> bytes:
    """Return the figure as `png` or `svg`, the same bytes each time."""
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(buffer, format=kind, dpi=110, bbox_inches="tight", metadata={"Date": None})
    return buffer.getvalue()


@rc_context(STYLE)
def confusion_figure(matrix: Mapping[str, Any]) -> Figure:
    counts = np.array(matrix["counts"])
    support = counts.sum(axis=1)
    shown = np.sort(np.argsort(-support, kind="stable")[:MOST_CLASSES])
    labels = [short(matrix["labels"][i], LONGEST_LABEL) for i in shown]
    cells = counts[np.ix_(shown, shown)]
    shares = cells / np.maximum(support[shown, None], 1)

    few = len(shown) <= 25
    side = 1.8 + (0.3 if few else 0.11) * len(shown)
    figure = Figure(figsize=(side, side))
    axes = figure.subplots()
    axes.imshow(np.sqrt(shares), cmap="Blues", vmin=0, vmax=1, interpolation="none")
    size = 9 if few else 6
    axes.set_xticks(range(len(shown)), labels, rotation=90, fontsize=size)
    axes.set_yticks(range(len(shown)), labels, fontsize=size)
    axes.set(xlabel="Predicted", ylabel="True")
    if len(shown) < len(counts):
        axes.set_title(f"The {len(shown)} largest of {len(counts):,} classes")
    for row, column in np.argwhere(cells) if few else ():
        colour = "white" if shares[row, column] > 0.4 else "black"
        axes.text(column, row, cells[row, column], ha="center", va="center", color=colour, size=7)
    return figure


@rc_context(STYLE)
def learning_figure(history: Mapping[str, Sequence[float]], chosen_epoch: int) -> Figure:
    figure = Figure(figsize=(9, 2.8))
    loss, accuracy = figure.subplots(1, 2, gridspec_kw={"wspace": 0.3})
    epochs = np.arange(1, len(history["train_loss"]) + 1)
    dots: dict[str, Any] = {"marker": "."} if len(epochs) < 20 else {}
    loss.plot(epochs, history["train_loss"], color=ORANGE, label="training, with dropout", **dots)
    if validated := "validation_loss" in history:
        loss.plot(epochs, history["validation_loss"], color=BLUE, label="validation", **dots)
        accuracy.plot(epochs, history["validation_accuracy"], color=BLUE, **dots)
    accuracy.set_visible(validated)
    accuracy.yaxis.set_major_formatter(PercentFormatter(1, decimals=1))
    for axes, title in ((loss, "Loss"), (accuracy, "Validation accuracy")):
        axes.axvline(chosen_epoch, color=GREY, linestyle="--", label="chosen epoch")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set(xlabel="Epoch", title=title)
    loss.legend()
    return figure


@rc_context(STYLE)
def calibration_figure(bins: Sequence[Mapping[str, float]]) -> Figure:
    confidence, accuracy, documents = (
        np.array([line[key] for line in bins]) for key in ("confidence", "accuracy", "documents")
    )
    figure = Figure(figsize=(3.8, 3.8))
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color=GREY, linestyle="--")
    axes.plot(confidence, accuracy, color=BLUE, linewidth=1)
    axes.scatter(confidence, accuracy, s=8 + 250 * documents / documents.sum(), color=BLUE)
    axes.set(xlabel="Confidence", ylabel="Share that was right")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    return figure


@rc_context(STYLE)
def neighbours_figure(words: Mapping[str, Mapping[str, Sequence[tuple[str, float]]]]) -> Figure:
    """Draw each word among its strongest neighbours in each graph. Thicker edges weigh more."""
    columns = max(map(len, words.values()), default=1)
    figure = Figure(figsize=(3.9 * columns, 2.8 * max(1, len(words))))
    for row, (word, graphs) in enumerate(words.items()):
        for column, (name, neighbours) in enumerate(graphs.items()):
            axes = figure.add_subplot(len(words), columns, row * columns + column + 1)
            title = name if neighbours else f"{name}: none"
            axes.set(xlim=(-1.5, 1.5), ylim=(-1.25, 1.25), title=title)
            axes.set_axis_off()
            for place, (neighbour, weight) in enumerate(neighbours):
                angle = 2 * np.pi * place / len(neighbours)
                x, y = 1.1 * np.sin(angle), np.cos(angle)
                axes.plot([0, x], [0, y], color=GREY, lw=0.3 + 2.5 * weight / neighbours[0][1])
                _node(axes, x, y, neighbour, "#e8eff8", "black")
            _node(axes, 0, 0, word, BLUE, "white")
    return figure


@rc_context(STYLE)
def feature_figure(sides: Mapping[str, np.ndarray], labels: Sequence[str]) -> Figure:
    """Lay each side's document features out by t-SNE, coloured by their true class."""
    largest = [label for label, _ in Counter(filter(None, labels)).most_common(COLOURED_CLASSES)]
    palette = colormaps["tab10" if len(largest) <= 10 else "tab20"]
    colours = {label: palette(place) for place, label in enumerate(largest)}
    fills = [colours.get(label, (0.85, 0.85, 0.85, 1)) for label in labels]
    figure = Figure(figsize=(4.4 * len(sides), 4))
    for place, (side, features) in enumerate(sides.items(), 1):
        points = in_plane(features)
        axes = figure.add_subplot(1, len(sides), place, title=f"The {side}'s features")
        axes.scatter(points[:, 0], points[:, 1], s=9, c=fills)
        axes.set_axis_off()
    keys = [Patch(color=colour) for colour in colours.values()]
    names = [short(label, LONGEST_LABEL) for label in colours]
    figure.legend(keys, names, loc="center left", bbox_to_anchor=(0.9, 0.5))
    return figure


def _node(axes: Axes, x: float, y: float, word: str, fill: str, ink: str) -> None:
    box = {"boxstyle": "round", "facecolor": fill, "edgecolor": "none"}
    axes.text(x, y, short(word, 16), ha="center", va="center", color=ink, bbox=box)
