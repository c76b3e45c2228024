"""The semantic graph: words with similar features in a document (TensorGCN, equation 3)."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from scipy.sparse import csr_array

from ...core.batching import length_batches, padded
from ...core.executors import map_shards
from ...core.memory import require_memory
from ...core.progress import Progress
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
from .settings import SemanticSettings
from .weighting import weigh_pairs

BATCH_TOKENS = 8192
SHARD_BATCHES = 8
SAMPLED_TOKENS = 32768  # from which the features' mean and the cosines' quantile are estimated
INDEX_BYTES = 16  # for each token: its document, its segment, and its place among its word's

# Word ids [segments, length], padded at the end -> features [segments, length, width]. A token's
# features must not depend on the tokens after it, or padding would change them.
Encoder = Callable[[torch.Tensor], torch.Tensor]


def semantic_graph(tokens: Tokens, encode: Encoder, settings: SemanticSettings) -> csr_array:
    """Join two words by the number of documents in which their cosine exceeds the threshold.

    Long documents are mined in segments, so time and memory are linear in their length: each
    token keeps one bit for each place in its segment.
    """
    related = _related_documents(tokens, encode, settings)
    return weigh_pairs(related, tokens, settings.weighting, settings.pmi_window)


def _related_documents(tokens: Tokens, encode: Encoder, settings: SemanticSettings) -> csr_array:
    segments, words = _segment_offsets(tokens.offsets, settings.segment), len(tokens.words)
    encode, threshold = _centred_and_threshold(tokens.ids, segments, encode, settings)
    bits, bit_starts = _similar_positions(tokens.ids, segments, encode, threshold)
    starts, positions = occurrences(tokens.ids, words)
    layout = (tokens.ids, owners(tokens.offsets), segments, owners(segments), starts, positions)
    rows = rows_of(_related_rows, *layout, bits, bit_starts, settings.segment)
    bounds = max_entries(starts, 0, words, settings.segment)
    fix = "raise tokens.min_count or semantic.threshold, or lower semantic.segment"
    require_room("The semantic graph", rows, bounds, 2, fix)  # the counts, and then their weights
    return build_rows("Counting related pairs", words, rows)


def _segment_offsets(offsets: np.ndarray, max_length: int) -> np.ndarray:
    """Cut each document into segments of at most `max_length` tokens, and return their offsets."""
    place = np.arange(offsets[-1]) - offsets[owners(offsets)]
    return np.append(np.flatnonzero(place % max_length == 0), offsets[-1])


@torch.no_grad()
def _centred_and_threshold(
    ids: np.ndarray, segments: np.ndarray, encode: Encoder, settings: SemanticSettings
) -> tuple[Encoder, float]:
    """Apply the settings `centre` and `quantile`. Return the encoder and the threshold."""
    if not (settings.centre or settings.quantile is not None) or not len(ids):
        return encode, settings.threshold
    stride = -(-len(ids) // SAMPLED_TOKENS)
    starts, lengths = segments[:-1:stride], np.diff(segments)[::stride]
    sample = [
        features[:length].cpu()
        for batch in length_batches(lengths, BATCH_TOKENS)
        for features, length in zip(
            encode(padded(ids, starts[batch], lengths[batch])), lengths[batch], strict=True
        )
    ]
    if settings.centre:
        mean = torch.cat(sample).mean(0)
        encode, sample = partial(_centred, encode, mean), [part - mean for part in sample]
    if settings.quantile is None or lengths.max() < 2:
        return encode, settings.threshold
    units = (torch.nn.functional.normalize(part, dim=1) for part in sample)
    cosines = [(unit @ unit.T).numpy()[np.triu_indices(len(unit), 1)] for unit in units]
    return encode, float(np.quantile(np.concatenate(cosines), settings.quantile))


def _centred(encode: Encoder, mean: torch.Tensor, ids: torch.Tensor) -> torch.Tensor:
    features = encode(ids)
    return features - mean.to(features.device)


def _similar_positions(
    ids: np.ndarray, segments: np.ndarray, encode: Encoder, threshold: float
) -> tuple[np.ndarray, np.ndarray]:
    """Mark the similar pairs of each segment in a bit matrix. Return those, and their starts."""
    lengths = np.diff(segments)
    sizes = lengths * ((lengths + 7) // 8)  # rows are padded to whole bytes
    needs = {"lower semantic.segment": sizes.sum(), "use fewer documents": INDEX_BYTES * len(ids)}
    require_memory("Semantic mining", needs)
    batches = list(length_batches(lengths, BATCH_TOKENS))
    shards = [batches[at : at + SHARD_BATCHES] for at in range(0, len(batches), SHARD_BATCHES)]
    mined = map_shards(partial(_mine, ids, segments, encode, threshold), shards, on_device=True)
    bits, starts, size = np.empty(sizes.sum(), np.uint8), np.empty_like(sizes), 0
    with Progress("Mining semantic pairs", len(ids), "tokens") as progress:
        for shard, found in zip(map(np.concatenate, shards), mined, strict=True):
            starts[shard] = size + np.cumsum(sizes[shard]) - sizes[shard]
            bits[size : size + len(found)] = found
            size += len(found)
            progress.advance(int(lengths[shard].sum()))
    return bits, starts


@torch.no_grad()
def _mine(
    ids: np.ndarray,
    segments: np.ndarray,
    encode: Encoder,
    threshold: float,
    batches: list[np.ndarray],
) -> np.ndarray:
    """Return the bits of these segments, in order. They leave the device once, at the end."""
    packed, lengths = [], [segments[batch + 1] - segments[batch] for batch in batches]
    for batch, length in zip(batches, lengths, strict=True):
        unit = torch.nn.functional.normalize(encode(padded(ids, segments[batch], length)), dim=2)
        similar = (unit @ unit.mT > threshold).triu(1)  # [segments, length, length]
        packed.append(_pack_bits(similar | similar.mT))  # exactly symmetric, whatever the rounding
    return np.concatenate(
        [
            matrix[:size, : (size + 7) // 8].ravel()
            for matrices, length in zip(packed, lengths, strict=True)
            for matrix, size in zip(matrices.cpu().numpy(), length, strict=True)
        ]
    )


def _pack_bits(flags: torch.Tensor) -> torch.Tensor:
    """Pack the last dimension into bytes, as `np.packbits` does with little bit order."""
    octets = torch.nn.functional.pad(flags.byte(), (0, -flags.shape[-1] % 8)).unflatten(-1, (-1, 8))
    shifts = torch.arange(8, dtype=torch.uint8, device=flags.device)
    return (octets << shifts).sum(-1, dtype=torch.uint8)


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
    max_length: int,
) -> Block:
    words = len(starts) - 1
    room = room_for(starts, first, last, max_length)
    columns, values = np.empty(room, np.int32), np.empty(room, np.float32)
    lengths = np.zeros(last - first, np.int64)
    documents, counted_in = np.zeros(words, np.int32), np.full(words, -1, np.int32)
    marks, met, size = np.zeros(words // 64 + 1, np.int64), np.empty(words + 1, np.uint32), 0
    for word in range(first, last):
        found = np.uint64(0)
        for p in positions[starts[word] : starts[word + 1]]:
            segment, document = segment_of[p], document_of[p]
            others = ids[segments[segment] : segments[segment + 1]]
            row = bits[bit_starts[segment] + (p - segments[segment]) * ((len(others) + 7) // 8) :]
            for place in range(len(others)):
                if row[place >> 3] >> (place & 7) & 1:
                    other = np.uint32(others[place])
                    met[found] = other  # kept only if it is new, as in the sequential graph
                    found += np.uint64(documents[other] == 0)
                    documents[other] += counted_in[other] != document
                    counted_in[other] = document
        for other in sort_words(met[:found], marks):
            if other != word:
                columns[size], values[size] = other, documents[other]
                size += 1
                lengths[word - first] += 1
            documents[other], counted_in[other] = 0, -1
    return lengths, columns[:size], values[:size]
