"""The interface that hides whether a corpus has one label a document, or several."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Protocol

import numpy as np

from ...core.lazy import pd


class Task(Protocol):
    """A kind of label: how it is encoded, learned, calibrated, predicted and scored.

    Models and reports call these methods, and never check which task they have. There are two
    tasks, `SingleLabel` and `MultiLabel`, and `targets_of(labels).task` is a corpus's own.

    The methods share these arguments:

    - `y`: the encoded labels, with one entry for each row along the first axis.
    - `scores`, `logits` and `probabilities`: arrays of [rows, classes]. Those annotated `Any` are
      torch tensors. Tasks do not import torch, because prediction must run without it.
    - `classes`: the class names, or their number where it is an `int`.
    - `cell`: the text of one cell in a `label` or `predicted_label` column.
    - `rows`: a table with the columns `label` and `predicted_label`.

    Attributes:
        name: The task's name, as given to `--task`.
        exclusive: Whether the classes compete, so that exactly one is predicted.
        headline: Two keys of `metrics`, each with its title. The first is the main score.
        caveat: A sentence for the model card, on what the model can predict.
        legend: A sentence for the report, on how to read the confusion matrix and the calibration.

    Examples:
        >>> import numpy as np, pandas as pd
        >>> from graphtext.models.tasks import SINGLE_LABEL as task
        >>> classes, y = task.encode(pd.Series(["lost", "late", ""]))
        >>> classes, y.tolist()
        (['late', 'lost'], [1, 0, -1])
        >>> task.decide(np.array([[0.2, 1.5]]), classes)
        ['lost']
    """

    name: ClassVar[str]
    exclusive: ClassVar[bool]
    headline: ClassVar[Mapping[str, str]]
    caveat: ClassVar[str]
    legend: ClassVar[str]

    # Labels

    def encode(self, labels: pd.Series) -> tuple[list[str], np.ndarray]:
        """Return the sorted class names and `y`. An empty cell is an unlabelled row."""

    def names(self, cell: str) -> list[str]:
        """Return the class names in a cell."""

    def cell(self, names: Sequence[str]) -> str:
        """Return the `label` cell of a row that has these classes."""

    def shown(self, cell: str) -> str:
        """Format a `label` cell for the files that users read."""

    def value(self, cell: str) -> Any:
        """Convert a cell to what `predict` returns: a class name, or a list of them."""

    def is_labelled(self, y: np.ndarray) -> np.ndarray:
        """Return whether each row has a label."""

    def indicators(self, y: np.ndarray, classes: int) -> np.ndarray:
        """Return [rows, classes]: 1 where the class applies, and otherwise 0."""

    # Training

    def row_weights(self, y: np.ndarray, balanced: bool) -> np.ndarray:
        """Return unnormalised sample weights. If `balanced`, rare classes weigh more."""

    def initial_bias(self, y: np.ndarray, classes: int) -> np.ndarray:
        """Return the initial bias, [classes], of an output layer trained by cross-entropy."""

    def normalise(self, logits: Any) -> Any:
        """Convert logits to the log-probabilities or log-odds that `mix` and `nll` take."""

    def mix(self, first: Any, second: Any, share: float) -> Any:
        """Mix two normalised scores: (1 - share) p_first + share p_second, for 0 < share < 1."""

    def losses(self, scores: Any, y: Any, form: str) -> Any:
        """Return each row's loss.

        `form` is "cross_entropy" or "squared_hinge" for raw scores, or "nll" for normalised ones.
        """

    def credit(self, scores: Any, y: Any) -> Any:
        """Return each row's correctness from 0 to 1, for model selection.

        It needs no fitted threshold, and takes NumPy arrays as well as tensors.
        """

    # Calibration, on held-out rows: `fitted`, then `calibrate`, then `refined`

    def fitted(self, scores: np.ndarray, y: np.ndarray) -> Task:
        """Return the task with any per-class parameters, such as thresholds, fitted."""

    def calibrate(self, scores: np.ndarray, y: np.ndarray) -> float:
        """Return the temperature that maximises the likelihood of `y`."""

    def refined(self, scores: np.ndarray, y: np.ndarray, temperature: float) -> Task:
        """Return the task with any correction to `temperature` fitted. No prediction changes."""

    def settings(self, classes: Sequence[str]) -> dict[str, Any]:
        """Return the fitted parameters as JSON values, which `task_from` reads."""

    def probabilities(self, scores: np.ndarray, temperature: float) -> np.ndarray:
        """Return the calibrated probabilities, [rows, classes]."""

    def logits(self, scores: np.ndarray, temperature: float) -> np.ndarray:
        """Return what the softmax, or each label's sigmoid, turns into `probabilities`."""

    def scores_from(self, logits: np.ndarray, temperature: float) -> np.ndarray:
        """Return scores that have the same probabilities as these `logits`."""

    def log_loss(self, probabilities: np.ndarray, y: np.ndarray) -> float:
        """Return the mean negative log-likelihood of `y`."""

    # Prediction

    def chosen(self, scores: np.ndarray) -> np.ndarray:
        """Return whether each class is predicted, [rows, classes]."""

    def confidence(self, probabilities: np.ndarray) -> np.ndarray:
        """Return the probability that each row's whole prediction is correct."""

    def decide(self, scores: np.ndarray, classes: Sequence[str]) -> list[str]:
        """Return each row's `predicted_label`."""

    def margin(self, scores: np.ndarray) -> np.ndarray:
        """Return each class's score relative to a neutral one, [rows, classes]."""

    def columns(
        self, probabilities: np.ndarray, classes: Sequence[str], top_k: int = 1
    ) -> pd.DataFrame:
        """Return the output columns: `predicted_label`, `confidence`, and ranks 2 to `top_k`."""

    # Metrics

    def matches(self, rows: pd.DataFrame) -> np.ndarray:
        """Return whether each row's `predicted_label` equals its `label`."""

    def main_score(self, rows: pd.DataFrame) -> float:
        """Return the first metric of `headline`."""

    def metrics(self, rows: pd.DataFrame) -> dict[str, Any]:
        """Return all the metrics, and the calibration too if `rows` has a `confidence` column."""

    def p_value(self, ours: pd.DataFrame, theirs: pd.DataFrame) -> float:
        """Return the two-sided p-value of the gap in `main_score` between two models' rows."""
