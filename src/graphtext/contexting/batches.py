"""Documents as batches: padded tokens for the encoder, and one sparse graph for the rest."""

from dataclasses import dataclass

import numpy as np
import torch
from torch_geometric.data import Batch, Data

from ..core.batching import padded
from ..text.encoders.subwords import Subwords
from .graph import DocumentGraphs


@dataclass(frozen=True)
class Documents:
    subwords: Subwords
    graphs: DocumentGraphs

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.subwords.offsets)

    def batch(self, documents: np.ndarray) -> Batch:
        """Return a PyTorch Geometric batch that also holds the encoder's input.

        `ids` and `mask` are [documents, length]. `token_place` and `node_index` are the mapping:
        for each token that is not special, its place in the flattened `ids`, and its node.
        """
        begins = self.subwords.offsets[documents]
        lengths = self.subwords.offsets[documents + 1] - begins
        ids = padded(self.subwords.ids, begins, lengths)
        graphs = [self._graph(d, row * ids.shape[1]) for row, d in enumerate(documents)]
        batch = Batch.from_data_list(graphs)
        batch.ids, batch.mask = ids, torch.arange(ids.shape[1]) < torch.from_numpy(lengths)[:, None]
        return batch

    def _graph(self, document: int, first_place: int) -> Data:
        arrays = self.graphs.of_document(self.subwords, document)
        arrays["token_place"] += first_place
        tensors = {name: torch.tensor(array) for name, array in arrays.items()}
        return Data(num_nodes=len(arrays["node_id"]), **tensors)
