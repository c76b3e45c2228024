"""Time the compiled kernels beside plain Python, torch.sparse and PyTorch Geometric.

python benchmarks/compiled_kernels.py SCRATCH CORPUS
"""

import math
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain, combinations
from pathlib import Path

import numpy as np
import torch
from inputs import corpus_rows
from measure import call
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import coo_array, csr_array, triu
from torch_geometric.nn import GCNConv

from graphtext.platform.config.loader import ConfigLoader
from graphtext.platform.project import packaged_conf
from graphtext.tensorgcn.graphs.sequential import sequential_graph
from graphtext.tensorgcn.graphs.settings import TensorSettings, WindowSettings
from graphtext.tensorgcn.graphs.tensor import build_tensor
from graphtext.tensorgcn.graphs.word_graph import as_word_graph
from graphtext.tensorgcn.sparse import Adjacency
from graphtext.text.vocabulary import Tokens, tokenize

WINDOW, WIDTH = WindowSettings(20), 200

Propagate = Callable[[torch.Tensor], torch.Tensor]


def pmi_by_windows(documents: list[list[int]], size: int) -> dict[tuple[int, int], float]:
    """Return the positive PMI of each pair of words, by counting every window with Counter."""
    containing, pairs, windows = Counter(), Counter(), 0
    for document in documents:
        for start in range(max(1, len(document) - size + 1)):
            window = sorted(document[start : start + size])
            containing.update(set(window))
            pairs.update(combinations(window, 2))
            windows += 1
    return {
        (i, j): math.log(count * windows / (containing[i] * containing[j]))
        for (i, j), count in pairs.items()
        if i != j and count * windows > containing[i] * containing[j]
    }


def gcn_conv(matrix: csr_array, width: int) -> Propagate:
    """Propagation alone: the graph is normalised already, and the linear layer is taken out."""
    conv = GCNConv(width, width, normalize=False, bias=False)
    conv.lin = torch.nn.Identity()
    edges = matrix.tocoo()
    index = torch.stack([torch.from_numpy(edges.col), torch.from_numpy(edges.row)]).long()
    return lambda x: conv(x, index, torch.from_numpy(edges.data))


def torch_csr(matrix: csr_array) -> Propagate:
    parts = map(torch.from_numpy, (matrix.indptr, matrix.indices, matrix.data))
    sparse = torch.sparse_csr_tensor(*parts, matrix.shape, check_invariants=False)
    return lambda x: torch.sparse.mm(sparse, x)


def tokens_of(downloads: Path, corpus: str) -> Tokens:
    loader = ConfigLoader(packaged_conf(), "base", {"corpus": corpus})
    texts = corpus_rows(loader, downloads)["text"].tolist()
    return tokenize(texts, np.arange(len(texts)), loader.parameters.tokens)


def time_pmi(tokens: Tokens) -> Iterator[str]:
    documents = [part.tolist() for part in np.split(tokens.ids, tokens.offsets[1:-1])]
    sequential_graph(tokens, WINDOW)  # compiles the kernel
    graph, ours = call(lambda: sequential_graph(tokens, WINDOW), 9)
    edges, theirs = call(lambda: pmi_by_windows(documents, WINDOW.window), 1)
    plain = coo_array((list(edges.values()), np.array(list(edges)).T), graph.shape).tocsr()
    upper = triu(graph, format="csr")
    assert_array_equal(upper.indices, plain.indices)
    assert_allclose(upper.data, plain.data, rtol=1e-5)
    yield f"PMI edges: {ours}; dictionaries {theirs}; {theirs.seconds / ours.seconds:.0f}x"


def time_propagation(tokens: Tokens) -> Iterator[str]:
    graph = as_word_graph("sequential", sequential_graph(tokens, WINDOW), tokens.words)
    (matrix,) = build_tensor(tokens, {"": graph}, TensorSettings("joint", None)).adjacency(1)
    adjacency = Adjacency.of(matrix, torch.device("cpu"), symmetric=True)
    x, direction = torch.randn(2, matrix.shape[0], WIDTH, generator=torch.manual_seed(0))
    x.requires_grad_()

    def forward_and_backward(propagate: Propagate) -> list[torch.Tensor]:
        out = propagate(x)
        return [out.detach(), *torch.autograd.grad(out, x, direction)]

    def compiled(x: torch.Tensor) -> torch.Tensor:
        return adjacency.mm(x)

    forward_and_backward(compiled)
    results, ours = call(lambda: forward_and_backward(compiled), 15)
    for name, baseline, repeats in (
        ("torch.sparse CSR", torch_csr(matrix), 7),
        ("GCNConv", gcn_conv(matrix, WIDTH), 3),
    ):
        expected, theirs = call(lambda baseline=baseline: forward_and_backward(baseline), repeats)
        torch.testing.assert_close(results, expected, atol=1e-4, rtol=1e-4)
        yield (
            f"Propagation, {matrix.nnz:,} edges: {ours}; {name} {theirs}; "
            f"{theirs.seconds / ours.seconds:.1f}x"
        )


if __name__ == "__main__":
    corpus = tokens_of(Path(sys.argv[1]), sys.argv[2])
    for line in chain(time_pmi(corpus), time_propagation(corpus)):
        print(line)
