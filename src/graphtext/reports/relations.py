"""What a run's links and columns added to its score, for metrics.json and as sentences."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..corpus.table import BY_FOLDS
from ..models.out_of_fold import widened
from ..models.paired import paired_test
from ..models.scores import TEXT_ALONE, WITHOUT
from ..models.tasks import Task

SCORED_AS_NEW = (
    "The scored rows were kept out of the graphs of links and columns, and then labelled together "
    "as new rows, from their links to known rows and to each other. None of their labels was read."
)
INDUCTIVE = "So the score is inductive."
TRANSDUCTIVE = "Their texts were in the word graphs, so the score is transductive."
BY_DATE = "No scored row followed a link to a later row."
SHIFTED = (
    "The unlabelled rows have other class proportions than the labelled ones, so an answer that "
    "links or columns inform leans toward the former. A score on the labelled rows cannot show "
    "that gain."
)


def with_gains(
    summary: Mapping[str, Any], rows_by_seed: Sequence[pd.DataFrame], task: Task, split: str
) -> dict[str, Any]:
    """Add to `summary` the accuracy that all the graphs gained, and that each did over the rest."""
    ours = np.stack([task.matches(rows) for rows in rows_by_seed])

    def gain_over(part: str) -> dict[str, Any]:
        tables = (rows.assign(predicted_label=rows[f"label_by_{part}"]) for rows in rows_by_seed)
        paired = paired_test(ours, np.stack([task.matches(rows) for rows in tables]))
        gain, interval = paired.difference, paired.interval
        ends = widened(gain, interval).tolist() if split == BY_FOLDS else list(interval)
        return {"gain": gain, "gain_interval": ends}

    graphs = {name: facts | gain_over(WITHOUT + name) for name, facts in summary["graphs"].items()}
    facts = {name: fact for name, fact in summary.items() if name != "warnings"}
    return facts | gain_over(TEXT_ALONE) | {"graphs": graphs}


def gain_text(facts: Mapping[str, Any]) -> str:
    low, high = (100 * end for end in facts["gain_interval"])
    return f"{100 * facts['gain']:+.1f} points (95% interval {low:+.1f} to {high:+.1f})"


def gain_lines(metrics: Mapping[str, Any]) -> list[str]:
    """Return what the console says of the links and columns."""
    if not (relations := metrics.get("relations")):
        return []
    kinds = {"links" if g["kind"] == "links" else "columns" for g in relations["graphs"].values()}
    alone = f"{metrics['accuracy'] - relations['gain']:.2%}"
    subject = " and ".join(sorted(kinds, reverse=True))
    lines = [f"The text alone has accuracy {alone}. The {subject} add {gain_text(relations)}."]
    for graph in relations["graphs"].values():
        if not graph["used"]:
            lines.append(f"  {graph['name']}: left out, as it did not help on held-out rows")
        elif len(relations["graphs"]) > 1:
            lines.append(f"  {graph['name']}: {gain_text(graph)} over the others")
    return lines


def method_note(metrics: Mapping[str, Any]) -> str:
    """Say how the score was kept honest."""
    sentences = [SCORED_AS_NEW, TRANSDUCTIVE if metrics["transductive"] else INDUCTIVE]
    if metrics["split"].startswith("by date"):
        sentences.append(BY_DATE)
    if metrics["relations"]["shifted"]:
        sentences.append(SHIFTED)
    return " ".join(sentences)
