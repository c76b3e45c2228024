"""The compiled product of a CSR matrix and a dense one.

The dense matrix is taken a panel of columns at a time, so that what the rows gather from stays in
the cache. A row's sums then fit in vector registers, and each edge costs only its loads.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from ..core.forking import parallel_kernel

LINE = 16  # floats in a cache line
PANEL = 2 * LINE
ROWS = 32  # a thread takes this many in turn, so that the dense rows are shared out


@parallel_kernel
def rows_product(
    begins: np.ndarray,
    ends: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    x: np.ndarray,
    product: np.ndarray,
    scratch: np.ndarray,
    threads: int,
) -> None:
    """Write the sparse matrix times `x` into `product`. Row i's entries are begins[i]:ends[i].

    `scratch` has PANEL floats for each row of `x`, and starts on a cache line.
    Each row is summed by one thread in one order, so the result is reproducible.
    """
    rows, width = product.shape
    for start in range(0, width, PANEL):
        used = min(PANEL, width - start)
        lanes = -(-used // LINE) * LINE
        for node in numba.prange(len(x)):
            source, target = x[node, start:], scratch[node * lanes : (node + 1) * lanes]
            for k in range(used):
                target[k] = source[k]
            for k in range(used, lanes):
                target[k] = 0
        for thread in numba.prange(threads):
            sums = np.empty(PANEL, np.float32)
            for block in range(thread * ROWS, rows, threads * ROWS):
                for row in range(block, min(block + ROWS, rows)):
                    begin, end = np.int64(begins[row]), np.int64(ends[row])
                    if lanes == 16:
                        _sum_edges(columns, values, scratch, sums, begin, end, 16)
                    else:
                        _sum_edges(columns, values, scratch, sums, begin, end, 32)
                    out = product[row, start:]
                    for k in range(used):
                        out[k] = sums[k]


@numba.njit(nogil=True, cache=True)
def csr_subset(
    begins: np.ndarray,
    ends: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    renumbered: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Copy these rows with their columns `renumbered`, dropping the columns that become -1."""
    starts, at, most = np.zeros(len(begins) + 1, np.int32), np.uint64(0), (ends - begins).sum()
    kept_columns, kept_values = np.empty(most + 1, np.int32), np.empty(most + 1, np.float32)
    for row in range(len(begins)):
        for entry in range(np.uint64(begins[row]), np.uint64(ends[row])):
            column = renumbered[np.uint32(columns[entry])]
            kept_columns[at], kept_values[at] = column, values[entry]
            at += np.uint64(column >= 0)  # a branch would be mispredicted
        starts[row + 1] = at
    return starts[:-1], starts[1:], kept_columns, kept_values


@intrinsic(prefer_literal=True)
def _sum_edges(
    _: Any, columns: Any, values: Any, panel: Any, sums: Any, begin: Any, end: Any, lanes: Any
) -> Any:
    """sums[:lanes] = Σ values[e] panel[columns[e] lanes:][:lanes], for e from `begin` to `end`.

    numba would keep the sums in memory. LLVM splits this one wide vector into the CPU's registers.
    """
    count, index = lanes.literal_value, ir.IntType(64)
    vector = ir.VectorType(ir.FloatType(), count)
    everywhere = ir.Constant(ir.VectorType(ir.IntType(32), count), None)

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> None:
        to_columns, to_values, to_panel, to_sums = (
            context.make_array(kind)(context, builder, array).data
            for kind, array in zip(signature.args[:4], given[:4], strict=True)
        )

        def vector_at(pointer: Any) -> Any:
            return builder.bitcast(pointer, vector.as_pointer())

        total = cgutils.alloca_once_value(builder, vector(None))
        with cgutils.for_range(builder, given[5], start=given[4]) as loop:
            column = builder.zext(builder.load(builder.gep(to_columns, [loop.index])), index)
            place = builder.gep(to_panel, [builder.mul(column, index(count))])
            value = builder.load(builder.gep(to_values, [loop.index]))
            first = builder.insert_element(vector(None), value, index(0))
            repeated = builder.shuffle_vector(first, first, everywhere)
            row = builder.load(vector_at(place), align=4)
            term = builder.fmul(repeated, row, flags=["contract"])
            builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)
        builder.store(builder.load(total), vector_at(to_sums), align=4)

    return numba.void(columns, values, panel, sums, begin, end, lanes), emit
