"""Pseudo-labels from the teacher's scores, and the student head that is trained on them.

The *pool* is the student's training set: the labelled documents, and then unlabelled ones.
"""

import numpy as np
from scipy.sparse import csr_array

from ...models.kernel_ridge import RIDGE, KernelHead, blocks_of, kernel
from ...models.label_shift import label_shift, shift_ratios
from ...models.neighbours import smooth
from ..settings import BlendSettings
from .teacher import EnsembleWeights, Examples

UNLABELLED_LANDMARKS = 2000  # every labelled document is a landmark too
LABEL_WEIGHT = 5  # the sample weight of a true label; a pseudo-label has 1
RIDGE_FACTOR = 0.4
JITTER = 1e-4  # added to the diagonal, against duplicate texts and float32 rounding

# These two were chosen on the training rows of banking77 and of tweets to airlines.
SHARPNESS = 2  # a pseudo-label is the teacher's probabilities to this power, normalised
# At 1, the second fit's targets are exactly the first's leave-one-out scores. It takes a little
# more, because a document also shapes its neighbours' targets.
FORGETTING = 1.4

# Label propagation, which smooths the teacher's probabilities over the graph.
PROPAGATION_LABEL_WEIGHT = 3  # of a true label
PROPAGATION_ALPHA = 0.8  # scaled down by the graph's share in the teacher
PROPAGATION_STEPS = 6

TEACHER_PROPORTION_STD = 0.4  # the teacher's usual error in the logarithm of a class's proportion
SINKHORN_STEPS = 20
# The `label_shift` at which rebalancing begins to fade, and at which it ends. With 5 labels a class
# of banking77 or CLINC150, the teacher's own errors give at most 0.07. Fewer labels give more.
SHIFT_BOUNDS, ENOUGH_PER_CLASS = (0.15, 0.3), 6
EM_STEPS = 10


def pseudo_labels(
    scores: np.ndarray, examples: Examples, weights: EnsembleWeights, adjacency: csr_array
) -> np.ndarray:
    """Turn the teacher's `scores` for the pool into the student's targets, [pool, classes].

    Labelled documents keep their true signs. With one label a document, the others get their
    probabilities, after label propagation and rebalancing, on a scale from -1 to 1. So a doubtful
    guess stays doubtful. With several labels a document, they keep the teacher's scores.
    """
    labelled = examples.documents
    if examples.task.exclusive:
        is_true = examples.signs[labelled] > 0
        class_counts = is_true.sum(0) + 1.0
        probabilities = examples.task.probabilities(scores, weights.temperature).astype(np.float32)
        probabilities[labelled] = is_true
        probabilities = rebalance(probabilities, class_counts)
        probabilities[labelled] *= PROPAGATION_LABEL_WEIGHT
        alpha = PROPAGATION_ALPHA * weights.graph * (1 - weights.words)
        probabilities = smooth(adjacency, probabilities, alpha, PROPAGATION_STEPS)
        sharpened = rebalance(probabilities, class_counts) ** SHARPNESS
        scores = 2 * sharpened / sharpened.sum(1, keepdims=True) - 1
    scores[labelled] = examples.signs[labelled]
    return scores


def rebalance(probabilities: np.ndarray, class_counts: np.ndarray) -> np.ndarray:
    """Move the predicted class proportions toward those of the labels, by Sinkhorn scaling.

    A class with good examples takes documents from one with poor examples, and this undoes that.
    But the labels may not be a random sample of the corpus. So the correction is shrunk when the
    gaps are too large to be the teacher's error, or when there are only a few classes. It is
    dropped when the corpus plainly has other proportions, as when each class got 20 labels.
    """
    probabilities = probabilities.clip(min=1e-12)
    probabilities /= probabilities.sum(1, keepdims=True)
    predicted = probabilities.mean(0)
    log_gaps = np.log(class_counts / class_counts.sum() / predicted)
    variance = (np.square(log_gaps - log_gaps.mean()).sum() + 2) / len(log_gaps)
    shrinkage = min(1, TEACHER_PROPORTION_STD**2 / variance)
    label_shares = class_counts / class_counts.sum()
    shift = label_shift(shift_ratios(probabilities, label_shares, EM_STEPS), label_shares)
    shift *= min(1, class_counts.mean() / ENOUGH_PER_CLASS)
    shrinkage *= float(np.interp(shift, SHIFT_BOUNDS, (1, 0)))
    target = predicted * np.exp(shrinkage * log_gaps)
    target = (target / target.sum()).astype(np.float32)

    class_scale = np.ones_like(predicted)
    for _ in range(SINKHORN_STEPS):
        row_scale = 1 / (probabilities @ class_scale)
        class_scale = len(probabilities) * target / (probabilities.T @ row_scale)
    return probabilities * class_scale / (probabilities @ class_scale)[:, None]


