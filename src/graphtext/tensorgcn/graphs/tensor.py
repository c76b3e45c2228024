"""The graph tensor: several word graphs over one document-word block.

In the `joint` layout, the paper's, words and documents are nodes of one normalised graph. In the
`words` layout the first layer runs over words alone, and the second gathers them into documents.
"""

import heapq
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from ...core.errors import GraphtextError
from ...core.records import added_field
from ...text.pairs import WordPairs, find_pairs
from ...text.term_weights import Layout, inverse_document_frequency, mean_length, weigh_documents
from ...text.vocabulary import Tokens
from .adjacency import block_adjacency, raw_adjacency
from .labels import DocumentLabels
from .rows import Block, Parts, build_rows, kernel, rows_of, span_lengths
from .settings import TensorSettings
from .word_graph import WordGraph, compact

BLOCK = 8192  # documents


@dataclass(frozen=True)
class GraphTensor:
    layout: Layout
    documents: csr_array  # documents x words, shared by every graph
    idf: np.ndarray
    graphs: dict[str, csr_array]  # words x words, pruned but not normalised
    features: np.ndarray | None = None  # words x width: inputs beside the one-hot ones
    pairs: WordPairs | None = None
    pair_rows: csr_array | None = None  # documents x pairs
    words: list[str] | None = None
    rows: np.ndarray | None = None  # each document's row of the corpus
    labels: DocumentLabels | None = None
    pivot: float | None = added_field()  # see `weigh_documents`
    links: dict[str, csr_array] | None = added_field()  # documents x documents
    columns: dict[str, csr_array] | None = added_field()  # documents x values
    values: dict[str, list[Any]] | None = added_field()  # of each column

    def to_pyg(self, answers: pd.DataFrame | None = None) -> Any:
        """Convert the tensor for PyTorch Geometric.

        Args:
            answers: The catalog's table of that name. Without it, test documents have the label -1.

        Returns:
            A `HeteroData` with the node types `word` and `document`, an edge type for each word
            graph, and `contains` and `rev_contains` between documents and words. Documents have
            `y`, `train_mask`, `val_mask` and `test_mask`. Each type of link is an edge type
            between documents. Each column is a node type, with the edge types `has` and `rev_has`.

        Raises:
            GraphtextError: If `answers` is from another run than the tensor.

        Examples:
            >>> data = catalog.load("tensor").to_pyg(catalog.load("answers"))
            >>> data["word", "sequential", "word"].edge_index
        """
        from .pyg import hetero_data

        return hetero_data(self, answers)

    def merged(self, pooling: str) -> "GraphTensor":
        """Pool the word graphs into one, by `mean` or `max`."""
        graphs = list(self.graphs.values())
        if pooling == "max":
            pooled = reduce(lambda left, right: left.maximum(right), graphs)
        else:
            pooled = sum(graphs[1:], graphs[0]) / len(graphs)
        return replace(self, graphs={pooling: compact(pooled)})

    def adjacency(self, graph_weight: float, normalise: bool = True) -> list[csr_array]:
        """Return each graph's normalised, symmetric adjacency. Words are the first nodes.

        `joint`: D^-½ ([[w S, Xᵀ], [X, 0]] + I) D^-½.  `words`: I + w D^-½ S D^-½.
        Without `normalise`, which is for `joint`, it is [[w S, Xᵀ], [X, 0]].
        """
        alone = (replace(self, graphs={name: graph}) for name, graph in self.graphs.items())
        return [tensor.stacked_adjacency(graph_weight, normalise) for tensor in alone]

    def stacked_adjacency(self, graph_weight: float, normalise: bool = True) -> csr_array:
        """Return `adjacency`'s matrices as the blocks of a diagonal."""
        if not normalise:
            return raw_adjacency(list(self.graphs.values()), graph_weight, self.documents)
        documents = self.documents if self.layout == "joint" else None
        return block_adjacency(list(self.graphs.values()), graph_weight, documents)

    def preview(self) -> dict[str, list[object]]:
        blocks = {"document-word": self.documents, **self.graphs}
        blocks |= {**(self.links or {}), **(self.columns or {})}
        return {
            "block": list(blocks),
            "shape": [f"{block.shape[0]} x {block.shape[1]}" for block in blocks.values()],
            "edges": [int(block.nnz) for block in blocks.values()],
        }


