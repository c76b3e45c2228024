"""A graph tensor, as the adjacencies that the network's two layers take."""

from dataclasses import replace

import numpy as np
import torch
from scipy.sparse import csr_array

from graphtext.graphs.document_word import entry_rows
from graphtext.graphs.tensor import GraphTensor
from graphtext.graphs.word_graph import compact
from graphtext.models.settings import ModelSettings
from graphtext.models.sparse import Adjacency, multiply
from graphtext.models.tensorgcn import EdgeAttention, Features, TensorGCN

POWER_ITERATIONS = 20


class Wiring:
    """`spread` serves the first layer, and `gather(documents)` the second."""

    def __init__(
        self,
        tensor: GraphTensor,
        graph_weight: float,
        settings: ModelSettings,
        device: torch.device,
    ) -> None:
        if settings.merge in ("max", "mean"):
            tensor = tensor.merged(settings.merge)
        self.tensor, self.settings, self.device = tensor, settings, device
        self.words = tensor.documents.shape[1]
        self._nodes = sum(tensor.documents.shape) if tensor.layout == "joint" else self.words
        self._matrix, self._edges = tensor.stacked_adjacency(graph_weight), None
        self.self_loops = self._matrix.diagonal().reshape(-1, self._nodes)
        if settings.merge == "attention":
            matrices = tensor.adjacency(graph_weight)
            union = compact(sum(matrices[1:], matrices[0]))
            places = (entry_rows(union), union.indices)
            self._edges = torch.from_numpy(np.stack([m[places] for m in matrices]))
            numbers = np.arange(1, union.nnz + 1)
            self._matrix = csr_array((numbers, union.indices, union.indptr), union.shape)
            self.spread = Adjacency.learned(self._matrix, device)
        else:
            self.spread = Adjacency.of(self._matrix, device, symmetric=True)
        self.graphs = self._matrix.shape[0] // self._nodes
        self._features = None
        if tensor.features is not None:  # documents have none
            features = np.pad(tensor.features, ((0, self._nodes - self.words), (0, 0)))
            self._features = torch.from_numpy(features).to(device)

    def network(self, classes: int) -> TensorGCN:
        """Return an untrained network for these graphs."""
        attention = None if self._edges is None else EdgeAttention(self._edges)
        hidden = self.settings.hidden
        features = None if self._features is None else Features(self._features, hidden)
        pairs = len(self.tensor.pairs.keys) if self.tensor.pairs else 0
        extras = (attention, features, pairs)
        return TensorGCN(self.graphs, self._nodes, classes, self.settings, *extras).to(self.device)

    def gather(self, documents: np.ndarray) -> Adjacency:
        return replace(self._to_words(documents), pairs=self._to_pairs(documents))

    def _to_pairs(self, documents: np.ndarray) -> Adjacency | None:
        rows = self.tensor.pair_rows
        return None if rows is None else Adjacency.of(rows[documents], self.device)

    def _to_words(self, documents: np.ndarray) -> Adjacency:
        if self.tensor.layout == "words":
            return replace(Adjacency.of(self.tensor.documents[documents], self.device), shared=True)
        starts = self.words + self._nodes * np.arange(self.graphs)
        rows = self._matrix[np.add.outer(starts, documents).ravel()]
        return (Adjacency.of if self._edges is None else Adjacency.learned)(rows, self.device)

    def for_scoring(self, documents: np.ndarray) -> tuple[Adjacency, Adjacency]:
        """Return a `spread` and `gather` with no gradients, which skip words in no document."""
        if self.tensor.layout == "joint" or self._edges is not None:
            return self.spread, self.gather(documents)
        rows = self.tensor.documents[documents]
        used = np.union1d(rows.indices, [0])
        spread = self._matrix[np.add.outer(self.words * np.arange(self.graphs), used).ravel()]
        part = Adjacency.of(spread, self.device, symmetric=True)  # the transpose is never read
        return (
            replace(part, rows=torch.from_numpy(used).to(self.device)),
            replace(
                Adjacency.of(rows[:, used], self.device),
                shared=True,
                pairs=self._to_pairs(documents),
            ),
        )

    def curvature(self, gather: Adjacency, weights: torch.Tensor) -> float:
        """Return the top eigenvalue of X (Σ_g (A_g² + E Eᵀ)) Xᵀ / (r n) + P Pᵀ / n.

        X is `gather`'s n rows, P their pairs, and E the words' features.
        `weights` are the rows' shares of the loss, which are 1 / n unless classes are weighted.
        """
        spread = self.spread
        if self._edges is not None:
            start = self._edges.mean(0).to(self.device)
            spread, gather = spread.filled(start), gather.filled(start)
        root, blocks = weights.sqrt()[:, None], 1 if gather.shared else self.graphs
        vector = torch.ones_like(root)
        for _ in range(POWER_ITERATIONS):
            vector = vector / vector.norm().clamp(min=1e-30)
            x = multiply(gather.transposed, (root * vector).repeat(blocks, 1))
            x = x.repeat(self.graphs // blocks, 1)
            by_graph, x = (
                x.view(self.graphs, -1),
                multiply(spread.matrix, multiply(spread.matrix, x)),
            )
            if self._features is not None:
                x = x + (by_graph @ self._features @ self._features.T).view(-1, 1)
            x = multiply(gather.matrix, x.view(self.graphs // blocks, -1, 1).mean(0))
            x = x.view(blocks, -1, 1).mean(0)
            if pairs := gather.pairs:
                x = x + multiply(pairs.matrix, multiply(pairs.transposed, root * vector))
            vector = root * x
        return float(vector.norm()) or 1.0  # zero when every training document is empty
