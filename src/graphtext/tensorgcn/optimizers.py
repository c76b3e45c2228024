"""The paper's Adam, and Nesterov SGD with a step size for each part of the network."""

from typing import Any

import torch
from torch import Tensor
from torch.optim import SGD, Adam, Optimizer

from . import nbsvm
from .inputs import Edges, GraphInputs
from .model import TensorGCN
from .settings import TrainingSettings

MOMENTUM = 0.9
MATRIX_STEP = 0.001  # 0.01 can diverge
BIAS_STEP = 0.1
PAIR_GAIN = 0.5  # so that a pair's weight moves a score about as fast as a word's does
ATTENTION_STEP = 0.1  # with the step size of the input weights, training diverges
POWER_ITERATIONS = 20


def adam(network: TensorGCN, settings: TrainingSettings) -> Optimizer:
    return Adam(_parameter_groups(network, settings, settings.learning_rate, {}), fused=True)


def nesterov(network: TensorGCN, settings: TrainingSettings, curvature: float) -> Optimizer:
    """Return SGD whose step sizes are divided by the `curvature` of the loss."""
    # `learning_rate` suits three graphs, each with its own set of input weights. A score is the
    # mean over the sets, so with fewer sets the loss is steeper, and the full step would oscillate.
    sets = len(network.intra1)
    rate = settings.learning_rate * (sets / 3) / curvature
    if network.vectors and network.inter1 is None:
        rate /= 2  # without the exchange and its activation, the full step is too large
    steps: dict[Tensor, float] = {network.intra1: rate}
    if network.vectors:
        steps[network.vectors.weight] = rate / sets  # it adds every set's gradient
    if network.pairs is not None:
        steps[network.pairs] = PAIR_GAIN * rate / sets
    if network.attention:
        steps[network.attention.weight] = ATTENTION_STEP
    if network.bias is not None:
        steps[network.bias] = BIAS_STEP
    if network.nbsvm:
        steps[network.nbsvm.weight] = nbsvm.GAIN * rate / sets
        network.nbsvm.slow_to(steps[network.nbsvm.weight])
    groups = _parameter_groups(network, settings, MATRIX_STEP, steps)
    return SGD(groups, momentum=MOMENTUM, nesterov=True, fused=True)


def _parameter_groups(
    network: TensorGCN, settings: TrainingSettings, rate: float, rates: dict[Tensor, float]
) -> list[dict[str, Any]]:
    """Give each parameter its learning rate, from `rates` or else `rate`, and its weight decay."""
    groups = []
    for name, parameter in network.named_parameters():
        lr, decay = rates.get(parameter, rate), settings.weight_decay
        if name in ("inter1", "inter2"):
            lr *= settings.exchange_rate
        if name in ("intra2", "inter2") and not settings.decay_last_layer:
            decay = 0
        if name == "attention.weight":  # decay would outweigh an edge's gradient, and erase it
            decay = 0
        groups.append({"params": [parameter], "lr": lr, "weight_decay": decay})
    return groups


def curvature(inputs: GraphInputs, edges: Edges, weights: Tensor) -> float:
    """Return the top eigenvalue of X (Σ_g (Â_g² + E Eᵀ)) Xᵀ / (r n) + P Pᵀ / n.

    X is the rows of the n documents that `edges` lead to, P their pairs, and E the words' vectors.
    `weights` are the rows' shares of the loss, which are 1 / n unless classes are weighted.
    """
    if inputs.edges is not None:
        edges = edges.filled(inputs.edges.mean(0).to(inputs.device))
    root, read = weights.sqrt()[:, None], edges.first.rows
    vectors = inputs.features if inputs.features is None or read is None else inputs.features[read]

    def linear_scores(one_hot: Tensor, of_vectors: Tensor, of_pairs: Tensor) -> Tensor:
        h = edges.first @ one_hot
        h = h if vectors is None else h + vectors @ of_vectors
        scores = (edges.second @ h).sum(0) / inputs.graphs**0.5
        return root * (scores + edges.pairs.mm(of_pairs) if edges.pairs else scores)

    # The matrix is J Jᵀ, where J is that linear map. Autograd gives the product with Jᵀ.
    r, width = inputs.graphs, 0 if vectors is None else vectors.shape[1]
    shapes = ((r, inputs.nodes, 1), (r, width, 1), (inputs.pairs, 1))
    zeros = [root.new_zeros(shape).requires_grad_() for shape in shapes]
    scores, vector = linear_scores(*zeros), torch.ones_like(root)
    for _ in range(POWER_ITERATIONS):
        unit = vector / vector.norm().clamp(min=1e-30)
        back = torch.autograd.grad(scores, zeros, unit, retain_graph=True, allow_unused=True)
        vector = linear_scores(*back)
    return float(vector.norm()) or 1.0  # zero when every training document is empty
