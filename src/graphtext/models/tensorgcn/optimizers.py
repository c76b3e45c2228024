"""The paper's Adam, and Nesterov SGD with a step size for each part of a network."""

import torch
from torch import Tensor

from graphtext.models.tensorgcn import shortcut
from graphtext.models.tensorgcn.folding import FoldingNetwork
from graphtext.models.tensorgcn.inputs import GraphInputs
from graphtext.models.tensorgcn.paper import PaperNetwork
from graphtext.models.tensorgcn.settings import TrainingSettings
from graphtext.models.tensorgcn.sparse import Adjacency, multiply
from graphtext.models.tensorgcn.steps import Optimizer, Step

MOMENTUM = 0.9
MATRIX_STEP = 0.001  # 0.01 can diverge
BIAS_STEP = 0.1
PAIR_GAIN = 0.5  # about what the layers make of a step in a word's input
ATTENTION_STEP = 0.1  # the inputs' step diverges here
POWER_ITERATIONS = 20

Network = PaperNetwork | FoldingNetwork


def adam(network: Network, settings: TrainingSettings) -> Optimizer:
    return Optimizer(_steps(network, settings, settings.learning_rate, {}))


def nesterov(network: Network, settings: TrainingSettings, curvature: float) -> Optimizer:
    # The rate is stated for three sets of inputs. Each set is 1 / sets of a score, so with
    # fewer the loss is steeper, and the full step oscillates.
    sets = len(network.intra1.weight)
    rate = settings.learning_rate * (sets / 3) / curvature
    if network.features and not network.exchanges:
        rate /= 2  # one activation fewer damps the features' step
    steps: dict[Tensor, float] = {network.intra1.weight: rate}
    if network.features:
        steps[network.features.weight] = rate / sets  # it adds every set's gradient
    if network.pairs is not None:
        steps[network.pairs] = PAIR_GAIN * rate / sets
    if network.attention:
        steps[network.attention.weight] = ATTENTION_STEP
    if isinstance(network, FoldingNetwork):
        steps[network.bias] = BIAS_STEP
        if network.shortcut:
            steps[network.shortcut.weight] = shortcut.GAIN * rate / sets
            network.shortcut.slow_to(steps[network.shortcut.weight])
    return Optimizer(_steps(network, settings, MATRIX_STEP, steps), MOMENTUM)


def _steps(
    network: Network, settings: TrainingSettings, rate: float, rates: dict[Tensor, float]
) -> list[Step]:
    """A parameter that is not in `rates` takes `rate`."""
    steps: dict[Tensor, Step] = {
        p: Step(p, rates.get(p, rate), settings.weight_decay) for p in network.parameters()
    }
    for parameter in (*network.inter1.parameters(), *network.inter2.parameters()):
        steps[parameter].rate *= settings.exchange_rate
    if not settings.decay_last_layer:
        for parameter in (*network.intra2.parameters(), *network.inter2.parameters()):
            steps[parameter].decay = 0
    if network.attention:  # decay would outweigh one edge's gradient, and erase the graph
        steps[network.attention.weight].decay = 0
    return list(steps.values())


def curvature(inputs: GraphInputs, documents: Adjacency, weights: Tensor) -> float:
    """Return the top eigenvalue of X (Σ_g (Â_g² + E Eᵀ)) Xᵀ / (r n) + P Pᵀ / n.

    X is the n `documents`' rows, P their pairs, and E the words' features.
    `weights` are the rows' shares of the loss, which are 1 / n unless classes are weighted.
    """
    adjacency, r, features = inputs.adjacency, inputs.graphs, inputs.features
    if inputs.edges is not None:
        start = inputs.edges.mean(0).to(inputs.device)
        adjacency, documents = adjacency.filled(start), documents.filled(start)
    root, blocks = weights.sqrt()[:, None], 1 if documents.shared else r
    vector = torch.ones_like(root)
    for _ in range(POWER_ITERATIONS):
        vector = root * (vector / vector.norm().clamp(min=1e-30))
        nodes = multiply(documents.transposed, vector.repeat(blocks, 1)).repeat(r // blocks, 1)
        x = adjacency.mm(adjacency.mm(nodes))  # [r nodes, 1]
        if features is not None:
            x = x + (nodes.view(r, -1) @ features @ features.T).view(-1, 1)
        x = documents.mm(x.view(r // blocks, -1, 1).mean(0)).view(blocks, -1, 1).mean(0)
        if pairs := documents.pairs:
            x = x + pairs.mm(multiply(pairs.transposed, vector))
        vector = root * x
    return float(vector.norm()) or 1.0  # zero when every training document is empty
