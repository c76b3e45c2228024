"""The ConTextING network: a BERT-style encoder, joined to a graph network over its sub-words.

From Huang, Chen and Chen, "ConTextING: Granting Document-Wise Contextual Embeddings to Graph Neural
Networks for Inductive Text Classification": https://aclanthology.org/2022.coling-1.100

With the paper's equation numbers, for one document:

    X, X̌    = encoder(tokens)                    X is [CLS]'s feature, and X̌ the other tokens'
    H       = M X̌                                (2) each node is the mean of its tokens
    H       = layer(H, A), `steps` times         A is the graph of equation 1, from graph.py
    h_v     = σ(f1(H_v)) ⊙ tanh(f2(H_v))         (3)
    G       = mean_v h_v + max_v h_v             (4)
    ŷ_BERT  = softmax(W_x X + b_x)               (5)
    ŷ_graph = softmax(W_g G + b_g)               (6)
    ŷ       = (1 - η) ŷ_BERT + η ŷ_graph         (7)

A document that is too long for the encoder is encoded in windows. X is then the mean of their [CLS]
features, and one graph joins the tokens of them all.

In the shapes below, δ is the encoder's hidden size, and `width` is the graph network's.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch_geometric.data import Batch
from torch_geometric.utils import scatter

from ..core.imports import import_object
from ..models.tasks import SINGLE_LABEL, Task
from .settings import LAYERS, ContextingSettings

# Encoders in which every token attends to every other, so that one row of mask serves all queries.
FULL_ATTENTION = ("bert", "distilbert", "roberta", "xlm-roberta")


class Outputs(NamedTuple):
    """The scores of the two classifiers, and the features that they read.

    Scores are log-probabilities or, with several labels a document, log-odds. A variant with only
    one classifier gives its scores in both fields.
    """

    encoder: Tensor  # [documents, classes]: log ŷ_BERT
    graph: Tensor  # [documents, classes]: log ŷ_graph
    encoder_features: Tensor  # [documents, δ]: X
    graph_features: Tensor  # [documents, width]: G


def mix(outputs: Outputs, eta: float, task: Task) -> Tensor:
    """Equation 7, in log space: log((1 - η) ŷ_BERT + η ŷ_graph), as [documents, classes]."""
    if eta in (0, 1):
        return outputs.graph if eta else outputs.encoder
    return task.mix(outputs.encoder, outputs.graph, eta)


def map_to_nodes(tokens: Tensor, batch: Batch) -> Tensor:
    """Equation 2: H = M X̌, where M averages the tokens of each node.

    Shapes: [windows, length, δ] -> [nodes, δ].
    """
    features = tokens.flatten(0, 1).index_select(0, batch.token_place)  # [non-special tokens, δ]
    return scatter(features, batch.node_index, dim_size=batch.num_nodes, reduce="mean")


class Readout(nn.Module):
    """Equations 3 and 4: the mean plus the maximum, over nodes, of σ(f1(H)) ⊙ tanh(f2(H)).

    Shapes: [nodes, width] -> [documents, width]. A document with no nodes gives zeros.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.gate = nn.Linear(width, width)  # f1
        self.value = nn.Linear(width, width)  # f2

    def start_as_identity(self) -> None:
        """Make f2 the identity, and the gate a constant."""
        nn.init.eye_(self.value.weight)
        for parameter in (self.value.bias, self.gate.weight, self.gate.bias):
            nn.init.zeros_(parameter)

    def forward(self, h: Tensor, batch: Batch) -> Tensor:
        gated = (torch.sigmoid(self.gate(h)) * torch.tanh(self.value(h))).float()
        mean = scatter(gated, batch.batch, dim_size=batch.num_graphs, reduce="mean")
        maximum = scatter(gated, batch.batch, dim_size=batch.num_graphs, reduce="max")
        return mean + maximum


class GraphNetwork(nn.Module):
    """`settings.steps` steps of message passing, and then the readout.

    Shapes: [nodes, δ] -> [documents, width].
    """

    def __init__(self, encoder_width: int, width: int, settings: ContextingSettings) -> None:
        super().__init__()
        layer_class = import_object(LAYERS.get(settings.layer, settings.layer), "contexting.layer")
        layer_count = 1 if getattr(layer_class, "recurrent", False) else settings.steps
        self.steps = settings.steps
        self.resize = nn.Identity() if width == encoder_width else nn.Linear(encoder_width, width)
        self.layers = nn.ModuleList(layer_class(width) for _ in range(layer_count))
        self.dropout = nn.Dropout(settings.dropout)
        self.readout = Readout(width)

    def forward(self, nodes: Tensor, batch: Batch) -> Tensor:
        h = self.resize(self.dropout(nodes))  # [nodes, width]
        for step in range(self.steps):
            h = self.layers[step % len(self.layers)](h, batch.edge_index, batch.edge_weight)
        return self.readout(h, batch)


