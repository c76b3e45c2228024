"""The k-nearest-neighbour graph over documents' embeddings, and smoothing along its edges."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array, diags_array

NEIGHBOURS = 10
MAX_EXACT_SEARCH = 20_000  # documents; with more, an approximate index is faster
SEARCH_MEMORY_MB = 32  # for each block of distances in the exact search
ALPHA = 0.8  # the neighbours' share in each step of smoothing
SMOOTHING_STEPS = 12


@dataclass(frozen=True)
class DocumentGraph:
    """A graph whose nodes are some of the corpus's rows."""

    rows: np.ndarray  # [nodes]: each node's row of the corpus
    centre: np.ndarray  # [width]: the nodes' mean embedding
    adjacency: csr_array  # [nodes, nodes]: symmetric, with no self-loops, and not normalised

    def points(self, embeddings: np.ndarray) -> np.ndarray:
        """Select the nodes from the whole corpus's `embeddings`, then centre and normalise them."""
        return unit(embeddings[self.rows] - self.centre)

    def preview(self) -> dict[str, Any]:
        edges = self.adjacency[:100].tocoo()
        ends = {"row": self.rows[edges.row], "neighbour": self.rows[edges.col]}
        return {**ends, "weight": edges.data}


def unit(vectors: np.ndarray) -> np.ndarray:
    """Scale each row to unit length. A row of zeros stays zero."""
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-6)


def document_graph(
    embeddings: np.ndarray, rows: np.ndarray | None = None, neighbours: int = NEIGHBOURS
) -> DocumentGraph:
    """Join each of `rows` (by default, all) to its nearest neighbours among them.

    An edge's weight is the cube of the cosine between the centred embeddings.
    """
    rows = np.arange(len(embeddings)) if rows is None else rows
    centre = embeddings[rows].mean(0)
    indices, cosines = nearest(unit(embeddings[rows] - centre), neighbours)
    sources = np.arange(len(rows)).repeat(indices.shape[1])
    weights = cosines.ravel().clip(min=0) ** 3
    edges = csr_array((weights, (sources, indices.ravel())), shape=(len(rows), len(rows)))
    return DocumentGraph(rows, centre, edges.maximum(edges.T))


def nearest(points: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices and cosines of each unit vector's `count` neighbours, nearest first."""
    search = _search_exactly if len(points) <= MAX_EXACT_SEARCH else _search_approximately
    indices, cosines = search(points, min(count + 1, len(points)))
    # Drop the point itself or, if only its duplicates were found, the farthest result.
    cosines[indices == np.arange(len(points))[:, None]] = -np.inf
    order = np.lexsort((indices, -cosines))[:, :-1]
    return np.take_along_axis(indices, order, 1), np.take_along_axis(cosines, order, 1)


def smooth(
    adjacency: csr_array, values: np.ndarray, alpha: float = ALPHA, steps: int = SMOOTHING_STEPS
) -> np.ndarray:
    """Smooth `values` by personalised PageRank.

    Each step is Z ← α Â Z + (1 − α) `values`, where Â = D^-½ A D^-½.
    """
    scale = diags_array(adjacency.sum(1).clip(min=1e-6) ** -0.5)
    transition = (alpha * scale @ adjacency @ scale).astype(values.dtype)
    restart, smoothed = (1 - alpha) * values, values
    for _ in range(steps):
        smoothed = transition @ smoothed
        smoothed += restart
    return smoothed


def smoothed_points(graph: DocumentGraph, embeddings: np.ndarray) -> np.ndarray:
    """Return each node's embedding, smoothed over the graph and scaled to unit length."""
    return unit(smooth(graph.adjacency, graph.points(embeddings)))


def _search_exactly(points: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    from sklearn import config_context
    from sklearn.neighbors import NearestNeighbors

    search = NearestNeighbors(n_neighbors=count, metric="cosine", algorithm="brute").fit(points)
    with config_context(working_memory=SEARCH_MEMORY_MB):
        distances, indices = search.kneighbors(points)
    return indices, 1 - distances


def _search_approximately(points: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    from usearch.index import Index

    # Only distinct points are indexed. Duplicates would link only to each other, and trap a search.
    as_bytes = np.ascontiguousarray(points).view(f"V{points[0].nbytes}").ravel()
    _, first, copy_of = np.unique(as_bytes, return_index=True, return_inverse=True)
    distinct = np.sort(first)
    index = Index(ndim=points.shape[1], metric="cos", dtype="i8", expansion_add=64)
    index.add(distinct, points[distinct], threads=1)  # with more threads it is not deterministic

    matches: Any = index.search(points, count)
    indices = matches.keys.reshape(len(points), count).astype(np.int64)
    is_missing = np.arange(count) >= np.reshape(matches.counts, (-1, 1))
    indices = np.where(is_missing, first[copy_of, None], indices)
    cosines = np.stack([np.einsum("rw,rw->r", points, points[column]) for column in indices.T], 1)
    return indices, np.where(is_missing, -1, cosines)
