"""The results of training. Importing this does not import torch."""

from dataclasses import dataclass

import numpy as np

from ..core.records import added_field
from .word_scorer import Scorer


@dataclass(frozen=True)
class BestHyperparameters:
    """The hyperparameters that were chosen on the validation documents, and their scores there."""

    epochs: int
    temperature: float
    validation_loss: float
    validation_accuracy: float
    graph_weight: float | None = None  # TensorGCN's and the linear model's
    eta: float | None = None  # ConTextING's
    encoder_weight: float | None = None  # the blend's
    penalty: float | None = added_field()  # the linear model's

    def as_dict(self) -> dict[str, float]:
        """Return the fields that apply to this model."""
        return {name: value for name, value in vars(self).items() if value is not None}


@dataclass(frozen=True)
class Fit:
    """The result of training with one seed.

    Only TensorGCN and the linear model fill in `scorer`, `scores` and `held_out`.
    """

    seed: int
    choices: BestHyperparameters
    history: dict[str, list[float]]  # learning curves: a value per epoch, from before any refit
    scorer: Scorer | None = None
    scores: np.ndarray | None = None  # of every document in the graph
    held_out: np.ndarray | None = None  # scores of the validation documents, from before any refit
    optimism: float | None = added_field()  # of its validation accuracy, if that chose the epoch


@dataclass(frozen=True)
class Fits:
    """The results of training one model, with a `Fit` for each seed."""

    model: str
    classes: list[str]
    device: str
    seeds: list[Fit]

    def preview(self) -> dict[str, list[object]]:
        rows = [{"seed": fit.seed, **fit.choices.as_dict()} for fit in self.seeds]
        return {column: [row[column] for row in rows] for column in rows[0]}
