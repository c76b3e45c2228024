"""A graph for each document, over its distinct units (ConTextING, equations 1 and 2)."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array, csr_array

from graphtext.graphs.document_word import entry_rows, owners, with_values
from graphtext.text.encoders.subwords import Subwords


@dataclass(frozen=True)
class DocumentGraphs:
    """Document `d` has the nodes from `offsets[d]` to `offsets[d + 1]`, and may have none.

    `edges` is block-diagonal. `node_of` is each token's node, or -1 if it is special.
    """

    offsets: np.ndarray
    edges: csr_array
    node_of: np.ndarray

    def preview(self) -> dict[str, list[object]]:
        first = self.offsets[:51]
        return {
            "nodes": np.diff(first).tolist(),
            "edges": np.diff(self.edges.indptr[first]).tolist(),
        }


def document_graphs(subwords: Subwords, window: int) -> DocumentGraphs:
    """Join a document's nodes by their positive PMI over that document's own windows.

    Windows and pairs are counted as in the sequential graph, and from positions alone.
    """
    spans, document = subwords.unit_offsets, owners(subwords.unit_offsets)
    kinds = int(subwords.units.max(initial=0)) + 1
    keys, node = np.unique(document.astype(np.int64) * kinds + subwords.units, return_inverse=True)
    size, node_document = len(keys), keys // kinds

    # A window is known by where it starts. Those from `first` to `last` hold a given place.
    place = np.arange(len(node))
    first = np.maximum(spans[document], place - window + 1)
    last = np.minimum(place, np.maximum(spans[document], spans[document + 1] - window))

    order = np.argsort(node, kind="stable")
    counted = np.full(len(node), -1)  # the last window of the same node's previous place
    repeats = node[order[1:]] == node[order[:-1]]
    counted[order[1:][repeats]] = last[order[:-1][repeats]]
    holding = np.bincount(node, last - np.maximum(first, counted + 1) + 1, size)

    pairs = csr_array((size, size))
    for gap in range(1, window):
        left = np.flatnonzero((document[:-gap] == document[gap:]) & (node[:-gap] != node[gap:]))
        shared = last[left] - first[left + gap] + 1
        pairs = pairs + coo_array((shared, (node[left], node[left + gap])), shape=(size, size))
    pairs = csr_array(pairs + pairs.T)

    row = entry_rows(pairs)
    windows = np.maximum(np.diff(spans) - window + 1, 1)[node_document[row]]
    lift = pairs.data * windows / (holding[row] * holding[pairs.indices])
    edges = with_values(pairs, np.log(np.maximum(lift, 1)))
    edges.eliminate_zeros()
    offsets = np.searchsorted(node_document, np.arange(len(spans)))
    return DocumentGraphs(offsets, edges, np.append(node, -1)[subwords.unit_of])
