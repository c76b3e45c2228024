"""NB-SVM weights: a words x labels table beside the layers, for labels that a few words decide.

The layers share their features among all the labels, and give every word one learning rate. Here
each entry is scaled by its word's log-count ratio for that label, so telling words learn faster.
See Wang and Manning, 2012: https://aclanthology.org/P12-2018.
"""

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn

GAIN = 0.08  # the learning rate, as a share of that of the first layer's weights
MAX_STEP_CURVATURE = 0.15  # the limit on step x curvature, as the layers add their own
POWER_ITERATIONS = 4


class NbSvmWeights(nn.Module):
    ratios: Tensor

    def __init__(self, rows: csr_array, given: np.ndarray, weights: np.ndarray) -> None:
        """Take the training documents' `rows`, their 0/1 labels, and their loss `weights`."""
        super().__init__()
        ratios = log_count_ratios(rows, given)
        self.curvatures = torch.from_numpy(curvatures(rows, ratios, weights))
        self.register_buffer("ratios", torch.from_numpy(ratios), persistent=False)
        self.weight = nn.Parameter(torch.zeros(ratios.shape))

    def slow_to(self, rate: float) -> None:
        """Shrink the ratios of each label that would oscillate at this rate."""
        shrink = (MAX_STEP_CURVATURE / (rate * self.curvatures)).clamp(max=1).sqrt()
        self.ratios.mul_(shrink.to(self.ratios.device))

    def forward(self, words: Tensor | None = None) -> Tensor:
        """Return the table's rows for these `words`, or all of them."""
        wanted = slice(None) if words is None else words
        return self.weight[wanted] * self.ratios[wanted]


def log_count_ratios(rows: csr_array, given: np.ndarray) -> np.ndarray:
    """Return |log P(word | label) - log P(word | not label)|, smoothed: [words, labels]."""
    holds = (rows > 0).astype(np.float32)
    inside = (holds.T @ csr_array(given)).toarray() + 1
    outside = holds.sum(axis=0)[:, None] - inside + 2
    return np.abs(np.log(inside / inside.sum(0) * (outside.sum(0) / outside)))


def curvatures(rows: csr_array, ratios: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return each label's top eigenvalue of R Xᵀ W X R, where R is the diagonal of its ratios."""
    vectors, sizes = ratios, np.linalg.norm(ratios, axis=0)
    for _ in range(POWER_ITERATIONS):
        scores = rows @ (ratios * vectors / sizes.clip(min=1e-12))  # [documents, labels]
        vectors = ratios * (rows.T @ (weights[:, None] * scores))
        sizes = np.linalg.norm(vectors, axis=0)
    return sizes
