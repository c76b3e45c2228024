"""Estimating a corpus's class proportions, when its labelled rows may have others.

The mean of a model's probabilities leans toward the labels that it learned from, and so hides most
of a shift. EM undoes that: see Saerens, Latinne and Decaestecker (2002), "Adjusting the outputs of
a classifier to new a priori probabilities".
"""

import numpy as np


def shift_ratios(probabilities: np.ndarray, label_shares: np.ndarray, steps: int) -> np.ndarray:
    """Return each class's share of the rows of `probabilities`, over its share of the labels."""
    ratios = np.ones_like(label_shares)
    for _ in range(steps):
        shares = ratios * (probabilities.T @ (1 / (probabilities @ ratios))) / len(probabilities)
        ratios = (shares / label_shares).clip(min=1e-12)
    return ratios


def label_shift(ratios: np.ndarray, label_shares: np.ndarray) -> float:
    """Return the KL divergence of the corpus's class proportions from those of the labels."""
    return float(ratios * label_shares @ np.log(ratios))
