"""report.html: one file with no script, which asks for nothing from the network."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from graphtext.classifier.folder import KINDS
from graphtext.classifier.model import Classifier
from graphtext.models.tasks import task_of_metrics
from graphtext.reports.plots import calibration_figure, confusion_figure, render
from graphtext.reports.summary import findings, headline

MOST_MISTAKES = 25
MOST_CONFUSIONS = 10


def report_page(
    metrics: dict[str, Any],
    rows: pd.DataFrame,
    top_words: Mapping[str, Sequence[str]],
    learning: Figure | None = None,
    picture: bytes | None = None,
    kind: type[Classifier] | None = None,
) -> str:
    """`rows` are the scored ones: `origin`, `text`, `label`, `predicted_label`, `confidence`."""
    kind = kind or KINDS[metrics["model"]]
    task = task_of_metrics(metrics)
    right = task.matches(rows)
    wrong = rows[~right].assign(label=rows["label"][~right].map(task.shown))
    matrix = metrics["confusion_matrix"]
    pairs = pd.DataFrame(matrix["counts"], matrix["labels"], matrix["labels"], int).stack()
    pairs = pairs[pairs > 0]
    pairs = pairs[[label != other for label, other in pairs.index]]
    scores = metrics["per_class"]
    labels = sorted({*scores, *top_words})
    f1 = [scores[label]["f1"] if label in scores else np.inf for label in labels]
    return (
        templates()
        .get_template("report.html.jinja")
        .render(
            metrics=metrics,
            task=task,
            headline=headline(metrics),
            findings=findings(metrics),
            labels=[labels[i] for i in np.argsort(f1, kind="stable")],
            top_words=top_words,
            confusion=confusion_figure(metrics["confusion_matrix"]),
            confusions=list(pairs.nlargest(MOST_CONFUSIONS).items()),
            calibration=calibration_figure(metrics["calibration"]),
            thresholds=_thresholds(rows, right),
            mistakes=wrong.nlargest(MOST_MISTAKES, "confidence").to_dict("records"),
            learning=learning,
            picture=picture,
            name=kind.title,
            caption=kind.caption,
        )
    )


def templates() -> Environment:
    pages = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined
    )
    pages.filters |= {"percent": "{:.1%}".format, "count": "{:,}".format, "svg": _data_address}
    return pages


def _thresholds(rows: pd.DataFrame, right: np.ndarray) -> list[tuple[float, float, float]]:
    """Return, for some minimum confidences, the share of rows answered and their accuracy."""
    answered = {least: rows["confidence"] >= least for least in (0, 0.5, 0.7, 0.8, 0.9, 0.95)}
    return [(k, kept.mean(), right[kept].mean()) for k, kept in answered.items() if kept.any()]


def _data_address(figure: Figure | bytes) -> str:
    svg = figure if isinstance(figure, bytes) else render(figure, "svg")
    return "data:image/svg+xml;base64," + b64encode(svg).decode()
