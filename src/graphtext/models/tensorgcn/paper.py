"""The paper's network, for the `joint` layout: words and documents are nodes of each graph."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from graphtext.models.tensorgcn.inputs import GraphInputs, as_array
from graphtext.models.tensorgcn.layers import (
    EdgeAttention,
    Features,
    InterGraph,
    IntraGraph,
    dropout_of_some,
    one_hot_inputs,
)
from graphtext.models.tensorgcn.scorer import Attachment, Scorer
from graphtext.models.tensorgcn.sparse import Adjacency


class PaperNetwork(nn.Module):
    """Two layers of equation 6 over one-hot inputs, and then the mean over graphs."""

    scale = 1.0  # of the scores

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
        for layer in (self.inter1, self.inter2):
            if isinstance(layer, InterGraph) and settings.exchange_start == "identity":
                layer.start_as_mean(r)
        self.attention = None if inputs.edges is None else EdgeAttention(inputs.edges, inputs.fixed)
        self.features = None if inputs.features is None else Features(inputs.features, hidden)
        self.pairs = nn.Parameter(torch.zeros(inputs.pairs, classes)) if inputs.pairs else None

    @torch.no_grad()
    def scale_scores(self, adjacency: Adjacency, documents: Adjacency, std: float) -> None:
        """Fix the factor that gives these documents' scores this standard deviation now.

        The adjacency sets their size, which is otherwise orders of magnitude from a softmax's.
        """
        self.scale *= std / (float(self.eval()(adjacency, documents).std()) or std)

    def embed(self, adjacency: Adjacency) -> Tensor:
        """The first layer, over words and documents: [r, nodes, hidden]."""
        rate, per_graph = self.settings.dropout, self.settings.dropout_per_graph
        x = one_hot_inputs(self.intra1, rate, per_graph, self.training)
        if self.attention:
            adjacency = adjacency.filled(self.attention())
        rows = adjacency.rows if adjacency.wanted is None else adjacency.wanted
        bias = self.features(x, rows) if self.features else None
        return self.inter1(self.intra1.of_one_hot(x, adjacency, bias))

    def forward(self, adjacency: Adjacency, documents: Adjacency) -> Tensor:
        """`documents` are the rows of `adjacency` to score. Return [documents, classes]."""
        h = self.embed(replace(adjacency, wanted=documents.reads))
        if self.training:
            nodes = self.intra1.weight.shape[1]
            h = dropout_of_some(h, self.settings.hidden_dropout, documents.reads, nodes)
        documents = replace(documents, narrow=True)
        if self.attention:
            documents = documents.filled(self.attention())
        scores = self.inter2(self.intra2(h, documents)).mean(0) * self.scale
        return scores + documents.pairs.mm(self.pairs) if documents.pairs else scores

    @torch.no_grad()
    def to_scorer(self, inputs: GraphInputs) -> Scorer:
        """Keep each word's messages, so that a new document can be attached to its words."""
        words = inputs.words
        weight = self.intra2.weight * self.scale  # a positive factor passes through a leaky ReLU
        outputs = as_array(self.eval().embed(inputs.adjacency)[:, :words] @ weight)
        first = own = exchange1 = None  # only a self-loop reads a document's own first layer
        if self.settings.normalise:
            root = np.sqrt(inputs.self_loops[:, :words, None])  # a word's degree^-½
            if self.attention:  # a new document's edges have the starting weights
                root = root.mean(0, keepdims=True)
            first, own = as_array(self.intra1.weight[:, :words]) * root, as_array(weight)
            exchange1 = as_array(self.inter1.weight) if self.exchanges else None
            outputs = outputs * root
        attachment = Attachment(
            inputs=first,
            outputs=outputs,
            own=own,
            exchange1=exchange1,
            exchange2=as_array(self.inter2.weight) if self.exchanges else None,
            slope=self.settings.slope,
            last_activation=self.settings.last_activation,
        )
        tensor, no_bias = inputs.tensor, np.zeros(outputs.shape[2], np.float32)
        pair_table = None if self.pairs is None else as_array(self.pairs)
        return Scorer(tensor.idf, no_bias, None, attachment, tensor.pairs, pair_table)
