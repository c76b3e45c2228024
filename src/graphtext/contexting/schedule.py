"""Which documents each step trains on, and at what rate: both follow from the step's number."""

import math
from dataclasses import dataclass

import numpy as np

from ..core.batching import shuffled_batches
from .settings import FineTuningSettings


@dataclass(frozen=True)
class Schedule:
    documents: np.ndarray
    lengths: np.ndarray
    settings: FineTuningSettings
    seed: int

    @property
    def steps_per_epoch(self) -> int:
        return math.ceil(len(self.documents) / self.settings.batch_size)

    @property
    def fewest_epochs(self) -> int:
        return max(1, math.ceil(self.settings.fewest_steps / self.steps_per_epoch))

    @property
    def epochs(self) -> int:
        """A small corpus gets more epochs, or it would have too few steps to learn in."""
        return max(self.settings.epochs, self.fewest_epochs)

    @property
    def steps(self) -> int:
        return self.epochs * self.steps_per_epoch

    def batches(self, epoch: int) -> list[np.ndarray]:
        lengths = self.lengths if self.settings.group_by_length else np.ones_like(self.lengths)
        random = np.random.default_rng([self.seed, epoch])
        return shuffled_batches(self.documents, lengths, self.settings.batch_size, random)

    def rate(self, step: int) -> float:
        """Return the share of the full learning rate at a step, counted from 0."""
        warmup = math.ceil(self.settings.warmup * self.steps)
        if step < warmup:
            return (step + 1) / warmup
        return (self.steps - step) / (self.steps - warmup) if self.settings.decay else 1.0

    def dropout_seed(self, step: int, part: int = 0) -> int:
        return int(np.random.SeedSequence([self.seed, step]).generate_state(part + 1)[part])
