"""Converts texts to word ids, by the faster of two routes.

- A large batch goes to `scanning.scan`, which finds tokens with array operations.
- A small batch, and anything that the scan leaves, is split at white space into *chunks*. Each
  distinct chunk is tokenised once, and its ids are cached.
"""

import re
from array import array
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np

from ..core.key_index import KeyIndex, representatives
from .scanning import KEY_BYTES, Spans, keys_of, scan
from .tokens import TOKENIZERS, Cleaning, fold, has_long_number

MAX_CACHED_CHUNKS = 500_000
MAX_CACHED_CHUNK_LENGTH = 40
MIN_SCAN_CHARACTERS = 5_000  # characters; for a smaller batch the chunk cache is faster
MAX_SCAN_CHARACTERS = 1_000_000  # a larger batch is scanned in parts, which bounds memory
HAS_DIGIT = -1  # a marker that follows the ids of a chunk with a digit
_DIGIT = re.compile(r"\d")

IdsAndOffsets = tuple[np.ndarray, np.ndarray]  # text d is ids[offsets[d]:offsets[d + 1]]


class WordLookup(dict[str, bytes]):
    """A cache from each chunk to its words' ids, packed as int32 bytes.

    `id_of` returns a word's id, or None if it is unknown. The only token that can span chunks is a
    long number, such as "0170 123 456", so a text that may hold one is tokenised whole.
    """

    def __init__(self, cleaning: Cleaning, id_of: Callable[[str], int | None]) -> None:
        self._cleaning, self._split, self._id_of = cleaning, TOKENIZERS[cleaning], id_of

    def numbers(self, texts: Sequence[str]) -> IdsAndOffsets:
        """Return the ids of all the known words, and the offset at which each text starts."""
        if (size := sum(map(len, texts))) < MIN_SCAN_CHARACTERS:
            return self._by_chunks(texts)
        if size <= MAX_SCAN_CHARACTERS:
            return self._by_scan(texts)
        ids, offsets = zip(*map(self._by_scan, parts_of(list(texts))), strict=True)
        return np.concatenate(ids), np.concatenate([[0], *map(np.diff, offsets)]).cumsum()

    def _by_scan(self, texts: Sequence[str]) -> IdsAndOffsets:
        spans = scan(texts, self._cleaning)
        ids, offsets = self._span_ids(spans), np.searchsorted(spans.starts, spans.bounds)
        if spans.skipped:
            skipped_ids, ends = self._by_chunks(spans.skipped)
            positions = np.searchsorted(spans.starts, spans.skipped_starts)
            ids = np.insert(ids, positions.repeat(np.diff(ends)), skipped_ids)
            offsets += ends[np.searchsorted(spans.skipped_starts, spans.bounds)]
        return without_negatives(ids, offsets)

    def _span_ids(self, spans: Spans) -> np.ndarray:
        """Return each token's id, or -1. Equal tokens are looked up only once."""
        representative, positions = representatives(spans.keys()), np.arange(len(spans.starts))
        representative = np.where(spans.ends - spans.starts > KEY_BYTES, positions, representative)
        distinct = np.flatnonzero(representative == positions)
        ids = np.empty(len(positions), np.int32)
        ids[distinct] = self._token_ids(spans.tokens(distinct))
        return ids.take(representative)

    def _token_ids(self, tokens: list[bytes]) -> list[int]:
        return [-1 if n is None else n for n in map(self._id_of, map(bytes.decode, tokens))]

    def _by_chunks(self, texts: Sequence[str]) -> IdsAndOffsets:
        if len(self) > MAX_CACHED_CHUNKS:
            self.clear()
        join, look_up = b"".join, self.__getitem__
        packed = [join(map(look_up, text.split())) for text in texts]
        ids, offsets = _unpack(packed)
        with_digits = np.diff(np.searchsorted(np.flatnonzero(ids == HAS_DIGIT), offsets))
        for row in np.flatnonzero(with_digits > 1).tolist():
            if has_long_number(texts[row]):
                packed[row] = self._text_ids(texts[row]).tobytes()
        return without_negatives(*_unpack(packed))

    def __missing__(self, chunk: str) -> bytes:
        if chunk.isascii() and chunk.isalpha() and "I" not in chunk:  # alike in every cleaning
            word = self._id_of(chunk.lower())
            found = array("i", () if word is None else (word,))
        else:
            found = self._text_ids(chunk)
            if _DIGIT.search(fold(chunk)):
                found.append(HAS_DIGIT)
        packed = found.tobytes()
        if len(chunk) <= MAX_CACHED_CHUNK_LENGTH:
            self[chunk] = packed
        return packed

    def _text_ids(self, text: str) -> array:
        return array("i", [n for n in map(self._id_of, self._split(text)) if n is not None])


class VocabularyLookup(WordLookup):
    """A lookup in a fixed vocabulary, where a word's id is its position in `words`.

    Because all the words are known in advance, scanned tokens are looked up with array operations.
    """

    def __init__(self, cleaning: Cleaning, words: Sequence[str]) -> None:
        self._positions = dict(zip(words, range(len(words)), strict=True))
        super().__init__(cleaning, self._positions.get)

    def _span_ids(self, spans: Spans) -> np.ndarray:
        index, short_ids = self._short_words
        ids = short_ids.take(index.find(spans.keys()))
        long = np.flatnonzero(spans.ends - spans.starts > KEY_BYTES)
        ids[long] = self._token_ids(spans.tokens(long))
        return ids

    @cached_property
    def _short_words(self) -> tuple[KeyIndex, np.ndarray]:
        encoded = [word.encode(errors="surrogatepass") for word in self._positions]
        short = np.flatnonzero(np.fromiter(map(len, encoded), int) <= KEY_BYTES)
        return KeyIndex(keys_of(encoded)[short]), np.append(short, -1).astype(np.int32)


def parts_of(texts: list[str]) -> Iterator[list[str]]:
    """Split one or more texts into even batches of at most about `MAX_SCAN_CHARACTERS`."""
    ends = np.fromiter(map(len, texts), np.int64, len(texts)).cumsum()
    targets = np.linspace(0, ends[-1], 2 + ends[-1] // MAX_SCAN_CHARACTERS)[1:-1]
    cuts = np.unique([0, *np.searchsorted(ends, targets), len(texts)]).tolist()
    return (texts[start:end] for start, end in pairwise(cuts))


def without_negatives(ids: np.ndarray, offsets: np.ndarray) -> IdsAndOffsets:
    """Drop the negative ids, and adjust the offsets to match."""
    kept = np.flatnonzero(ids >= 0)
    return ids.take(kept), np.searchsorted(kept, offsets)


def _unpack(packed: list[bytes]) -> IdsAndOffsets:
    sizes = np.fromiter(map(len, packed), np.int64, len(packed))
    return np.frombuffer(b"".join(packed), np.int32), np.append(0, sizes.cumsum() // 4)
