"""The sparse network against a dense one written from the equations."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from scipy.sparse import random_array
from support import documents_of, model_settings, random_tensor
from torch.nn.functional import leaky_relu
from torch.testing import assert_close

from graphtext.models.tensorgcn.folding import FoldingNetwork
from graphtext.models.tensorgcn.inputs import GraphInputs
from graphtext.models.tensorgcn.optimizers import curvature
from graphtext.models.tensorgcn.paper import PaperNetwork
from graphtext.models.tensorgcn.sparse import Adjacency

CPU = torch.device("cpu")
WEIGHT, CLASSES = 3.0, 4

variants = pytest.mark.parametrize(
    ("graphs", "changes"),
    [
        (3, {}),
        (2, {}),
        (1, {}),
        (3, {"exchange": False}),
        (3, {"shared_weights": True}),
        (3, {"merge": "mean"}),
        (3, {"merge": "max"}),
        (3, {"merge": "attention"}),
        (3, {"extras": True}),
        (1, {"extras": True}),
        (3, {"merge": "attention", "extras": True}),
    ],
    ids=str,
)
layouts = pytest.mark.parametrize("layout", ["joint", "words"])


def normalise(a):
    degrees = a.sum(1)
    scale = torch.where(degrees > 0, degrees, 1) ** -0.5
    return scale[:, None] * a * scale


def dense_adjacencies(tensor, merge):
    x = torch.tensor(tensor.documents.toarray())
    graphs = torch.stack([torch.tensor(graph.toarray()) for graph in tensor.graphs.values()])
    graphs = {"mean": graphs.mean(0, True), "max": graphs.amax(0, True)}.get(merge, graphs)
    if tensor.layout == "words":
        return [torch.eye(len(s)) + WEIGHT * normalise(s) for s in graphs], x
    bottom = torch.cat([x, torch.zeros(len(x), len(x))], 1)
    joint = [torch.cat([torch.cat([WEIGHT * s, x.T], 1), bottom]) for s in graphs]
    return [normalise(a + torch.eye(len(a))) for a in joint], x


def dense_layer(adjacencies, features, intra, inter, activate, beside=0):
    r = len(adjacencies)
    h = [activate(adjacencies[g] @ features[g] @ intra[g % len(intra)] + beside) for g in range(r)]
    if inter is None:
        return h
    return [
        activate(sum(h[k] @ inter[k % len(inter)] for k in range(r) if k != g)) for g in range(r)
    ]


def dense_features(tensor, nodes):
    return torch.eye(nodes, len(tensor.features)) @ torch.tensor(tensor.features)


def dense_scores(tensor, settings, weights):
    first, x = dense_adjacencies(tensor, settings.merge)
    if settings.merge == "attention":
        anywhere = sum(first) != 0
        attention = [
            torch.zeros_like(first[0]).masked_scatter(anywhere, w)
            for w in weights["attention.weight"]
        ]
        first = [sum(w * a for w, a in zip(attention, first, strict=True))]
    second = [x if tensor.layout == "words" else a[x.shape[1] :] for a in first]
    one_hot = [torch.eye(len(a)) for a in first]

    def leaky(h):
        return leaky_relu(h, 0.2)

    beside, pairs = 0, 0
    if tensor.pairs:
        beside = dense_features(tensor, len(first[0])) @ weights["features.weight"]
        pairs = torch.tensor(tensor.pair_rows.toarray()) @ weights["pairs"]
    intra, inter = weights["intra1.weight"], weights.get("inter1.weight")
    h = dense_layer(first, one_hot, intra, inter, leaky, beside)
    last = leaky if settings.last_activation else lambda z: z
    z = dense_layer(second, h, weights["intra2.weight"], weights.get("inter2.weight"), last)
    return sum(z) / len(z) + weights.get("bias", 0) + pairs


def random_network(seed, layout, graphs, changes):
    changes = dict(changes)
    extras = changes.pop("extras", False)
    tokens, tensor = random_tensor(np.random.default_rng(seed), layout, graphs, extras)
    settings = model_settings(last_activation=layout == "joint", **changes)
    inputs = GraphInputs(tensor, WEIGHT, settings, CPU)
    torch.manual_seed(seed)
    network = (PaperNetwork if layout == "joint" else FoldingNetwork)(inputs, CLASSES).eval()
    for parameter in network.parameters():
        torch.nn.init.normal_(parameter, std=0.7)
    return tokens, tensor, inputs, network


@layouts
@variants
@pytest.mark.parametrize("seed", range(3))
def test_scores_and_gradients_match_the_dense_equations(seed, layout, graphs, changes):
    _, tensor, inputs, network = random_network(seed, layout, graphs, changes)
    weights = dict(network.named_parameters())
    exchanges = graphs > 1 and changes.keys() <= {"shared_weights", "extras"}
    assert ("inter1.weight" in weights) == ("inter2.weight" in weights) == exchanges
    alone = "merge" in changes or "shared_weights" in changes
    assert len(weights["intra1.weight"]) == (1 if alone else graphs)

    documents = np.array([0, 1, 4, 5, 9, 13])
    sparse = network(inputs.adjacency, inputs.documents(documents))
    dense = dense_scores(tensor, network.settings, weights)[documents]
    assert_close(sparse, dense, rtol=1e-4, atol=1e-4)
    assert_close(network(*inputs.for_scoring(documents[:3])), dense[:3], rtol=1e-4, atol=1e-4)
    direction = torch.randn_like(dense)
    gradients = [torch.autograd.grad(s, list(weights.values()), direction) for s in (sparse, dense)]
    assert_close(*gradients, rtol=1e-4, atol=1e-4)


@variants
def test_the_folded_table_gives_the_networks_scores(graphs, changes):
    tokens, _, inputs, network = random_network(0, "words", graphs, changes)
    scores = network(inputs.adjacency, inputs.documents(np.arange(len(tokens))))
    assert_allclose(network.to_scorer(inputs).scores_of(tokens), scores.detach(), atol=1e-4)


@variants
def test_an_attached_document_scores_as_a_node_with_no_input_of_its_own(graphs, changes):
    tokens, _, inputs, network = random_network(0, "joint", graphs, changes)
    with torch.no_grad():
        network.intra1.weight[:, len(tokens.words) :] = 0
        if network.attention is not None:
            network.attention.weight.fill_(1 / graphs)
        scores = network(inputs.adjacency, inputs.documents(np.arange(len(tokens))))
    assert_allclose(network.to_scorer(inputs).scores_of(tokens), scores, atol=1e-4)


@layouts
@variants
def test_the_words_shares_add_up_to_the_score(layout, graphs, changes):
    tokens, _, inputs, network = random_network(1, layout, graphs, changes)
    scorer = network.to_scorer(inputs)
    for ids, scores in zip(documents_of(tokens), scorer.scores_of(tokens), strict=True):
        alone = replace(tokens, ids=np.array(ids, np.int32), offsets=np.array([0, len(ids)]))
        words, shares = scorer.shares_of(alone)
        assert words.tolist() == sorted(set(ids))
        assert_allclose(shares.sum(0) + scorer.bias, scores, atol=1e-4)


def test_dropout_zeroes_whole_words_in_every_graph_at_once():
    _, tensor = random_tensor(np.random.default_rng(0), "words")
    inputs = GraphInputs(tensor, 0, model_settings(dropout=0.5), CPU)
    torch.manual_seed(0)
    dropped = FoldingNetwork(inputs, CLASSES).train().embed(inputs.adjacency) == 0
    assert dropped.any()
    assert not dropped.all()
    assert (dropped == dropped[:1, :, :1]).all()


@layouts
@pytest.mark.parametrize("extras", [False, True])
def test_the_curvature_is_the_top_eigenvalue(layout, extras):
    _, tensor, inputs, _ = random_network(0, layout, 3, {"extras": extras})
    adjacencies, x = dense_adjacencies(tensor, None)
    gathers = [(x if layout == "words" else a[x.shape[1] :])[:10] for a in adjacencies]
    reach = [rows @ a for rows, a in zip(gathers, adjacencies, strict=True)]
    if extras:
        reach += [rows @ dense_features(tensor, rows.shape[1]) for rows in gathers]
        reach += 3 * [torch.tensor(tensor.pair_rows[:10].toarray())]
    top = torch.linalg.eigvalsh(sum(rows @ rows.T for rows in reach) / (3 * 10))[-1]
    found = curvature(inputs, inputs.documents(np.arange(10)), torch.full((10,), 0.1))
    assert found == pytest.approx(float(top), rel=1e-3)


@pytest.mark.parametrize("width", [1, 7, 16, 17, 40, 96, 200])
def test_the_compiled_product_matches_the_dense_one(width, monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)  # how the rows are shared out
    matrix = random_array((150, 90), density=0.1, format="csr", rng=width, dtype=np.float32)
    adjacency, x = Adjacency.of(matrix, CPU), torch.randn(90, width, requires_grad=True)
    ours = adjacency.mm(x)
    dense = torch.tensor(matrix.toarray()) @ x
    assert_close(ours, dense)
    assert_close(adjacency.matrix @ x, dense)  # the product that other devices use
    assert_close(
        *(torch.autograd.grad(out, x, dense.detach()) for out in (ours, dense)),
        rtol=1e-4,
        atol=1e-4,
    )
