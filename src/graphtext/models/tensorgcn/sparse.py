"""Sparse x dense products with gradients: a compiled kernel on the CPU, torch's elsewhere."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numba
import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from graphtext.models.tensorgcn.kernels import PANEL, csr_subset, rows_product

COPIED_EDGES = 2**24  # a submatrix is copied about this many at a time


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
    wanted: Tensor | None = None  # the only nodes that `between` need compute
    reads: Tensor | None = None  # the only nodes that the rows have edges to, if that is known
    narrow: bool = False  # whether `@` is given the features of those nodes alone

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

    def between(self, kept: Tensor, x: Tensor) -> Tensor:
        """(A diag(kept) x)[wanted] for each graph's A: [r, nodes, width] -> [r, wanted, width].

        If A is symmetric, a CPU visits only the edges from a node that dropout kept to one wanted.
        """
        if not x.is_cpu or self.matrix is not self.transposed or self.rows is not None:
            product = self @ (kept[..., None] * x)
            return product if self.wanted is None else product[:, self.wanted]
        (graphs, nodes, _), x = x.shape, x.flatten(0, 1)
        rows = torch.arange(graphs * nodes).view(graphs, nodes)
        rows = rows if self.wanted is None else rows[:, self.wanted]
        factors, columns = kept.expand(graphs, nodes).flatten(), None
        if (factors != 1).any():
            columns = factors.nonzero()[:, 0]
            x = x.index_select(0, columns).mul_(factors[columns, None])
        product = SubmatrixProduct.apply(self.matrix, rows.flatten(), columns, x)
        return product.unflatten(0, rows.shape)

    def mm(self, x: Any) -> Tensor:
        return SparseProduct.apply(self.matrix, self.transposed, self.values, x)

    def __matmul__(self, x: Tensor) -> Tensor:
        """Each graph's matrix times its own features: [r, columns, width] -> [r, rows, width]."""
        if self.narrow and self.reads is not None:
            nodes = self.matrix.shape[1] // len(x)
            x = x.new_zeros(len(x), nodes, x.shape[2]).index_copy_(1, self.reads, x)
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


class SubmatrixProduct(torch.autograd.Function):
    """matrix[rows][:, columns] @ x on the CPU, for a symmetric matrix. None stands for all."""

    @staticmethod
    def forward(
        ctx: Any, matrix: Tensor, rows: Tensor | None, columns: Tensor | None, x: Tensor
    ) -> Tensor:
        ctx.save_for_backward(matrix, rows, columns)
        return _multiply_part(matrix, rows, columns, x)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[None, None, None, Tensor]:
        matrix, rows, columns = ctx.saved_tensors
        return None, None, None, _multiply_part(matrix, columns, rows, gradients[0])


def multiply(matrix: Tensor, x: Tensor) -> Tensor:
    return _multiply_part(matrix, None, None, x) if x.is_cpu else matrix @ x


def _share_threads() -> int:
    """Hold numba to torch's number of threads, and return it."""
    threads = torch.get_num_threads()
    numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))
    if torch.get_num_threads() != threads:  # as numba starts, it gives OpenMP every core
        torch.set_num_threads(threads)
    return threads


def _multiply_part(
    matrix: Tensor, rows: Tensor | None, columns: Tensor | None, x: Tensor
) -> Tensor:
    parts = (matrix.crow_indices(), matrix.col_indices(), matrix.values(), x.contiguous())
    indptr, indices, values, dense = (part.detach().numpy() for part in parts)
    wanted = slice(None) if rows is None else rows.numpy()
    begins, ends, threads = indptr[:-1][wanted], indptr[1:][wanted], _share_threads()
    product, scratch = x.new_empty(len(begins), x.shape[1]), x.new_empty(len(x) * PANEL).numpy()
    if columns is None:
        rows_product(begins, ends, indices, values, dense, product.numpy(), scratch, threads)
        return product
    renumbered = np.full(matrix.shape[1], -1, np.int32)
    renumbered[columns.numpy()] = np.arange(len(columns))
    cuts = np.flatnonzero(np.diff(np.cumsum(ends - begins) // COPIED_EDGES)) + 1
    for *span, out in zip(
        *(np.split(a, cuts) for a in (begins, ends, product.numpy())), strict=True
    ):
        rows_product(*csr_subset(*span, indices, values, renumbered), dense, out, scratch, threads)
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
