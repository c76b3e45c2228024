"""Fills the templates of report.html, a single file with no script and no network request."""

import re
from base64 import b64encode
from dataclasses import dataclass, field
from functools import cache
from html import escape
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from ..classifier.model import Classifier
from ..corpus.cells import counted
from ..models.tasks import Task, task_of_metrics
from .advice import advised_route, next_steps, threshold_table
from .confusion import Grid, mix_ups, shorten
from .overview import LabelCounts, fraction, opening, row_noun
from .relations import method_note
from .summary import cautions, recipe_line, score_notes

MAX_MISTAKES = 25
MAX_CONFUSIONS = 10
# A stage's cache key covers the files that its modules name, so these must be named here.
INCLUDED_FILES = ("layout.html.jinja", "report.css")
GRAPH_DESCRIPTIONS = {
    "sequential": "Sequential edges join words that occur close together.",
    "syntactic": "Syntactic edges join words that depend on each other in a sentence's grammar.",
    "semantic": "Semantic edges join words that are used with a similar meaning.",
}


@dataclass
class ReportCharts:
    """The SVG images of a report. A section whose image is missing is left out."""

    calibration: bytes
    more_labels: bytes | None = None
    learning: dict[str, bytes] = field(default_factory=dict)  # by title
    picture: bytes | None = None  # the model's own


def render_report(
    metrics: dict[str, Any],
    rows: pd.DataFrame,
    model: Classifier,
    charts: ReportCharts,
    review: dict[str, Any] | None,
) -> bytes:
    """Return the report on `rows`, the scored rows of the dataset `predictions`."""
    task = task_of_metrics(metrics)
    correct = task.matches(rows)
    mistakes = rows[~correct].assign(label=rows["label"][~correct].map(task.shown))
    confusions = mix_ups(rows, task)
    per_class = metrics["per_class"]
    labels = sorted({*per_class, *model.labels})
    labels.sort(key=lambda label: per_class[label]["f1"] if label in per_class else np.inf)
    graphs = metrics.get("graph", {}).get("edges", ())
    label_rules = model.task.settings(model.labels).get("labels", {})
    route = advised_route(rows, correct, model.abstention)
    return render(
        "report.html.jinja",
        metrics=metrics,
        model=model,
        task=task,
        charts=charts,
        review=review,
        opening=opening(metrics, rows, model.about.get("scores")),
        recipe=recipe_line(metrics),
        steps=next_steps(metrics, rows, review, model.abstention),
        score_notes=score_notes(metrics),
        relation_note=method_note(metrics) if "relations" in metrics else None,
        row_count=len(rows),
        row_noun=row_noun(metrics),
        route=route,
        threshold_table=threshold_table(rows, correct, route),
        curve_title=curve_title(task),
        labels=labels,
        counts=LabelCounts.of(rows, task),
        thresholds={label: rule["threshold"] for label, rule in label_rules.items()},
        top_words=model.top_words(),
        confusions=confusions[:MAX_CONFUSIONS],
        confusion_count=len(confusions),
        grid=Grid.of(metrics),
        mistake_count=len(mistakes),
        mistakes=mistakes.nlargest(MAX_MISTAKES, "confidence").to_dict("records"),
        graph_descriptions=[text for name, text in GRAPH_DESCRIPTIONS.items() if name in graphs],
    )


def render(template: str, metrics: dict[str, Any], **values: Any) -> bytes:
    """Fill a template that extends layout.html.jinja. Every value is escaped."""
    page = _environment().get_template(template)
    return page.render(metrics=metrics, cautions=cautions(metrics), **values).encode()


def curve_title(task: Task) -> str:
    """Name the score that the section "Would more labels help?" plots."""
    return "Rows that it got right" if task.exclusive else "Labels among its top choices"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined
    )
    environment.filters |= {
        "percent": "{:.1%}".format,
        "points": lambda share: f"{100 * share:+.1f}",
        "count": "{:,}".format,
        "of": fraction,
        "counted": counted,
        "shorten": shorten,
        "backticks_as_code": _backticks_as_code,
        "data_url": _data_url,
    }
    return environment


def _backticks_as_code(text: str) -> str:
    return re.sub("`(.+?)`", r"<code>\1</code>", escape(text))


def _data_url(svg: bytes) -> str:
    """In an <img>, an SVG is its own document: its ids and styles cannot clash with the page's."""
    return "data:image/svg+xml;base64," + b64encode(svg).decode()
