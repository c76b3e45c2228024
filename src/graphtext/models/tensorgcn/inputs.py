"""A graph tensor on a device, in the form that a network reads."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array

from graphtext.core.errors import GraphtextError
from graphtext.graphs.document_word import entry_rows
from graphtext.graphs.tensor import GraphTensor
from graphtext.graphs.word_graph import compact
from graphtext.models.tensorgcn.settings import ModelSettings
from graphtext.models.tensorgcn.sparse import Adjacency


class GraphInputs:
    """The first layer reads `adjacency`, which is every Â_g, and the second `documents(...)`."""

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
        self.tensor, self.settings, self.device = tensor, settings, device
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

    def documents(self, documents: np.ndarray) -> Adjacency:
        """Return these documents' edges."""
        if self.tensor.layout == "words":
            edges = replace(
                Adjacency.of(self.tensor.documents[documents], self.device), shared=True
            )
        else:
            convert = Adjacency.of if self.edges is None else Adjacency.learned
            rows = self._rows(self.words + documents)
            read = np.bincount(rows.indices % self.nodes, minlength=1).nonzero()[0]
            edges = replace(convert(rows, self.device), reads=torch.tensor(read).to(self.device))
        return replace(edges, pairs=self._pairs(documents))

    def for_scoring(self, documents: np.ndarray) -> tuple[Adjacency, Adjacency]:
        """Return both layers' edges, for a pass with no gradients. It skips the unused words."""
        if self.tensor.layout == "joint" or self.edges is not None:
            return self.adjacency, self.documents(documents)
        rows = self.tensor.documents[documents]
        used = np.union1d(rows.indices, [0])
        first = Adjacency.of(self._rows(used), self.device, symmetric=True)  # no transpose is read
        second = Adjacency.of(rows[:, used], self.device)
        return (
            replace(first, rows=torch.from_numpy(used).to(self.device)),
            replace(second, shared=True, pairs=self._pairs(documents)),
        )

    def _rows(self, nodes: np.ndarray) -> csr_array:
        return self._matrix[np.add.outer(self.nodes * np.arange(self.graphs), nodes).ravel()]

    def _pairs(self, documents: np.ndarray) -> Adjacency | None:
        rows = self.tensor.pair_rows
        return None if rows is None else Adjacency.of(rows[documents], self.device)


def as_array(tensor: Any) -> np.ndarray:
    return tensor.detach().cpu().numpy().copy()
