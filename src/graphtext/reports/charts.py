"""The charts of a run. Most are as wide as a phone's screen, so that their text need not shrink."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ..core.printing import printable
from .canvas import INK, Canvas, Point, text_width

BLUE, ORANGE, GREY, PALE = "#2563a8", "#c05f0c", "#77818d", "#e3e7ec"
PALETTE = (
    *("#1f77b4", "#ff7f0e", "#2ca02c", "#d62728", "#9467bd"),
    *("#8c564b", "#e377c2", "#555555", "#bcbd22", "#17becf"),
)
MOST_CLASSES, NUMBERED_CLASSES = 100, 25
WIDTH, HEIGHT = 356, 250
SHARES = {share: f"{share:.0%}" for share in (0, 0.25, 0.5, 0.75, 1)}


class Plot(Canvas):
    """A canvas with axes. `across` and `up` are their ticks, the first and last at the ends."""

    LEFT, RIGHT, TOP, BOTTOM = 48, WIDTH - 26, 32, HEIGHT - 44

    def __init__(
        self, title: str, below: str, across: Mapping[float, str], up: Mapping[float, str]
    ) -> None:
        super().__init__(WIDTH, HEIGHT)
        self._across, self._up = (min(across), max(across)), (min(up), max(up))
        self.text((4, 12), title, "start")
        self.text(((self.LEFT + self.RIGHT) / 2, HEIGHT - 10), below)
        for value, name in up.items():
            y = self.at(0, value)[1]
            self.line([(self.LEFT, y), (self.RIGHT, y)], PALE)
            self.text((self.LEFT - 7, y), name, "end", 11)
        for value, name in across.items():
            self.text((self.at(value, 0)[0], self.BOTTOM + 14), name, size=11)

    def at(self, x: float, y: float) -> Point:
        return (
            float(np.interp(x, self._across, (self.LEFT, self.RIGHT))),
            float(np.interp(y, self._up, (self.BOTTOM, self.TOP))),
        )

    def curve(self, xs: Sequence[float], ys: Sequence[float], colour: str) -> list[Point]:
        points = [self.at(x, y) for x, y in zip(xs, ys, strict=True) if np.isfinite(y)]
        if len(points) > 1:
            self.line(points, colour, 2)
        for point in points if len(points) < 20 else ():
            self.dot(point, 3, colour)
        return points


def confusion_chart(matrix: Mapping[str, Any]) -> Canvas:
    counts = np.array(matrix["counts"]).reshape(len(matrix["labels"]), len(matrix["labels"]))
    support = counts.sum(axis=1)
    shown = np.sort(np.argsort(-support, kind="stable")[:MOST_CLASSES])
    labels = [short(matrix["labels"][i]) for i in shown]
    cells = counts[np.ix_(shown, shown)]
    shares = cells / np.maximum(support[shown, None], 1)

    few = len(shown) <= NUMBERED_CLASSES
    size = 12 if few else 9
    cell = max(28, 7 * len(str(cells.max(initial=0))) + 4) if few else 11
    margin = int(max((text_width(label, size) for label in labels), default=0)) + 30
    end = margin + cell * len(shown)
    cut = f" (the {len(shown)} largest of {len(counts):,})" if len(shown) < len(counts) else ""
    canvas = Canvas(max(end + 2, margin + 120), max(end + 2, margin + 70))
    canvas.text((margin, 10), f"The model's label{cut}", "start")
    canvas.text((10, margin), "Your label", "end", upright=True)
    for edge in range(margin, end + 1, cell):
        canvas.line([(margin, edge), (end, edge)], PALE)
        canvas.line([(edge, margin), (edge, end)], PALE)
    for place, label in enumerate(labels):
        middle = margin + cell * (place + 0.5)
        canvas.text((margin - 5, middle), label, "end", size)
        canvas.text((middle, margin - 5), label, "start", size, upright=True)
    for row, column in np.argwhere(cells).tolist():
        left, top, share = margin + cell * column, margin + cell * row, shares[row, column]
        canvas.box(left, top, cell, cell, _blue(0.12 + 0.88 * min(share, 1) ** 0.5))
        if few:
            ink = "#ffffff" if share > 0.45 else INK
            canvas.text(
                (left + cell / 2, top + cell / 2), str(cells[row, column]), "middle", 11, ink
            )
    return canvas


def calibration_chart(bins: Sequence[Mapping[str, float]]) -> Canvas:
    plot = Plot("Share of rows that were right", "The model's confidence", SHARES, SHARES)
    plot.line([plot.at(0, 0), plot.at(1, 1)], GREY)
    points = plot.curve([b["confidence"] for b in bins], [b["accuracy"] for b in bins], BLUE)
    rows = sum(line["documents"] for line in bins)
    for point, line in zip(points, bins, strict=True):
        plot.dot(point, 2 + 9 * (line["documents"] / rows) ** 0.5, BLUE)
    return plot


def growth_chart(curve: Sequence[Mapping[str, float]], title: str) -> Canvas:
    """Each point has about twice the labels of the one before."""
    sizes = {float(place): f"{point['labels']:,}" for place, point in enumerate(curve)}
    plot = Plot(title, "Labelled rows that it learned from", sizes, SHARES)
    plot.curve(list(sizes), [point["score"] for point in curve], BLUE)
    return plot


def learning_charts(history: Mapping[str, Sequence[float]], chosen: float | None) -> list[Canvas]:
    """Return the loss and, if rows were held out, their accuracy."""
    epochs = range(1, len(history.get("train_loss", ())) + 1)
    across = _ticks(0, max(len(epochs), 4), "{:,.0f}".format)
    names = {"train_loss": ("training", ORANGE), "validation_loss": ("validation", BLUE)}
    losses = {name: history[name] for name in names if name in history}
    highest = max((v for line in losses.values() for v in line if np.isfinite(v)), default=1)
    plots = [Plot("Loss", "Epoch", across, _ticks(0, highest, "{:.3g}".format))]
    for place, (name, values) in enumerate(losses.items()):
        plots[0].curve(epochs, values, names[name][1])
        plots[0].text((Plot.RIGHT - 75 * place, 12), names[name][0], "end", colour=names[name][1])
    if accuracy := history.get("validation_accuracy"):
        low = max(0, min(*accuracy, max(accuracy) - 0.04))
        up = _ticks(low, max(*accuracy, 0.04), "{:.0%}".format)
        plots.append(Plot("Validation accuracy", "Epoch", across, up))
        plots[1].curve(epochs, accuracy, BLUE)
    for plot in plots if chosen else ():
        x = plot.at(chosen or 0, 0)[0]
        plot.line([(x, Plot.TOP), (x, Plot.BOTTOM)], GREY)
    return list(plots)


def neighbours_chart(words: Mapping[str, Mapping[str, Sequence[tuple[str, float]]]]) -> Canvas:
    """Draw each word among its strongest neighbours in each graph. Thicker edges weigh more."""
    stars = [_star(word, *graph) for word, graphs in words.items() for graph in graphs.items()]
    return Canvas.grid(stars, max(map(len, words.values()), default=1))


def feature_chart(sides: Mapping[str, np.ndarray], labels: Sequence[str]) -> Canvas:
    """`sides` are the documents' places in a plane, which are coloured by their true class."""
    largest = [label for label, _ in Counter(filter(None, labels)).most_common(len(PALETTE))]
    colours, parts = dict(zip(largest, PALETTE, strict=False)), []
    for side, points in sides.items():
        parts.append(part := Canvas(330, 330))
        part.text((165, 12), f"The {side}'s features")
        part.line([(8, 24), (322, 24), (322, 328), (8, 328), (8, 24)], PALE)
        spread = (points - points.min(axis=0)) / np.ptp(points, axis=0).clip(min=1e-9)
        for (x, y), label in zip(spread.tolist(), labels, strict=True):
            part.dot((20 + 290 * x, 34 + 284 * y), 2.5, colours.get(label, "#cfd4da"))
    parts.append(key := Canvas(330, 330))
    for place, (label, colour) in enumerate(colours.items()):
        key.dot((16, 40 + 22 * place), 5, colour)
        key.text((28, 40 + 22 * place), short(label), "start")
    return Canvas.grid(parts, len(parts))


