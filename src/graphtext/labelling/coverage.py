"""A few points that stand for many: k-means, with the labelled points as centres that stay put."""

import heapq

import numpy as np
from scipy.sparse import csr_array

from ..models.kernel_ridge import blocks_of
from ..models.neighbours import unit

CANDIDATES = 2500  # the points that may seed a centre
STEPS = 8


def closeness(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return each unit vector's cosine with the nearest of `others`, or 0 if that is more."""
    best = np.zeros(len(points), points.dtype)
    for rows in blocks_of(len(points)):
        for theirs in blocks_of(len(others)):
            best[rows] = np.maximum(best[rows], (points[rows] @ others[theirs].T).max(1))
    return best


def new_centres(
    points: np.ndarray,
    weights: np.ndarray,
    covered: np.ndarray,
    count: int,
    random: np.random.Generator,
) -> np.ndarray:
    """Return `count` unit centres, the most useful first. There must be as many points.

    They maximise Σ weight × cosine with the nearest centre, where each point is `covered` to some
    cosine already.
    """
    candidates = points[random.permutation(len(points))[: max(CANDIDATES, count)]]
    centres = candidates[greedy_cover(candidates @ points.T, weights, covered, count)]
    places = np.arange(len(points))
    for _ in range(STEPS):
        cosines = points @ centres.T
        pull = weights * (cosines.max(1) > covered)
        members = csr_array((pull, (cosines.argmax(1), places)), shape=(count, len(points)))
        centres = unit(members @ points + 1e-4 * centres)  # one with no member stays
    return centres


def greedy_cover(
    cosines: np.ndarray, weights: np.ndarray, covered: np.ndarray, count: int
) -> list[int]:
    """Choose rows of [candidates, points], each time the one that adds the most cover.

    A row's gain can only fall, so an old gain is a bound, and few need working out again.
    """
    waiting, chosen = [(-np.inf, row) for row in range(len(cosines))], list[int]()
    while len(chosen) < count:
        _, row = heapq.heappop(waiting)
        gain = float((cosines[row] - covered).clip(min=0) @ weights)
        if not waiting or gain >= -waiting[0][0]:
            chosen.append(row)
            covered = np.maximum(covered, cosines[row])
        else:
            heapq.heappush(waiting, (-gain, row))
    return chosen
