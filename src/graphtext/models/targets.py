"""The labels that training may see."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..core.errors import GraphtextError
from ..core.lazy import pd
from ..corpus.table import TRAIN, VALIDATION
from .tasks import SINGLE_LABEL, Task, task_of


@dataclass(frozen=True)
class Targets:
    """The documents' targets, in the task's form: -1 where unlabelled or kept for the test."""

    classes: list[str]
    y: np.ndarray
    train: np.ndarray
    validation: np.ndarray
    task: Task = SINGLE_LABEL

    @property
    def labelled(self) -> np.ndarray:
        return np.flatnonzero(self.task.is_labelled(self.y))

    @property
    def monitored(self) -> np.ndarray:
        """The documents that decide when to stop: training ones if none could be held out."""
        return self.validation if len(self.validation) else self.train


def targets_of(labels: pd.DataFrame) -> Targets:
    """`labels` has `split` and `label` for each document that the model is given."""
    train, validation = (np.flatnonzero(labels["split"] == name) for name in (TRAIN, VALIDATION))
    task = task_of(labels["label"].unique())
    return Targets(*task.encode(labels["label"]), train, validation, task)


def require_finite(loss: float, epoch: int, parameter: str, value: float) -> None:
    if not np.isfinite(loss):
        raise GraphtextError(
            f"The loss is not finite at epoch {epoch}: training diverged. "
            f"Lower {parameter}, which is {value:g}."
        )
