"""TensorGCN: two layers, each a convolution within graphs and then an exchange between them.

Features are [r graphs, n nodes, width]. The r adjacencies form one block-diagonal matrix.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, leaky_relu, leaky_relu_
from torch_geometric.nn import MessagePassing
from torch_geometric.nn.inits import glorot
from torch_geometric.typing import OptTensor

from graphtext.models.settings import ModelSettings
from graphtext.models.sparse import Adjacency, SparseProduct


class IntraGraph(MessagePassing):
    """Equation 7 before its activation: out_g = Â_g H_g W_g.

    `weight` is [r, in, out], or [1, in, out] when the graphs share it.
    """

    def __init__(self, graphs: int, copies: int, inputs: int, outputs: int) -> None:
        super().__init__(aggr="sum")
        self.graphs = graphs
        self.weight = nn.Parameter(torch.empty(copies, inputs, outputs))
        glorot(self.weight)

    def forward(self, h: Tensor, adjacency: Adjacency) -> Tensor:
        """`h` is [r, n, in], or [n]: the diagonal of one-hot inputs that all graphs share."""
        x = self.weight * h[:, None] if h.dim() == 1 else h @ self.weight
        x = x.expand(self.graphs, -1, -1)
        x = (
            x.transpose(0, 1).flatten(1) if adjacency.shared else x.flatten(0, 1)
        )  # [n, r out] or [r n, out]
        out = self.propagate(
            adjacency.matrix, x=x, transposed=adjacency.transposed, values=adjacency.values
        )
        if adjacency.shared:
            return out.unflatten(1, (self.graphs, -1)).transpose(0, 1)
        return out.unflatten(0, (self.graphs, -1))  # [r, rows of one adjacency, out]

    def message_and_aggregate(
        self, edge_index: Tensor, x: Tensor, transposed: Tensor, values: OptTensor
    ) -> Tensor:
        return SparseProduct.apply(edge_index, transposed, values, x)


class _Others(torch.autograd.Function):
    """out_g = Σ_{k ≠ g} x_k. It is its own adjoint, which saves autograd two passes."""

    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        return x.sum(0) - x

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Tensor:
        return gradients[0].sum(0) - gradients[0]


class InterGraph(nn.Module):
    """Joins the copies of each node. Their virtual graph is complete, so it needs no edge list."""

    def __init__(self, copies: int, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(copies, width, width))
        glorot(self.weight)

    def forward(self, h: Tensor) -> Tensor:
        """Equation 8 before its activation, as in `scorer.exchange`."""
        return _Others.apply(h @ self.weight)


class EdgeAttention(nn.Module):
    """Merged edges: A = Σ_g W_g ⊙ Â_g, with a weight for each edge that starts at 1 / r."""

    edges: Tensor

    def __init__(self, edges: Tensor) -> None:
        """`edges` is [r, edges of any graph]: each graph's value there, or zero."""
        super().__init__()
        self.register_buffer("edges", edges, persistent=False)
        self.weight = nn.Parameter(torch.full_like(edges, 1 / len(edges)))

    def forward(self) -> Tensor:
        return (self.weight * self.edges).sum(0)


class Features(nn.Module):
    """Fixed features E of the nodes, through a matrix V that starts at zero: E V.

    They go around the first convolution. Through it, like words' vectors add up, and the step
    that stays stable is too small for the rest.
    """

    values: Tensor

    def __init__(self, values: Tensor, hidden: int) -> None:
        super().__init__()
        self.register_buffer("values", values, persistent=False)
        self.weight = nn.Parameter(torch.zeros(values.shape[1], hidden))

    def forward(self, kept: Tensor, rows: OptTensor) -> Tensor:
        """`kept` is each node's dropout factor, and `rows` the nodes wanted, if not all."""
        wanted = slice(None) if rows is None else rows
        return self.values[wanted] @ self.weight * kept[wanted, None]


class TensorGCN(nn.Module):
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
        super().__init__()
        self.settings = settings
        copies = 1 if settings.shared_weights else graphs
        exchanges = settings.exchange and graphs > 1
        self.attention, self.features = attention, features
        self.intra1 = IntraGraph(graphs, copies, nodes, settings.hidden)
        self.inter1 = InterGraph(copies, settings.hidden) if exchanges else None
        self.intra2 = IntraGraph(graphs, copies, settings.hidden, classes)
        self.inter2 = InterGraph(copies, classes) if exchanges else None
        self.bias = nn.Parameter(torch.zeros(classes), requires_grad=False)
        # A pair has no edge to a word, so the layers would only rescale what it learns.
        self.pairs = nn.Parameter(torch.zeros(pairs, classes)) if pairs else None

    def start_near_zero(self, class_shares: Tensor) -> None:
        """Begin as the constant classifier, so that a linear model's step size suits training."""
        with torch.no_grad():
            self.intra1.weight.mul_(0.01)
            for inter in (self.inter1, self.inter2):
                if inter is not None:  # the mean of the other graphs
                    inter.weight.copy_(torch.eye(inter.weight.shape[1]) / (self.intra1.graphs - 1))
            self.bias.copy_(2 * class_shares - 1)
        self.bias.requires_grad_()

    def embed(self, spread: Adjacency) -> Tensor:
        """The first layer, over every node that has an input: [r, n, hidden]."""
        slope = self.settings.slope
        one_hot = self.bias.new_ones(self.intra1.weight.shape[1])
        kept = dropout(one_hot, self.settings.dropout, self.training)  # drops whole nodes
        h = self.intra1(kept, self._weighted(spread))
        if self.features is not None:
            h = h + self.features(kept, spread.rows)
        h = leaky_relu(h, slope)
        return h if self.inter1 is None else leaky_relu_(self.inter1(h), slope)

    def forward(self, spread: Adjacency, gather: Adjacency) -> Tensor:
        """Score the documents that are `gather`'s rows: [documents, classes]."""
        h = dropout(self.embed(spread), self.settings.hidden_dropout, self.training)
        z = self._activate_last(self.intra2(h, self._weighted(gather)))
        if self.inter2 is not None:
            z = self._activate_last(self.inter2(z))
        scores = z.mean(0) + self.bias
        if (edges := gather.pairs) is not None:
            scores = scores + SparseProduct.apply(edges.matrix, edges.transposed, None, self.pairs)
        return scores

    def _activate_last(self, z: Tensor) -> Tensor:
        return leaky_relu(z, self.settings.slope) if self.settings.last_activation else z

    def _weighted(self, adjacency: Adjacency) -> Adjacency:
        if self.attention is None or adjacency.edges is None:
            return adjacency
        return adjacency.filled(self.attention())
