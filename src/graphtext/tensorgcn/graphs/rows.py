"""Word x word matrices built a block of rows at a time.

A compiled kernel visits each occurrence of one word, and adds up its neighbours in a dense row.
So no list of pairs is ever built, and blocks of rows can run in parallel.
"""

from collections.abc import Callable
from functools import partial
from pkgutil import resolve_name
from typing import Any

import numba
import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from scipy.sparse import csr_array

from ...core.errors import GraphtextError
from ...core.executors import map_in_threads, map_shards
from ...core.memory import free_memory, require_memory
from ...core.progress import Progress

BLOCK_ROWS = 256
SAMPLED_ROWS = 200
FLOAT = 4  # bytes
EDGE_BYTES = 8  # a column and a weight
MAX_EDGES = 2**31 - 1  # indices are 32 bits wide

Parts = tuple[np.ndarray, np.ndarray, np.ndarray]  # a CSR matrix's row starts, columns and values
Block = tuple[np.ndarray, np.ndarray, np.ndarray]  # entries per row, columns, values
Rows = Callable[[int, int], Block]

kernel = numba.njit(nogil=True, cache=True)


def rows_of(compiled: Any, *arguments: Any) -> Rows:
    """Return `kernel(first, last)` with its other arguments bound.

    The kernel is referred to by name, so that a worker process uses its own compiled copy.
    """
    return partial(_call, f"{compiled.__module__}:{compiled.__name__}", arguments)


def build_rows(description: str, words: int, block: Rows, here: bool = False) -> csr_array:
    """Build a matrix from `block(first, last)`. With `here`, never send the work to a cluster."""
    spans = [(first, min(first + BLOCK_ROWS, words)) for first in range(0, words, BLOCK_ROWS)]
    work = partial(_span, block)
    parts = (bytearray(), bytearray(), bytearray())  # they grow in place, with no second copy
    kinds = (np.int64, np.int32, np.float32)
    with Progress(description, words, "words") as progress:
        for built in (
            map_in_threads(work, spans) if here else map_shards(work, spans, map_in_threads)
        ):
            for part, kind, array in zip(parts, kinds, built, strict=True):
                part += np.ascontiguousarray(array, kind).data
            progress.advance(len(built[0]))
    lengths, columns, values = map(np.frombuffer, parts, kinds)
    matrix = csr_array((values, columns, row_starts(lengths)), shape=(words, words))
    matrix.sort_indices()
    return matrix


def row_starts(lengths: np.ndarray) -> np.ndarray:
    if (edges := int(lengths.sum())) > MAX_EDGES:
        raise GraphtextError(
            f"A matrix would have {edges:,} edges, and the limit is {MAX_EDGES:,}. Raise "
            "tokens.min_count, or set tensor.neighbours."
        )
    return np.append(0, np.cumsum(lengths)).astype(np.int32)


def require_room(work: str, block: Rows, bounds: np.ndarray, copies: int, fix: str) -> None:
    """Stop unless `copies` of the matrix fit in memory. `bounds` limits each row's entries."""
    if bounds.sum() * EDGE_BYTES * copies > free_memory():
        require_memory(work, {fix: estimate_edges(block, bounds) * EDGE_BYTES * copies})


def estimate_edges(block: Rows, bounds: np.ndarray) -> float:
    """Estimate the edges from a sample of rows, picked in proportion to their `bounds`."""
    order = np.argsort(bounds, kind="stable")
    ends = np.cumsum(bounds[order])
    picked = order[np.searchsorted(ends, (np.arange(SAMPLED_ROWS) + 0.5) / SAMPLED_ROWS * ends[-1])]
    fullness = {
        row: block(row, row + 1)[0][0] / max(1, bounds[row]) for row in set(picked.tolist())
    }
    return float(ends[-1] * np.mean([fullness[row] for row in picked]))


def occurrences(ids: np.ndarray, words: int) -> tuple[np.ndarray, np.ndarray]:
    """Return `starts, positions`: word w is at positions[starts[w]:starts[w + 1]], ascending."""
    starts = np.append(0, np.cumsum(np.bincount(ids, minlength=words)))
    return starts, _positions(ids, starts)


@kernel
def _positions(ids: np.ndarray, starts: np.ndarray) -> np.ndarray:
    positions, free = np.empty(len(ids), np.int64), starts.copy()
    for position, word in enumerate(ids):
        positions[free[word]] = position
        free[word] += 1
    return positions


@kernel
def span_lengths(starts: np.ndarray, first: int, last: int) -> np.ndarray:
    """`np.diff(starts[first : last + 1])`, which takes numba seconds to compile."""
    lengths = np.empty(last - first, np.int64)
    for span in range(first, last):
        lengths[span - first] = starts[span + 1] - starts[span]
    return lengths


@kernel
def max_entries(starts: np.ndarray, first: int, last: int, reach: int) -> np.ndarray:
    """Bound each row's entries, if each occurrence meets at most `reach` words."""
    return np.minimum(span_lengths(starts, first, last) * reach, len(starts) - 1)


@kernel
def room_for(starts: np.ndarray, first: int, last: int, reach: int) -> int:
    return max_entries(starts, first, last, reach).sum()


@kernel
def sort_words(words: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """Sort distinct words in place. `marks` is a bit set of zeros, which is left as it was."""
    for word in words:
        marks[word >> 6] |= 1 << np.int64(word & 63)
    found = 0
    for item in range(len(marks)):
        bits, marks[item] = marks[item], 0
        while bits:
            words[found] = 64 * item + trailing_zeros(bits)
            bits &= bits - 1
            found += 1
    return words


def _call(name: str, arguments: tuple[Any, ...], first: int, last: int) -> Block:
    built: Block = resolve_name(name)(first, last, *arguments)
    return built


def _span(block: Rows, span: tuple[int, int]) -> Block:
    return block(*span)
