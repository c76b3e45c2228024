"""The labels that training may see."""

from dataclasses import dataclass

import numpy as np

from graphtext.core.errors import GraphtextError


@dataclass(frozen=True)
class Targets:
    """Classes of the graph's documents: -1 for one that is unlabelled or kept for the test."""

    classes: list[str]
    y: np.ndarray
    train: np.ndarray
    validation: np.ndarray

    @property
    def labelled(self) -> np.ndarray:
        return np.flatnonzero(self.y >= 0)

    @property
    def watched(self) -> np.ndarray:
        """The documents that decide when to stop: training ones if none could be held out."""
        return self.validation if len(self.validation) else self.train


def require_finite(loss: float, epoch: int, parameter: str, value: float) -> None:
    if not np.isfinite(loss):
        raise GraphtextError(
            f"The loss is not finite at epoch {epoch}: training diverged. "
            f"Lower {parameter}, which is {value:g}."
        )
