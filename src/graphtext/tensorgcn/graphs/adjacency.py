"""The normalised adjacencies of several graphs, written straight into one block-diagonal matrix.

SciPy would pass each through several copies, and an unpruned graph can take gigabytes.
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import block_array, csr_array

from .rows import Parts, kernel, row_starts
from .word_graph import compact


def block_adjacency(
    graphs: Sequence[csr_array], weight: float, documents: csr_array | None
) -> csr_array:
    """With `documents` X, a block is D^-½ ([[w S, Xᵀ], [X, 0]] + I) D^-½.

    Without, it is I + w D^-½ S D^-½. No graph S has a diagonal.
    """
    words = graphs[0].shape[0]
    rows = compact((0, words) if documents is None else documents)
    by_word, nodes = compact(rows.T), words + rows.shape[0]
    graphs = [compact(graph if weight else graph.shape) for graph in graphs]
    own = 1 + np.append(np.diff(by_word.indptr), np.diff(rows.indptr))
    indptr = row_starts(np.concatenate([own + _padded(np.diff(g.indptr), nodes) for g in graphs]))
    columns, values = np.empty(indptr[-1], np.int32), np.empty(indptr[-1], np.float32)
    for place, graph in enumerate(graphs):
        degrees = row_sums(graph.indptr, graph.data)
        if documents is not None:
            shared = np.concatenate([row_sums(m.indptr, m.data) for m in (by_word, rows)])
            degrees = 1 + weight * _padded(degrees, nodes) + shared
        scale = np.where(degrees > 0, degrees, 1) ** -0.5
        loops = np.ones(nodes) if documents is None else scale**2
        parts = [(m.indptr, m.indices, m.data) for m in (graph, by_word, rows)]
        start = indptr[place * nodes]
        _fill(*parts, float(weight), scale, loops, place * nodes, columns[start:], values[start:])
    return csr_array((values, columns, indptr), shape=(len(graphs) * nodes,) * 2)


def raw_adjacency(graphs: Sequence[csr_array], weight: float, documents: csr_array) -> csr_array:
    """A block is [[w S, Xᵀ], [X, 0]]: no normalisation, and no self-loops."""
    rows = compact(documents)
    by_word, empty = compact(rows.T), compact((rows.shape[0],) * 2)
    weighted = (compact(graph * weight if weight else graph.shape) for graph in graphs)
    blocks = [block_array([[graph, by_word], [rows, empty]]) for graph in weighted]
    nodes = sum(rows.shape)
    indptr = row_starts(np.concatenate([np.diff(block.indptr) for block in blocks]))
    columns = np.concatenate([block.indices + g * nodes for g, block in enumerate(blocks)])
    values = np.concatenate([block.data for block in blocks])
    return csr_array((values, columns, indptr), shape=(len(graphs) * nodes,) * 2)


def _padded(values: np.ndarray, size: int) -> np.ndarray:
    return np.pad(values, (0, size - len(values)))


@kernel
def row_sums(indptr: np.ndarray, values: np.ndarray) -> np.ndarray:
    sums = np.zeros(len(indptr) - 1)
    for row in range(len(sums)):
        for value in values[indptr[row] : indptr[row + 1]]:
            sums[row] += value
    return sums


@kernel
def _fill(
    graph: Parts,
    by_word: Parts,
    by_document: Parts,
    weight: float,
    scale: np.ndarray,
    loops: np.ndarray,
    offset: int,
    columns: np.ndarray,
    values: np.ndarray,
) -> None:
    """Write one block's rows with sorted columns: first the words, and then the documents."""
    words, at = len(graph[0]) - 1, 0
    for node in range(len(scale)):
        is_word = node < words
        indptr, others, weights = graph if is_word else by_document
        row, factor = (node, weight) if is_word else (node - words, 1.0)
        loop = at + np.searchsorted(others[indptr[row] : indptr[row + 1]], node)
        columns[loop], values[loop] = offset + node, loops[node]
        for entry in range(indptr[row], indptr[row + 1]):
            other = others[entry]
            place = at + (at >= loop)
            columns[place] = offset + other
            values[place] = factor * weights[entry] * (scale[node] * scale[other])
            at += 1
        at += 1
        if is_word:
            indptr, others, weights = by_word
            for entry in range(indptr[node], indptr[node + 1]):
                other = words + others[entry]
                columns[at] = offset + other
                values[at] = weights[entry] * (scale[node] * scale[other])
                at += 1
