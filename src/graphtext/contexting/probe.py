"""Initialises the multi-label classifiers with a linear probe of the pretrained features.

Each label's sigmoid sees few positive examples in a step. Starting from zero, the classifiers would
use up a small corpus's steps before they gave the encoder a useful gradient.
"""

import numpy as np
import torch
from torch import Tensor, nn

from ..models.tasks.thresholds import fit_sigmoids
from .model import ConTextING, Outputs

MAX_PROBE_DOCUMENTS = 4096
MIN_DROPOUT = 0.05  # keeps the ridge penalty positive and finite


@torch.no_grad()
def start_as_probe(network: ConTextING, outputs: Outputs, indicators: np.ndarray) -> None:
    """Fit the classifiers to the `outputs` and label `indicators` of some training documents."""
    x, g = outputs.encoder_features, outputs.graph_features
    features = {
        "encoder_classifier": x,
        "graph_classifier": torch.cat([x, g], 1) if network.variant == "concat" else g,
    }
    for name, layer in network.named_children():
        if name in features and isinstance(layer, nn.Linear):
            weight, bias = fit_probe(features[name], indicators, network.dropout.p)
            layer.weight.copy_(weight.T)
            layer.bias.copy_(bias)


def fit_probe(features: Tensor, indicators: np.ndarray, dropout: float) -> tuple[Tensor, Tensor]:
    """Fit least squares under dropout, and return the weights and biases, scaled to log-odds.

    Dropout at rate p equals a ridge penalty of p / (1 - p) times each feature's sum of squares.
    """
    x, y = features.double(), torch.from_numpy(indicators).double()
    rate, centred = max(dropout, MIN_DROPOUT), x - x.mean(0)
    penalty = rate / max(1 - rate, MIN_DROPOUT) * x.square().sum(0) + 1e-6
    weight = torch.linalg.solve(centred.T @ centred + penalty.diag(), centred.T @ y)
    bias = y.mean(0) - x.mean(0) @ weight
    _, sigmoids = fit_sigmoids((x @ weight + bias).numpy(), indicators > 0)
    slopes, intercepts = torch.from_numpy(sigmoids)
    return weight * slopes, bias * slopes + intercepts
