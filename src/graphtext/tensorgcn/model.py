"""TensorGCN: Liu, You, Zhang, Wu and Lv, AAAI 2020, https://arxiv.org/abs/2001.05313.

The network has two layers over r graphs that share their nodes. Each layer (equation 6) is

    H_g ← σ(Â_g H_g W_g)          within each graph g (equation 7), and then
    H_g ← σ(Σ_{k ≠ g} H_k M_k)    between the r copies of each node (equation 8).

The input H is one-hot, and a document's scores are the mean of its r copies.

Features have the shape [r, nodes, width]. A weight has the shape [r, in, out], or [1, in, out] if
the graphs share it. σ is a leaky ReLU, so a slope of 1 means no activation.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu

from .inputs import Edges, GraphInputs
from .nbsvm import NbSvmWeights

SLOPE = 0.2  # of the leaky ReLU


def between_graphs(h: Tensor, weight: Tensor | None, slope: float) -> Tensor:
    """Equation 8: [r, nodes, width] -> [r, nodes, width]. With no weight, the step is skipped.

    The paper indexes M by node, which would be billions of weights. Here each graph has one M.
    """
    if weight is None:
        return h
    messages = h @ weight
    return leaky_relu(messages.sum(0) - messages, slope, inplace=True)


class TensorGCN(nn.Module):
    """The network of every recipe.

    Args:
        inputs: The graphs, with the network's settings. In the paper's `joint` layout, words and
            documents both have a one-hot input. In the `words` layout only words have one.
        classes: The width of the output.
        nbsvm: NB-SVM weights to add to the scores, if any.
    """

    def __init__(
        self, inputs: GraphInputs, classes: int, nbsvm: NbSvmWeights | None = None
    ) -> None:
        super().__init__()
        self.settings = settings = inputs.settings
        self.graphs, hidden = inputs.graphs, settings.hidden
        copies = 1 if settings.shared_weights else self.graphs
        exchanges = settings.exchange and self.graphs > 1

        # The paper's weights: W and M of each layer.
        self.intra1 = xavier(copies, inputs.nodes, hidden)
        self.inter1 = xavier(copies, hidden, hidden) if exchanges else None
        self.intra2 = xavier(copies, hidden, classes)
        self.inter2 = xavier(copies, classes, classes) if exchanges else None

        # The baseline of the paper's Table 5, which merges the graphs into one.
        self.attention = None if inputs.edges is None else EdgeAttention(inputs.edges, inputs.fixed)

        # The paper has none of these. docs/method.md says which recipes use them.
        self.vectors = None if inputs.features is None else WordVectors(inputs.features, hidden)
        self.pairs = nn.Parameter(torch.zeros(inputs.pairs, classes)) if inputs.pairs else None
        self.bias = nn.Parameter(torch.zeros(classes)) if inputs.layout == "words" else None
        self.nbsvm = nbsvm
        self.scale = 1.0

    def forward(self, edges: Edges) -> Tensor:
        """Return the scores of the documents that `edges` lead to: [documents, classes]."""
        if self.attention:
            edges = edges.filled(self.attention())
        h = self.first_layer(edges)  # [r, nodes, hidden]
        h = dropout(h, self.settings.hidden_dropout, self.training)
        h = self.second_layer(edges, h)  # [r, documents, classes]
        scores = h.mean(0) * self.scale

        if self.bias is not None:
            scores = scores + self.bias
        if self.nbsvm:
            scores = scores + edges.second.mm(self.nbsvm(edges.first.rows))
        if edges.pairs:
            scores = scores + edges.pairs.mm(self.pairs)
        return scores

    def first_layer(self, edges: Edges) -> Tensor:
        """Return the features of the nodes that the second layer reads: [r, nodes, hidden]."""
        # The one-hot input H is a diagonal matrix, so dropout removes whole nodes.
        masks = self.graphs if self.settings.dropout_per_graph else 1
        diagonal = self.intra1.new_ones(masks, self.intra1.shape[1])
        diagonal = dropout(diagonal, self.settings.dropout, self.training)

        weight = self.intra1.expand(self.graphs, -1, -1)
        h = edges.first.times_diagonal(diagonal) @ weight  # equation 7
        if self.vectors:
            h = h + self.vectors(diagonal, edges.first.rows)
        h = leaky_relu(h, SLOPE, inplace=True)
        return between_graphs(h, self.inter1, SLOPE)

    def second_layer(self, edges: Edges, h: Tensor) -> Tensor:
        """Gather the nodes into documents: [r, nodes, hidden] -> [r, documents, classes]."""
        slope = SLOPE if self.settings.last_activation else 1
        h = leaky_relu(edges.second @ (h @ self.intra2), slope)  # equation 7
        return between_graphs(h, self.inter2, slope)


class EdgeAttention(nn.Module):
    """Merged edges: A = Σ_g W_g ⊙ Â_g, with a weight for each edge that starts at 1 / r.

    Args:
        edges: Each graph's value at every edge of any graph, or zero: [r, edges].
        fixed: Marks the edges whose weights are not learned.
    """

    edges: Tensor
    fixed: Tensor | None

    def __init__(self, edges: Tensor, fixed: Tensor | None = None) -> None:
        super().__init__()
        self.register_buffer("fixed", fixed, persistent=False)
        self.register_buffer("edges", edges, persistent=False)
        self.weight = nn.Parameter(torch.full_like(edges, 1 / len(edges)))

    def forward(self) -> Tensor:
        merged = (self.weight * self.edges).sum(0)
        return merged if self.fixed is None else torch.where(self.fixed, merged.detach(), merged)


class WordVectors(nn.Module):
    """Pretrained vectors E as a further input: E V, where V is learned and starts at zero.

    They are added after the first convolution. Passed through it, the vectors of similar words
    add up, and a learning rate that is stable for them is too low for the rest.
    """

    values: Tensor

    def __init__(self, values: Tensor, hidden: int) -> None:
        super().__init__()
        self.register_buffer("values", values, persistent=False)
        self.weight = nn.Parameter(torch.zeros(values.shape[1], hidden))

    def forward(self, kept: Tensor, nodes: Tensor | None) -> Tensor:
        """Return E V for these `nodes`, or for all, times each node's dropout factor in `kept`."""
        wanted = slice(None) if nodes is None else nodes
        return self.values[wanted] @ self.weight * kept[:, wanted, None]


def dropout(x: Tensor, rate: float, training: bool) -> Tensor:
    """On a CPU, torch's own dropout is slow to draw its mask, and keeps it as floats."""
    return x * (torch.rand_like(x) >= rate) / (1 - rate) if training and rate else x


def xavier(copies: int, inputs: int, outputs: int) -> nn.Parameter:
    """Return a stack of matrices, each with Xavier's uniform initialisation."""
    bound = math.sqrt(6 / (inputs + outputs))
    return nn.Parameter(torch.empty(copies, inputs, outputs).uniform_(-bound, bound))
