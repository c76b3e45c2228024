"""The paper's network, for the `joint` layout: words and documents are nodes of each graph."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import dropout

from graphtext.models.tensorgcn.inputs import GraphInputs, as_array
from graphtext.models.tensorgcn.layers import EdgeAttention, Features, InterGraph, IntraGraph
from graphtext.models.tensorgcn.scorer import Attachment, Scorer
from graphtext.models.tensorgcn.sparse import Adjacency


class PaperNetwork(nn.Module):
    """Two layers of equation 6 over one-hot inputs, and then the mean over graphs."""

    def __init__(self, inputs: GraphInputs, classes: int) -> None:
        super().__init__()
        self.settings = settings = inputs.settings
        r, hidden, slope = inputs.graphs, settings.hidden, settings.slope
        copies, last = 1 if settings.shared_weights else r, slope if settings.last_activation else 1
        self.exchanges = settings.exchange and r > 1
        self.intra1 = IntraGraph(r, copies, inputs.nodes, hidden, slope)
        self.inter1 = InterGraph(copies, hidden, slope) if self.exchanges else nn.Identity()
        self.intra2 = IntraGraph(r, copies, hidden, classes, last)
        self.inter2 = InterGraph(copies, classes, last) if self.exchanges else nn.Identity()
        # None of these is in the paper's own model.
        self.attention = None if inputs.edges is None else EdgeAttention(inputs.edges)
        self.features = None if inputs.features is None else Features(inputs.features, hidden)
        self.pairs = nn.Parameter(torch.zeros(inputs.pairs, classes)) if inputs.pairs else None

    def embed(self, adjacency: Adjacency) -> Tensor:
        """The first layer, over words and documents: [r, nodes, hidden]."""
        one_hot = self.intra1.weight.new_ones(self.intra1.weight.shape[1])
        x = dropout(one_hot, self.settings.dropout, self.training)  # drops whole nodes
        if self.attention:
            adjacency = adjacency.filled(self.attention())
        bias = self.features(x, adjacency.rows) if self.features else None
        return self.inter1(self.intra1(x, adjacency, bias))

    def forward(self, adjacency: Adjacency, documents: Adjacency) -> Tensor:
        """`documents` are the rows of `adjacency` to score. Return [documents, classes]."""
        h = dropout(self.embed(adjacency), self.settings.hidden_dropout, self.training)
        if self.attention:
            documents = documents.filled(self.attention())
        scores = self.inter2(self.intra2(h, documents)).mean(0)
        return scores + documents.pairs.mm(self.pairs) if documents.pairs else scores

    @torch.no_grad()
    def to_scorer(self, inputs: GraphInputs) -> Scorer:
        """Keep each word's messages, so that a new document can be attached to its words."""
        words = inputs.words
        outputs = self.eval().embed(inputs.adjacency)[:, :words] @ self.intra2.weight
        scale = np.sqrt(inputs.self_loops[:, :words, None])  # a word's degree^-½
        if self.attention:  # a new document's edges have the starting weights
            scale = scale.mean(0, keepdims=True)
        attachment = Attachment(
            inputs=as_array(self.intra1.weight[:, :words]) * scale,
            outputs=as_array(outputs) * scale,
            own=as_array(self.intra2.weight),
            exchange1=as_array(self.inter1.weight) if self.exchanges else None,
            exchange2=as_array(self.inter2.weight) if self.exchanges else None,
            slope=self.settings.slope,
            last_activation=self.settings.last_activation,
        )
        tensor, no_bias = inputs.tensor, np.zeros(outputs.shape[2], np.float32)
        pair_table = None if self.pairs is None else as_array(self.pairs)
        return Scorer(tensor.idf, no_bias, None, attachment, tensor.pairs, pair_table)
