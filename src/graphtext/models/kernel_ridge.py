"""Kernel ridge regression over embeddings, on targets of ±1: the blend's head, and `audit`'s.

Up to `max_landmarks` documents the fit is exact. Beyond that it uses Nyström's method: every
document is in the loss, but only a random sample of them, the landmarks, gets a coefficient. Memory
then grows linearly with the corpus.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..core.lazy import pd
from ..core.memory import require_memory
from .scores import Scores, rows_to_score
from .targets import targets_of
from .tasks import SINGLE_LABEL, Task

RIDGE = 0.5
KERNEL_SCALE = 2
BLOCK_SIZE = 2048  # rows of the kernel matrix computed at once, which bounds memory
JITTER = 1e-6  # added to the diagonal, because duplicate texts make the kernel matrix singular


def kernel(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return exp(2 (cosine - 1)) for each pair of unit vectors: the RBF kernel with gamma 1."""
    values = left @ right.T
    values -= 1
    values *= KERNEL_SCALE
    return np.exp(values, out=values)


@dataclass(frozen=True)
class KernelHead:
    """A fitted head, whose scores are `kernel(embeddings, landmarks) @ weights + bias`."""

    landmarks: np.ndarray  # [landmarks, width]: embeddings of training documents
    weights: np.ndarray  # [landmarks, classes]
    bias: np.ndarray  # [classes]

    def scores(self, embeddings: np.ndarray) -> np.ndarray:
        blocks = np.split(embeddings, range(BLOCK_SIZE, len(embeddings), BLOCK_SIZE))
        landmarks = self.landmarks.astype(np.float64)
        parts = [kernel(block, landmarks) @ self.weights for block in blocks]
        return (np.concatenate(parts) + self.bias).astype(np.float32)

    def preview(self) -> dict[str, list[object]]:
        return {"landmarks": [len(self.landmarks)], "width": [self.landmarks.shape[1]]}


def fit_head(
    embeddings: np.ndarray,
    y: np.ndarray,
    classes: int,
    max_landmarks: int,
    balanced: bool,
    task: Task = SINGLE_LABEL,
) -> KernelHead:
    """Fit a head to the labels `y`. Targets of ±1 put it on the linear model's scale."""
    return regress(embeddings, *signs_and_weights(y, classes, balanced, task), max_landmarks)


def signs_and_weights(
    y: np.ndarray, classes: int, balanced: bool, task: Task
) -> tuple[np.ndarray, np.ndarray]:
    """Return the targets of ±1, [rows, classes], and sample weights whose mean is 1."""
    sample_weight = task.row_weights(y, balanced)
    return 2.0 * task.indicators(y, classes) - 1, sample_weight / sample_weight.mean()


def regress(
    embeddings: np.ndarray,
    signs: np.ndarray,
    sample_weight: np.ndarray,
    max_landmarks: int,
    ridge: float = RIDGE,
) -> KernelHead:
    """Fit a head to `signs`, [rows, classes]. Their weighted mean becomes the bias."""
    from scipy.linalg import solve

    bias = np.average(signs, 0, sample_weight)
    landmark_rows, matrix, rhs = _linear_system(
        embeddings, signs - bias, sample_weight, max_landmarks, ridge
    )
    # The matrix is symmetric, and LAPACK takes its transpose without a copy.
    weights = solve(matrix.T, rhs, assume_a="pos", overwrite_a=True)
    return KernelHead(embeddings[landmark_rows], weights, bias)


def leave_one_out(
    embeddings: np.ndarray, signs: np.ndarray, sample_weight: np.ndarray, max_landmarks: int
) -> np.ndarray:
    """Return each row's scores from the head that `regress` would fit on all the other rows.

    This uses the closed form of leave-one-out residuals, and costs about two fits. Under Nyström's
    method the landmarks stay those of the full fit.
    """
    from scipy.linalg import cholesky
    from scipy.linalg.lapack import dtrtri

    # Residuals are linear in the targets, so a column of ones accounts for each fit's own bias.
    targets = np.column_stack([signs, np.ones(len(signs))])
    landmark_rows, matrix, rhs = _linear_system(
        embeddings, targets, sample_weight, max_landmarks, RIDGE
    )
    factor = cholesky(matrix.T, lower=True, overwrite_a=True)
    inverse_factor = dtrtri(factor, lower=1, overwrite_c=1)[0]
    weights = inverse_factor.T @ (inverse_factor @ rhs)
    if len(landmark_rows) == len(signs):
        inverse_diagonal = np.einsum("rc,rc->c", inverse_factor, inverse_factor)
        residuals = weights / inverse_diagonal[:, None]
    else:
        landmarks, residuals = embeddings[landmark_rows].astype(np.float64), np.empty_like(targets)
        for rows in blocks_of(len(signs)):
            block = kernel(embeddings[rows], landmarks)
            leverage = sample_weight[rows] * np.square(block @ inverse_factor.T).sum(1)
            residuals[rows] = (targets[rows] - block @ weights) / (1 - leverage[:, None])
    bias = leave_one_out_means(signs, sample_weight)
    return (signs - residuals[:, :-1] + bias * residuals[:, -1:]).astype(np.float32)


