"""The contract between a kind of label and everything that learns, decides or reports."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
import pandas as pd


class Task(Protocol):
    """`y` has a target for each row, and `scores` are [rows, classes].

    Methods that take `Any` take tensors without importing torch, which prediction does not need.
    """

    def encode(self, labels: pd.Series) -> tuple[list[str], np.ndarray]:
        """Return the sorted classes and `y`. An empty cell is a row with no label."""

    def is_labelled(self, y: np.ndarray) -> np.ndarray: ...

    def indicators(self, y: np.ndarray, classes: int) -> np.ndarray:
        """Return [rows, classes]: 1 where the class applies, and otherwise 0."""

    def row_weights(self, y: np.ndarray, balanced: bool) -> np.ndarray:
        """Return each row's weight in a loss, not normalised."""

    def losses(self, scores: Any, y: Any, form: str) -> Any:
        """Return each row's `cross_entropy` or `squared_hinge`, or `nll` of log-probabilities."""

    def correct(self, scores: Any, y: Any) -> Any:
        """Say for each row whether the decision is right. It also takes arrays."""

    def calibrate(self, scores: np.ndarray, y: np.ndarray) -> float:
        """Return the temperature that suits rows which were not trained on."""

    def probabilities(self, scores: np.ndarray, temperature: float) -> np.ndarray: ...

    def log_loss(self, probabilities: np.ndarray, y: np.ndarray) -> float: ...

    def decide(self, scores: np.ndarray, classes: Sequence[str]) -> list[str]:
        """Return each row's label."""

    def columns(
        self, probabilities: np.ndarray, classes: Sequence[str], top_k: int = 1
    ) -> pd.DataFrame:
        """Return the columns that are written for users: `predicted_label`, `confidence`, ..."""

    def matches(self, rows: pd.DataFrame) -> np.ndarray:
        """Say for each row whether its `predicted_label` is its `label`."""

    def metrics(self, rows: pd.DataFrame) -> dict[str, Any]:
        """Score `predicted_label` against `label`, and the `confidence` if there is one."""
