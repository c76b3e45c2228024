"""Each document's own graph (ConTextING, equation 1).

The nodes are the document's distinct units: its sub-words, or its whole words. Two nodes are joined
by their pointwise mutual information over the document's sliding windows, if that is positive:

    PMI(i, j) = log(p(i, j) / (p(i) p(j)))
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from ..text.encoders.subwords import Subwords
from ..text.term_weights import owners


@dataclass(frozen=True)
class DocumentGraphs:
    """The graphs of all documents, as one block-diagonal adjacency matrix."""

    offsets: np.ndarray  # document d has the nodes from offsets[d] to offsets[d + 1], if any
    edges: csr_array  # [nodes, nodes]
    node_of: np.ndarray  # [tokens]: each token's node, or -1 for a special token

    def of_document(self, subwords: Subwords, document: int) -> dict[str, np.ndarray]:
        """Return one document's graph, with its nodes numbered from 0.

        `token_place` has the position of each token that is not special, and `node_index` has its
        node. `node_id` has each node's number among the nodes of all documents.
        """
        first, end = self.offsets[document : document + 2]
        node_of = self.node_of[slice(*subwords.offsets[document : document + 2])]
        positions = np.flatnonzero(node_of >= 0)
        indptr = self.edges.indptr[first : end + 1]
        entries = slice(indptr[0], indptr[-1])
        edge_index = np.stack([self.edges.indices[entries] - first, owners(indptr)])
        return {
            "edge_index": edge_index.astype(np.int64),
            "edge_weight": self.edges.data[entries],
            "node_index": node_of[positions] - first,
            "token_place": positions,
            "node_id": np.arange(first, end),
        }

    def preview(self) -> dict[str, list[object]]:
        first = self.offsets[:51]
        return {
            "nodes": np.diff(first).tolist(),
            "edges": np.diff(self.edges.indptr[first]).tolist(),
        }


def inputs_of(
    subwords: Subwords, graphs: DocumentGraphs, document: int, length: int = 1
) -> dict[str, np.ndarray]:
    """Return the network's inputs for one document: its graph, and the encoder's windows.

    `ids` and `mask` are [windows, length], padded to at least `length`. `token_place` is counted in
    the flattened `ids`, and `window_document` is 0 for each window.
    """
    bounds, graph = subwords.bounds(document), graphs.of_document(subwords, document)
    lengths = np.diff(bounds)
    mask = np.arange(max(length, lengths.max())) < lengths[:, None]
    ids = np.zeros(mask.shape, np.int64)
    ids[mask] = subwords.ids[bounds[0] : bounds[-1]]
    graph["token_place"] = np.flatnonzero(mask)[graph["token_place"]]
    return {"ids": ids, "mask": mask, "window_document": np.zeros(len(ids), np.int64), **graph}


def document_graphs(subwords: Subwords, window: int) -> DocumentGraphs:
    """Build every document's graph at once, with NumPy alone.

    Windows and pairs are counted as in TensorGCN's sequential graph. A document shorter than
    `window` is one window.
    """
    offsets, document = subwords.unit_offsets, owners(subwords.unit_offsets)
    unit_count = int(subwords.units.max(initial=0)) + 1
    keys = document.astype(np.int64) * unit_count + subwords.units
    node_keys, node = np.unique(keys, return_inverse=True)
    node_count, node_document = len(node_keys), node_keys // unit_count

    # A window is numbered by its start. Windows `first` to `last` contain a given position.
    position = np.arange(len(node))
    first = np.maximum(offsets[document], position - window + 1)
    last = np.minimum(position, np.maximum(offsets[document], offsets[document + 1] - window))

    # Count the windows that contain each node, skipping those of its previous occurrence.
    order = np.argsort(node, kind="stable")
    is_repeat = node[order[1:]] == node[order[:-1]]
    previous_last = np.full(len(node), -1)
    previous_last[order[1:][is_repeat]] = last[order[:-1][is_repeat]]
    node_windows = np.bincount(node, last - np.maximum(first, previous_last + 1) + 1, node_count)

    # Count the windows that each pair of occurrences shares, in both directions.
    pair_keys, shared = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    for gap in range(1, window):
        left = np.flatnonzero((document[:-gap] == document[gap:]) & (node[:-gap] != node[gap:]))
        right = left + gap
        pair_keys += [node[left] * node_count + node[right], node[right] * node_count + node[left]]
        shared += [last[left] - first[right] + 1] * 2
    pairs, pair_of = np.unique(np.concatenate(pair_keys), return_inverse=True)
    pair_windows = np.bincount(pair_of, np.concatenate(shared))
    row, column = np.divmod(pairs, node_count)

    all_windows = np.maximum(np.diff(offsets) - window + 1, 1)[node_document[row]]
    ratio = pair_windows * all_windows / (node_windows[row] * node_windows[column])
    is_edge = ratio > 1
    pmi = np.log(ratio[is_edge]).astype(np.float32)
    index_type = np.int32 if len(pairs) < 2**31 else np.int64
    indices = column[is_edge].astype(index_type)
    indptr = np.searchsorted(row[is_edge], np.arange(node_count + 1)).astype(index_type)
    return DocumentGraphs(
        offsets=np.searchsorted(node_document, np.arange(len(offsets))),
        edges=csr_array((pmi, indices, indptr), shape=(node_count, node_count)),
        node_of=np.append(node, -1)[subwords.unit_of],
    )
