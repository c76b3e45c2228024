"""ConTextING against a plain, dense version of equations 1 to 7, one document at a time."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from support import ROOT
from torch.testing import assert_close
from transformers import BertConfig, BertModel

from graphtext import load
from graphtext.contexting.batches import Documents
from graphtext.contexting.graph import document_graphs
from graphtext.contexting.inference import restore
from graphtext.contexting.model import ConTextING, map_to_nodes, mix
from graphtext.contexting.settings import ContextingSettings
from graphtext.core.devices import CPU
from graphtext.models.tasks import SINGLE_LABEL
from graphtext.text.encoders.pretrained import PretrainedEncoder
from graphtext.text.encoders.subwords import SubwordReader, Subwords

WIDTH, CLASSES, CLS, SEP = 8, 3, 1, 2


def random_documents(seed, window=3):
    """Return lists of sub-words, among them an empty one and a one-node one, and their batches."""
    random = np.random.default_rng(seed)
    lists = [[], [5, 5], [4, 6], *(random.integers(3, 12, n).tolist() for n in (4, 9, 17, 30))]
    sizes = np.array([len(each) for each in lists])
    ids = np.concatenate([[CLS, *each, SEP] for each in lists])
    real = ids > SEP
    subwords = Subwords(
        ids=ids,
        offsets=np.append(0, (sizes + 2).cumsum()),
        unit_of=np.where(real, real.cumsum() - 1, -1),
        units=ids[real],
        unit_offsets=np.append(0, sizes.cumsum()),
        cut=sizes < 0,
        known=sizes > 0,
    )
    return lists, Documents(subwords, document_graphs(subwords, window))


def plain_graph(document, window):
    nodes = sorted(set(document))
    windows = [document[at : at + window] for at in range(max(1, len(document) - window + 1))]
    graph = np.zeros((len(nodes), len(nodes)))
    for (i, a), (j, b) in permutations(enumerate(nodes), 2):
        together = sum(each.count(a) * each.count(b) for each in windows)
        apart = sum(a in each for each in windows) * sum(b in each for each in windows)
        graph[i, j] = np.log(max(1, together * len(windows) / apart))
    return nodes, graph


def plain_probabilities(network, document, eta):
    tokens = network.encoder(torch.tensor([[CLS, *document, SEP]])).last_hidden_state[0]
    nodes, graph = plain_graph(document, 3)
    mapping = [[(token == node) / document.count(node) for token in document] for node in nodes]
    h = torch.tensor(mapping).reshape(len(nodes), len(document)) @ tokens[1:-1]

    scale = np.where(graph.any(1), graph.sum(1), 1) ** -0.5
    normalised = torch.tensor(scale[:, None] * graph * scale).float()
    (gated,) = network.graph.layers
    w_z, w_r, w_h = gated.from_neighbours.weight.chunk(3)
    b_z, b_r, b_h = gated.from_neighbours.bias.chunk(3)
    u_z, u_r = gated.gates_from_self.weight.chunk(2)
    for _ in range(2):
        a = normalised @ h @ gated.gather.lin.weight.T
        z = torch.sigmoid(a @ w_z.T + h @ u_z.T + b_z)
        r = torch.sigmoid(a @ w_r.T + h @ u_r.T + b_r)
        candidate = torch.tanh(a @ w_h.T + (r * h) @ gated.candidate_from_self.weight.T + b_h)
        h = z * candidate + (1 - z) * h

    weighted = network.graph.readout.gate(h).sigmoid() * network.graph.readout.value(h).tanh()
    pooled = weighted.mean(0) + weighted.amax(0) if nodes else torch.zeros(WIDTH)
    by_encoder = network.encoder_classifier(tokens[0]).softmax(0)
    return (1 - eta) * by_encoder + eta * network.graph_classifier(pooled).softmax(0)


def tiny_network(seed, variant="joint", layer="gated", hidden=None):
    torch.manual_seed(seed)
    config = BertConfig(
        vocab_size=12,
        hidden_size=WIDTH,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=8,
    )
    settings = ContextingSettings(variant, layer, 2, hidden, 0.1)
    return ConTextING(BertModel(config, add_pooling_layer=False), CLASSES, settings).eval()


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("window", [2, 3, 6])
def test_each_documents_graph(seed, window):
    lists, documents = random_documents(seed, window)
    graphs, edges = documents.graphs, 0
    for document, first, end in zip(lists, graphs.offsets, graphs.offsets[1:], strict=False):
        _, plain = plain_graph(document, window)
        assert_allclose(graphs.edges[first:end, first:end].toarray(), plain, atol=1e-6)
        edges += np.count_nonzero(plain)
    assert graphs.edges.nnz == edges > 0


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("eta", [0, 0.3, 1])
def test_the_mixed_loss_and_its_gradients(seed, eta):
    (lists, documents), network = random_documents(seed), tiny_network(seed)
    order = np.random.default_rng(seed).permutation(len(lists))
    ours = mix(network(documents.batch(order)), eta, SINGLE_LABEL)
    plain = torch.stack([plain_probabilities(network, lists[d], eta) for d in order]).log()
    assert_close(ours, plain, atol=1e-5, rtol=1e-4)
    y, weights = torch.tensor(order % CLASSES), list(network.parameters())
    gradients = [
        torch.autograd.grad(torch.nn.functional.nll_loss(s, y), weights, materialize_grads=True)
        for s in (ours, plain)
    ]
    assert_close(*gradients, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("side", ["encoder", "graph"])
def test_gradients_reach_the_encoder_through_each_classifier(side):
    network = tiny_network(0)
    getattr(network(random_documents(0)[1].batch(np.arange(7))), side)[:, 0].sum().backward()
    assert network.encoder.embeddings.word_embeddings.weight.grad[3:].abs().sum() > 0


@pytest.mark.parametrize(
    "changes",
    [
        *({"layer": layer} for layer in ("gated", "gat", "gcn", "sage")),
        *({"variant": variant} for variant in ("concat", "graph_only", "encoder_only")),
        {"layer": "gat", "hidden": 20},
    ],
    ids=str,
)
def test_a_prediction_is_finite_and_does_not_depend_on_its_batch(changes):
    (lists, documents), network = random_documents(0), tiny_network(0, **changes)
    together = mix(network(documents.batch(np.arange(len(lists)))), 0.3, SINGLE_LABEL)
    alone = [
        mix(network(documents.batch(np.array([d]))), 0.3, SINGLE_LABEL) for d in range(len(lists))
    ]
    assert together.isfinite().all()
    assert_close(together, torch.cat(alone), atol=1e-5, rtol=1e-4)


def test_a_long_document_is_encoded_in_windows_and_has_one_graph():
    model = load(ROOT / "tests/fixtures/model-v1-contexting", device="cpu")
    reader = replace(model.reader, longest=8, max_tokens=64)
    texts = ["my parcel", "my parcel is late and my invoice is wrong and I cannot log in", ""]
    subwords, whole = reader.read(texts), replace(reader, longest=64).read(texts)
    documents = Documents(subwords, document_graphs(subwords, 3))
    assert (documents.graphs.edges != document_graphs(whole, 3).edges).nnz == 0

    network = restore(model.weights, 3, model.settings, CPU, SINGLE_LABEL)
    windows = np.split(subwords.ids, subwords.bounds(1))[1:-1]
    assert (len(windows) > 1, max(map(len, windows)) <= 8) == (True, True)
    tokens = [network.encoder(torch.tensor(w)[None]).last_hidden_state[0] for w in windows]
    batch = documents.batch(np.array([0, 1, 2]))
    assert_close(network(batch).encoder_features[1], torch.stack([t[0] for t in tokens]).mean(0))
    words = torch.cat([t[1:-1] for t in tokens])
    ids = np.concatenate([window[1:-1] for window in windows])
    means = [words[ids == id].mean(0) for id in dict.fromkeys(subwords.ids.tolist()) if id in ids]
    assert_close(map_to_nodes(network.encode(batch), batch)[batch.batch == 1], torch.stack(means))


@pytest.mark.parametrize(
    "name", ["sentence-transformers/all-MiniLM-L6-v2", "FacebookAI/roberta-base"]
)
def test_real_tokenizers_give_subword_and_whole_word_nodes(hub, name):
    tokenizer, max_length = PretrainedEncoder(name).tokenizer()
    assert max_length == 512
    texts = ["Unbelievableness cat unbelievableness", "", "word " * 40, "[SEP] </s>"]
    pieces, words = (
        SubwordReader(tokenizer, 16, u, None, False).read(texts) for u in ("subword", "word")
    )
    assert pieces.cut.tolist() == [False, False, True, False]
    assert pieces.known.tolist() == [True, False, True, True]
    assert np.diff(pieces.offsets)[1:3].tolist() == [2, 16]
    assert (pieces.unit_of < 0).sum() == 2 * len(texts)
    assert (pieces.ids == pieces.ids[-1]).sum() == len(texts)  # only the separators that it added

    assert document_graphs(pieces, 3).offsets[1] > 2
    graphs = document_graphs(words, 3)
    nodes = graphs.node_of[1 : words.offsets[1] - 1].tolist()
    assert (graphs.offsets[1], nodes.count(1), set(nodes)) == (2, 1, {0, 1})
    assert len(nodes) > 3
