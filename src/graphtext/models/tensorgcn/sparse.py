"""Sparse x dense products with gradients: a compiled kernel on the CPU, torch's elsewhere."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from graphtext.models.tensorgcn.kernels import PANEL, csr_product, csr_subset


@dataclass(frozen=True)
class Adjacency:
    """A CSR matrix beside its transpose, which the backward pass needs.

    With learned edges, `values` is the differentiable copy of the matrix's entries, and `edges`
    says which learned edge each entry of the matrix and of the transpose is. A `shared` matrix
    serves every graph, where another has a diagonal block for each.
    """

    matrix: Tensor
    transposed: Tensor
    values: Tensor | None = None
    edges: tuple[Tensor, Tensor] | None = None
    shared: bool = False
    rows: Tensor | None = None  # the nodes that each graph's rows stand for, if not all
    pairs: "Adjacency | None" = None  # the same documents' edges to word pairs

    @classmethod
    def of(cls, matrix: csr_array, device: torch.device, symmetric: bool = False) -> "Adjacency":
        forward = _to_torch(matrix, device)
        return cls(forward, forward if symmetric else _to_torch(matrix.T.tocsr(), device))

    @classmethod
    def learned(cls, edge_numbers: csr_array, device: torch.device) -> "Adjacency":
        """From a matrix whose entries number learned edges from 1. Fill it with `filled`."""
        pair = (edge_numbers, edge_numbers.T.tocsr())
        matrix, transposed = (_to_torch(m, device) for m in pair)
        forward, backward = (torch.from_numpy(m.data - 1).to(device) for m in pair)
        return cls(matrix, transposed, edges=(forward, backward))

    def filled(self, edge_values: Tensor) -> "Adjacency":
        if self.edges is None:
            return self
        values = edge_values[self.edges[0]]
        return replace(
            self,
            matrix=_like(self.matrix, values.detach()),
            transposed=_like(self.transposed, edge_values.detach()[self.edges[1]]),
            values=values,
        )

    def without_dropped(self, kept: Tensor) -> "Adjacency":
        """Leave out the edges from nodes that dropout has zeroed, which changes no result.

        The matrix is symmetric, and `kept` has a factor for each of its rows.
        """
        if not kept.is_cpu or self.edges is not None or kept.all():
            return self
        matrix, flags = self.matrix, kept.flatten().bool().numpy()
        parts = [p.numpy() for p in (matrix.crow_indices(), matrix.col_indices(), matrix.values())]
        every, size = np.ones_like(flags), int(np.diff(parts[0])[flags].sum())
        forward, backward = (
            _csr(matrix.shape, *map(torch.from_numpy, csr_subset(*parts, *ends, size)))
            for ends in ((every, flags), (flags, every))
        )
        return replace(self, matrix=forward, transposed=backward)

    def mm(self, x: Any) -> Tensor:
        return SparseProduct.apply(self.matrix, self.transposed, self.values, x)

    def __matmul__(self, x: Tensor) -> Tensor:
        """Each graph's matrix times its own features: [r, columns, width] -> [r, rows, width]."""
        if self.shared:  # side by side, as [columns, r width]
            return self.mm(x.transpose(0, 1).flatten(1)).unflatten(1, (len(x), -1)).transpose(0, 1)
        return self.mm(x.flatten(0, 1)).unflatten(0, (len(x), -1))


class SparseProduct(torch.autograd.Function):
    """matrix @ x, differentiable in x and in the matrix's `values`."""

    @staticmethod
    def forward(
        ctx: Any, matrix: Tensor, transposed: Tensor, values: Tensor | None, x: Tensor
    ) -> Tensor:
        ctx.save_for_backward(matrix, transposed, None if values is None else x)
        return multiply(matrix, x)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[None, None, Tensor | None, Tensor]:
        (gradient,) = gradients
        matrix, transposed, x = ctx.saved_tensors
        to_values = None
        if x is not None:
            to_values = torch.sparse.sampled_addmm(matrix, gradient, x.T, beta=0).values()
        return None, None, to_values, multiply(transposed, gradient)


def multiply(matrix: Tensor, x: Tensor) -> Tensor:
    if not x.is_cpu:
        return matrix @ x
    product, scratch = x.new_empty(matrix.shape[0], x.shape[1]), x.new_empty(len(x) * PANEL)
    parts = (matrix.crow_indices(), matrix.col_indices(), matrix.values(), x.contiguous())
    arrays = (part.detach().numpy() for part in (*parts, product, scratch))
    csr_product(*arrays, torch.get_num_threads())
    return product


def _to_torch(matrix: csr_array, device: torch.device) -> Tensor:
    indptr, indices = (np.asarray(part, np.int32) for part in (matrix.indptr, matrix.indices))
    parts = (indptr, indices, np.asarray(matrix.data, np.float32))
    return _csr(matrix.shape, *(torch.from_numpy(part).to(device) for part in parts))


def _like(matrix: Tensor, values: Tensor) -> Tensor:
    return _csr(matrix.shape, matrix.crow_indices(), matrix.col_indices(), values)


def _csr(size: tuple[int, ...], indptr: Tensor, indices: Tensor, values: Tensor) -> Tensor:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
        return torch.sparse_csr_tensor(indptr, indices, values, size, check_invariants=False)
