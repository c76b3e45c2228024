"""TensorGCN's equations 7 and 8, and the optional inputs beside them.

Features are [r graphs, n nodes, width]. σ is a leaky ReLU, so a slope of 1 is no activation.
A weight is [r, in, out], or [1, in, out] when the graphs share it.
"""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, leaky_relu, leaky_relu_

from graphtext.models.tensorgcn.sparse import Adjacency


def glorot(copies: int, inputs: int, outputs: int) -> nn.Parameter:
    """Matrices that each start at Xavier's scale."""
    bound = math.sqrt(6 / (inputs + outputs))
    return nn.Parameter(torch.empty(copies, inputs, outputs).uniform_(-bound, bound))


class IntraGraph(nn.Module):
    """Propagation within each graph."""

    def __init__(
        self, graphs: int, copies: int, inputs: int, outputs: int, slope: float = 1
    ) -> None:
        super().__init__()
        self.graphs, self.slope = graphs, slope
        self.weight = glorot(copies, inputs, outputs)

    def forward(self, h: Tensor, adjacency: Adjacency, bias: Tensor | None = None) -> Tensor:
        """Equation 7: H_g ← σ(Â_g H_g W_g). [r, n, in] -> [r, the adjacency's rows, out].

        One-hot inputs come as their diagonal, [n] or [r, n]. `bias` is added before σ.
        """
        x = h @ self.weight if h.dim() == 3 else h[..., None] * self.weight
        x = adjacency @ x.expand(self.graphs, -1, -1)
        return leaky_relu(x if bias is None else x + bias, self.slope)

    def of_one_hot(self, kept: Tensor, adjacency: Adjacency, bias: Tensor | None = None) -> Tensor:
        """`forward` for one-hot inputs, with no work on nodes that are dropped or not wanted."""
        x = adjacency.between(kept, self.weight.expand(self.graphs, -1, -1))
        return leaky_relu_(x if bias is None else x + bias, self.slope)


def one_hot_inputs(layer: IntraGraph, rate: float, per_graph: bool, training: bool) -> Tensor:
    """The diagonal of the first layer's input, after a dropout of whole nodes: [n] or [r, n]."""
    nodes = layer.weight.shape[1]
    ones = layer.weight.new_ones((layer.graphs, nodes) if per_graph else (nodes,))
    return dropout(ones, rate, training)


def dropout_of_some(h: Tensor, rate: float, some: Tensor | None, nodes: int) -> Tensor:
    """Dropout on `some` of the nodes, each with the mask that it would have among all `nodes`."""
    if not (rate and h.is_cpu):
        return dropout(h, rate)
    # These are the masks that torch's dropout draws, in half its time.
    kept = torch.stack([torch.rand(nodes, h.shape[2], dtype=torch.float64) < 1 - rate for _ in h])
    kept = kept if some is None else kept.index_select(1, some)
    # The backward pass then keeps a byte for each value, and not a float.
    return (h * kept.view(torch.uint8)).mul_(h.new_ones(()) / (1 - rate))


class InterGraph(nn.Module):
    """Propagation between the r copies of each node."""

    def __init__(self, copies: int, width: int, slope: float = 1) -> None:
        super().__init__()
        self.slope = slope
        self.weight = glorot(copies, width, width)

    @torch.no_grad()
    def start_as_mean(self, graphs: int) -> None:
        """Begin as the mean of the other graphs."""
        self.weight.copy_(torch.eye(self.weight.shape[1]) / (graphs - 1))

    def forward(self, h: Tensor) -> Tensor:
        """Equation 8: H_g ← σ(Σ_{k ≠ g} H_k W_k). [r, n, width] -> [r, n, width].

        The paper indexes W by node, which would be billions of weights. Here each graph has one.
        """
        return leaky_relu_(SumOfOtherGraphs.apply(h @ self.weight), self.slope)


class SumOfOtherGraphs(torch.autograd.Function):
    """The product with the paper's A⁺ = 1 - I. It is symmetric, which saves autograd two passes."""

    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        return x.sum(0) - x

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Tensor:
        return gradients[0].sum(0) - gradients[0]


class EdgeAttention(nn.Module):
    """Merged edges: A = Σ_g W_g ⊙ Â_g, with a weight for each edge that starts at 1 / r."""

    edges: Tensor
    fixed: Tensor | None

    def __init__(self, edges: Tensor, fixed: Tensor | None = None) -> None:
        """`edges` is [r, edges of any graph]: each graph's value there, or zero.

        The weights of the edges that `fixed` marks get no gradient.
        """
        super().__init__()
        self.register_buffer("fixed", fixed, persistent=False)
        self.register_buffer("edges", edges, persistent=False)
        self.weight = nn.Parameter(torch.full_like(edges, 1 / len(edges)))

    def forward(self) -> Tensor:
        merged = (self.weight * self.edges).sum(0)
        return merged if self.fixed is None else torch.where(self.fixed, merged.detach(), merged)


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

    def forward(self, kept: Tensor, rows: Tensor | None = None) -> Tensor:
        """`kept` is each node's dropout factor, and `rows` the nodes wanted, if not all."""
        wanted = slice(None) if rows is None else rows
        return self.values[wanted] @ self.weight * kept[..., wanted, None]
