"""The report's opening paragraphs, for a reader who knows no statistics.

`rows` are always the scored rows, with `label`, `predicted_label` and `confidence`.
"""

from collections import Counter
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from ..corpus.cells import counted
from ..corpus.splits.folds import BY_FOLDS
from ..models.tasks import Task, task_of_metrics

FEW_ROWS = 100  # fewer scored rows give only a rough score


@dataclass(frozen=True)
class LabelCounts:
    """For each label: the rows that have it, the rows predicted to have it, and those with both."""

    true: Counter[str]
    predicted: Counter[str]
    correct: Counter[str]

    @classmethod
    def of(cls, rows: pd.DataFrame, task: Task) -> Self:
        counts = cls(Counter(), Counter(), Counter())
        pairs = Counter(zip(rows["label"], rows["predicted_label"], strict=True))
        for (label, predicted_label), count in pairs.items():
            true, predicted = set(task.names(label)), set(task.names(predicted_label))
            counts.true.update(dict.fromkeys(true, count))
            counts.predicted.update(dict.fromkeys(predicted, count))
            counts.correct.update(dict.fromkeys(true & predicted, count))
        return counts


def opening(
    metrics: dict[str, Any], rows: pd.DataFrame, card_scores: dict[str, Any] | None = None
) -> list[str]:
    """Return a paragraph on how good the model is, and one on what to compare that with.

    `card_scores` are the scores from training. They are compared when there is no baseline.
    """
    task = task_of_metrics(metrics)
    counts, correct = LabelCounts.of(rows, task), int(task.matches(rows).sum())
    score = f"{correct:,} of {counted(len(rows), row_noun(metrics))} ({correct / len(rows):.1%})"
    if task.exclusive:
        result = f"The model gave the right label to {score}."
    else:
        found = counts.correct.total()
        result = (
            f"Of the true labels, the model found {fraction(found, counts.true.total())}. Of the "
            f"labels that it gave, {fraction(found, counts.predicted.total())} were right. It got "
            f"every label right on {score}."
        )
    paragraphs = [f"{result} {_what_to_expect(metrics, len(rows))}"]
    if comparison := _comparison(metrics, counts, len(rows), card_scores):
        paragraphs.append(comparison)
    return paragraphs


def fraction(part: int, whole: int) -> str:
    """Format as "3 of 4 (75.0%)"."""
    return f"{part:,} of {whole:,}" + (f" ({part / whole:.1%})" if whole else "")


def row_noun(metrics: dict[str, Any]) -> str:
    """Return what to call a scored row. Cross-validation and `evaluate` have no test set."""
    has_test_set = "split" in metrics and metrics["split"] != BY_FOLDS
    return "test row" if has_test_set else "labelled row"


def leaked_rows(metrics: dict[str, Any]) -> int:
    """Count the scored rows that were trained on. They are scored only if there is no other."""
    overlap = metrics.get("trained_on") or {}
    return 0 if "other_rows" in overlap else int(overlap.get("rows", 0))


def _saved_seed_scores(metrics: dict[str, Any]) -> dict[str, Any]:
    """Return the scores of the first seed, whose model is the one that is saved."""
    return dict(metrics.get("seeds", [metrics])[0])


def _what_to_expect(metrics: dict[str, Any], row_count: int) -> str:
    """Say how the score was measured, and what accuracy to expect on new texts."""
    if leaked := leaked_rows(metrics):
        return f"But it had learned from {leaked:,} of those rows, so expect less on new text."
    if metrics.get("split") == BY_FOLDS:
        method = "Each was labelled by a copy of the model that had not been shown its label. "
    elif "split" in metrics:
        method = "Those rows were set aside, so it had not been shown their labels. "
    elif metrics.get("trained_on"):
        method = ""
    else:
        method = (
            "This score holds only if it was not trained on those rows. A model this old keeps "
            "no record of that. "
        )
    low, high = _saved_seed_scores(metrics)["accuracy_interval"]
    right = "right" if task_of_metrics(metrics).exclusive else "wholly right"
    rough = " So few rows give only a rough score." if row_count < FEW_ROWS else ""
    return f"{method}On more texts like these, expect {low:.0%} to {high:.0%} to be {right}.{rough}"


def _comparison(
    metrics: dict[str, Any], counts: LabelCounts, row_count: int, card_scores: dict[str, Any] | None
) -> str:
    task, sentences = task_of_metrics(metrics), []
    metric, _ = task.headline
    measure = "" if task.exclusive else ", on a measure that counts missed and wrong labels alike"
    if baseline := metrics.get("baseline"):
        ours, theirs = _saved_seed_scores(metrics)[metric], baseline[metric]
        if task.exclusive:
            result = f"got {round(theirs * row_count):,} right ({theirs:.1%})"
        else:
            result = f"scores {theirs:.1%} to the model's {ours:.1%}{measure}"
        sentences.append(
            "A standard word-counting method, the baseline, learned from the same rows and "
            f"{result}."
        )
        winner = "The model" if ours > theirs else "The baseline"
        if abs(ours - theirs) < 1e-9:
            sentences.append("The two are tied.")
        elif baseline["p_value"] > 0.05:
            sentences.append(f"{winner} is ahead, but on this many rows that could be chance.")
        else:
            sentences.append(f"{winner} is ahead, by more than chance would explain.")
    elif card_scores and metric in card_scores:
        sentences.append(
            f"When it was trained it scored {card_scores[metric]:.1%} on rows that it had not "
            f"learned from, and here it scores {metrics[metric]:.1%}{measure}."
        )
    if task.exclusive:
        majority = max(counts.true.values())
        sentences.append(
            f"Always giving the commonest label would get {majority:,} right "
            f"({majority / row_count:.1%})."
        )
    return " ".join(sentences)
