"""The labels that training may use, encoded as arrays."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..core.errors import GraphtextError
from ..core.lazy import pd
from ..corpus.table import FOLD, TRAIN, VALIDATION
from .tasks import SINGLE_LABEL, Task, task_of


@dataclass(frozen=True)
class Targets:
    """The encoded labels of a corpus, and its training and validation rows.

    Attributes:
        classes: The class names, sorted.
        y: Each row's class index, [rows], or with several labels a row, ones and zeros, [rows,
            classes]. It is -1 for unlabelled rows and test rows.
        train: The positions of the training rows.
        validation: The positions of the validation rows. There may be none.
        task: The `Task` that encoded the labels.
        in_folds: The positions of the rows that cross-validation scores, if it is used.
    """

    classes: list[str]
    y: np.ndarray
    train: np.ndarray
    validation: np.ndarray
    task: Task = SINGLE_LABEL
    in_folds: np.ndarray | None = None

    @property
    def labelled(self) -> np.ndarray:
        """The positions of all rows that have a label."""
        return np.flatnonzero(self.task.is_labelled(self.y))

    @property
    def monitored(self) -> np.ndarray:
        """The rows for early stopping and calibration: those held out, or else `train`."""
        if self.in_folds is not None:
            return self.in_folds
        return self.validation if len(self.validation) else self.train


def targets_of(labels: pd.DataFrame) -> Targets:
    """Encode a table of labels for training.

    Args:
        labels: The dataset `training_labels`, with the columns `split` and `label`. An empty label
            marks an unlabelled row or a test row.

    Returns:
        The `Targets`: `classes`, the encoded labels `y`, the `train` and `validation` rows, and the
        single-label or multi-label `task`.

    Examples:
        >>> import pandas as pd
        >>> labels = pd.DataFrame(
        ...     {"split": ["train", "validation", "test"], "label": ["lost", "late", ""]}
        ... )
        >>> targets = targets_of(labels)
        >>> targets.classes, targets.y.tolist(), targets.train.tolist()
        (['late', 'lost'], [1, 0, -1], [0])
    """
    train, validation = (np.flatnonzero(labels["split"] == name) for name in (TRAIN, VALIDATION))
    task = task_of(labels["label"].unique())
    in_folds = np.flatnonzero(labels[FOLD] >= 0) if FOLD in labels else None
    return Targets(*task.encode(labels["label"]), train, validation, task, in_folds)


def require_finite(loss: float, epoch: int, parameter: str, value: float) -> None:
    """Stop a run that has diverged, and advise lowering the learning rate `parameter`."""
    if not np.isfinite(loss):
        raise GraphtextError(
            f"The loss is not finite at epoch {epoch}: training diverged. "
            f"Lower {parameter}, which is {value:g}."
        )
