"""A graph for each document, over its distinct units (ConTextING, equations 1 and 2)."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from ..text.encoders.subwords import Subwords
from ..text.term_weights import owners


@dataclass(frozen=True)
class DocumentGraphs:
    """Document `d` has the nodes from `offsets[d]` to `offsets[d + 1]`, and may have none.

    `edges` is block-diagonal. `node_of` is each token's node, or -1 if it is special.
    """

    offsets: np.ndarray
    edges: csr_array
    node_of: np.ndarray

    def of_document(self, subwords: Subwords, document: int) -> dict[str, np.ndarray]:
        """Return one graph, numbered from 0, and the place and node of each token in it."""
        first, end = self.offsets[document : document + 2]
        node_of = self.node_of[slice(*subwords.offsets[document : document + 2])]
        places, starts = np.flatnonzero(node_of >= 0), self.edges.indptr[first : end + 1]
        entries = slice(starts[0], starts[-1])
        ends = np.stack([self.edges.indices[entries] - first, owners(starts)])
        return {
            "edge_index": ends.astype(np.int64),
            "edge_weight": self.edges.data[entries],
            "node_index": node_of[places] - first,
            "token_place": places,
            "node_id": np.arange(first, end),  # among the nodes of all documents
        }

    def preview(self) -> dict[str, list[object]]:
        first = self.offsets[:51]
        return {
            "nodes": np.diff(first).tolist(),
            "edges": np.diff(self.edges.indptr[first]).tolist(),
        }


def document_graphs(subwords: Subwords, window: int) -> DocumentGraphs:
    """Join a document's nodes by their positive PMI over that document's own windows.

    Windows and pairs are counted as in the sequential graph, and from positions alone.
    NumPy does it all, as an exported model has no SciPy.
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

    ends, counts = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    for gap in range(1, window):
        left = np.flatnonzero((document[:-gap] == document[gap:]) & (node[:-gap] != node[gap:]))
        ends += [node[left] * size + node[left + gap], node[left + gap] * size + node[left]]
        counts += [last[left] - first[left + gap] + 1] * 2
    pairs, pair_of = np.unique(np.concatenate(ends), return_inverse=True)
    row, column = np.divmod(pairs, size)

    windows = np.maximum(np.diff(spans) - window + 1, 1)[node_document[row]]
    lift = np.bincount(pair_of, np.concatenate(counts)) * windows / (holding[row] * holding[column])
    kept = lift > 1
    starts = np.searchsorted(row[kept], np.arange(size + 1))
    index = np.int32 if len(pairs) < 2**31 else np.int64
    parts = np.log(lift[kept]).astype(np.float32), column[kept].astype(index), starts.astype(index)
    edges = csr_array(parts, shape=(size, size))
    offsets = np.searchsorted(node_document, np.arange(len(spans)))
    return DocumentGraphs(offsets, edges, np.append(node, -1)[subwords.unit_of])
