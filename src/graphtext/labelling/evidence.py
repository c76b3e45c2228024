"""A corpus's labels as targets for the blend's head, with the copies of a text as one example."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from ..corpus.table import duplicate_key
from ..models.kernel_ridge import BlendSettings, leave_one_out, regress
from ..models.tasks import Task, task_of


def distinct_texts(texts: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Return the place of each distinct text's first copy, and each text's place among those."""
    copy_of = pd.factorize(texts.map(duplicate_key))[0]
    return np.unique(copy_of, return_index=True)[1], copy_of


@dataclass(frozen=True)
class Evidence:
    """`y` and `example_of` have a line for each label given, and `signs` one for each example."""

    task: Task
    classes: list[str]
    y: np.ndarray
    example_of: np.ndarray
    examples: np.ndarray  # the distinct texts that have a label
    signs: np.ndarray  # +1 or -1 for each class, or between them where copies disagree

    @classmethod
    def of(cls, labels: pd.Series, copy_of: np.ndarray) -> Self:
        """`labels` has no empty cell, and `copy_of` numbers each one's text."""
        task = task_of(labels)
        classes, y = task.encode(labels)
        examples, example_of, copies = np.unique(copy_of, return_inverse=True, return_counts=True)
        mean = csr_array((1 / copies[example_of], (example_of, np.arange(len(y)))))
        signs = 2 * (mean @ task.indicators(y, len(classes))) - 1
        return cls(task, classes, y, example_of, examples, signs)

    @property
    def can_tell_apart(self) -> bool:
        return bool((self.signs != self.signs[0]).any())

    def held_out(self, points: np.ndarray, settings: BlendSettings) -> np.ndarray:
        """Score each label's text with a head that saw no label of that text."""
        shares = np.ones(len(self.examples))
        return leave_one_out(points[self.examples], self.signs, shares, settings)[self.example_of]

    def scores(self, points: np.ndarray, settings: BlendSettings) -> np.ndarray:
        """Score every point with a head that saw all the labels."""
        shares = np.ones(len(self.examples))
        return regress(points[self.examples], self.signs, shares, settings).scores(points)

    def calibrated(self, held_out: np.ndarray) -> "LeaveOneOutClassifier":
        task = self.task.fitted(held_out, self.y)
        return LeaveOneOutClassifier(task, self.classes, task.calibrate(held_out, self.y))


@dataclass(frozen=True)
class LeaveOneOutClassifier:
    task: Task
    classes: list[str]
    temperature: float

    def confidence(self, scores: np.ndarray) -> np.ndarray:
        return self.task.confidence(self.task.probabilities(scores, self.temperature))

    def columns(self, scores: np.ndarray) -> dict[str, object]:
        """Return the guesses, under headers that are never taken for a person's labels."""
        names = np.array(self.classes, dtype=object)
        cells = (self.task.cell(list(names[given])) for given in self.task.chosen(scores))
        return {
            "suggested_label": list(map(self.task.shown, cells)),
            "suggested_confidence": self.confidence(scores).round(4),
        }
