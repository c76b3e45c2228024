"""Word x word matrices built a block of rows at a time.

A kernel visits each occurrence of one word and sums what it finds into a dense row, so no list
of pairs ever exists, rows need no merging, and blocks of rows run in parallel.
"""

from collections.abc import Callable

import numba
import numpy as np
from scipy.sparse import csr_array

from graphtext.core.executors import map_in_threads
from graphtext.core.progress import Progress

BLOCK_ROWS = 256

Block = tuple[np.ndarray, np.ndarray, np.ndarray]  # entries per row, columns, values

kernel = numba.njit(nogil=True, cache=True)


def build_rows(description: str, words: int, block: Callable[[int, int], Block]) -> csr_array:
    """Join `block(first, last)` over all the rows."""
    spans = [(first, min(first + BLOCK_ROWS, words)) for first in range(0, words, BLOCK_ROWS)]
    blocks = []
    with Progress(description, words, "words") as progress:
        for built in map_in_threads(lambda span: block(*span), spans):
            blocks.append(built)
            progress.advance(len(built[0]))
    lengths, columns, values = (np.concatenate(part) for part in zip(*blocks, strict=True))
    indptr = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
    # The matrix is symmetric, and transposing sorts each row's columns in linear time.
    return csr_array((values, columns, indptr), shape=(words, words)).T.tocsr()


def occurrences(ids: np.ndarray, words: int) -> tuple[np.ndarray, np.ndarray]:
    """Return `starts, positions`: word w is at positions[starts[w]:starts[w + 1]], ascending."""
    count = len(ids)
    by_word = csr_array((np.ones(count, bool), ids, np.arange(count + 1)), (count, words)).tocsc()
    return by_word.indptr.astype(np.int64), by_word.indices.astype(np.int64)


@kernel
def room_for(starts: np.ndarray, first: int, last: int, reach: int) -> int:
    """Bound the entries of a block in which each occurrence meets at most `reach` words."""
    return np.minimum(np.diff(starts[first : last + 1]) * reach, len(starts) - 1).sum()