class Student:
    """Kernel ridge regression over the pool, by Nyström's method.

    A head that is fitted to pseudo-labels remembers them, and so is too sure of the unlabelled
    documents, even where it is wrong. So it is fitted twice. The second time, an unlabelled
    document's target is the score that the first fit would have given it as a new text.

    The matrix of the linear system is computed once. Each fold subtracts its held-out rows from it.
    """

    def __init__(self, embeddings: np.ndarray, labelled: int, settings: BlendSettings) -> None:
        """The first `labelled` of `embeddings` have labels, and the rest are in random order."""
        from scipy.linalg import cholesky, solve_triangular

        self._landmarks = embeddings[: min(labelled + UNLABELLED_LANDMARKS, settings.landmarks)]
        self._features = kernel(embeddings, self._landmarks)  # [pool, landmarks]
        self._is_labelled = np.arange(len(embeddings)) < labelled
        self._sample_weight = np.where(self._is_labelled, LABEL_WEIGHT, 1.0)
        landmarks = self._landmarks.astype(np.float64)
        self._matrix = kernel(landmarks, landmarks) * RIDGE * RIDGE_FACTOR
        self._matrix[np.diag_indices(len(landmarks))] += JITTER
        for rows in blocks_of(len(embeddings)):
            self._matrix += self._weighted_gram(rows)
        self._factor = cholesky(self._matrix, lower=True)
        # A document's leverage is the weight of its own target in its fitted score.
        blocks = (self._features[rows].T for rows in blocks_of(len(embeddings)))
        whitened = (solve_triangular(self._factor, block, lower=True) for block in blocks)
        norms = np.concatenate([np.square(block).sum(0) for block in whitened])
        self._leverage = self._sample_weight * norms

    def fit(self, targets: np.ndarray, held_out: np.ndarray) -> KernelHead:
        """Fit the head. The rows `held_out` are left out altogether, and so score as new texts."""
        from scipy.linalg import cho_factor, cho_solve

        sample_weight = self._sample_weight.copy()
        sample_weight[held_out] = 0
        matrix = self._matrix - self._weighted_gram(held_out)
        # A held-out row is no landmark either: its equation becomes 1 × weight = 0.
        dropped = held_out[held_out < len(matrix)]
        matrix[dropped], matrix[:, dropped] = 0, 0
        matrix[dropped, dropped] = 1
        factor = cho_factor(matrix.T, overwrite_a=True)

        def regress(targets: np.ndarray) -> KernelHead:
            bias = np.average(targets, 0, sample_weight)
            rhs = np.zeros((len(self._landmarks), targets.shape[1]))
            for rows in blocks_of(len(targets)):
                weighted = (targets[rows] - bias) * sample_weight[rows, None]
                rhs += self._features[rows].T.astype(np.float64) @ weighted
            rhs[dropped] = 0
            return KernelHead(self._landmarks, cho_solve(factor, rhs), bias)

        first = regress(targets)
        blocks = (self._features[rows] @ first.weights for rows in blocks_of(len(targets)))
        fitted = np.concatenate(list(blocks)) + first.bias
        leverage = np.where(self._is_labelled, 0, self._leverage_without(held_out, dropped))
        # A document's fitted score is its leave-one-out score plus this share of its own target.
        own_share = (targets - fitted) * (leverage / (1 - leverage))[:, None]
        as_new = fitted - FORGETTING * own_share
        return regress(np.where(self._is_labelled[:, None], targets, as_new))

    def _leverage_without(self, held_out: np.ndarray, dropped: np.ndarray) -> np.ndarray:
        """Return the leverages once the rows `held_out` and the landmarks `dropped` are gone.

        Woodbury's identity gives the change. A dropped landmark is one with an infinite penalty.
        """
        from scipy.linalg import cho_solve

        rows = self._features[held_out] * np.sqrt(self._sample_weight[held_out, None])
        removed = np.vstack([rows, dropped[:, None] == np.arange(len(self._landmarks))]).T
        solved = cho_solve((self._factor, True), removed)
        is_row = np.arange(removed.shape[1]) < len(held_out)
        inverse = np.linalg.inv(np.diag(is_row) - removed.T @ solved)
        blocks = (self._features[rows] @ solved for rows in blocks_of(len(self._features)))
        change = np.concatenate([(block @ inverse * block).sum(1) for block in blocks])
        return self._leverage + self._sample_weight * change

    def _weighted_gram(self, rows: slice | np.ndarray) -> np.ndarray:
        block = self._features[rows] * np.sqrt(self._sample_weight[rows, None])
        return block.T @ block
