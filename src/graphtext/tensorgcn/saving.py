"""From a trained network to the arrays that a saved model scores new documents with."""

import numpy as np
import torch
from torch import Tensor

from ..models.word_scorer import InductiveLayers, Scorer, exchange
from .inputs import GraphInputs, as_array
from .model import SLOPE, TensorGCN


@torch.no_grad()
def to_scorer(network: TensorGCN, inputs: GraphInputs) -> Scorer:
    """Run the first layer once, and keep each word's message to the second."""
    edges = inputs.edges_to_words()
    if network.attention:
        edges = edges.filled(network.attention())
    weight = network.intra2 * network.scale  # a positive factor passes through a leaky ReLU
    messages = network.eval().first_layer(edges) @ weight  # [r, words, classes]

    layers: InductiveLayers | None
    if inputs.layout == "joint":
        table, layers = (
            None,
            _inductive_layers(network, inputs, as_array(messages), as_array(weight)),
        )
    else:
        table, layers = _fold(network, messages)
    tensor, bias = inputs.tensor, _optional(network.bias)
    bias = np.zeros(messages.shape[2], np.float32) if bias is None else bias
    pair_table = _optional(network.pairs)
    return Scorer(tensor.idf, bias, table, layers, tensor.pairs, pair_table, tensor.pivot)


def _fold(network: TensorGCN, messages: Tensor) -> tuple[np.ndarray, InductiveLayers | None]:
    """Fold the second layer into a words x classes table, which scores any document exactly."""
    if network.settings.last_activation:  # each graph then keeps a table of its own
        second = _optional(network.inter2)
        return as_array(messages), InductiveLayers(None, None, None, None, second, SLOPE, True)
    table = (messages if network.inter2 is None else exchange(messages, network.inter2)).mean(0)
    return as_array(table + network.nbsvm() if network.nbsvm else table), None


def _inductive_layers(
    network: TensorGCN, inputs: GraphInputs, messages: np.ndarray, weight: np.ndarray
) -> InductiveLayers:
    """Keep what a new document needs to join its words as a node with no input of its own."""
    settings = network.settings
    first = own = exchange1 = None  # only a self-loop reads a document's own first layer
    if settings.normalise:
        root = np.sqrt(inputs.self_loops[:, : inputs.words, None])  # a word's degree^-½
        if network.attention:  # a new document's edges have the starting weights
            root = root.mean(0, keepdims=True)
        first, own = as_array(network.intra1[:, : inputs.words]) * root, weight
        exchange1, messages = _optional(network.inter1), messages * root
    return InductiveLayers(
        inputs=first,
        outputs=messages,
        own=own,
        exchange1=exchange1,
        exchange2=_optional(network.inter2),
        slope=SLOPE,
        last_activation=settings.last_activation,
    )


def _optional(weight: Tensor | None) -> np.ndarray | None:
    return None if weight is None else as_array(weight)
