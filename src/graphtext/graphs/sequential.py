"""The sequential graph: positive PMI over sliding windows (TensorGCN, equation 5)."""

import numpy as np
from scipy.sparse import csr_array

from graphtext.graphs.document_word import owners
from graphtext.graphs.rows import Block, build_rows, kernel, occurrences, room_for
from graphtext.graphs.settings import WindowSettings
from graphtext.text.vocabulary import Tokens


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
    holding = _windows_holding(*layout[1:])
    return build_rows(
        "Counting windows",
        len(tokens.words),
        lambda first, last: _pmi_rows(first, last, *layout, holding, windows),
    )


@kernel
def _windows_holding(
    offsets: np.ndarray, owner: np.ndarray, starts: np.ndarray, positions: np.ndarray, window: int
) -> np.ndarray:
    """Count each word's windows. A window is known by the position at which it starts."""
    holding = np.zeros(len(starts) - 1, np.int64)
    for word in range(len(holding)):
        counted = -1
        for p in positions[starts[word] : starts[word + 1]]:
            begin, end = offsets[owner[p]], offsets[owner[p] + 1]
            final = min(p, max(begin, end - window))
            holding[word] += final - max(begin, p - window + 1, counted + 1) + 1
            counted = final
    return holding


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
    holding: np.ndarray,
    windows: int,
) -> Block:
    room = room_for(starts, first, last, 2 * window)
    columns, values = np.empty(room, np.int32), np.empty(room, np.float32)
    lengths = np.zeros(last - first, np.int64)
    pairs, met = np.zeros(len(holding), np.int64), np.empty(len(holding), np.int32)
    size = 0
    for word in range(first, last):
        found = 0
        for p in positions[starts[word] : starts[word + 1]]:
            begin, end = offsets[owner[p]], offsets[owner[p] + 1]
            final = max(begin, end - window)
            for q in range(max(begin, p - window + 1), min(end, p + window)):
                other = ids[q]
                if pairs[other] == 0:
                    met[found] = other
                    found += 1
                pairs[other] += min(p, q, final) - max(begin, max(p, q) - window + 1) + 1
        for other in met[:found]:
            observed, expected = float(pairs[other]) * windows, holding[word] * holding[other]
            pairs[other] = 0
            if other != word and observed > expected:
                columns[size], values[size] = other, np.log(observed / expected)
                size += 1
                lengths[word - first] += 1
    return lengths, columns[:size].copy(), values[:size].copy()
