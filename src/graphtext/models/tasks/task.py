"""The contract between a kind of label and everything that learns, decides or reports."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Protocol

import numpy as np

from ...core.lazy import pd


class Task(Protocol):
    """`y` has a target for each row, along its first axis, and `scores` are [rows, classes].

    Methods that take `Any` take tensors without importing torch, which prediction does not need.
    """

    name: ClassVar[str]  # as in `--task`
    exclusive: ClassVar[bool]  # whether a class's score means something only beside the others'
    headline: ClassVar[Mapping[str, str]]  # two keys of `metrics`, the main one first, and titles
    caveat: ClassVar[str]  # for the model card
    legend: ClassVar[str]  # what more a reader of the confusion matrix and the calibration needs

    # Labels

    def encode(self, labels: pd.Series) -> tuple[list[str], np.ndarray]:
        """Return the sorted classes and `y`. An empty cell is a row with no label."""

    def names(self, cell: str) -> list[str]:
        """Return the classes in a `label` or a `predicted_label`."""

    def cell(self, names: Sequence[str]) -> str:
        """Return the `label` of a row that has these classes."""

    def shown(self, cell: str) -> str:
        """Return a `label` as it is written for users."""

    def value(self, cell: str) -> Any:
        """Return a `label` or a `predicted_label` for Python: a class, or a list of them."""

    def is_labelled(self, y: np.ndarray) -> np.ndarray: ...

    def indicators(self, y: np.ndarray, classes: int) -> np.ndarray:
        """Return [rows, classes]: 1 where the class applies, and otherwise 0."""

    # Training

    def row_weights(self, y: np.ndarray, balanced: bool) -> np.ndarray:
        """Return each row's weight in a loss, not normalised."""

    def initial_bias(self, y: np.ndarray, classes: int) -> np.ndarray:
        """Return what to add to the bias of a new output layer that trains by cross-entropy."""

    def normalise(self, logits: Any) -> Any:
        """Return the scores that `mix` and the `nll` loss take."""

    def mix(self, first: Any, second: Any, share: float) -> Any:
        """Return the normalised scores of (1 - share) p_first + share p_second, 0 < share < 1."""

    def losses(self, scores: Any, y: Any, form: str) -> Any:
        """Return each row's `cross_entropy` or `squared_hinge`, or `nll` of normalised scores."""

    def credit(self, scores: Any, y: Any) -> Any:
        """Grade each row from 0 to 1 with no threshold, to choose by. It also takes arrays."""

    # Calibration, on rows that were not trained on

    def fitted(self, scores: np.ndarray, y: np.ndarray) -> Task:
        """Return the task with whatever it learns for each class. Then `calibrate` that."""

    def calibrate(self, scores: np.ndarray, y: np.ndarray) -> float:
        """Return the temperature."""

    def refined(self, scores: np.ndarray, y: np.ndarray, temperature: float) -> Task:
        """Return the task with whatever `temperature` leaves to correct. No decision changes."""

    def settings(self, classes: Sequence[str]) -> dict[str, Any]:
        """Return the JSON from which `task_from` makes this task again."""

    def probabilities(self, scores: np.ndarray, temperature: float) -> np.ndarray: ...

    def log_loss(self, probabilities: np.ndarray, y: np.ndarray) -> float: ...

    # Decisions

    def chosen(self, scores: np.ndarray) -> np.ndarray:
        """Return [rows, classes]: whether the class is given."""

    def confidence(self, probabilities: np.ndarray) -> np.ndarray:
        """Return each row's chance that its whole decision is right."""

    def decide(self, scores: np.ndarray, classes: Sequence[str]) -> list[str]:
        """Return each row's `predicted_label`."""

    def margin(self, scores: np.ndarray) -> np.ndarray:
        """Return the part of each score that speaks for its class, to explain it by."""

    def columns(
        self, probabilities: np.ndarray, classes: Sequence[str], top_k: int = 1
    ) -> pd.DataFrame:
        """Return the columns that are written for users: `predicted_label`, `confidence`, ..."""

    # Metrics, of tables with `label` and `predicted_label`

    def matches(self, rows: pd.DataFrame) -> np.ndarray:
        """Say for each row whether its `predicted_label` is its `label`."""

    def main_score(self, rows: pd.DataFrame) -> float:
        """Return the first of `headline`."""

    def metrics(self, rows: pd.DataFrame) -> dict[str, Any]:
        """Score `predicted_label` against `label`, and the `confidence` if there is one."""

    def p_value(self, ours: pd.DataFrame, theirs: pd.DataFrame) -> float:
        """Test, on both sides, whether two labellings of the same rows have one main score."""
