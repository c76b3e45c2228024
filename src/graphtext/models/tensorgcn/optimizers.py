"""The paper's Adam, and Nesterov SGD with a step size for each part of the network."""

import torch
from torch import Tensor

from graphtext.models.tensorgcn import shortcut
from graphtext.models.tensorgcn.inputs import Edges, GraphInputs
from graphtext.models.tensorgcn.network import TensorGCN
from graphtext.models.tensorgcn.settings import TrainingSettings
from graphtext.models.tensorgcn.steps import Optimizer, Step

MOMENTUM = 0.9
MATRIX_STEP = 0.001  # 0.01 can diverge
BIAS_STEP = 0.1
PAIR_GAIN = 0.5  # about what the layers make of a step in a word's input
ATTENTION_STEP = 0.1  # the inputs' step diverges here
POWER_ITERATIONS = 20


def adam(network: TensorGCN, settings: TrainingSettings) -> Optimizer:
    return Optimizer(_steps(network, settings, settings.learning_rate, {}))


def nesterov(network: TensorGCN, settings: TrainingSettings, curvature: float) -> Optimizer:
    # The rate is stated for three sets of inputs. Each set is 1 / sets of a score, so with
    # fewer the loss is steeper, and the full step oscillates.
    sets = len(network.intra1)
    rate = settings.learning_rate * (sets / 3) / curvature
    if network.vectors and network.inter1 is None:
        rate /= 2  # one activation fewer damps the vectors' step
    steps: dict[Tensor, float] = {network.intra1: rate}
    if network.vectors:
        steps[network.vectors.weight] = rate / sets  # it adds every set's gradient
    if network.pairs is not None:
        steps[network.pairs] = PAIR_GAIN * rate / sets
    if network.attention:
        steps[network.attention.weight] = ATTENTION_STEP
    if network.bias is not None:
        steps[network.bias] = BIAS_STEP
    if network.shortcut:
        steps[network.shortcut.weight] = shortcut.GAIN * rate / sets
        network.shortcut.slow_to(steps[network.shortcut.weight])
    return Optimizer(_steps(network, settings, MATRIX_STEP, steps), MOMENTUM)


def _steps(
    network: TensorGCN, settings: TrainingSettings, rate: float, rates: dict[Tensor, float]
) -> list[Step]:
    """A parameter that is not in `rates` takes `rate`."""
    steps = []
    for name, parameter in network.named_parameters():
        step = Step(parameter, rates.get(parameter, rate), settings.weight_decay)
        if name in ("inter1", "inter2"):
            step.rate *= settings.exchange_rate
        if name in ("intra2", "inter2") and not settings.decay_last_layer:
            step.decay = 0
        if name == "attention.weight":  # decay would outweigh an edge's gradient, and erase it
            step.decay = 0
        steps.append(step)
    return steps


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
