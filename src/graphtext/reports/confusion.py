"""The report's grid of true against predicted labels, and its list of the commonest mix-ups."""

from collections import Counter
from dataclasses import dataclass
from itertools import product
from typing import Any, Self

import numpy as np
import pandas as pd

from ..core.printing import printable
from ..models.tasks import Task, task_of_metrics

MAX_CLASSES = 100
MISSED = "(missed)"


@dataclass(frozen=True)
class Grid:
    """A confusion matrix of the largest classes.

    With several labels a row, a label may be missed with no other given in its place. So the last
    column counts the misses, and a line's cells need not add up to its rows.
    """

    labels: list[str]
    columns: list[str]
    counts: np.ndarray  # [labels, columns]
    support: np.ndarray  # [labels]: the rows that have the label
    classes: int  # how many there are, shown or not

    @classmethod
    def of(cls, metrics: dict[str, Any]) -> Self:
        labels = metrics["confusion_matrix"]["labels"]
        counts = np.reshape(metrics["confusion_matrix"]["counts"], (len(labels), len(labels)))
        if task_of_metrics(metrics).exclusive:
            support, classes = counts.sum(axis=1), len(labels)
        else:
            support = np.array([metrics["per_class"][label]["support"] for label in labels], int)
            classes = len(metrics["per_class"])
        shown = np.sort(np.argsort(-support, kind="stable")[:MAX_CLASSES])
        counts, support = counts[np.ix_(shown, shown)], support[shown]
        labels = columns = [labels[index] for index in shown]
        if not task_of_metrics(metrics).exclusive:
            counts = np.column_stack([counts, support - counts.diagonal()])
            columns = [*labels, MISSED]
        return cls(labels, columns, counts, support, classes)

    @property
    def shares(self) -> np.ndarray:
        """Each cell as a share of its label's rows."""
        return self.counts / self.support.clip(min=1)[:, None]


def mix_ups(rows: pd.DataFrame, task: Task) -> list[tuple[tuple[str, str], int]]:
    """Count the rows that missed one label and wrongly got another, the commonest pair first."""
    pairs: Counter[tuple[str, str]] = Counter()
    for cells, count in Counter(zip(rows["label"], rows["predicted_label"], strict=True)).items():
        true, predicted = (set(task.names(cell)) for cell in cells)
        pairs.update(dict.fromkeys(product(true - predicted, predicted - true), count))
    return sorted(pairs.items(), key=lambda pair: (-pair[1], pair[0]))


def shorten(text: str, max_length: int = 30) -> str:
    """Fit `text` on one line. The middle is cut, because long labels often start alike."""
    text = printable(" ".join(text.split()))
    if len(text) <= max_length:
        return text
    tail = max_length // 3
    return f"{text[: max_length - tail - 1]}…{text[-tail:]}"
