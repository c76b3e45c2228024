"""The training schedule, in which everything follows from the seed and the step's number."""

import math
from dataclasses import dataclass

import numpy as np

from ..core.batching import shuffled_batches
from .settings import FineTuningSettings


@dataclass(frozen=True)
class Schedule:
    """The batch, learning rate and dropout seed of each step."""

    documents: np.ndarray  # the training documents
    lengths: np.ndarray  # of every document in the corpus, in tokens
    settings: FineTuningSettings
    seed: int

    @property
    def steps_per_epoch(self) -> int:
        return math.ceil(len(self.documents) / self.settings.batch_size)

    @property
    def min_epochs(self) -> int:
        """The epochs needed to reach `finetuning.fewest_steps`, which matters on a small corpus."""
        return max(1, math.ceil(self.settings.fewest_steps / self.steps_per_epoch))

    @property
    def epochs(self) -> int:
        return max(self.settings.epochs, self.min_epochs)

    @property
    def steps(self) -> int:
        return self.epochs * self.steps_per_epoch

    def batches(self, epoch: int) -> list[np.ndarray]:
        lengths = self.lengths if self.settings.group_by_length else np.ones_like(self.lengths)
        rng = np.random.default_rng([self.seed, epoch])
        return shuffled_batches(self.documents, lengths, self.settings.batch_size, rng)

    def learning_rate_factor(self, step: int) -> float:
        """Return the share of the peak rate: a linear warm-up, and then any linear decay."""
        warmup = math.ceil(self.settings.warmup * self.steps)
        if step < warmup:
            return (step + 1) / warmup
        return (self.steps - step) / (self.steps - warmup) if self.settings.decay else 1.0

    def dropout_seed(self, step: int, micro_batch: int) -> int:
        seeds = np.random.SeedSequence([self.seed, step]).generate_state(micro_batch + 1)
        return int(seeds[micro_batch])
