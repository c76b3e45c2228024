"""Scores to probabilities, by a temperature fitted on held-out documents.

One temperature can leave a model too sure of its clear cases and too unsure of the rest. An
`AdaptiveTemperature` then gives each document its own. Neither changes the order of the classes.
"""

from dataclasses import dataclass

import numpy as np

POWERS = (-0.5, 0.9)  # below 1, a larger lead still means more confidence
POWER_SPREAD = 0.4  # of a normal prior around 0
LEAST_GAIN = 2  # in log-likelihood: about what chance gives one more parameter, one time in 20


@dataclass(frozen=True)
class AdaptiveTemperature:
    """A document's temperature is the model's, times `factor` * lead ** `power`.

    The lead is that of its best class over its average class.
    """

    factor: float
    power: float

    def apply(self, scores: np.ndarray) -> np.ndarray:
        """Return the scores that the model's own temperature then suits."""
        centred = scores - scores.mean(axis=1, keepdims=True, dtype=np.float64)
        lead = centred.max(axis=1, keepdims=True).clip(min=1e-9)
        return centred / (self.factor * lead**self.power)


def probabilities(scores: np.ndarray, temperature: float) -> np.ndarray:
    scaled = scores.astype(np.float64) / temperature
    odds = np.exp(scaled - scaled.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def fit_temperature(scores: np.ndarray, y: np.ndarray) -> float:
    """Maximise the likelihood of `y`."""
    from scipy.optimize import minimize_scalar

    targets = _soft_targets(y, scores.shape[1])

    def loss(log_temperature: float) -> float:
        return _cross_entropy(scores / np.exp(log_temperature), targets)

    return float(np.exp(minimize_scalar(loss, bounds=(-5, 3), method="bounded").x))


def fit_curve(scores: np.ndarray, y: np.ndarray, temperature: float) -> AdaptiveTemperature | None:
    """Return None unless the documents show clearly that one `temperature` will not do."""
    from scipy.optimize import minimize

    targets = _soft_targets(y, scores.shape[1])

    def loss(point: np.ndarray) -> float:
        curved = AdaptiveTemperature(np.exp(point[0]), point[1]).apply(scores)
        return _cross_entropy(curved / temperature, targets) + (point[1] / POWER_SPREAD) ** 2 / 2

    best = minimize(loss, np.zeros(2), bounds=((-5, 5), POWERS))
    if loss(np.zeros(2)) - best.fun < LEAST_GAIN:
        return None
    return AdaptiveTemperature(float(np.exp(best.x[0])), float(best.x[1]))


def _soft_targets(y: np.ndarray, classes: int) -> np.ndarray:
    """As in Platt's method, one pseudo-count keeps a few right documents from making it certain."""
    doubt = 1 / (len(y) + 2)
    targets = np.full((len(y), classes), doubt / (classes - 1))
    targets[np.arange(len(y)), y] = 1 - doubt
    return targets


def _cross_entropy(logits: np.ndarray, targets: np.ndarray) -> float:
    from scipy.special import log_softmax

    return -(targets * log_softmax(logits, axis=1)).sum()
