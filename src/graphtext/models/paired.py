"""A paired significance test of two classifiers' accuracy on the same documents."""

from dataclasses import dataclass

import numpy as np
from scipy.special import bdtr, ndtri, stdtr, stdtrit


@dataclass(frozen=True)
class Paired:
    """The result of `paired_test`."""

    wins: int  # documents that only the first classifier gets right, summed over the seeds
    losses: int  # documents that only the second gets right
    difference: float  # in accuracy
    interval: tuple[float, float]  # the 95% confidence interval of the difference
    p_value: float


def paired_test(ours: np.ndarray, theirs: np.ndarray) -> Paired:
    """Compare two boolean arrays of correct answers, each [documents] or [seeds, documents].

    With one seed this is McNemar's exact two-sided test, with Bonett and Price's interval. With
    several it is a t-test that treats both the seeds and the documents as random samples.
    """
    gains = np.atleast_2d(np.asarray(ours, dtype=float) - np.asarray(theirs, dtype=float))
    wins, losses, difference = int((gains > 0).sum()), int((gains < 0).sum()), float(gains.mean())
    if (gains == gains[0]).all():  # identical seeds count as one
        centre, half_width, p_value = _one_seed(gains[0])
    else:
        centre, half_width, p_value = _several_seeds(gains)
    interval = (float(max(-1, centre - half_width)), float(min(1, centre + half_width)))
    return Paired(wins, losses, difference, interval, float(p_value))


def _one_seed(gains: np.ndarray) -> tuple[float, float, float]:
    wins, losses, total = int((gains > 0).sum()), int((gains < 0).sum()), len(gains) + 2
    centre = (wins - losses) / total
    half_width = ndtri(0.975) * np.sqrt(((wins + losses + 2) / total - centre**2) / total)
    return centre, half_width, min(1, 2 * bdtr(min(wins, losses), wins + losses, 0.5))


def _several_seeds(gains: np.ndarray) -> tuple[float, float, float]:
    """Fit crossed random effects. Pooling the seeds would count each document several times."""
    seeds, documents = gains.shape
    mean, seed_means, document_means = gains.mean(), gains.mean(1), gains.mean(0)
    document_dof = max(1, documents - 1)
    by_seed = seed_means.var(ddof=1) / seeds
    by_document = document_means.var() / document_dof
    interaction = (gains - seed_means[:, None] - document_means).var() / (
        (seeds - 1) * document_dof
    )
    variance = max(by_seed + by_document - interaction, by_seed, by_document) or interaction
    # Satterthwaite's degrees of freedom
    dof = variance**2 / ((by_seed**2 / (seeds - 1) + by_document**2 / document_dof) or variance**2)
    standard_error = np.sqrt(variance)
    return mean, stdtrit(dof, 0.975) * standard_error, 2 * stdtr(dof, -abs(mean) / standard_error)
