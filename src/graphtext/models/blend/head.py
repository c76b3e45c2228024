"""A kernel ridge classifier over sentence embeddings."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from graphtext.core.memory import require_memory
from graphtext.core.settings import within
from graphtext.models.scores import Scores, rows_to_score
from graphtext.models.targets import targets_of
from graphtext.models.tasks import SINGLE_LABEL, Task

SHARPNESS = 2
BLOCK = 2048  # documents whose kernel rows exist at once
JITTER = 1e-6  # copies of a text make the landmarks' kernel singular


@dataclass(frozen=True)
class BlendSettings:
    encoder: str = "sentence-transformers/all-mpnet-base-v2"
    weight: float | Literal["auto"] = "auto"
    precision: Literal["auto", "float32"] = "float32"
    longest: int = within(256, ge=4)
    ridge: float = within(0.5, gt=0)
    landmarks: int = within(8192, ge=1)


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
    """Regress targets of ±1, the scale of TensorGCN's hinge.

    Up to `landmarks` documents this is exact. Beyond, it is Nyström's method: every document is
    in the loss, but only a sample of them carries a weight, so memory stays linear.
    """
    from scipy.linalg import solve

    size = min(len(y), settings.landmarks)
    require_memory("The blend's head", {"lower blend.landmarks": 8 * size * (2 * size + BLOCK)})
    shares = task.row_weights(y, balanced)
    shares /= shares.mean()
    signs = 2 * task.indicators(y, classes) - 1
    bias = np.einsum("r,rc->c", shares, signs) / len(y)
    chosen = np.sort(np.random.default_rng(0).permutation(len(y))[:size])
    landmarks = embeddings[chosen].astype(np.float64)
    system = kernel(landmarks, landmarks)
    if size == len(y):
        system.flat[:: size + 1] += settings.ridge / shares
        wanted = signs - bias
    else:
        system.flat[:: size + 1] += JITTER
        system *= settings.ridge
        wanted = np.zeros((size, classes))
        for rows in (slice(at, at + BLOCK) for at in range(0, len(y), BLOCK)):
            root = np.sqrt(shares[rows, None])
            block = kernel(embeddings[rows], landmarks) * root
            system += block.T @ block
            wanted += block.T @ (root * (signs[rows] - bias))
    weights = solve(system.T, wanted, assume_a="pos", overwrite_a=True)  # .T spares a copy
    return KernelHead(embeddings[chosen], weights, bias)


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
) -> Scores:
    """`head` has seen the validation labels, so another, which has not, scores those rows."""
    validation, test = rows_to_score(labels)
    targets = targets_of(labels)
    train, classes, balanced = targets.train, len(targets.classes), bool(class_weight)
    blind = fit_head(embeddings[train], targets.y[train], classes, settings, balanced, targets.task)
    values = np.concatenate([blind.scores(embeddings[validation]), head.scores(embeddings[test])])
    return Scores.of(labels, {0: values}, known)