class ConTextING(nn.Module):
    """The whole network, up to equation 6. `mix` combines its two classifiers.

    `settings.variant` decides which classifiers there are, and what each reads:

        joint                              one on X and one on G, as in the paper
        encoder_only                       one on X
        graph_only, frozen, frozen_tuned   one on G
        concat                             one on X and G side by side

    Args:
        encoder: A transformers model whose first token is [CLS].
        classes: The number of classes.
        settings: The variant, and the graph network's layer and sizes.
        task: Decides whether the scores are log-probabilities or log-odds.
    """

    def __init__(
        self, encoder: Any, classes: int, settings: ContextingSettings, task: Task = SINGLE_LABEL
    ) -> None:
        super().__init__()
        self.encoder = encoder
        self.variant = settings.variant
        self.task = task
        self.full_attention = encoder.config.model_type in FULL_ATTENTION
        if self.full_attention:
            encoder.set_attn_implementation("sdpa")  # the default, which takes a boolean mask
        encoder_width = encoder.config.hidden_size
        width = settings.hidden or encoder_width
        self.dropout = nn.Dropout(settings.dropout)
        if self.variant in ("joint", "encoder_only"):
            self.encoder_classifier = nn.Linear(encoder_width, classes)
        if self.variant != "encoder_only":
            self.graph = GraphNetwork(encoder_width, width, settings)
            in_features = encoder_width + width if self.variant == "concat" else width
            self.graph_classifier = nn.Linear(in_features, classes)

    def start_as_identity(self) -> None:
        """Initialise the graph network as a plain pooling, and its classifier at zero."""
        if self.variant == "encoder_only":
            return
        for module in (*self.graph.layers, self.graph.readout):
            if initialise := getattr(module, "start_as_identity", None):
                initialise()
        for parameter in self.graph_classifier.parameters():
            nn.init.zeros_(parameter)

    def encode(self, batch: Batch) -> Tensor:
        """Return the tokens' contextual features, [windows, length, δ]."""
        ids = batch.ids.masked_fill(~batch.mask, self.encoder.config.pad_token_id or 0)
        # transformers inspects a 2D mask on the host, which waits for the GPU. It passes on a 4D
        # one, here [windows, 1, 1, length], as it is.
        mask = batch.mask[:, None, None] if self.full_attention else batch.mask.long()
        return self.encoder(input_ids=ids, attention_mask=mask).last_hidden_state

    def forward(self, batch: Batch, detach: bool = False) -> Outputs:
        """Score a batch of documents.

        Args:
            batch: From `Documents.batch`. If `batch.x` holds the nodes' features already, as it
                does with a frozen encoder, the encoder is skipped.
            detach: Whether to stop the graph network's gradients from reaching the encoder.
        """
        if batch.x is not None:
            g = self.graph(batch.x, batch)
            graph_scores = self._classify(self.graph_classifier, g)
            return Outputs(graph_scores, graph_scores, g, g)

        tokens = self.encode(batch)
        owners, documents = batch.window_document, batch.num_graphs
        x = scatter(tokens[:, 0], owners, dim_size=documents, reduce="mean")  # [documents, δ]
        if self.variant in ("joint", "encoder_only"):
            # This comes first, so that it draws the same dropout mask with a graph as without.
            encoder_scores = self._classify(self.encoder_classifier, x)
        if self.variant == "encoder_only":
            return Outputs(encoder_scores, encoder_scores, x, x)

        nodes = map_to_nodes(tokens.detach() if detach else tokens, batch)  # [nodes, δ]
        g = self.graph(nodes, batch)  # [documents, width]
        features = torch.cat([x, g], 1) if self.variant == "concat" else g
        graph_scores = self._classify(self.graph_classifier, features)
        if self.variant == "joint":
            return Outputs(encoder_scores, graph_scores, x, g)
        return Outputs(graph_scores, graph_scores, x, g)

    def _classify(self, classifier: nn.Module, features: Tensor) -> Tensor:
        """Equations 5 and 6, in log space."""
        return self.task.normalise(classifier(self.dropout(features)).float())