def tsne(features: np.ndarray, **options: Any) -> np.ndarray:
    """Lay documents out by t-SNE, unless they are too few or all alike."""
    from sklearn.manifold import TSNE

    if len(np.unique(features, axis=0)) <= 3:
        return features[:, [0, -1]]
    layout = TSNE(perplexity=min(30, (len(features) - 1) / 3), random_state=0, **options)
    return np.asarray(layout.fit_transform(features))


def short(text: str, longest: int = 30) -> str:
    text = printable(" ".join(text.split()))
    return text if len(text) <= longest else text[: longest - 1] + "…"


def _star(word: str, graph: str, neighbours: Sequence[tuple[str, float]]) -> Canvas:
    canvas, (x, y) = Canvas(330, 230), (165, 125)

    def node(at: Point, name: str, fill: str, ink: str) -> None:
        width = text_width(name := short(name, 14), 12) + 8
        canvas.box(at[0] - width / 2, at[1] - 10, width, 20, fill)
        canvas.text(at, name, colour=ink)

    canvas.text((x, 14), graph if neighbours else f"{graph}: none", size=13)
    for place, (neighbour, weight) in enumerate(neighbours):
        angle = 2 * np.pi * place / len(neighbours)
        end = (x + 110 * np.sin(angle), y - 82 * np.cos(angle))
        canvas.line([(x, y), end], GREY, 0.4 + 3 * weight / neighbours[0][1])
        node(end, neighbour, "#e8eff8", INK)
    node((x, y), word, BLUE, "#ffffff")
    return canvas


def _ticks(low: float, high: float, name: Callable[[float], str]) -> dict[float, str]:
    """Return round values that span `low` to `high` in about five steps."""
    rough = (high - low) / 5 or 0.2
    unit = 10.0 ** np.floor(np.log10(rough))
    step = next(size * unit for size in (1, 2, 5, 10) if size * unit >= rough * 0.999)
    first, last = int(np.floor(low / step + 1e-6)), int(np.ceil(high / step - 1e-6))
    return {float(n * step): name(n * step) for n in range(first, max(last, first + 1) + 1)}


def _blue(strength: float) -> str:
    return "#" + "".join(f"{round(255 - strength * (255 - c)):02x}" for c in (16, 74, 143))
