"""The folding network, for the `words` layout: only words are nodes, and documents sum them."""

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout

from graphtext.models.tensorgcn.inputs import GraphInputs, as_array
from graphtext.models.tensorgcn.layers import (
    EdgeAttention,
    Features,
    InterGraph,
    IntraGraph,
    one_hot_inputs,
)
from graphtext.models.tensorgcn.scorer import Attachment, Scorer, exchange
from graphtext.models.tensorgcn.shortcut import Shortcut
from graphtext.models.tensorgcn.sparse import Adjacency


class FoldingNetwork(nn.Module):
    """A linear classifier of documents, whose word weights come from equations 7 and 8."""

    def __init__(self, inputs: GraphInputs, classes: int) -> None:
        super().__init__()
        self.settings = settings = inputs.settings
        r, hidden, slope = inputs.graphs, settings.hidden, settings.slope
        copies, last = 1 if settings.shared_weights else r, slope if settings.last_activation else 1
        self.exchanges = settings.exchange and r > 1
        self.attention = None if inputs.edges is None else EdgeAttention(inputs.edges)
        self.features = None if inputs.features is None else Features(inputs.features, hidden)
        self.intra1 = IntraGraph(r, copies, inputs.words, hidden, slope)
        self.inter1 = InterGraph(copies, hidden, slope) if self.exchanges else nn.Identity()
        self.intra2 = IntraGraph(r, copies, hidden, classes, last)
        self.inter2 = InterGraph(copies, classes, last) if self.exchanges else nn.Identity()
        self.bias = nn.Parameter(torch.zeros(classes))
        # A pair has no edge to a word, so the layers would only rescale what it learns.
        self.pairs = nn.Parameter(torch.zeros(inputs.pairs, classes)) if inputs.pairs else None
        self.shortcut: Shortcut | None = None

    @torch.no_grad()
    def start_near_zero(self, class_shares: Tensor) -> None:
        """Begin as the constant classifier, so that a linear model's step size suits training."""
        self.intra1.weight.mul_(0.01)
        for layer in (self.inter1, self.inter2):
            if isinstance(layer, InterGraph):
                layer.start_as_mean(self.intra1.graphs)
        self.bias.copy_(2 * class_shares - 1)

    def embed(self, adjacency: Adjacency) -> Tensor:
        """The first layer, over words: [r, words, hidden]."""
        rate, per_graph = self.settings.dropout, self.settings.dropout_per_graph
        x = one_hot_inputs(self.intra1, rate, per_graph, self.training)
        if self.attention:
            adjacency = adjacency.filled(self.attention())
        vectors = self.features(x, adjacency.rows) if self.features else None
        return self.inter1(self.intra1(x, adjacency, vectors))

    def forward(self, adjacency: Adjacency, documents: Adjacency) -> Tensor:
        """`documents` are rows of word weights. Return [documents, classes]."""
        h = dropout(self.embed(adjacency), self.settings.hidden_dropout, self.training)
        scores = self.inter2(self.intra2(h, documents)).mean(0) + self.bias
        if self.shortcut:
            scores = scores + documents.mm(self.shortcut(adjacency.rows))
        return scores + documents.pairs.mm(self.pairs) if documents.pairs else scores

    @torch.no_grad()
    def to_scorer(self, inputs: GraphInputs) -> Scorer:
        """Fold the network into one words x classes table, or one for each graph. It is exact."""
        table = self.eval().embed(inputs.adjacency) @ self.intra2.weight  # [r, words, classes]
        last = None
        if self.settings.last_activation:  # it comes between the graphs' tables and their mean
            second = as_array(self.inter2.weight) if self.exchanges else None
            last = Attachment(None, None, None, None, second, self.settings.slope, True)
        else:
            table = (exchange(table, self.inter2.weight) if self.exchanges else table).mean(0)
            table = table + self.shortcut() if self.shortcut else table
        tensor, bias = inputs.tensor, as_array(self.bias)
        pair_table = None if self.pairs is None else as_array(self.pairs)
        return Scorer(
            tensor.idf, bias, as_array(table), last, tensor.pairs, pair_table, tensor.pivot
        )
