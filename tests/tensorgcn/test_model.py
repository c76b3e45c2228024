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

from graphtext.tensorgcn.inputs import GraphInputs
from graphtext.tensorgcn.model import TensorGCN, dropout
from graphtext.tensorgcn.optimizers import curvature
from graphtext.tensorgcn.saving import to_scorer
from graphtext.tensorgcn.sparse import Adjacency
from graphtext.tensorgcn.train import initialise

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
        (3, {"other_activation": True, "extras": True}),
        (1, {"other_activation": True}),
    ],
    ids=str,
)
raw_variants = pytest.mark.parametrize(
    ("graphs", "changes"),
    [(3, {}), (1, {}), (3, {"other_activation": True}), (3, {"merge": "attention"})],
    ids=str,
)
layouts = pytest.mark.parametrize("layout", ["joint", "words"])


def normalise(a):
    degrees = a.sum(1)
    scale = torch.where(degrees > 0, degrees, 1) ** -0.5
    return scale[:, None] * a * scale


def dense_adjacencies(tensor, merge, raw=False):
    x = torch.tensor(tensor.documents.toarray())
    graphs = torch.stack([torch.tensor(graph.toarray()) for graph in tensor.graphs.values()])
    graphs = {"mean": graphs.mean(0, True), "max": graphs.amax(0, True)}.get(merge, graphs)
    if tensor.layout == "words":
        return [torch.eye(len(s)) + WEIGHT * normalise(s) for s in graphs], x
    bottom = torch.cat([x, torch.zeros(len(x), len(x))], 1)
    joint = [torch.cat([torch.cat([WEIGHT * s, x.T], 1), bottom]) for s in graphs]
    return [a if raw else normalise(a + torch.eye(len(a))) for a in joint], x


def dense_layer(adjacencies, features, intra, inter, activate, beside=(0, 0, 0)):
    r = len(adjacencies)
    h = [
        activate(adjacencies[g] @ features[g] @ intra[g % len(intra)] + beside[g]) for g in range(r)
    ]
    if inter is None:
        return h
    return [
        activate(sum(h[k] @ inter[k % len(inter)] for k in range(r) if k != g)) for g in range(r)
    ]


def dense_features(tensor, nodes):
    return torch.eye(nodes, len(tensor.features)) @ torch.tensor(tensor.features)


def dense_scores(tensor, settings, weights, kept=None, hidden=None):
    first, x = dense_adjacencies(tensor, settings.merge, not settings.normalise)
    if settings.merge == "attention":
        anywhere = sum(first) != 0
        attention = [
            torch.zeros_like(first[0]).masked_scatter(anywhere, w)
            for w in weights["attention.weight"]
        ]
        first = [sum(w * a for w, a in zip(attention, first, strict=True))]
    second = [x if tensor.layout == "words" else a[x.shape[1] :] for a in first]
    one_hot = [torch.eye(len(a)) for a in first] if kept is None else kept.diag_embed()

    def leaky(h):
        return leaky_relu(h, 0.2)

    beside, pairs = [0] * len(first), 0
    if tensor.pairs:
        beside = dense_features(tensor, len(first[0])) @ weights["vectors.weight"]
        beside = [diagonal @ beside for diagonal in one_hot]
        pairs = torch.tensor(tensor.pair_rows.toarray()) @ weights["pairs"]
    intra, inter = weights["intra1"], weights.get("inter1")
    h = dense_layer(first, one_hot, intra, inter, leaky, beside)
    h = h if hidden is None else torch.stack(h) * hidden
    last = leaky if settings.last_activation else lambda z: z
    z = dense_layer(second, h, weights["intra2"], weights.get("inter2"), last)
    return sum(z) / len(z) + weights.get("bias", 0) + pairs


def random_network(seed, layout, graphs, changes):
    changes = dict(changes)
    extras = changes.pop("extras", False)
    tokens, tensor = random_tensor(np.random.default_rng(seed), layout, graphs, extras)
    activated = (layout == "joint") != changes.pop("other_activation", False)
    settings = model_settings(last_activation=activated, **changes)
    inputs = GraphInputs(tensor, WEIGHT, settings, CPU)
    torch.manual_seed(seed)
    network = TensorGCN(inputs, CLASSES).eval()
    for parameter in network.parameters():
        torch.nn.init.normal_(parameter, std=0.7)
    return tokens, tensor, inputs, network


@layouts
@variants
@pytest.mark.parametrize("seed", range(3))
def test_scores_and_gradients_match_the_dense_equations(seed, layout, graphs, changes):
    _, tensor, inputs, network = random_network(seed, layout, graphs, changes)
    weights = dict(network.named_parameters())
    exchanges = graphs > 1 and changes.keys() <= {"shared_weights", "extras", "other_activation"}
    assert ("inter1" in weights) == ("inter2" in weights) == exchanges
    alone = "merge" in changes or "shared_weights" in changes
    assert len(weights["intra1"]) == (1 if alone else graphs)

    documents = np.array([0, 1, 4, 5, 9, 13])
    sparse = network(inputs.edges_to(documents))
    dense = dense_scores(tensor, network.settings, weights)[documents]
    assert_close(sparse, dense, rtol=1e-4, atol=1e-4)
    assert_close(network(inputs.edges_to(documents[:2])), dense[:2], rtol=1e-4, atol=1e-4)
    direction = torch.randn_like(dense)
    gradients = [torch.autograd.grad(s, list(weights.values()), direction) for s in (sparse, dense)]
    assert_close(*gradients, rtol=1e-4, atol=1e-4)


