"""A graph tensor on a device, in the form that the network reads."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from scipy.sparse import csr_array

from ..core.errors import GraphtextError
from ..text.term_weights import entry_rows
from .graphs.tensor import GraphTensor
from .graphs.word_graph import compact
from .settings import ModelSettings
from .sparse import Adjacency

MOSTLY_READ = 0.8  # if documents read this share of the nodes, it is quicker to compute them all


@dataclass(frozen=True)
class Edges:
    """The parts of each Â_g that the scores of some documents depend on.

    Attributes:
        first: The first layer's: a row for each node that `second` reads, and every column.
        second: The second layer's: a row for each document, and a column for each of those nodes.
        pairs: The documents' word pairs, if the tensor has any.
    """

    first: Adjacency
    second: Adjacency
    pairs: Adjacency | None = None

    def filled(self, edge_values: torch.Tensor) -> Self:
        """Give learned edges their present values."""
        first, second = (part.filled(edge_values) for part in (self.first, self.second))
        return replace(self, first=first, second=second)


class GraphInputs:
    """Every Â_g as one block-diagonal `adjacency`, and the words' pretrained `features`."""

    def __init__(
        self,
        tensor: GraphTensor,
        graph_weight: float,
        settings: ModelSettings,
        device: torch.device,
    ) -> None:
        if tensor.layout == "words" and (settings.initial_score_std or not settings.normalise):
            raise GraphtextError(
                "tensor.layout=words needs model.normalise=true and model.initial_score_std=null. "
                "Set those, or tensor.layout=joint."
            )
        if settings.merge in ("max", "mean"):
            tensor = tensor.merged(settings.merge)
        self.tensor, self.layout = tensor, tensor.layout
        self.settings, self.device = settings, device
        self.words = tensor.documents.shape[1]
        self.nodes = sum(tensor.documents.shape) if tensor.layout == "joint" else self.words
        self.pairs = len(tensor.pairs.keys) if tensor.pairs else 0
        self._matrix = tensor.stacked_adjacency(graph_weight, settings.normalise)
        self.edges, self.fixed, self.features = None, None, None
        self.self_loops = self._matrix.diagonal().reshape(-1, self.nodes)
        if settings.merge == "attention":  # one graph, which has the edges of all
            matrices = tensor.adjacency(graph_weight, settings.normalise)
            union = compact(sum(matrices[1:], matrices[0]))
            places = (entry_rows(union), union.indices)
            self.edges = torch.from_numpy(np.stack([m[places] for m in matrices]))
            if not settings.document_attention:
                self.fixed = torch.from_numpy(np.maximum(*places) >= self.words)
            numbers = np.arange(1, union.nnz + 1)
            self._matrix = csr_array((numbers, union.indices, union.indptr), union.shape)
            self.adjacency = Adjacency.learned(self._matrix, device)
        else:
            self.adjacency = Adjacency.of(self._matrix, device, symmetric=True)
        self.graphs = self._matrix.shape[0] // self.nodes
        if tensor.features is not None:  # documents have none
            features = np.pad(tensor.features, ((0, self.nodes - self.words), (0, 0)))
            self.features = torch.from_numpy(features).to(device)

    def edges_to(self, documents: np.ndarray) -> Edges:
        """Return the edges that score these documents."""
        joint = self.layout == "joint"
        blocks = self.graphs if joint else 1  # in the `words` layout the graphs share one

        def in_each_block(nodes: np.ndarray) -> np.ndarray:
            return np.add.outer(self.nodes * np.arange(blocks), nodes).ravel()

        if joint:
            rows = self._matrix[in_each_block(self.words + documents)]
        else:
            rows = self.tensor.documents[documents]
        first, read = self.adjacency, np.union1d(rows.indices % self.nodes, [0])
        if len(read) < MOSTLY_READ * self.nodes:
            first, rows = self._rows_of(read), rows[:, in_each_block(read)]
        convert = Adjacency.learned if joint and self.edges is not None else Adjacency.of
        second = replace(convert(rows, self.device), shared=not joint)

        if (pairs := self.tensor.pair_rows) is None:
            return Edges(first, second)
        return Edges(first, second, Adjacency.of(pairs[documents], self.device))

    def edges_to_words(self) -> Edges:
        """Return edges whose first layer gives every word's features. They score no document."""
        return replace(self.edges_to(np.arange(0)), first=self._rows_of(np.arange(self.words)))

    def _rows_of(self, nodes: np.ndarray) -> Adjacency:
        return replace(self.adjacency, rows=torch.from_numpy(nodes).to(self.device))


def as_array(tensor: Any) -> np.ndarray:
    return tensor.detach().cpu().numpy().copy()
