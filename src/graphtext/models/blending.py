"""A kernel ridge classifier over sentence embeddings, and its mix with TensorGCN's scores."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from graphtext.core.memory import require_memory
from graphtext.core.settings import within
from graphtext.models.calibration import fit_temperature, probabilities
from graphtext.models.results import Choices

SHARPNESS = 2
BLOCK = 2048  # documents whose kernel rows exist at once
JITTER = 1e-6  # copies of a text make the landmarks' kernel singular
WEIGHTS = tuple(tenths / 10 for tenths in range(11))
EVEN, SPREAD = 0.5, 0.25  # a normal prior on the weight, which a few documents cannot outvote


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
    embeddings: np.ndarray, y: np.ndarray, classes: int, settings: BlendSettings, balanced: bool
) -> KernelHead:
    """Regress targets of ±1, the scale of TensorGCN's hinge.

    Up to `landmarks` documents this is exact. Beyond, it is Nyström's method: every document is
    in the loss, but only a sample of them carries a weight, so memory stays linear.
    """
    from scipy.linalg import solve

    size = min(len(y), settings.landmarks)
    require_memory("The blend's head", {"lower blend.landmarks": 8 * size * (2 * size + BLOCK)})
    shares = 1 / np.bincount(y)[y] if balanced else np.ones(len(y))
    shares /= shares.mean()
    bias = 2 * np.bincount(y, shares, classes) / len(y) - 1

    def targets(rows: slice) -> np.ndarray:
        return np.where(y[rows, None] == np.arange(classes), 1, -1) - bias

    chosen = np.sort(np.random.default_rng(0).permutation(len(y))[:size])
    landmarks = embeddings[chosen].astype(np.float64)
    system = kernel(landmarks, landmarks)
    if size == len(y):
        system.flat[:: size + 1] += settings.ridge / shares
        wanted = targets(slice(None))
    else:
        system.flat[:: size + 1] += JITTER
        system *= settings.ridge
        wanted = np.zeros((size, classes))
        for rows in (slice(at, at + BLOCK) for at in range(0, len(y), BLOCK)):
            root = np.sqrt(shares[rows, None])
            block = kernel(embeddings[rows], landmarks) * root
            system += block.T @ block
            wanted += block.T @ (root * targets(rows))
    weights = solve(system.T, wanted, assume_a="pos", overwrite_a=True)  # .T spares a copy
    return KernelHead(embeddings[chosen], weights, bias)


def mix(graph: np.ndarray, encoder: np.ndarray, weight: float) -> np.ndarray:
    return (1 - weight) * graph + weight * encoder


def choose_mix(
    choices: Choices,
    graph: np.ndarray,
    encoder: np.ndarray,
    y: np.ndarray,
    weights: Sequence[float],
) -> Choices:
    """Return `choices` for the weight that is most probable, given how its mix predicts `y`."""

    def judged(weight: float) -> Choices:
        scores = mix(graph, encoder, weight)
        temperature = fit_temperature(scores, y)
        chances = probabilities(scores, temperature)[np.arange(len(y)), y]
        return replace(
            choices,
            encoder_weight=float(weight),
            temperature=temperature,
            validation_loss=float(-np.log(chances.clip(min=1e-12)).mean()),
            validation_accuracy=float((scores.argmax(axis=1) == y).mean()),
        )

    def cost(made: Choices) -> float:
        return (
            len(y) * made.validation_loss + (((made.encoder_weight or 0) - EVEN) / SPREAD) ** 2 / 2
        )

    return min(map(judged, weights), key=cost)
