"""Batches of documents: padded tokens for the encoder, and one sparse graph for the rest."""

from dataclasses import dataclass

import numpy as np
import torch
from torch_geometric.data import Batch, Data

from ..core.batching import padded
from ..text.encoders.subwords import Subwords
from .graph import DocumentGraphs


@dataclass(frozen=True)
class Documents:
    """A corpus as ConTextING reads it: each document's tokens and graph."""

    subwords: Subwords
    graphs: DocumentGraphs

    @property
    def lengths(self) -> np.ndarray:
        """The number of tokens in each document."""
        return np.diff(self.subwords.offsets)

    def batch(self, documents: np.ndarray) -> Batch:
        """Return a PyTorch Geometric batch that also holds the encoder's input.

        Its fields are those of `DocumentGraphs.of_document`, with `token_place` counted in the
        flattened `ids`. It also has the padded token `ids` and their `mask`, both [documents,
        length].
        """
        starts = self.subwords.offsets[documents]
        lengths = self.subwords.offsets[documents + 1] - starts
        ids = padded(self.subwords.ids, starts, lengths)
        graphs = [self._graph(d, row * ids.shape[1]) for row, d in enumerate(documents)]
        batch = Batch.from_data_list(graphs)
        batch.ids, batch.mask = ids, torch.arange(ids.shape[1]) < torch.from_numpy(lengths)[:, None]
        return batch

    def _graph(self, document: int, token_offset: int) -> Data:
        arrays = self.graphs.of_document(self.subwords, document)
        arrays["token_place"] += token_offset
        tensors = {name: torch.tensor(array) for name, array in arrays.items()}
        return Data(num_nodes=len(arrays["node_id"]), **tensors)
