"""The graph tensor: several word graphs over one document-word block.

In the `joint` layout, the paper's, words and documents are nodes of one normalised graph. In the
`words` layout the first layer runs over words alone, and the second gathers them into documents.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
from scipy.sparse import block_array, csr_array, eye_array

from graphtext.graphs.document_word import (
    entry_rows,
    inverse_document_frequency,
    weigh_documents,
    with_values,
)
from graphtext.graphs.rows import kernel
from graphtext.graphs.settings import Layout, TensorSettings
from graphtext.graphs.word_graph import WordGraph, compact
from graphtext.text.vocabulary import Tokens


@dataclass(frozen=True)
class GraphTensor:
    layout: Layout
    documents: csr_array  # documents x words, shared by every graph
    idf: np.ndarray
    graphs: dict[str, csr_array]  # words x words, pruned but not normalised

    def merged(self, pooling: str) -> "GraphTensor":
        """Pool the word graphs into one, by `mean` or `max`."""
        graphs = list(self.graphs.values())
        if pooling == "max":
            pooled = reduce(lambda left, right: left.maximum(right), graphs)
        else:
            pooled = sum(graphs[1:], graphs[0]) / len(graphs)
        return replace(self, graphs={pooling: compact(pooled)})

    def adjacency(self, graph_weight: float) -> list[csr_array]:
        """Return each graph's normalised, symmetric adjacency. Words are the first nodes.

        `joint`: D^-½ ([[w S, Xᵀ], [X, 0]] + I) D^-½.  `words`: I + w D^-½ S D^-½.
        """
        rows = self.documents
        matrices = []
        for graph in self.graphs.values():
            if self.layout == "joint":
                edges = block_array([[graph_weight * graph, rows.T], [rows, None]], format="csr")
                matrices.append(_normalise(edges + _identity(edges)))
            else:
                matrices.append(_identity(graph) + graph_weight * _normalise(graph))
        return [compact(matrix) for matrix in matrices]

    def preview(self) -> dict[str, list[object]]:
        blocks = {"document-word": self.documents, **self.graphs}
        return {
            "block": list(blocks),
            "shape": [f"{block.shape[0]} x {block.shape[1]}" for block in blocks.values()],
            "edges": [int(block.nnz) for block in blocks.values()],
        }


def build_tensor(
    tokens: Tokens, graphs: Mapping[str, WordGraph], settings: TensorSettings
) -> GraphTensor:
    counts = tokens.counts()
    idf = inverse_document_frequency(counts)
    pruned = {name: prune(graph.weights, settings.neighbours) for name, graph in graphs.items()}
    return GraphTensor(settings.layout, weigh_documents(counts, idf, settings.layout), idf, pruned)


def prune(graph: csr_array, neighbours: int | None) -> csr_array:
    """Keep an edge that is among the strongest of either word. Ties go to the earlier word."""
    if neighbours is None:
        return graph
    strongest = with_values(graph, _keep_strongest(graph.indptr, graph.data, neighbours)).copy()
    strongest.eliminate_zeros()
    return compact(strongest.maximum(strongest.T))


@kernel
def _keep_strongest(indptr: np.ndarray, values: np.ndarray, neighbours: int) -> np.ndarray:
    kept = values.copy()
    for word in range(len(indptr) - 1):
        row = kept[indptr[word] : indptr[word + 1]]
        if len(row) > neighbours:
            row[np.argsort(-row, kind="mergesort")[neighbours:]] = 0
    return kept


def _normalise(matrix: csr_array) -> csr_array:
    degrees = matrix.sum(axis=1)
    scale = np.where(degrees > 0, degrees, 1) ** -0.5
    return with_values(matrix, matrix.data * (scale[entry_rows(matrix)] * scale[matrix.indices]))


def _identity(like: csr_array) -> csr_array:
    return eye_array(like.shape[0], dtype=np.float32, format="csr")
