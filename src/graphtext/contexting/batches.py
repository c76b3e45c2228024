"""Batches of documents: padded tokens for the encoder, and one sparse graph for the rest."""

from dataclasses import dataclass

import numpy as np
import torch
from torch_geometric.data import Batch, Data

from ..text.encoders.subwords import Subwords
from .graph import DocumentGraphs, inputs_of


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

        Its fields are those of `inputs_of`, joined, with every window padded to one length.
        """
        windows = [self.subwords.bounds(document) for document in documents]
        length = max(1, *(np.diff(bounds).max() for bounds in windows))
        graphs: list[Data] = []
        first_window = 0
        for document in documents:
            arrays = inputs_of(self.subwords, self.graphs, document, length)
            arrays["token_place"] += first_window * length
            arrays["window_document"] += len(graphs)
            first_window += len(arrays["ids"])
            tensors = {name: torch.tensor(array) for name, array in arrays.items()}
            graphs.append(Data(num_nodes=len(arrays["node_id"]), **tensors))
        return Batch.from_data_list(graphs)
