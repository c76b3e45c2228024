"""ConTextING's equations 2 to 7."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch_geometric.data import Batch
from torch_geometric.utils import scatter

from ..core.imports import import_object
from ..models.tasks import SINGLE_LABEL, Task
from .settings import LAYERS, ContextingSettings

FULL_ATTENTION = ("bert", "distilbert", "roberta", "xlm-roberta")


class Outputs(NamedTuple):
    """Each side's log-probabilities and document features. A variant with one side repeats it.

    With several labels a document, the scores are each label's log-odds.
    """

    encoder: Tensor
    graph: Tensor
    encoder_features: Tensor
    graph_features: Tensor


def mix(outputs: Outputs, eta: float, task: Task = SINGLE_LABEL) -> Tensor:
    """Equation 7, in logarithms: log((1 - η) p_encoder + η p_graph)."""
    if eta in (0, 1):
        return outputs.graph if eta else outputs.encoder
    return task.mix(outputs.encoder, outputs.graph, eta)


def map_to_nodes(tokens: Tensor, batch: Batch) -> Tensor:
    """Equation 2: a node is the mean of its tokens. [documents, length, δ] -> [nodes, δ]."""
    real = tokens.flatten(0, 1).index_select(0, batch.token_place)
    return scatter(real, batch.node_index, dim_size=batch.num_nodes, reduce="mean")


class Readout(nn.Module):
    """Equations 3 and 4: mean + max over nodes of σ(f1(h)) ⊙ tanh(f2(h)). No nodes give zeros."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.gate, self.value = nn.Linear(width, width), nn.Linear(width, width)

    def start_as_identity(self) -> None:
        nn.init.eye_(self.value.weight)
        for zeros in (self.value.bias, self.gate.weight, self.gate.bias):
            nn.init.zeros_(zeros)

    def forward(self, h: Tensor, batch: Batch) -> Tensor:
        weighted = (torch.sigmoid(self.gate(h)) * torch.tanh(self.value(h))).float()
        mean, most = (
            scatter(weighted, batch.batch, dim_size=batch.num_graphs, reduce=pooling)
            for pooling in ("mean", "max")
        )
        return mean + most


class GraphNetwork(nn.Module):
    """Nodes [nodes, δ] -> documents [documents, width]."""

    def __init__(self, inputs: int, width: int, settings: ContextingSettings) -> None:
        super().__init__()
        layer = import_object(LAYERS.get(settings.layer, settings.layer), "contexting.layer")
        distinct = 1 if getattr(layer, "recurrent", False) else settings.steps
        self.steps = settings.steps
        self.resize = nn.Identity() if width == inputs else nn.Linear(inputs, width)
        self.layers = nn.ModuleList(layer(width) for _ in range(distinct))
        self.dropout = nn.Dropout(settings.dropout)
        self.readout = Readout(width)

    def forward(self, nodes: Tensor, batch: Batch) -> Tensor:
        h = self.resize(self.dropout(nodes))
        for step in range(self.steps):
            h = self.layers[step % len(self.layers)](h, batch.edge_index, batch.edge_weight)
        return self.readout(h, batch)


class ConTextING(nn.Module):
    def __init__(
        self, encoder: Any, classes: int, settings: ContextingSettings, task: Task = SINGLE_LABEL
    ) -> None:
        super().__init__()
        self.encoder, self.variant, self.task = encoder, settings.variant, task
        inputs = encoder.config.hidden_size
        width = settings.hidden or inputs
        self.dropout = nn.Dropout(settings.dropout)
        if self.variant in ("joint", "encoder_only"):
            self.encoder_classifier = nn.Linear(inputs, classes)
        if self.variant != "encoder_only":
            self.graph = GraphNetwork(inputs, width, settings)
            self.graph_classifier = nn.Linear(width + inputs * (self.variant == "concat"), classes)

    def start_as_identity(self) -> None:
        """Start the graph side as a pooling of the encoder's features, with no opinion."""
        if self.variant == "encoder_only":
            return
        for part in (*self.graph.layers, self.graph.readout):
            if start := getattr(part, "start_as_identity", None):
                start()
        for zeros in self.graph_classifier.parameters():
            nn.init.zeros_(zeros)

    def encode(self, batch: Batch) -> Tensor:
        """Return the tokens' contextual features: [documents, length, δ]."""
        ids = batch.ids.masked_fill(~batch.mask, self.encoder.config.pad_token_id or 0)
        mask, config = batch.mask.long(), self.encoder.config
        if config.model_type in FULL_ATTENTION and config._attn_implementation == "sdpa":
            mask = batch.mask[:, None, None]  # a flat mask would be read on the host first
        return self.encoder(input_ids=ids, attention_mask=mask).last_hidden_state

    def forward(self, batch: Batch, detach: bool = False) -> Outputs:
        """A batch whose `x` holds its nodes' features, from a frozen encoder, is not encoded.

        With `detach`, no gradient passes from the graph to the encoder.
        """
        if batch.x is not None:
            g = self.graph(batch.x, batch)
            alone = self._classify(self.graph_classifier, g)
            return Outputs(alone, alone, g, g)
        tokens = self.encode(batch)
        x = tokens[:, 0]  # [CLS]
        if self.variant in ("joint", "encoder_only"):
            # Before the graph, so that its dropout is the same with a graph as without.
            by_encoder = self._classify(self.encoder_classifier, x)
        if self.variant == "encoder_only":
            return Outputs(by_encoder, by_encoder, x, x)
        g = self.graph(map_to_nodes(tokens.detach() if detach else tokens, batch), batch)
        read = torch.cat([x, g], 1) if self.variant == "concat" else g
        by_graph = self._classify(self.graph_classifier, read)
        return Outputs(by_encoder if self.variant == "joint" else by_graph, by_graph, x, g)

    def _classify(self, classifier: nn.Module, features: Tensor) -> Tensor:
        """Equations 5 and 6, in logarithms."""
        return self.task.normalise(classifier(self.dropout(features)).float())
