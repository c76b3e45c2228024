"""A head that learns from the teacher's guesses, so that prediction needs no graph."""

import numpy as np
from scipy.sparse import csr_array

from ...models.kernel_ridge import RIDGE, BlendSettings, KernelHead, blocks_of, kernel
from ...models.neighbours import smooth
from .teacher import EnsembleWeights, Examples

LANDMARKS = 2000  # unlabelled documents, beside the labelled ones
LABEL_WEIGHT = 5  # of a real label, against a guess
RIDGE_FACTOR = 0.4
JITTER = 1e-4  # copies of a text make the kernel singular, and it is rounded to float32
SHARE_ERROR = 0.4  # of the logarithm of a class's share of the guesses
PULL = 0.8


def guess_signs(
    scores: np.ndarray, examples: Examples, trust: EnsembleWeights, adjacency: csr_array
) -> np.ndarray:
    """Return a target for each document of the pool, whose first are `examples`' own."""
    known = examples.documents
    if examples.task.exclusive:
        wanted = (examples.signs[known] > 0).sum(0) + 1.0
        chances = examples.task.probabilities(scores, trust.temperature).astype(np.float32)
        chances[known] = examples.signs[known] > 0
        chances = rebalance(chances, wanted)
        chances[known] *= 3
        chances = smooth(adjacency, chances, PULL * trust.graph * (1 - trust.words), 6)
        chances = rebalance(chances, wanted)
        scores = np.where(examples.task.chosen(chances), np.float32(1), np.float32(-1))
    scores[known] = examples.signs[known]
    return scores


def rebalance(chances: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Move the classes' shares toward `wanted`, as far as the gap could be the teacher's error.

    A class with good examples takes documents from one with poor ones, which this undoes. But the
    labels may not be a random sample, so a large gap is believed, as is one between few classes.
    """
    chances = chances.clip(min=1e-12)
    chances /= chances.sum(1, keepdims=True)
    found = chances.mean(0)
    gaps = np.log(wanted / wanted.sum() / found)
    variance = (np.square(gaps - gaps.mean()).sum() + 2) / len(gaps)
    target = found * np.exp(min(1, SHARE_ERROR**2 / variance) * gaps)
    target, odds = (target / target.sum()).astype(np.float32), np.ones_like(found)
    for _ in range(20):  # Sinkhorn's iteration
        odds = len(chances) * target / (chances.T @ (1 / (chances @ odds)))
    return chances * odds / (chances @ odds)[:, None]


class Student:
    """Nyström's equations over a pool of documents, set up once for every fold."""

    def __init__(self, embeddings: np.ndarray, labelled: int, settings: BlendSettings) -> None:
        """The first `labelled` of `embeddings` have labels, and the rest are in random order."""
        self._landmarks = embeddings[: min(labelled + LANDMARKS, settings.landmarks)]
        self._features = kernel(embeddings, self._landmarks)
        self._shares = np.where(np.arange(len(embeddings)) < labelled, LABEL_WEIGHT, 1.0)
        exact = self._landmarks.astype(np.float64)
        self._system = kernel(exact, exact) * RIDGE * RIDGE_FACTOR
        self._system.flat[:: len(exact) + 1] += JITTER
        for rows in blocks_of(len(embeddings)):
            self._system += self._products(rows)

    def fit(self, signs: np.ndarray, held_out: np.ndarray) -> KernelHead:
        """The rows `held_out` are left out with their guesses, so that they score as new texts."""
        from scipy.linalg import solve

        shares = self._shares.copy()
        shares[held_out] = 0
        bias = np.average(signs, 0, shares)
        wanted = sum(
            self._features[rows].T.astype(np.float64) @ ((signs[rows] - bias) * shares[rows, None])
            for rows in blocks_of(len(signs))
        )
        system = self._system - self._products(held_out)
        return KernelHead(
            self._landmarks, solve(system.T, wanted, assume_a="pos", overwrite_a=True), bias
        )

    def _products(self, rows: slice | np.ndarray) -> np.ndarray:
        block = self._features[rows] * np.sqrt(self._shares[rows, None])
        return block.T @ block