def leave_one_out_means(values: np.ndarray, sample_weight: np.ndarray) -> np.ndarray:
    """Return, for each row of `values`, the weighted mean of all the other rows."""
    weighted = sample_weight[:, None] * values
    return (weighted.sum(0) - weighted) / (sample_weight.sum() - sample_weight)[:, None]


def blocks_of(count: int) -> list[slice]:
    """Cut `count` rows into slices of `BLOCK_SIZE`."""
    return [slice(start, start + BLOCK_SIZE) for start in range(0, count, BLOCK_SIZE)]


def _linear_system(
    embeddings: np.ndarray,
    targets: np.ndarray,
    sample_weight: np.ndarray,
    max_landmarks: int,
    ridge: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the landmarks' rows, and the matrix and right-hand side that give their weights w.

    With n documents, m landmarks and the diagonal matrix S of sample weights:

        exact:    (K + λ S⁻¹) w = y
        Nyström:  (K_mn S K_nm + λ K_mm) w = K_mn S y
    """
    count, size = len(targets), min(len(targets), max_landmarks)
    needed_bytes = 8 * size * (2 * size + BLOCK_SIZE)
    fix = "use fewer labelled rows or, for the blend, lower blend.landmarks"
    require_memory("Kernel ridge regression", {fix: needed_bytes})
    landmark_rows = np.sort(np.random.default_rng(0).permutation(count)[:size])
    landmarks = embeddings[landmark_rows].astype(np.float64)
    matrix = kernel(landmarks, landmarks)
    diagonal = np.diag_indices(size)
    if size == count:
        matrix[diagonal] += ridge / sample_weight
        return landmark_rows, matrix, targets
    matrix[diagonal] += JITTER
    matrix *= ridge
    rhs = np.zeros((size, targets.shape[1]))
    for rows in blocks_of(count):
        scale = np.sqrt(sample_weight[rows, None])
        block = kernel(embeddings[rows], landmarks) * scale
        matrix += block.T @ block
        rhs += block.T @ (scale * targets[rows])
    return landmark_rows, matrix, rhs


def train_head(
    embeddings: np.ndarray, labels: pd.DataFrame, max_landmarks: int, class_weight: str | None
) -> KernelHead:
    """Fit the head on every labelled row of `labels`, validation rows included."""
    targets = targets_of(labels)
    rows, classes = targets.labelled, len(targets.classes)
    y, balanced = targets.y[rows], bool(class_weight)
    return fit_head(embeddings[rows], y, classes, max_landmarks, balanced, targets.task)


def score_with_head(
    head: KernelHead,
    embeddings: np.ndarray,
    known: np.ndarray,
    labels: pd.DataFrame,
    max_landmarks: int,
    class_weight: str | None,
    validation_head: KernelHead | None = None,
) -> Scores:
    """Score the test rows with `head`, and the validation rows with `validation_head`.

    `head` has seen the validation labels, so those rows need a head that has not. By default, one
    is fitted here on the training rows.
    """
    validation, test = rows_to_score(labels)
    if validation_head is None:
        targets = targets_of(labels)
        rows, classes = targets.train, len(targets.classes)
        y, balanced = targets.y[rows], bool(class_weight)
        validation_head = fit_head(
            embeddings[rows], y, classes, max_landmarks, balanced, targets.task
        )
    parts = [validation_head.scores(embeddings[validation]), head.scores(embeddings[test])]
    return Scores.of(labels, {0: np.concatenate(parts)}, known)
