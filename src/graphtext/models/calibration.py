"""Temperature scaling, which turns scores into probabilities. It is fitted on held-out documents.

A single temperature can leave a model over-confident on clear cases and under-confident on the
rest. `AdaptiveTemperature` corrects that with a temperature for each document. Neither changes the
order of the classes.
"""

from dataclasses import dataclass

import numpy as np

POWER_BOUNDS = (-0.5, 0.9)  # below 1, so that a larger margin always means more confidence
POWER_PRIOR_STD = 0.4  # the prior is normal, with mean 0
MIN_LOG_LIKELIHOOD_GAIN = 2  # an extra parameter gains this much by chance about 1 time in 20


@dataclass(frozen=True)
class AdaptiveTemperature:
    """Multiplies a document's temperature by `factor * margin ** power`.

    The margin is the document's highest score minus its mean score.
    """

    factor: float
    power: float

    def apply(self, scores: np.ndarray) -> np.ndarray:
        """Rescale each row of `scores`. The model's own temperature is still to be applied."""
        centred = scores - scores.mean(axis=1, keepdims=True, dtype=np.float64)
        margin = centred.max(axis=1, keepdims=True).clip(min=1e-9)
        return centred / (self.factor * margin**self.power)

    def undo(self, centred: np.ndarray) -> np.ndarray:
        """Return the scores that `apply` turns into `centred`."""
        rescaled = centred.max(axis=1, keepdims=True).clip(min=1e-9)
        margin = (self.factor * rescaled) ** (1 / (1 - self.power))
        return centred * margin / rescaled


def probabilities(scores: np.ndarray, temperature: float) -> np.ndarray:
    """Return the softmax of `scores / temperature`."""
    scaled = scores.astype(np.float64) / temperature
    odds = np.exp(scaled - scaled.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def fit_temperature(scores: np.ndarray, y: np.ndarray) -> float:
    """Return the temperature that maximises the likelihood of the labels `y`."""
    from scipy.optimize import minimize_scalar

    targets = _smoothed_targets(y, scores.shape[1])

    def loss(log_temperature: float) -> float:
        return _cross_entropy(scores / np.exp(log_temperature), targets)

    return float(np.exp(minimize_scalar(loss, bounds=(-5, 3), method="bounded").x))


def fit_adaptive_temperature(
    scores: np.ndarray, y: np.ndarray, temperature: float
) -> AdaptiveTemperature | None:
    """Return the best correction to `temperature`, or None if its gain could be chance."""
    from scipy.optimize import minimize

    targets = _smoothed_targets(y, scores.shape[1])

    def loss(parameters: np.ndarray) -> float:
        log_factor, power = parameters
        rescaled = AdaptiveTemperature(np.exp(log_factor), power).apply(scores)
        return _cross_entropy(rescaled / temperature, targets) + (power / POWER_PRIOR_STD) ** 2 / 2

    best = minimize(loss, np.zeros(2), bounds=((-5, 5), POWER_BOUNDS))
    if loss(np.zeros(2)) - best.fun < MIN_LOG_LIKELIHOOD_GAIN:
        return None
    return AdaptiveTemperature(float(np.exp(best.x[0])), float(best.x[1]))


def _smoothed_targets(y: np.ndarray, classes: int) -> np.ndarray:
    """Smooth the labels as Platt does, so that a few correct rows cannot justify certainty."""
    smoothing = 1 / (len(y) + 2)
    targets = np.full((len(y), classes), smoothing / (classes - 1))
    targets[np.arange(len(y)), y] = 1 - smoothing
    return targets


def _cross_entropy(logits: np.ndarray, targets: np.ndarray) -> float:
    from scipy.special import log_softmax

    return -(targets * log_softmax(logits, axis=1)).sum()