@variants
def test_the_folded_table_gives_the_networks_scores(graphs, changes):
    tokens, _, inputs, network = random_network(0, "words", graphs, changes)
    scores = network(inputs.edges_to(np.arange(len(tokens))))
    assert_allclose(to_scorer(network, inputs).scores_of(tokens), scores.detach(), atol=1e-4)


@variants
def test_an_attached_document_scores_as_a_node_with_no_input_of_its_own(graphs, changes):
    tokens, _, inputs, network = random_network(0, "joint", graphs, changes)
    with torch.no_grad():
        network.intra1[:, len(tokens.words) :] = 0
        if network.attention is not None:
            network.attention.weight.fill_(1 / graphs)
        network.scale = 1.7
        scores = network(inputs.edges_to(np.arange(len(tokens))))
    assert_allclose(to_scorer(network, inputs).scores_of(tokens), scores, atol=1e-4)


@raw_variants
def test_the_raw_network_is_scaled_and_saved_exactly(graphs, changes):
    tokens, tensor, inputs, network = random_network(
        0, "joint", graphs, changes | {"normalise": False, "initial_score_std": 0.5}
    )
    if network.attention is not None:
        torch.nn.init.constant_(network.attention.weight, 1 / graphs)
    documents = inputs.edges_to(np.arange(len(tokens)))
    initialise(network, documents, None)
    scores = network(documents).detach()
    dense = dense_scores(tensor, network.settings, dict(network.named_parameters()))
    assert_close(scores, 0.5 * dense / dense.std(), rtol=1e-4, atol=1e-4)
    scorer = to_scorer(network, inputs)
    assert_allclose(scorer.scores_of(tokens), scores, atol=1e-4)
    assert_allclose(scorer.shares(tokens.counts()[[5]]).sum(0), scores[5], atol=1e-4)


def test_attention_can_leave_the_documents_edges_alone():
    def gradient(on_documents):
        changes = {"merge": "attention", "document_attention": on_documents}
        tokens, tensor, inputs, network = random_network(0, "joint", 3, changes)
        network(inputs.edges_to(np.arange(len(tokens)))).sum().backward()
        anywhere = sum(dense_adjacencies(tensor, None)[0]) != 0
        dense = torch.zeros(anywhere.shape).masked_scatter(
            anywhere, network.attention.weight.grad[0]
        )
        return dense, inputs.words

    (everywhere, words), (between_words, _) = gradient(True), gradient(False)
    assert everywhere[words:].any()
    assert everywhere[:words, :words].any()
    everywhere[words:], everywhere[:, words:] = 0, 0
    assert_close(between_words, everywhere)


@pytest.mark.parametrize("per_graph", [False, True])
@pytest.mark.parametrize(
    ("layout", "changes"),
    [("joint", {}), ("joint", {"normalise": False}), ("words", {"extras": True})],
    ids=str,
)
def test_skipping_dropped_and_unread_nodes_changes_nothing(layout, changes, per_graph, monkeypatch):
    monkeypatch.setattr("graphtext.tensorgcn.sparse.COPIED_EDGES", 50)
    rates = {"dropout": 0.6, "dropout_per_graph": per_graph, "hidden_dropout": 0.3}
    _, tensor, inputs, network = random_network(0, layout, 3, changes | rates)
    weights, edges = dict(network.named_parameters()), inputs.edges_to(np.array([1, 5]))
    read = edges.first.rows
    assert len(read) < inputs.nodes

    torch.manual_seed(0)
    skipping = network.train()(edges)
    torch.manual_seed(0)  # the same masks again
    kept = dropout(torch.ones(3 if per_graph else 1, inputs.nodes), 0.6, True).expand(3, -1)
    hidden = torch.zeros(network.intra1.shape)
    hidden[:, read] = dropout(torch.ones_like(hidden[:, read]), 0.3, True)
    dense = dense_scores(tensor, network.settings, weights, kept, hidden)[[1, 5]]
    direction = torch.randn_like(dense)
    results = (
        (s, *torch.autograd.grad(s, [*weights.values()], direction)) for s in (skipping, dense)
    )
    for ours, plain in zip(*results, strict=True):
        assert_close(ours, plain, rtol=1e-4, atol=1e-4 * float(plain.detach().std()))


@layouts
@variants
def test_the_words_shares_add_up_to_the_score(layout, graphs, changes):
    tokens, _, inputs, network = random_network(1, layout, graphs, changes)
    scorer = to_scorer(network, inputs)
    for ids, scores in zip(documents_of(tokens), scorer.scores_of(tokens), strict=True):
        alone = replace(tokens, ids=np.array(ids, np.int32), offsets=np.array([0, len(ids)]))
        words, shares = scorer.contributions_of(alone)
        assert words.tolist() == sorted(set(ids))
        assert_allclose(shares.sum(0) + scorer.bias, scores, atol=1e-4)


def test_dropout_zeroes_whole_words_in_every_graph_at_once():
    _, tensor = random_tensor(np.random.default_rng(0), "words")
    inputs = GraphInputs(tensor, 0, model_settings(dropout=0.5), CPU)
    torch.manual_seed(0)
    dropped = TensorGCN(inputs, CLASSES).train().first_layer(inputs.edges_to_words()) == 0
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
    found = curvature(inputs, inputs.edges_to(np.arange(10)), torch.full((10,), 0.1))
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
