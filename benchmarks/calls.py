"""The compiled kernels, each beside its baseline in this process.

python benchmarks/calls.py SCRATCH CORPUS
"""

import sys
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import baselines
import numpy as np
import torch
from inputs import corpus_rows
from measure import call
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import coo_array, triu

from graphtext.platform.config.loader import ConfigLoader
from graphtext.platform.project import packaged_conf
from graphtext.tensorgcn.graphs.sequential import sequential_graph
from graphtext.tensorgcn.graphs.settings import TensorSettings, WindowSettings
from graphtext.tensorgcn.graphs.tensor import build_tensor
from graphtext.tensorgcn.graphs.word_graph import as_word_graph
from graphtext.tensorgcn.sparse import Adjacency
from graphtext.text.vocabulary import Tokens, tokenize

WINDOW, WIDTH = WindowSettings(20), 200


def tokens_of(downloads: Path, corpus: str) -> Tokens:
    loader = ConfigLoader(packaged_conf(), "base", {"corpus": corpus})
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
    yield f"PMI edges: {ours}; dictionaries {theirs}; {theirs.seconds / ours.seconds:.0f}x"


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


if __name__ == "__main__":
    corpus = tokens_of(Path(sys.argv[1]), sys.argv[2])
    for line in chain(pmi(corpus), propagation(corpus)):
        print(line)
