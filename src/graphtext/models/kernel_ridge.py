"""A kernel ridge classifier over sentence embeddings."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..core.lazy import pd
from ..core.memory import require_memory
from ..core.settings import within
from .scores import Scores, rows_to_score
from .targets import targets_of
from .tasks import SINGLE_LABEL, Task

RIDGE = 0.5
SHARPNESS = 2
BLOCK = 2048  # documents whose kernel rows exist at once
JITTER = 1e-6  # copies of a text make the landmarks' kernel singular


@dataclass(frozen=True)
class BlendSettings:
    encoder: str = "sentence-transformers/all-mpnet-base-v2"
    weight: float | Literal["auto"] = "auto"
    precision: Literal["auto", "float32", "int8"] = "auto"
    longest: int = within(256, ge=4)
    landmarks: int = within(8192, ge=1)
    neighbours: int = within(10, ge=0, le=100)


def kernel(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return exp(2 (cosine - 1)) for each pair of unit vectors."""
    values = left @ right.T
    values -= 1
    values *= SHARPNESS
    return np.exp(values, out=values)


@dataclass(frozen=True)
class KernelHead:
    landmarks: np.ndarray  # [m, width]: embeddings of training documents
    weights: np.ndarray  # [m, classes]
    bias: np.ndarray

    def scores(self, embeddings: np.ndarray) -> np.ndarray:
        blocks = np.split(embeddings, range(BLOCK, len(embeddings), BLOCK))
        landmarks = self.landmarks.astype(np.float64)
        parts = [kernel(block, landmarks) @ self.weights for block in blocks]
        return (np.concatenate(parts) + self.bias).astype(np.float32)

    def preview(self) -> dict[str, list[object]]:
        return {"landmarks": [len(self.landmarks)], "width": [self.landmarks.shape[1]]}


def fit_head(
    embeddings: np.ndarray,
    y: np.ndarray,
    classes: int,
    settings: BlendSettings,
    balanced: bool,
    task: Task = SINGLE_LABEL,
) -> KernelHead:
    """Regress targets of ±1, the scale of the linear model's hinge."""
    return regress(embeddings, *signs_and_shares(y, classes, balanced, task), settings)


def signs_and_shares(
    y: np.ndarray, classes: int, balanced: bool, task: Task = SINGLE_LABEL
) -> tuple[np.ndarray, np.ndarray]:
    """Return the head's targets, and each row's weight, whose mean is 1."""
    shares = task.row_weights(y, balanced)
    return 2.0 * task.indicators(y, classes) - 1, shares / shares.mean()


def regress(
    embeddings: np.ndarray,
    signs: np.ndarray,
    shares: np.ndarray,
    settings: BlendSettings,
    ridge: float = RIDGE,
) -> KernelHead:
    """Up to `landmarks` documents this is exact. Beyond, it is Nyström's method: every document
    is in the loss, but only a sample of them carries a weight, so memory stays linear.
    """
    from scipy.linalg import solve

    bias = np.average(signs, 0, shares)
    chosen, system, wanted = _equations(embeddings, signs - bias, shares, settings, ridge)
    weights = solve(system.T, wanted, assume_a="pos", overwrite_a=True)  # .T spares a copy
    return KernelHead(embeddings[chosen], weights, bias)


def leave_one_out(
    embeddings: np.ndarray, signs: np.ndarray, shares: np.ndarray, settings: BlendSettings
) -> np.ndarray:
    """Return each row's scores from the head that `regress` would fit on all the other rows.

    It costs about two fits. Beyond `landmarks` rows, the landmarks stay those of the whole fit.
    """
    from scipy.linalg import cholesky
    from scipy.linalg.lapack import dtrtri

    targets = np.column_stack([signs, np.ones(len(signs))])  # the last column carries the bias
    chosen, system, wanted = _equations(embeddings, targets, shares, settings, RIDGE)
    root = dtrtri(cholesky(system.T, lower=True, overwrite_a=True), lower=1, overwrite_c=1)[0]
    weights = root.T @ (root @ wanted)  # the system's inverse is rootᵀ root
    if len(chosen) == len(signs):
        errors = weights / np.einsum("rc,rc->c", root, root)[:, None]
    else:
        landmarks, errors = embeddings[chosen].astype(np.float64), np.empty_like(targets)
        for rows in blocks_of(len(signs)):
            block = kernel(embeddings[rows], landmarks)
            leverage = shares[rows] * np.square(block @ root.T).sum(1)
            errors[rows] = (targets[rows] - block @ weights) / (1 - leverage[:, None])
    weighted = shares[:, None] * signs
    bias = (weighted.sum(0) - weighted) / (shares.sum() - shares)[:, None]
    return (signs - errors[:, :-1] + bias * errors[:, -1:]).astype(np.float32)


def blocks_of(count: int) -> list[slice]:
    return [slice(at, at + BLOCK) for at in range(0, count, BLOCK)]


def _equations(
    embeddings: np.ndarray,
    targets: np.ndarray,
    shares: np.ndarray,
    settings: BlendSettings,
    ridge: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the landmarks' rows, and the two sides of the equations for their weights."""
    count, size = len(targets), min(len(targets), settings.landmarks)
    require_memory("The blend's head", {"lower blend.landmarks": 8 * size * (2 * size + BLOCK)})
    chosen = np.sort(np.random.default_rng(0).permutation(count)[:size])
    landmarks = embeddings[chosen].astype(np.float64)
    system = kernel(landmarks, landmarks)
    if size == count:
        system.flat[:: size + 1] += ridge / shares
        return chosen, system, targets
    system.flat[:: size + 1] += JITTER
    system *= ridge
    wanted = np.zeros((size, targets.shape[1]))
    for rows in blocks_of(count):
        root = np.sqrt(shares[rows, None])
        block = kernel(embeddings[rows], landmarks) * root
        system += block.T @ block
        wanted += block.T @ (root * targets[rows])
    return chosen, system, wanted


def train_head(
    embeddings: np.ndarray, labels: pd.DataFrame, settings: BlendSettings, class_weight: str | None
) -> KernelHead:
    """Fit the head on every labelled row of `labels`."""
    targets = targets_of(labels)
    rows, classes = targets.labelled, len(targets.classes)
    y, balanced = targets.y[rows], bool(class_weight)
    return fit_head(embeddings[rows], y, classes, settings, balanced, targets.task)


def score_with_head(
    head: KernelHead,
    embeddings: np.ndarray,
    known: np.ndarray,
    labels: pd.DataFrame,
    settings: BlendSettings,
    class_weight: str | None,
    blind: KernelHead | None = None,
) -> Scores:
    """`head` has seen the validation labels, so `blind`, which has not, scores those rows."""
    validation, test = rows_to_score(labels)
    targets = targets_of(labels)
    train, classes, balanced = targets.train, len(targets.classes), bool(class_weight)
    y, task = targets.y[train], targets.task
    blind = blind or fit_head(embeddings[train], y, classes, settings, balanced, task)
    values = np.concatenate([blind.scores(embeddings[validation]), head.scores(embeddings[test])])
    return Scores.of(labels, {0: values}, known)
