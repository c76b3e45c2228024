"""The document graph: each document joined to those whose embeddings are nearest."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array, diags_array

NEIGHBOURS = 10
EXACT = 20_000  # documents, up to which comparing every pair is quicker than an index
PAIRS = 2**23  # whose cosines exist at once
ALPHA, STEPS = 0.8, 12


@dataclass(frozen=True)
class DocumentGraph:
    rows: np.ndarray  # [nodes]: each node's row of the corpus
    centre: np.ndarray  # [width]: their mean embedding
    adjacency: csr_array  # [nodes, nodes]: symmetric, with no self-loop, and not normalised

    def points(self, embeddings: np.ndarray) -> np.ndarray:
        """Return the nodes' embeddings, centred and of unit length, from the whole corpus's."""
        return unit(embeddings[self.rows] - self.centre)

    def preview(self) -> dict[str, Any]:
        edges = self.adjacency[:100].tocoo()
        ends = {"row": self.rows[edges.row], "neighbour": self.rows[edges.col]}
        return {**ends, "weight": edges.data}


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-6)


def document_graph(
    embeddings: np.ndarray, rows: np.ndarray | None = None, neighbours: int = NEIGHBOURS
) -> DocumentGraph:
    """Join each of `rows`, or of all rows, to its nearest among them, by the cosine cubed."""
    rows = np.arange(len(embeddings)) if rows is None else rows
    centre = embeddings[rows].mean(0)
    found, cosines = nearest(unit(embeddings[rows] - centre), neighbours)
    starts = np.arange(len(rows)).repeat(found.shape[1])
    weights = cosines.ravel().clip(min=0) ** 3
    edges = csr_array((weights, (starts, found.ravel())), shape=(len(rows), len(rows)))
    return DocumentGraph(rows, centre, edges.maximum(edges.T))


def nearest(points: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each unit vector's `count` nearest others, nearest first, and their cosines."""
    wanted = min(count + 1, len(points))
    found, cosines = (_compare_all if len(points) <= EXACT else _search_index)(points, wanted)
    cosines[found == np.arange(len(points))[:, None]] = -np.inf  # among copies it may be absent
    order = np.lexsort((found, -cosines))[:, :-1]
    return np.take_along_axis(found, order, 1), np.take_along_axis(cosines, order, 1)


def smooth(
    adjacency: csr_array, values: np.ndarray, reach: float = ALPHA, steps: int = STEPS
) -> np.ndarray:
    """Repeat Z ← reach × Â Z + (1 − reach) × `values`, where Â = D^-½ A D^-½."""
    scale = diags_array(adjacency.sum(1).clip(min=1e-6) ** -0.5)
    step = (reach * scale @ adjacency @ scale).astype(values.dtype)
    kept, smoothed = (1 - reach) * values, values
    for _ in range(steps):
        smoothed = step @ smoothed
        smoothed += kept
    return smoothed


def smoothed_points(graph: DocumentGraph, embeddings: np.ndarray) -> np.ndarray:
    """Return a unit vector for each node, drawn toward those of its neighbourhood."""
    return unit(smooth(graph.adjacency, graph.points(embeddings)))


def _compare_all(points: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    found, cosines, size = [], [], max(1, PAIRS // len(points))
    for at in range(0, len(points), size):
        block = points[at : at + size] @ points.T
        found.append(np.argpartition(block, -count)[:, -count:].copy())
        cosines.append(np.take_along_axis(block, found[-1], 1))
    return np.concatenate(found), np.concatenate(cosines)


def _search_index(points: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    from usearch.index import Index

    index = Index(ndim=points.shape[1], metric="cos", dtype="i8", expansion_add=64)
    # Copies of one text would be each other's only links, and trap every search that met them.
    as_bytes = np.ascontiguousarray(points).view(f"V{points[0].nbytes}").ravel()
    _, first, copy_of = np.unique(as_bytes, return_index=True, return_inverse=True)
    keys = np.sort(first)
    index.add(keys, points[keys], threads=1)  # more threads would build another index each time
    matches: Any = index.search(points, count)
    found = matches.keys.reshape(len(points), count).astype(np.int64)
    missed = np.arange(count) >= np.reshape(matches.counts, (-1, 1))
    found = np.where(missed, first[copy_of, None], found)
    cosines = np.stack([np.einsum("rw,rw->r", points, points[column]) for column in found.T], 1)
    return found, np.where(missed, -1, cosines)