def pack_graphs(
    tokens: Tokens,
    graphs: Mapping[str, WordGraph],
    settings: TensorSettings,
    vectors: np.ndarray | None = None,
    labels: pd.DataFrame | None = None,
) -> tuple[GraphTensor, dict[str, Any]]:
    """Return the tensor, and its graphs' sizes before pruning. The graphs may be stored ones."""
    for name, graph in graphs.items():
        if graph.words != tokens.words:
            raise GraphtextError(
                f"The {name} graph was built over another vocabulary. Pass --load-versions "
                "only versions that come from one corpus and one cleaning."
            )
        if graph.share is not None:
            raise GraphtextError(
                f"The stored {name} graph was built from {graph.share:.0%} of the text. Leave it "
                "out of --load-versions, and it is built again from every document."
            )
    summary = {
        "documents": len(tokens),
        "words": len(tokens.words),
        "mean_length": len(tokens.ids) / len(tokens),
        "edges": {name: int(graph.weights.nnz) for name, graph in graphs.items()},
    }
    known = None if labels is None else DocumentLabels.of(labels.iloc[tokens.rows])
    is_multi_label = known is not None and known.y.ndim > 1
    tensor = build_tensor(tokens, graphs, settings, vectors, pivoted=is_multi_label)
    return replace(tensor, labels=known), summary


def build_tensor(
    tokens: Tokens,
    graphs: Mapping[str, WordGraph],
    settings: TensorSettings,
    vectors: np.ndarray | None = None,
    pivoted: bool = False,
) -> GraphTensor:
    """Prune the graphs, and weigh the documents' words. `weigh_documents` explains `pivoted`."""
    counts = tokens.counts()
    idf = inverse_document_frequency(counts)
    pruned = {name: prune(graph.weights, settings.neighbours) for name, graph in graphs.items()}
    pivot = mean_length(counts, idf) if pivoted and settings.layout == "words" else None
    rows, features = weigh_documents(counts, idf, settings.layout, pivot), None
    if settings.vector_weight and vectors is not None and vectors.any():
        features = settings.vector_weight * word_features(vectors, rows)
    pairs = find_pairs(tokens, settings.pair_weight, bool(pivot)) if settings.pair_weight else None
    pair_rows = pairs.rows(tokens.ids, tokens.offsets) if pairs else None
    tensor = GraphTensor(settings.layout, rows, idf, pruned, features, pairs, pair_rows)
    return replace(tensor, words=tokens.words, rows=tokens.rows, pivot=pivot)


def word_features(vectors: np.ndarray, rows: csr_array) -> np.ndarray:
    """Normalise and centre the word vectors, so that they do not act as a bias.

    They are then scaled so that a document's sum of them has unit length on average, as `rows` do.
    """
    known = np.count_nonzero(vectors, axis=1)[:, None] > 0
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-12)
    mass = rows.sum(axis=0) * known[:, 0]
    centred = (unit - mass @ unit / (mass.sum() or 1)) * known
    starts = range(0, rows.shape[0], BLOCK)
    squares = sum(np.square(rows[at : at + BLOCK] @ centred).sum() for at in starts)
    return (centred / max(np.sqrt(squares / rows.shape[0]), 1e-3)).astype(np.float32)


def prune(graph: csr_array, neighbours: int | None) -> csr_array:
    """Keep an edge that is among the strongest of either word. Ties go to the earlier word."""
    if neighbours is None:
        return graph
    rows = rows_of(_strongest_rows, (graph.indptr, graph.indices, graph.data), neighbours)
    strongest = build_rows("Pruning", graph.shape[0], rows, here=True)
    return compact(strongest.maximum(strongest.T))


@kernel
def _strongest_rows(first: int, last: int, graph: Parts, neighbours: int) -> Block:
    indptr, others, weights = graph
    lengths = np.minimum(span_lengths(indptr, first, last), neighbours)
    columns, values = np.empty(lengths.sum(), np.int32), np.empty(lengths.sum(), np.float32)
    size = 0
    for word in range(first, last):
        row, kept = weights[indptr[word] : indptr[word + 1]], lengths[word - first]
        if not kept:
            continue
        heap = list(row[:kept])
        heapq.heapify(heap)
        for weight in row[kept:]:
            if weight > heap[0]:
                heapq.heapreplace(heap, weight)
        ties = heap.count(heap[0])  # places for edges as weak as the weakest that is kept
        for place, weight in enumerate(row):
            if weight > heap[0] or (weight == heap[0] and ties):
                ties -= weight == heap[0]
                columns[size], values[size] = others[indptr[word] + place], weight
                size += 1
    return lengths, columns, values
