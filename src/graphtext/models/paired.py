"""Whether one classifier is right more often than another, on the same documents."""

from dataclasses import dataclass

import numpy as np
from scipy.special import bdtr, ndtri, stdtr, stdtrit


@dataclass(frozen=True)
class Paired:
    """`difference` is in accuracy, with a 95% `interval`. Counts are summed over the seeds."""

    wins: int
    losses: int
    difference: float
    interval: tuple[float, float]
    p_value: float


def paired_test(ours: np.ndarray, theirs: np.ndarray) -> Paired:
    """Compare two boolean arrays of right answers, each [documents] or [seeds, documents].

    One seed gets McNemar's exact two-sided test, and Bonett and Price's interval. Several get a
    t-test that counts both the seeds and the documents as sampled.
    """
    gains = np.atleast_2d(np.asarray(ours, dtype=float) - np.asarray(theirs, dtype=float))
    wins, losses, difference = int((gains > 0).sum()), int((gains < 0).sum()), float(gains.mean())
    if (gains == gains[0]).all():  # seeds that agree are one seed's evidence
        centre, reach, p_value = _one_seed(gains[0])
    else:
        centre, reach, p_value = _several_seeds(gains)
    interval = (float(max(-1, centre - reach)), float(min(1, centre + reach)))
    return Paired(wins, losses, difference, interval, float(p_value))


def _one_seed(gains: np.ndarray) -> tuple[float, float, float]:
    wins, losses, total = int((gains > 0).sum()), int((gains < 0).sum()), len(gains) + 2
    centre = (wins - losses) / total
    reach = ndtri(0.975) * np.sqrt(((wins + losses + 2) / total - centre**2) / total)
    return centre, reach, min(1, 2 * bdtr(min(wins, losses), wins + losses, 0.5))


def _several_seeds(gains: np.ndarray) -> tuple[float, float, float]:
    """Crossed random effects. Pooling the seeds would count each document several times."""
    seeds, documents = gains.shape
    mean, of_seed, of_document = gains.mean(), gains.mean(1), gains.mean(0)
    spare = max(1, documents - 1)
    by_seed = of_seed.var(ddof=1) / seeds
    by_document = of_document.var() / spare
    in_both = (gains - of_seed[:, None] - of_document).var() / ((seeds - 1) * spare)
    variance = max(by_seed + by_document - in_both, by_seed, by_document) or in_both
    # Satterthwaite's degrees of freedom
    freedom = variance**2 / ((by_seed**2 / (seeds - 1) + by_document**2 / spare) or variance**2)
    error = np.sqrt(variance)
    return mean, stdtrit(freedom, 0.975) * error, 2 * stdtr(freedom, -abs(mean) / error)
