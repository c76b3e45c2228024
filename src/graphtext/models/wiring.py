"""A graph tensor, as the adjacencies that the network's two layers take."""

import numpy as np
import torch
from scipy.sparse import block_diag, csr_array

from graphtext.graphs.document_word import entry_rows
from graphtext.graphs.tensor import GraphTensor
from graphtext.graphs.word_graph import compact
from graphtext.models.settings import ModelSettings
from graphtext.models.sparse import Adjacency, multiply
from graphtext.models.tensorgcn import EdgeAttention, TensorGCN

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
        self._matrices = tensor.adjacency(graph_weight)
        self._edges = None
        self.self_loops = np.stack([matrix.diagonal() for matrix in self._matrices])
        if settings.merge == "attention":
            union = compact(sum(self._matrices[1:], self._matrices[0]))
            places = (entry_rows(union), union.indices)
            self._edges = torch.from_numpy(np.stack([m[places] for m in self._matrices]))
            numbers = np.arange(1, union.nnz + 1)
            self._matrices = [csr_array((numbers, union.indices, union.indptr), union.shape)]
            self.spread = Adjacency.learned(self._matrices[0], device)
        else:
            self.spread = Adjacency.of(_stack(self._matrices), device, symmetric=True)
        self.graphs = len(self._matrices)

    def network(self, classes: int) -> TensorGCN:
        """Return an untrained network for these graphs."""
        attention = None if self._edges is None else EdgeAttention(self._edges)
        nodes = self._matrices[0].shape[0]
        return TensorGCN(self.graphs, nodes, classes, self.settings, attention).to(self.device)

    def gather(self, documents: np.ndarray) -> Adjacency:
        if self.tensor.layout == "words":
            rows = self.tensor.documents[documents]
            return Adjacency.of(_stack([rows] * self.graphs), self.device)
        rows = _stack([matrix[self.words + documents] for matrix in self._matrices])
        return (Adjacency.of if self._edges is None else Adjacency.learned)(rows, self.device)

    def curvature(self, gather: Adjacency, weights: torch.Tensor) -> float:
        """Return the top eigenvalue of X (Σ_g A_g²) Xᵀ / (r n), for `gather`'s n rows X.

        `weights` are the rows' shares of the loss, which are 1 / n unless classes are weighted.
        """
        spread = self.spread
        if self._edges is not None:
            start = self._edges.mean(0).to(self.device)
            spread, gather = spread.filled(start), gather.filled(start)
        root = weights.sqrt()[:, None]
        vector = torch.ones_like(root)
        for _ in range(POWER_ITERATIONS):
            vector = vector / vector.norm().clamp(min=1e-30)
            x = multiply(gather.transposed, (root * vector).repeat(self.graphs, 1))
            x = multiply(gather.matrix, multiply(spread.matrix, multiply(spread.matrix, x)))
            vector = root * x.view(self.graphs, -1, 1).mean(0)
        return float(vector.norm()) or 1.0  # zero when every training document is empty


def _stack(matrices: list[csr_array]) -> csr_array:
    return block_diag(matrices, format="csr") if len(matrices) > 1 else matrices[0]
