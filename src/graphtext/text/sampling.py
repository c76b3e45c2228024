"""Samples that hold a slow stage to a budget of tokens."""

import numpy as np


def within_budget(lengths: np.ndarray, budget: int | None, seed: int = 0) -> np.ndarray:
    """Return which sequences to take: all that fit, or else random ones until `budget` is met."""
    if budget is None or lengths.sum() <= budget:
        return np.ones(len(lengths), bool)
    order, taken = (
        np.random.default_rng(seed).permutation(len(lengths)),
        np.zeros(len(lengths), bool),
    )
    taken[order[: np.searchsorted(lengths[order].cumsum(), budget) + 1]] = True
    return taken
