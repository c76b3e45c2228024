"""What training leaves behind. Importing this does not import torch."""

from dataclasses import dataclass

import numpy as np

from ..core.records import added_field
from .word_scorer import Scorer


@dataclass(frozen=True)
class BestHyperparameters:
    """What the validation documents decided."""

    epochs: int
    temperature: float
    validation_loss: float
    validation_accuracy: float
    graph_weight: float | None = None  # TensorGCN's and the linear model's
    eta: float | None = None  # ConTextING's
    encoder_weight: float | None = None  # the blend's
    penalty: float | None = added_field()  # the linear model's

    def made(self) -> dict[str, float]:
        return {name: value for name, value in vars(self).items() if value is not None}


@dataclass(frozen=True)
class Fit:
    """One seed. `history` has a value per epoch, from before any refit."""

    seed: int
    choices: BestHyperparameters
    history: dict[str, list[float]]
    scorer: Scorer | None = None  # of a model over word graphs
    scores: np.ndarray | None = None  # that model's own, for every document of the graph
    held_out: np.ndarray | None = None  # and for the validation documents, from before any refit


@dataclass(frozen=True)
class Fits:
    model: str
    classes: list[str]
    device: str
    seeds: list[Fit]

    def preview(self) -> dict[str, list[object]]:
        lines = [{"seed": fit.seed, **fit.choices.made()} for fit in self.seeds]
        return {column: [line[column] for line in lines] for column in lines[0]}
