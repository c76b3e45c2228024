"""Picks a few centres that represent many points: k-means, with labelled points as fixed centres.

All points are unit vectors. A point's *coverage* is its cosine with the nearest centre so far.
"""

import heapq

import numpy as np
from scipy.sparse import csr_array

from ..models.kernel_ridge import blocks_of
from ..models.neighbours import unit

MAX_CANDIDATES = 2500  # points from which the initial centres are picked
KMEANS_STEPS = 8


def max_cosine(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return each point's highest cosine with any of `others`, and at least 0."""
    best = np.zeros(len(points), points.dtype)
    for rows in blocks_of(len(points)):
        for columns in blocks_of(len(others)):
            best[rows] = np.maximum(best[rows], (points[rows] @ others[columns].T).max(axis=1))
    return best


def new_centres(
    points: np.ndarray,
    weights: np.ndarray,
    coverage: np.ndarray,
    count: int,
    random: np.random.Generator,
) -> np.ndarray:
    """Return `count` centres that raise Σ weight × coverage the most, the most useful first.

    There must be at least `count` points.
    """
    candidates = points[random.permutation(len(points))[: max(MAX_CANDIDATES, count)]]
    centres = candidates[greedy_cover(candidates @ points.T, weights, coverage, count)]
    point_ids = np.arange(len(points))
    for _ in range(KMEANS_STEPS):
        cosines = points @ centres.T
        # A point that is nearer to a fixed centre belongs to none of the new ones.
        member_weights = weights * (cosines.max(axis=1) > coverage)
        assignments = (cosines.argmax(axis=1), point_ids)
        members = csr_array((member_weights, assignments), shape=(count, len(points)))
        centres = unit(members @ points + 1e-4 * centres)  # a centre with no member stays put
    return centres


def greedy_cover(
    cosines: np.ndarray, weights: np.ndarray, coverage: np.ndarray, count: int
) -> list[int]:
    """Pick `count` rows of `cosines`, [candidates, points], each adding the most coverage.

    This is the lazy greedy algorithm. A candidate's gain can only fall as others are picked, so its
    last gain is an upper bound, and only the candidates at the top of the heap are recomputed.
    """
    heap = [(-np.inf, row) for row in range(len(cosines))]
    chosen: list[int] = []
    while len(chosen) < count:
        _, row = heapq.heappop(heap)
        gain = float((cosines[row] - coverage).clip(min=0) @ weights)
        if not heap or gain >= -heap[0][0]:
            chosen.append(row)
            coverage = np.maximum(coverage, cosines[row])
        else:
            heapq.heappush(heap, (-gain, row))
    return chosen
