"""From a trained network to a scorer that needs no graph."""

from dataclasses import replace

import numpy as np
import torch

from graphtext.models.scorer import Attachment, Scorer
from graphtext.models.tensorgcn import TensorGCN
from graphtext.models.wiring import Wiring


@torch.no_grad()
def fold(network: TensorGCN, wiring: Wiring) -> Scorer:
    scorer = _fold_words(network, wiring)
    if network.pairs is None:
        return scorer
    return replace(scorer, pairs=wiring.tensor.pairs, pair_table=as_array(network.pairs))


def _fold_words(network: TensorGCN, wiring: Wiring) -> Scorer:
    """In the `words` layout the second layer is linear in a document's row, so it is one table."""
    network.eval()
    words, idf, bias = wiring.words, wiring.tensor.idf, as_array(network.bias)
    outputs = network.embed(wiring.spread)[:, :words] @ network.intra2.weight  # [r, words, classes]
    if wiring.tensor.layout == "words":
        if network.inter2 is not None:
            outputs = network.inter2(outputs)
        return Scorer(idf, bias, table=as_array(outputs.mean(0)))

    scale = np.sqrt(wiring.self_loops[:, :words, None])  # a word's degree^-½
    if network.attention is not None:  # a new document's edges have the starting weights
        scale = scale.mean(0, keepdims=True)
    attachment = Attachment(
        inputs=as_array(network.intra1.weight[:, :words]) * scale,
        outputs=as_array(outputs) * scale,
        own=as_array(network.intra2.weight),
        exchange1=None if network.inter1 is None else as_array(network.inter1.weight),
        exchange2=None if network.inter2 is None else as_array(network.inter2.weight),
        slope=network.settings.slope,
        last_activation=network.settings.last_activation,
    )
    return Scorer(idf, bias, attachment=attachment)


def as_array(tensor: torch.Tensor) -> np.ndarray:
    return tensor.detach().cpu().numpy().copy()
