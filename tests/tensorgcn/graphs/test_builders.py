"""Each builder against a plain version of its equation."""

from itertools import combinations, permutations

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose
from scipy.sparse import csr_array
from support import documents_of, random_tensor, random_tokens

from graphtext.core.errors import GraphtextError
from graphtext.tensorgcn.graphs import rows, semantic, syntactic
from graphtext.tensorgcn.graphs.semantic import semantic_graph
from graphtext.tensorgcn.graphs.sequential import sequential_graph
from graphtext.tensorgcn.graphs.settings import SemanticSettings, SyntacticSettings, WindowSettings
from graphtext.tensorgcn.graphs.syntactic import syntactic_graph
from graphtext.tensorgcn.graphs.tensor import prune
from graphtext.tensorgcn.graphs.weighting import weigh_pairs
from graphtext.tensorgcn.graphs.word_graph import as_word_graph
from graphtext.text.vocabulary import TokenSettings, tokenize

seeds = pytest.mark.parametrize("seed", range(6))
weightings = pytest.mark.parametrize("weighting", ["ratio", "ppmi"])


@pytest.fixture(autouse=True)
def several_blocks(monkeypatch):
    monkeypatch.setattr(rows, "BLOCK_ROWS", 5)
    monkeypatch.setattr(syntactic, "SHARD_DEPENDENCIES", 25)
    monkeypatch.setattr(semantic, "BATCH_TOKENS", 32)
    monkeypatch.setattr(semantic, "SHARD_BATCHES", 2)


def assert_same_graph(built, plain):
    assert plain.any()
    assert built.nnz == np.count_nonzero(plain)
    assert_allclose(built.toarray(), plain, rtol=1e-5, atol=1e-6)


def plain_weights(related_by_document, documents, size, weighting):
    related, both = np.zeros((size, size)), np.zeros((size, size))
    for pairs, document in zip(related_by_document, documents, strict=True):
        for i, j in permutations(set(document), 2):
            both[i, j] += 1
            related[i, j] += (i, j) in pairs or (j, i) in pairs
    weights = np.zeros((size, size))
    for i, j in np.argwhere(related):
        lift = related[i, j] * related.sum() / (related[i].sum() * related[j].sum())
        weights[i, j] = related[i, j] / both[i, j] if weighting == "ratio" else max(0, np.log(lift))
    return weights


@seeds
@pytest.mark.parametrize("window", [2, 5, 20])
def test_sequential(seed, window):
    tokens = random_tokens(np.random.default_rng(seed), words=25)
    windows = [
        document[at : at + window]
        for document in documents_of(tokens)
        for at in range(max(1, len(document) - window + 1))
    ]
    holding = [sum(word in each for each in windows) for word in range(25)]
    pairs, plain = np.zeros((25, 25)), np.zeros((25, 25))
    for each in windows:
        for i, j in permutations(each, 2):
            pairs[i, j] += i != j
    for i, j in np.argwhere(pairs):
        plain[i, j] = max(0, np.log(pairs[i, j] * len(windows) / (holding[i] * holding[j])))
    assert_same_graph(sequential_graph(tokens, WindowSettings(window)), plain)


@seeds
@weightings
def test_syntactic(seed, weighting):
    random = np.random.default_rng(seed)
    tokens = random_tokens(random)
    documents = documents_of(tokens)
    pairs = [[(int(random.choice(each)), word) for word in each] for each in documents]
    lines = [
        (row, tokens.words[head].upper(), tokens.words[dependent])
        for row, found in enumerate(pairs)
        for head, dependent in found
    ]
    lines += [(2, "unknown", "w000"), (len(documents), "w000", "w001")]  # outside the graph
    table = pd.DataFrame(lines, columns=["row", "head", "dependent"])
    built = syntactic_graph(tokens, table, SyntacticSettings(weighting))
    assert_same_graph(built, plain_weights(pairs, documents, len(tokens.words), weighting))


@weightings
def test_a_parsers_token_passes_its_dependency_to_each_of_its_words(weighting):
    tokens = tokenize(["buy and/or", "sell"], np.arange(2), TokenSettings("unicode", False, 1))
    table = pd.DataFrame({"row": [0, 0], "head": "buy", "dependent": ["and/or", "sell"]})
    graph = as_word_graph(
        "", syntactic_graph(tokens, table, SyntacticSettings(weighting)), tokens.words
    )
    assert [word for word, _ in graph.neighbours(tokens.words.index("buy"), 9)] == ["and", "or"]
    for nothing in (table[:0], table[1:]):
        assert syntactic_graph(tokens, nothing, SyntacticSettings(weighting)).nnz == 0


