"""report.html: one file with no script, which asks for nothing from the network."""

import io
import re
from base64 import b64encode
from collections.abc import Mapping, Sequence
from functools import cache
from html import escape
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from ..classifier.folder import built_in_class
from ..classifier.model import Classifier
from ..corpus.cells import counted
from ..models.tasks import task_of_metrics
from .canvas import Canvas
from .charts import calibration_chart, confusion_chart, growth_chart
from .story import Tally, cuts, next_steps, opening, rows_called, share
from .summary import cautions, particulars, recipe_line

MOST_MISTAKES = 25
MOST_CONFUSIONS = 10
PARTS = ("layout.html.jinja", "report.css")  # named here, so that editing one renews the stage
GRAPHS = {
    "sequential": "Sequential edges join words that occur close together.",
    "syntactic": "Syntactic edges join words that depend on each other in a sentence's grammar.",
    "semantic": "Semantic edges join words that are used with a like meaning.",
}


def report_page(
    metrics: dict[str, Any],
    rows: pd.DataFrame,
    top_words: Mapping[str, Sequence[str]],
    learning: Any = None,
    picture: bytes | None = None,
    kind: type[Classifier] | None = None,
    *,
    model: Classifier | None = None,
    review: dict[str, Any] | None = None,
) -> str:
    """`rows` are the scored ones: `origin`, `text`, `label`, `predicted_label`, `confidence`.

    `learning` is a list of canvases, or a matplotlib figure. `review` is from `review_labels`.
    """
    kind = kind or (type(model) if model else built_in_class(metrics["model"]))
    assert kind is not None
    task = task_of_metrics(metrics)
    right = task.matches(rows)
    wrong = rows[~right].assign(label=rows["label"][~right].map(task.shown))
    scores = metrics["per_class"]
    labels = sorted({*scores, *top_words, *(model.labels if model else ())})
    labels.sort(key=lambda label: scores[label]["f1"] if label in scores else np.inf)
    curve = (review or {}).get("curve", ())
    measure = "Rows that it got right" if task.exclusive else "Labels among its top choices"
    built = metrics.get("graph", {}).get("edges", ())
    about = model.about if model else {}
    page = templates().get_template("report.html.jinja")
    return page.render(
        metrics=metrics,
        task=task,
        name=kind.title,
        about=about,
        opening=opening(metrics, rows, about.get("scores")),
        recipe=recipe_line(metrics),
        cautions=cautions(metrics),
        steps=next_steps(metrics, rows, review, model.abstention if model else None),
        particulars=particulars(metrics),
        rows=len(rows),
        rows_called=rows_called(metrics),
        cuts=cuts(rows, right),
        calibration=calibration_chart(metrics["calibration"]),
        review=review,
        growth=growth_chart(curve, measure) if len(curve) > 1 else None,
        measure=measure,
        labels=labels,
        tally=Tally.of(rows, task),
        thresholds=_label_thresholds(model) if model else {},
        top_words=top_words,
        confusion=confusion_chart(metrics["confusion_matrix"]),
        confusions=_confusions(metrics["confusion_matrix"]),
        wrong=len(wrong),
        mistakes=wrong.nlargest(MOST_MISTAKES, "confidence").to_dict("records"),
        learning=[learning] if hasattr(learning, "savefig") else learning,
        picture=picture,
        caption=kind.caption,
        graphs=[text for name, text in GRAPHS.items() if name in built],
    )


@cache
def templates() -> Environment:
    pages = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined
    )
    pages.filters |= {"percent": "{:.1%}".format, "count": "{:,}".format, "svg": _data_address}
    pages.filters |= {"of": share, "counted": counted, "with_code": _with_code}
    return pages


def _label_thresholds(model: Classifier) -> dict[str, float]:
    rules = model.task.settings(model.labels).get("labels", {})
    return {label: rule["threshold"] for label, rule in rules.items()}


def _confusions(matrix: Mapping[str, Any]) -> list[tuple[str, str, int]]:
    labels = matrix["labels"]
    counts = np.array(matrix["counts"]).reshape(len(labels), len(labels))
    pairs = [(labels[a], labels[b], int(counts[a, b])) for a, b in np.argwhere(counts) if a != b]
    return sorted(pairs, key=lambda pair: -pair[2])[:MOST_CONFUSIONS]


def _with_code(text: str) -> str:
    return re.sub("`(.+?)`", r"<code>\1</code>", escape(text))


def _data_address(figure: Any) -> str:
    if isinstance(figure, Canvas):
        figure = figure.svg()
    elif not isinstance(figure, bytes):
        figure.savefig(buffer := io.BytesIO(), format="svg", bbox_inches="tight")
        figure = buffer.getvalue()
    return "data:image/svg+xml;base64," + b64encode(figure).decode()
