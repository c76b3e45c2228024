"""The semantic graph: words whose features in a document point alike (TensorGCN, equation 3)."""

from collections.abc import Callable

import numpy as np
import torch
from scipy.sparse import csr_array

from graphtext.core.batching import length_batches, padded
from graphtext.core.progress import Progress
from graphtext.graphs.document_word import owners
from graphtext.graphs.rows import Block, build_rows, kernel, occurrences, room_for
from graphtext.graphs.settings import SemanticSettings
from graphtext.graphs.weighting import weigh_pairs
from graphtext.text.vocabulary import Tokens

BATCH_TOKENS = 8192

# Word ids [segments, length], padded at the end -> features [segments, length, width]. A token's
# features must not depend on the tokens after it, or padding would change them.
Encoder = Callable[[torch.Tensor], torch.Tensor]


def semantic_graph(tokens: Tokens, encode: Encoder, settings: SemanticSettings) -> csr_array:
    """Weigh the documents in which two words' features have a cosine above the threshold.

    Long documents are mined in segments, so time and memory are linear in their length: each
    token keeps one bit for each place in its segment.
    """
    segments = _cut(tokens.offsets, settings.segment)
    bits, bit_starts = _similar_places(tokens.ids, segments, encode, settings.threshold)
    starts, positions = occurrences(tokens.ids, len(tokens.words))
    layout = (tokens.ids, owners(tokens.offsets), segments, owners(segments), starts, positions)
    related = build_rows(
        "Counting related pairs",
        len(tokens.words),
        lambda first, last: _related_rows(first, last, *layout, bits, bit_starts, settings.segment),
    )
    return weigh_pairs(related, tokens, settings.weighting)


def _cut(offsets: np.ndarray, longest: int) -> np.ndarray:
    """Return the offsets of segments: a document's first `longest` tokens, its next, and so on."""
    place = np.arange(offsets[-1]) - offsets[owners(offsets)]
    return np.append(np.flatnonzero(place % longest == 0), offsets[-1])


@torch.no_grad()
def _similar_places(
    ids: np.ndarray, segments: np.ndarray, encode: Encoder, threshold: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return each segment's length x length matrix of bits, rows padded to whole bytes."""
    lengths = np.diff(segments)
    row_bytes = (lengths + 7) // 8
    starts = np.concatenate([[0], np.cumsum(lengths * row_bytes)])
    bits = np.empty(starts[-1], np.uint8)
    with Progress("Mining semantic pairs", len(ids), "tokens") as progress:
        for batch in length_batches(lengths, BATCH_TOKENS):
            features = encode(padded(ids, segments[batch], lengths[batch]))
            unit = torch.nn.functional.normalize(features, dim=2)
            similar = (unit @ unit.mT > threshold).triu(1)  # [segments, length, length]
            similar = similar | similar.mT  # exactly symmetric, whatever the rounding
            packed = np.packbits(similar.cpu().numpy(), axis=2, bitorder="little")
            for segment, matrix in zip(batch, packed, strict=True):
                used = matrix[: lengths[segment], : row_bytes[segment]]
                bits[starts[segment] : starts[segment + 1]] = used.ravel()
            progress.advance(int(lengths[batch].sum()))
    return bits, starts


@kernel
def _related_rows(
    first: int,
    last: int,
    ids: np.ndarray,
    document_of: np.ndarray,
    segments: np.ndarray,
    segment_of: np.ndarray,
    starts: np.ndarray,
    positions: np.ndarray,
    bits: np.ndarray,
    bit_starts: np.ndarray,
    longest: int,
) -> Block:
    words = len(starts) - 1
    room = room_for(starts, first, last, longest)
    columns, values = np.empty(room, np.int32), np.empty(room, np.float32)
    lengths = np.zeros(last - first, np.int64)
    documents, counted_in = np.zeros(words, np.int32), np.full(words, -1, np.int32)
    size = 0
    for word in range(first, last):
        row_start = size
        for p in positions[starts[word] : starts[word + 1]]:
            segment, document = segment_of[p], document_of[p]
            begin, length = segments[segment], segments[segment + 1] - segments[segment]
            row = bit_starts[segment] + (p - begin) * ((length + 7) // 8)
            for place in range(length):
                other = ids[begin + place]
                similar = (bits[row + (place >> 3)] >> (place & 7)) & 1
                if similar and other != word and counted_in[other] != document:
                    if documents[other] == 0:
                        columns[size] = other
                        size += 1
                    documents[other] += 1
                    counted_in[other] = document
        for entry in range(row_start, size):
            other = columns[entry]
            values[entry] = documents[other]
            documents[other], counted_in[other] = 0, -1
        lengths[word - first] = size - row_start
    return lengths, columns[:size].copy(), values[:size].copy()
