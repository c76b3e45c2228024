"""The kernel ridge classifier behind `suggest` and `audit`.

It can score every labelled text as if that text had been left out of training, for the cost of
about two fits. All near-copies of a text count as one example, so they are left out together.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from ..corpus.splits.copies import copy_ids
from ..models.kernel_ridge import leave_one_out, regress
from ..models.tasks import Task, task_of


def distinct_texts(rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Number the texts, near-copies alike. Return the first row of each, and each row's number."""
    text_ids = pd.factorize(np.where(rows["text"].str.strip() == "", -1, copy_ids(rows)))[0]
    return np.unique(text_ids, return_index=True)[1], text_ids


@dataclass(frozen=True)
class CalibratedClassifier:
    """Turns the ridge's scores into labels and confidences."""

    task: Task
    classes: list[str]
    temperature: float

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return self.task.probabilities(scores, self.temperature)

    def confidence(self, scores: np.ndarray) -> np.ndarray:
        return self.task.confidence(self.probabilities(scores))

    def columns(self, scores: np.ndarray) -> dict[str, object]:
        """Return the predictions, under headers that no command mistakes for a person's labels."""
        names = np.array(self.classes, dtype=object)
        cells = (self.task.cell(list(names[chosen])) for chosen in self.task.chosen(scores))
        return {
            "suggested_label": list(map(self.task.shown, cells)),
            "suggested_confidence": self.confidence(scores).round(4),
        }


@dataclass(frozen=True)
class Examples:
    """Labelled rows as regression targets, with one example for each distinct text.

    The methods take `points`, which has a unit vector for each text id, labelled or not.
    """

    task: Task
    classes: list[str]
    y: np.ndarray  # [rows] or [rows, classes], as the task encodes labels
    example_of_row: np.ndarray  # [rows]
    text_ids: np.ndarray  # [examples]
    targets: np.ndarray  # [examples, classes]: +1 or -1, or in between where copies disagree

    @classmethod
    def of(cls, labels: pd.Series, text_ids: np.ndarray) -> Self:
        """`labels` must have no empty cell. `text_ids` come from `distinct_texts`."""
        task = task_of(labels)
        classes, y = task.encode(labels)
        ids, example_of_row, copies = np.unique(text_ids, return_inverse=True, return_counts=True)
        average = csr_array((1 / copies[example_of_row], (example_of_row, np.arange(len(y)))))
        targets = 2 * (average @ task.indicators(y, len(classes))) - 1
        return cls(task, classes, y, example_of_row, ids, targets)

    @property
    def targets_vary(self) -> bool:
        return bool((self.targets != self.targets[0]).any())

    def held_out_scores(self, points: np.ndarray, max_landmarks: int) -> np.ndarray:
        """Score each row with a classifier trained on every other text. Returns [rows, classes]."""
        weights = np.ones(len(self.text_ids))
        scores = leave_one_out(points[self.text_ids], self.targets, weights, max_landmarks)
        return scores[self.example_of_row]

    def held_out_scores_from(
        self, subset: np.ndarray, points: np.ndarray, max_landmarks: int
    ) -> np.ndarray:
        """Like `held_out_scores`, but train only on the examples in `subset`."""
        points = points[self.text_ids]
        training = (points[subset], self.targets[subset], np.ones(len(subset)), max_landmarks)
        scores = regress(*training).scores(points)
        scores[subset] = leave_one_out(*training)
        return scores[self.example_of_row]

    def scores(self, points: np.ndarray, max_landmarks: int) -> np.ndarray:
        """Score every point with a classifier trained on all the examples."""
        weights = np.ones(len(self.text_ids))
        return regress(points[self.text_ids], self.targets, weights, max_landmarks).scores(points)

    def accuracy(self, held_out_scores: np.ndarray) -> float:
        """Return the accuracy or, with several labels a row, the R-precision."""
        return float(self.task.credit(held_out_scores, self.y).mean())

    def calibrate(self, held_out_scores: np.ndarray) -> CalibratedClassifier:
        task = self.task.fitted(held_out_scores, self.y)
        return CalibratedClassifier(task, self.classes, task.calibrate(held_out_scores, self.y))
