"""What a competent user would write without graphtext."""

import math
from collections import Counter
from collections.abc import Callable
from itertools import combinations

import torch
from scipy.sparse import csr_array
from torch_geometric.nn import GCNConv

Propagate = Callable[[torch.Tensor], torch.Tensor]


def pmi_by_windows(documents: list[list[int]], size: int) -> dict[tuple[int, int], float]:
    """Return each pair once, the lower word first. Counter does the inner loop in C."""
    holding, pairs, windows = Counter(), Counter(), 0
    for document in documents:
        for start in range(max(1, len(document) - size + 1)):
            window = sorted(document[start : start + size])
            holding.update(set(window))
            pairs.update(combinations(window, 2))
            windows += 1
    return {
        (i, j): math.log(count * windows / (holding[i] * holding[j]))
        for (i, j), count in pairs.items()
        if i != j and count * windows > holding[i] * holding[j]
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
