"""Classifiers that start as a linear probe of the pretrained features.

A sigmoid for each label sees few positive examples in a step. From zero, a small corpus would
spend all its steps before the classifiers could tell the encoder anything.
"""

import numpy as np
import torch
from torch import Tensor, nn

from ..models.tasks.thresholds import fit_sigmoids
from .model import ConTextING, Outputs

PROBED_DOCUMENTS = 4096
LEAST_DROPOUT = 0.05


@torch.no_grad()
def start_as_probe(network: ConTextING, outputs: Outputs, given: np.ndarray) -> None:
    """`outputs` are for training documents, whose labels are the ones and zeros of `given`."""
    x, g = outputs.encoder_features, outputs.graph_features
    read = {
        "encoder_classifier": x,
        "graph_classifier": torch.cat([x, g], 1) if network.variant == "concat" else g,
    }
    for name, layer in network.named_children():
        if name in read and isinstance(layer, nn.Linear):
            weight, bias = fit_probe(read[name], given, network.dropout.p)
            layer.weight.copy_(weight.T)
            layer.bias.copy_(bias)


def fit_probe(features: Tensor, given: np.ndarray, dropout: float) -> tuple[Tensor, Tensor]:
    """Return the weights and biases of least squares under dropout, scaled to log-odds.

    That is ridge regression, with a penalty of p / (1 - p) times each feature's sum of squares.
    """
    x, y = features.double(), torch.from_numpy(given).double()
    rate, centred = max(dropout, LEAST_DROPOUT), x - x.mean(0)
    penalty = rate / max(1 - rate, LEAST_DROPOUT) * x.square().sum(0) + 1e-6
    weight = torch.linalg.solve(centred.T @ centred + penalty.diag(), centred.T @ y)
    bias = y.mean(0) - x.mean(0) @ weight
    slopes, intercepts = torch.from_numpy(fit_sigmoids((x @ weight + bias).numpy(), given > 0)[1])
    return weight * slopes, bias * slopes + intercepts
