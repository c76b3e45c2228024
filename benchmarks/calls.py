"""The compiled kernels and `predict`, each beside its baseline in this process."""

from collections.abc import Iterator
from pathlib import Path

import baselines
import numpy as np
import pandas as pd
import torch
from measure import call
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import coo_array, triu

import graphtext
from graphtext.graphs.sequential import sequential_graph
from graphtext.graphs.settings import TensorSettings, WindowSettings
from graphtext.graphs.tensor import build_tensor
from graphtext.graphs.word_graph import as_word_graph
from graphtext.models.tensorgcn.sparse import Adjacency
from graphtext.platform.config import ConfigLoader
from graphtext.platform.corpus_dataset import CorpusDataset
from graphtext.platform.project import packaged_conf
from graphtext.text.tokens import unicode_tokens
from graphtext.text.vocabulary import Tokens, index_words, tokenize

WINDOW, WIDTH = WindowSettings(20), 200


def corpus_rows(loader: ConfigLoader, downloads: Path) -> pd.DataFrame:
    source = {
        name: loader["catalog"]["corpus"][name] for name in ("corpus", "test", "read", "built_in")
    }
    return CorpusDataset(path=str(downloads), **source).load().rows


def r8_tokens(downloads: Path) -> Tokens:
    loader = ConfigLoader(packaged_conf(), "base", {"corpus": "r8"})
    texts = corpus_rows(loader, downloads)["text"].tolist()
    return tokenize(texts, np.arange(len(texts)), loader.parameters.tokens)


def pmi(tokens: Tokens) -> Iterator[str]:
    documents = [part.tolist() for part in np.split(tokens.ids, tokens.offsets[1:-1])]
    sequential_graph(tokens, WINDOW)
    graph, ours = call(lambda: sequential_graph(tokens, WINDOW), 9)
    edges, theirs = call(lambda: baselines.pmi_by_windows(documents, WINDOW.window), 1)
    plain = coo_array((list(edges.values()), np.array(list(edges)).T), graph.shape).tocsr()
    upper = triu(graph, format="csr")
    assert_array_equal(upper.indices, plain.indices)
    assert_allclose(upper.data, plain.data, rtol=1e-5)
    yield f"PMI edges, R8: {ours}; dictionaries {theirs}; {theirs.seconds / ours.seconds:.0f}x"


def propagation(tokens: Tokens) -> Iterator[str]:
    graph = as_word_graph("sequential", sequential_graph(tokens, WINDOW), tokens.words)
    (matrix,) = build_tensor(tokens, {"": graph}, TensorSettings("joint", None)).adjacency(1)
    adjacency = Adjacency.of(matrix, torch.device("cpu"), symmetric=True)
    x, direction = torch.randn(2, matrix.shape[0], WIDTH, generator=torch.manual_seed(0))
    x.requires_grad_()

    def both_ways(propagate: baselines.Propagate) -> list[torch.Tensor]:
        out = propagate(x)
        return [out.detach(), *torch.autograd.grad(out, x, direction)]

    def compiled(x: torch.Tensor) -> torch.Tensor:
        return adjacency.mm(x)

    both_ways(compiled)
    results, ours = call(lambda: both_ways(compiled), 15)
    for name, rival, repeats in (
        ("torch.sparse CSR", baselines.torch_csr(matrix), 7),
        ("GCNConv", baselines.gcn_conv(matrix, WIDTH), 3),
    ):
        expected, theirs = call(lambda rival=rival: both_ways(rival), repeats)
        torch.testing.assert_close(results, expected, atol=1e-4, rtol=1e-4)
        yield (
            f"Propagation, {matrix.nnz:,} edges: {ours}; {name} {theirs}; "
            f"{theirs.seconds / ours.seconds:.1f}x"
        )


def predict(folder: Path, rows: pd.DataFrame) -> Iterator[str]:
    """The model is loaded inside the timing, so that it remembers nothing of an earlier repeat."""
    known, texts = rows[rows["split"] != "test"], rows["text"].tolist()
    svm = baselines.linear_svm(known["text"].tolist(), known["label"].tolist())
    labels, ours = call(lambda: graphtext.load(folder).predict(texts), 5)
    rivals, theirs = call(lambda: svm.predict(texts), 5)

    model = graphtext.load(folder)
    index = index_words(model.words)
    documents = [[index[w] for w in unicode_tokens(text) if w in index] for text in texts]
    ids, ends = np.concatenate(documents).astype(np.int32), np.cumsum([0, *map(len, documents)])
    tokens = Tokens(model.words, ids, ends, np.arange(len(texts)), model.cleaning)
    assert_array_equal(labels, np.array(model.labels)[model.scorer.scores_of(tokens).argmax(1)])
    right = [
        (np.array(p) == rows["label"])[rows["split"] == "test"].mean() for p in (labels, rivals)
    ]
    yield (
        f"predict, {len(texts):,} texts: {ours}; scikit-learn {theirs}; "
        f"{theirs.seconds / ours.seconds:.2f}x; test accuracy {right[0]:.2%} and {right[1]:.2%}"
    )