@seeds
@weightings
@pytest.mark.parametrize("segment", [7, 256])
def test_semantic(seed, weighting, segment):
    tokens = random_tokens(np.random.default_rng(seed))
    torch.manual_seed(seed)
    vectors, lstm = torch.randn(12, 4).double(), torch.nn.LSTM(4, 3, batch_first=True).double()

    def encode(ids):
        return lstm(vectors[ids])[0]

    documents, pairs = documents_of(tokens), []
    for document in documents:
        pairs.append(set())
        for at in range(0, len(document), segment):
            words = document[at : at + segment]
            features = encode(torch.tensor([words]))[0].detach().numpy()
            for (i, a), (j, b) in permutations(zip(words, features, strict=True), 2):
                if a @ b / np.linalg.norm(a) / np.linalg.norm(b) > 0.8:
                    pairs[-1].add((i, j))
    built = semantic_graph(tokens, encode, SemanticSettings(weighting, 0.8, segment))
    assert_same_graph(built, plain_weights(pairs, documents, 12, weighting))


@seeds
def test_the_authors_graph_is_the_pmi_graph_with_counts_on_related_pairs(seed):
    random = np.random.default_rng(seed)
    tokens = random_tokens(random)
    counts = np.triu(random.integers(-3, 6, (12, 12)).clip(0), 1)
    counts = (counts + counts.T).astype(np.float32)
    pmi = sequential_graph(tokens, WindowSettings(3)).toarray()
    assert_same_graph(weigh_pairs(csr_array(counts), tokens, "count"), counts / counts.max())
    plain = np.where((pmi > 0) & (counts > 0), counts / counts.max(), pmi)
    assert_same_graph(weigh_pairs(csr_array(counts), tokens, "count", 3), plain)
    assert_same_graph(weigh_pairs(csr_array((12, 12), dtype=np.float32), tokens, "count", 3), pmi)


@seeds
@pytest.mark.parametrize(("centre", "quantile"), [(True, None), (False, 0.7), (True, 0.7)])
def test_centred_features_and_a_threshold_at_a_quantile(seed, centre, quantile):
    random = np.random.default_rng(seed)
    tokens, vectors = random_tokens(random), 2 + random.normal(size=(12, 30, 4))
    documents = documents_of(tokens)
    features = [vectors[words, np.arange(len(words))] for words in documents]
    mean = np.concatenate(features).mean(0) * centre
    units = [(f - mean) / np.linalg.norm(f - mean, axis=1, keepdims=True) for f in features]
    cosines = [
        [((i, j), a @ b) for (i, a), (j, b) in combinations(zip(words, unit, strict=True), 2)]
        for words, unit in zip(documents, units, strict=True)
    ]
    every = [cosine for found in cosines for _, cosine in found]
    threshold = np.quantile(every, quantile) if quantile else 0.5
    pairs = [{pair for pair, cosine in found if cosine > threshold} for found in cosines]

    def encode(ids):
        return torch.tensor(vectors)[ids, torch.arange(ids.shape[1])]

    built = semantic_graph(tokens, encode, SemanticSettings("ratio", 0.5, 256, centre, quantile))
    assert_same_graph(built, plain_weights(pairs, documents, 12, "ratio"))


@seeds
def test_pruning_keeps_each_words_strongest_edges(seed):
    dense = np.triu(np.random.default_rng(seed).integers(0, 6, (15, 15)), 1).astype(np.float32)
    dense += dense.T
    plain = np.zeros_like(dense)
    for word, row in enumerate(dense):
        for other in sorted(range(15), key=lambda other: -row[other])[:3]:
            plain[word, other] = plain[other, word] = row[other]
    assert_same_graph(prune(csr_array(dense), 3), plain)


@seeds
@pytest.mark.parametrize("layout", ["joint", "words"])
def test_document_rows(seed, layout):
    tokens, tensor = random_tensor(np.random.default_rng(seed), layout)
    documents = documents_of(tokens)
    for document, built in zip(documents, tensor.documents.toarray(), strict=True):
        plain = np.zeros(len(tokens.words))
        for word in set(document):
            count = document.count(word)
            idf = np.log(len(documents) / sum(word in other for other in documents))
            plain[word] = count * idf if layout == "joint" else (1 + np.log(count)) * (1 + idf)
        if layout == "words" and document:
            plain /= np.linalg.norm(plain)
        assert_allclose(built, plain, rtol=1e-5)


@pytest.mark.parametrize("seed", range(30))
def test_only_a_graph_that_is_in_form_is_taken_as_it_is(seed):
    random = np.random.default_rng(seed)
    dense = np.triu(random.integers(0, 3, (6, 6)), 1)
    dense += dense.T
    dense[tuple(random.integers(0, 6, 2))] = random.integers(0, 3)
    plain = np.maximum(dense, dense.T) * (1 - np.eye(6))
    assert_same_graph(as_word_graph("", dense, list("abcdef")).weights, plain)


def test_a_builders_result_is_made_symmetric_or_refused():
    graph = as_word_graph("mine", np.array([[5, 1], [2, 0]]), ["a", "b"])
    assert graph.weights.toarray().tolist() == [[0, 2], [2, 0]]
    for wrong, cause in ((None, "2 x 2"), (np.eye(3), "2 x 2"), (-np.ones((2, 2)), "negative")):
        with pytest.raises(GraphtextError, match=cause):
            as_word_graph("mine", wrong, ["a", "b"])
