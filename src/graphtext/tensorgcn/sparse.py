"""Sparse x dense products with gradients: a compiled kernel on the CPU, torch's elsewhere."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numba
import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from .kernels import PANEL, csr_subset, rows_product

COPIED_EDGES = 2**24  # a submatrix is copied about this many at a time


@dataclass(frozen=True)
class Adjacency:
    """A sparse matrix for each of r graphs. `adjacency @ x` multiplies each with its own features.

    Attributes:
        matrix: The matrices as the blocks of a diagonal, in CSR form.
        transposed: Its transpose, which the backward pass needs.
        shared: Whether `matrix` is instead one block that serves every graph.
        rows: The rows of each block that `@` computes, or None for all.
        diagonal: A factor for each column, [r or 1, columns]. See `times_diagonal`.
        edges: With learned edges, the edge number of each entry of `matrix` and of `transposed`.
        values: With learned edges, the differentiable copy of the entries of `matrix`.
    """

    matrix: Tensor
    transposed: Tensor
    shared: bool = False
    rows: Tensor | None = None
    diagonal: Tensor | None = None
    edges: tuple[Tensor, Tensor] | None = None
    values: Tensor | None = None

    @classmethod
    def of(cls, matrix: csr_array, device: torch.device, symmetric: bool = False) -> "Adjacency":
        forward = _to_torch(matrix, device)
        return cls(forward, forward if symmetric else _to_torch(matrix.T.tocsr(), device))

    @classmethod
    def learned(cls, edge_numbers: csr_array, device: torch.device) -> "Adjacency":
        """Make an adjacency whose entries are learned edges, numbered from 1. See `filled`."""
        pair = (edge_numbers, edge_numbers.T.tocsr())
        matrix, transposed = (_to_torch(m, device) for m in pair)
        forward, backward = (torch.from_numpy(m.data - 1).to(device) for m in pair)
        return cls(matrix, transposed, edges=(forward, backward))

    def filled(self, edge_values: Tensor) -> "Adjacency":
        """Return a copy in which the learned edges have these values."""
        if self.edges is None:
            return self
        values = edge_values[self.edges[0]]
        return replace(
            self,
            matrix=_like(self.matrix, values.detach()),
            transposed=_like(self.transposed, edge_values.detach()[self.edges[1]]),
            values=values,
        )

    def times_diagonal(self, diagonal: Tensor) -> "Adjacency":
        """Return A diag(`diagonal`). A CPU's product then skips the columns that are zero."""
        return replace(self, diagonal=diagonal)

    def mm(self, x: Any) -> Tensor:
        """Return the whole of `matrix` times a matrix."""
        return SparseProduct.apply(self.matrix, self.transposed, self.values, x)

    def __matmul__(self, x: Tensor) -> Tensor:
        """[r, columns, width] -> [r, rows, width]."""
        if x.is_cpu and self.values is None and not self.shared:
            return self._multiply_needed_edges(x)
        if self.diagonal is not None:
            x = self.diagonal[..., None] * x
        if self.shared:  # side by side, as [columns, r width]
            product = self.mm(x.transpose(0, 1).flatten(1))
            product = product.unflatten(1, (len(x), -1)).transpose(0, 1)
        else:
            product = self.mm(x.flatten(0, 1)).unflatten(0, (len(x), -1))
        return product if self.rows is None else product[:, self.rows]

    def _multiply_needed_edges(self, x: Tensor) -> Tensor:
        """Visit only the edges from a column that is not zero to one of `rows`."""
        graphs, x, rows, columns = len(x), x.flatten(0, 1), None, None
        if self.rows is not None:
            rows = torch.arange(self.matrix.shape[0]).view(graphs, -1)[:, self.rows].flatten()
        if self.diagonal is not None and (self.diagonal != 1).any():
            factors = self.diagonal.expand(graphs, -1).flatten()
            columns = factors.nonzero()[:, 0]
            x = x.index_select(0, columns).mul_(factors[columns, None])
        product = SubmatrixProduct.apply(self.matrix, self.transposed, rows, columns, x)
        return product.unflatten(0, (graphs, -1))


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
    """matrix[rows][:, columns] @ x on the CPU. None stands for all."""

    @staticmethod
    def forward(
        ctx: Any,
        matrix: Tensor,
        transposed: Tensor,
        rows: Tensor | None,
        columns: Tensor | None,
        x: Tensor,
    ) -> Tensor:
        ctx.save_for_backward(transposed, rows, columns)
        return _multiply_part(matrix, rows, columns, x)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[None, None, None, None, Tensor]:
        transposed, rows, columns = ctx.saved_tensors
        return None, None, None, None, _multiply_part(transposed, columns, rows, gradients[0])


def multiply(matrix: Tensor, x: Tensor) -> Tensor:
    return _multiply_part(matrix, None, None, x) if x.is_cpu else matrix @ x


def _share_threads() -> int:
    """Give numba as many threads as torch has, and return that number."""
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
