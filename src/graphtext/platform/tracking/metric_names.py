"""The names of the validation metrics, chosen so that one name in MLflow is one measure.

Stages call their validation score "accuracy" whatever the task, and take it on the training rows
if no row is held out.
"""

from dataclasses import dataclass
from typing import Self

import pandas as pd

from ...corpus.splits.folds import folds_of
from ...models.targets import targets_of

ACCURACIES = {
    "validation.accuracy",
    "validation_accuracy",
    "chosen.validation_accuracy",
    "lstm.validation_accuracy",
    "lstm.epoch.validation_accuracy",
}
LOSSES = {"validation.log_loss", "validation_loss", "chosen.validation_loss"}
# The curve `validation_loss` is the loss that trains the model, which may be a hinge loss.
RENAMED = {"chosen.validation_loss": "chosen.validation_log_loss"}


@dataclass(frozen=True)
class MetricNames:
    """With several labels a row, the validation score is R-precision."""

    is_multi_label: bool = False
    is_held_out: bool = True

    @classmethod
    def of(cls, training_labels: pd.DataFrame) -> Self:
        targets = targets_of(training_labels)
        is_held_out = bool(len(targets.validation) or folds_of(training_labels))
        return cls(not targets.task.exclusive, is_held_out)

    def true_name(self, name: str) -> str | None:
        """Return the name to log under, or None for a validation score of the training rows."""
        if name in ACCURACIES | LOSSES and not self.is_held_out:
            return None
        if name in ACCURACIES and self.is_multi_label:
            return name.replace("accuracy", "r_precision")
        return RENAMED.get(name, name)
