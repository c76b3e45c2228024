"""Scores to probabilities, by one temperature fitted on validation documents."""

import numpy as np


def probabilities(scores: np.ndarray, temperature: float) -> np.ndarray:
    scaled = scores.astype(np.float64) / temperature
    odds = np.exp(scaled - scaled.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def fit_temperature(scores: np.ndarray, y: np.ndarray) -> float:
    """Maximise the likelihood of `y`.

    As in Platt's method the targets are softened by one pseudo-count, so that a few documents,
    all of them right, do not make the model certain.
    """
    from scipy.optimize import minimize_scalar
    from scipy.special import log_softmax

    count, classes = scores.shape
    doubt = 1 / (count + 2)
    targets = np.full(scores.shape, doubt / (classes - 1))
    targets[np.arange(count), y] = 1 - doubt

    def loss(log_temperature: float) -> float:
        return -(targets * log_softmax(scores / np.exp(log_temperature), axis=1)).sum()

    return float(np.exp(minimize_scalar(loss, bounds=(-5, 3), method="bounded").x))
