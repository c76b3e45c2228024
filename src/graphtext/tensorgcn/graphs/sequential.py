"""The sequential graph: positive PMI over sliding windows (TensorGCN, equation 5)."""

import numpy as np
from scipy.sparse import csr_array

from ...text.term_weights import owners
from ...text.vocabulary import Tokens
from .rows import (
    Block,
    build_rows,
    kernel,
    max_entries,
    occurrences,
    require_room,
    room_for,
    rows_of,
    sort_words,
)
from .settings import WindowSettings


def sequential_graph(tokens: Tokens, settings: WindowSettings) -> csr_array:
    """Return log(pairs_ij x windows / (windows_i x windows_j)) wherever it is positive.

    A word counts once per window, but a pair once per pair of positions in the window, as in
    the published graphs. A document shorter than the window is one window. No window is built:
    those that hold two positions are a range, which follows from the positions.
    """
    window = settings.window
    starts, positions = occurrences(tokens.ids, len(tokens.words))
    layout = (tokens.ids, tokens.offsets, owners(tokens.offsets), starts, positions, window)
    windows = int(np.maximum(np.diff(tokens.offsets) - window + 1, 1).sum())
    word_windows = _count_windows(*layout[1:])
    rows, words = rows_of(_pmi_rows, *layout, word_windows, windows), len(tokens.words)
    fix = "raise tokens.min_count or lower sequential.window"
    require_room("The sequential graph", rows, max_entries(starts, 0, words, 2 * window), 1, fix)
    graph = build_rows("Counting windows", words, rows)
    np.log1p(graph.data, out=graph.data)  # NumPy's is vectorised, and numba's is not
    return graph


@kernel
def _count_windows(
    offsets: np.ndarray, owner: np.ndarray, starts: np.ndarray, positions: np.ndarray, window: int
) -> np.ndarray:
    """Count the windows that hold each word. A window is identified by its first position."""
    word_windows = np.zeros(len(starts) - 1, np.int64)
    for word in range(len(word_windows)):
        counted = -1
        for p in positions[starts[word] : starts[word + 1]]:
            begin, end = offsets[owner[p]], offsets[owner[p] + 1]
            final = min(p, max(begin, end - window))
            word_windows[word] += final - max(begin, p - window + 1, counted + 1) + 1
            counted = final
    return word_windows


@kernel
def _pmi_rows(
    first: int,
    last: int,
    ids: np.ndarray,
    offsets: np.ndarray,
    owner: np.ndarray,
    starts: np.ndarray,
    positions: np.ndarray,
    window: int,
    word_windows: np.ndarray,
    windows: int,
) -> Block:
    """Store exp(PMI) - 1 for each edge, which keeps a small PMI precise in float32."""
    room = room_for(starts, first, last, 2 * window) + 1
    columns, values = np.empty(room, np.int32), np.empty(room, np.float32)
    lengths = np.zeros(last - first, np.int64)
    pairs, met = np.zeros(len(word_windows), np.int64), np.empty(len(word_windows) + 1, np.uint32)
    marks, size = np.zeros(len(word_windows) // 64 + 1, np.int64), 0
    for word in range(first, last):
        found = np.uint64(0)  # unsigned, as numba then adds no wrap-around to an index
        for p in positions[starts[word] : starts[word + 1]]:
            begin, end = offsets[owner[p]], offsets[owner[p] + 1]
            low, high = max(begin, p - window + 1), min(p, max(begin, end - window))  # p's windows
            for step, each in enumerate(ids[low : min(end, p + window)]):
                other, q = np.uint32(each), low + step
                met[found] = other  # kept only if it is new; a branch would be mispredicted
                found += np.uint64(pairs[other] == 0)
                pairs[other] += min(q, high) - max(low, q - window + 1) + 1
        row_start = size
        for other in sort_words(met[:found], marks):
            lift = float(pairs[other]) * windows / float(word_windows[word] * word_windows[other])
            columns[size], values[size], pairs[other] = other, lift - 1, 0
            size += (lift > 1) & (other != word)
        lengths[word - first] = size - row_start
    return lengths, columns[:size], values[:size]
