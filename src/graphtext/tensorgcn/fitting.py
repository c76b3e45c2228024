"""What TensorGCN and the linear model share in training: choose on validation data, then refit."""

import logging
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar, Self

import numpy as np
import torch
from torch import Tensor

from ..core.devices import resolve_device
from ..core.executors import map_shards
from ..models.results import BestHyperparameters, Fit, Fits
from ..models.targets import Targets
from ..models.word_scorer import Scorer
from .draft import Draft
from .graphs.tensor import GraphTensor
from .settings import ModelSettings, TrainingSettings

log = logging.getLogger(__name__)

Curves = list[tuple[float, float, float]]  # training loss, validation loss and accuracy


@dataclass(frozen=True)
class Labels:
    """Some documents' labels, on the device."""

    y: Tensor
    weights: Tensor  # shares of the loss, which add up to 1


@dataclass(frozen=True)
class WordModelTrainer(ABC):
    """Trains a model over a graph tensor. A subclass says how to `choose` and how to `refit`."""

    name: ClassVar[str]
    default_graph_weights: ClassVar[tuple[float, ...]]

    tensor: GraphTensor
    targets: Targets
    model: ModelSettings
    training: TrainingSettings
    device: torch.device
    draft: Draft | None = None

    @classmethod
    def on_device(
        cls,
        tensor: GraphTensor,
        targets: Targets,
        model: ModelSettings,
        training: TrainingSettings,
        device: str,
        draft: Draft | None = None,
    ) -> Self:
        """Make a trainer for the parameter `device`, which may be `auto`."""
        return cls(tensor, targets, model, training, resolve_device(device), draft)

    @abstractmethod
    def choose(self, seed: int) -> Fit:
        """Train on the training documents, and keep what validates best."""

    @abstractmethod
    def refit(self, choices: BestHyperparameters, seed: int) -> tuple[Scorer, np.ndarray]:
        """Train from scratch on every labelled document. Return the scorer, and all scores."""

    def validate(self, seed: int) -> Fit:
        """Run `choose` on the draft, if there is one."""
        if self.draft is None:
            return self.choose(seed)
        return replace(self, tensor=self.draft.tensor, targets=self.draft.targets).choose(seed)

    def fit(self, seed: int, begun: Fit | None = None) -> Fit:
        """Train one seed, unless `begun` is that seed's result. Then refit, if the settings ask."""
        chosen = begun if begun and begun.seed == seed else self.validate(seed)
        refits = self.training.refit and len(self.targets.validation)
        return self._refitted(chosen) if refits else chosen

    def fit_seeds(self, seeds: range, tuned: Fit | None = None) -> Fits:
        """Train each seed. With `tuned`, the best trial, all take its graph weight."""
        if tuned:
            weights = (tuned.choices.graph_weight or 0,)
            self = replace(self, training=replace(self.training, graph_weights=weights))
        return self._record(list(map_shards(partial(self.fit, begun=tuned), seeds, on_device=True)))

    def refit_first(self, scored: Fits) -> Fits:
        """Train the first seed again on these labels, with the hyperparameters that it chose."""
        return self._record([self._refitted(scored.seeds[0])])

    @property
    def graph_weights(self) -> tuple[float, ...]:
        return self.training.graph_weights or self.default_graph_weights

    def _row_weights(self, documents: np.ndarray) -> np.ndarray:
        balanced = self.training.class_weight == "balanced"
        return self.targets.task.row_weights(self.targets.y[documents], balanced)

    def _indicators(self, documents: np.ndarray) -> np.ndarray:
        return self.targets.task.indicators(self.targets.y[documents], len(self.targets.classes))

    def _labels(self, documents: np.ndarray) -> Labels:
        weights = self._row_weights(documents)
        parts = self.targets.y[documents], (weights / weights.sum()).astype(np.float32)
        return Labels(*(torch.tensor(part).to(self.device) for part in parts))

    def _loss(self, scores: Tensor, labels: Labels) -> Tensor:
        losses = self.targets.task.losses(scores, labels.y, self._loss_name)
        return (losses * labels.weights).sum()

    @property
    def _loss_name(self) -> str:
        return self.training.loss

    def _figures(self, loss: Tensor, scores: Tensor, labels: Labels) -> tuple[float, float, float]:
        """Return the training `loss`, and the loss and accuracy of the validation `scores`."""
        correct = self.targets.task.credit(scores, labels.y).sum()
        figures = torch.stack((loss, self._loss(scores, labels), correct))
        trained, validated, right = figures.tolist()  # one read, since a GPU stalls for each
        return trained, validated, right / len(scores)

    def _calibrated(
        self,
        title: str,
        seed: int,
        best: BestHyperparameters,
        curves: Curves,
        scorer: Scorer,
        all_scores: np.ndarray,
    ) -> Fit:
        rows = self.targets.monitored
        temperature = self.targets.task.calibrate(all_scores[rows], self.targets.y[rows])
        choices = replace(best, temperature=temperature)
        summary = (
            f"validation loss {best.validation_loss:.4f}, accuracy {best.validation_accuracy:.2%}"
        )
        names = ("train_loss", "validation_loss", "validation_accuracy")
        history = dict(zip(names, map(list, zip(*curves, strict=True)), strict=True))
        if not len(self.targets.validation):  # training rows stood in, and give no fair score
            history = {"train_loss": history["train_loss"]}
            summary = f"training loss {best.validation_loss:.4f}"
        log.info("  %s: %s at epoch %d", title, summary, best.epochs)
        return Fit(seed, choices, history, scorer, all_scores, all_scores[rows])

    def _refitted(self, fit: Fit) -> Fit:
        scorer, scores = self.refit(fit.choices, fit.seed)
        return replace(fit, scorer=scorer, scores=scores)

    def _record(self, fits: list[Fit]) -> Fits:
        return Fits(self.name, self.targets.classes, self.device.type, fits)
