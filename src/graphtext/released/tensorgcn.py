"""The released shapes of `GraphInputs` and of the two networks, which were one class."""

from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch_geometric.nn import MessagePassing
from torch_geometric.typing import OptTensor

from graphtext.models.tasks import SINGLE_LABEL
from graphtext.models.tensorgcn import kernels, layers, optimizers
from graphtext.models.tensorgcn.folding import FoldingNetwork
from graphtext.models.tensorgcn.inputs import GraphInputs, as_array
from graphtext.models.tensorgcn.layers import EdgeAttention, Features
from graphtext.models.tensorgcn.paper import PaperNetwork
from graphtext.models.tensorgcn.scorer import Scorer
from graphtext.models.tensorgcn.settings import ModelSettings
from graphtext.models.tensorgcn.sparse import Adjacency, SparseProduct


class IntraGraph(layers.IntraGraph, MessagePassing):
    def propagate(self, edge_index: Tensor, x: Tensor, adjacency: Adjacency) -> Tensor:
        return adjacency @ x

    def message_and_aggregate(
        self, edge_index: Tensor, x: Tensor, transposed: Tensor, values: OptTensor
    ) -> Tensor:
        return SparseProduct.apply(edge_index, transposed, values, x)


class TensorGCN(PaperNetwork):
    shortcut = None  # `fold` reads it as a folding network

    def __init__(
        self,
        graphs: int,
        nodes: int,
        classes: int,
        settings: ModelSettings,
        attention: EdgeAttention | None = None,
        features: Features | None = None,
        pairs: int = 0,
    ) -> None:
        sizes = {"graphs": graphs, "nodes": nodes, "pairs": pairs}
        inputs: Any = SimpleNamespace(**sizes, settings=settings, edges=None, features=None)
        super().__init__(inputs, classes)
        self.attention, self.features = attention, features
        self.bias = nn.Parameter(torch.zeros(classes), requires_grad=False)

    def start_near_zero(self: Any, class_shares: Tensor) -> None:
        FoldingNetwork.start_near_zero(self, class_shares)
        self.bias.requires_grad_()

    def embed(self, spread: Adjacency) -> Tensor:
        return super().embed(spread)

    def forward(self, spread: Adjacency, gather: Adjacency) -> Tensor:
        scores = super().forward(spread, replace(gather, pairs=None)) + self.bias
        return scores + gather.pairs.mm(self.pairs) if gather.pairs else scores


class Wiring(GraphInputs):
    spread = property(lambda self: self.adjacency)
    gather = GraphInputs.documents

    def network(self, classes: int) -> TensorGCN:
        attention = None if self.edges is None else EdgeAttention(self.edges)
        features = None if self.features is None else Features(self.features, self.settings.hidden)
        extras = (attention, features, self.pairs)
        return TensorGCN(self.graphs, self.nodes, classes, self.settings, *extras).to(self.device)

    def curvature(self, gather: Adjacency, weights: Tensor) -> float:
        return optimizers.curvature(self, gather, weights)


def fold(network: Any, wiring: Wiring) -> Scorer:
    kind = PaperNetwork if wiring.tensor.layout == "joint" else FoldingNetwork
    return replace(kind.to_scorer(network, wiring), bias=as_array(network.bias))


def document_losses(scores: Tensor, y: Tensor, loss: str) -> Tensor:
    return SINGLE_LABEL.losses(scores, y, loss)


def csr_product(
    indptr: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    x: np.ndarray,
    product: np.ndarray,
    scratch: np.ndarray,
    threads: int,
) -> None:
    kernels.rows_product(indptr[:-1], indptr[1:], columns, values, x, product, scratch, threads)
