"""Texts to word numbers.

Many texts are scanned as arrays. A few, and whatever the scan leaves, go to the tokeniser, which
sees each distinct run of non-space characters only once.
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

MOST_CHUNKS, LONGEST_CHUNK = 500_000, 40  # that are remembered; the latter in characters
LEAST_SCANNED, MOST_SCANNED = 5_000, 1_000_000  # characters: to repay a scan, and to bound it
HAS_DIGIT = -1  # follows the numbers of such a chunk
_DIGIT = re.compile(r"\d")

Numbers = tuple[np.ndarray, np.ndarray]


class WordLookup(dict[str, bytes]):
    """Maps a chunk to its words' numbers, as int32. `number` gives None for an unknown word.

    Only a long number, such as "0170 123 456", is a token across spaces. A text that may hold one
    is tokenised whole.
    """

    def __init__(self, cleaning: Cleaning, number: Callable[[str], int | None]) -> None:
        self._cleaning, self._split, self._number = cleaning, TOKENIZERS[cleaning], number

    def numbers(self, texts: Sequence[str]) -> Numbers:
        """Return all the known words' numbers, and the offset at which each text's start."""
        if (size := sum(map(len, texts))) < LEAST_SCANNED:
            return self._by_chunks(texts)
        if size <= MOST_SCANNED:
            return self._by_scan(texts)
        ids, offsets = zip(*map(self._by_scan, parts_of(list(texts))), strict=True)
        return np.concatenate(ids), np.concatenate([[0], *map(np.diff, offsets)]).cumsum()

    def _by_scan(self, texts: Sequence[str]) -> Numbers:
        spans = scan(texts, self._cleaning)
        ids, offsets = self._of_spans(spans), np.searchsorted(spans.starts, spans.bounds)
        if spans.left:
            more, ends = self._by_chunks(spans.left)
            places = np.searchsorted(spans.starts, spans.left_starts)
            ids = np.insert(ids, places.repeat(np.diff(ends)), more)
            offsets += ends[np.searchsorted(spans.left_starts, spans.bounds)]
        return without_negatives(ids, offsets)

    def _of_spans(self, spans: Spans) -> np.ndarray:
        """Return each token's number, or -1."""
        alike, own = representatives(spans.keys()), np.arange(len(spans.starts))
        alike = np.where(spans.ends - spans.starts > KEY_BYTES, own, alike)
        chosen, ids = np.flatnonzero(alike == own), np.empty(len(own), np.int32)
        ids[chosen] = self._each(spans.spelled(chosen))
        return ids.take(alike)

    def _each(self, tokens: list[bytes]) -> list[int]:
        return [-1 if n is None else n for n in map(self._number, map(bytes.decode, tokens))]

    def _by_chunks(self, texts: Sequence[str]) -> Numbers:
        if len(self) > MOST_CHUNKS:
            self.clear()
        join, look_up = b"".join, self.__getitem__
        packed = [join(map(look_up, text.split())) for text in texts]
        ids, offsets = _unpack(packed)
        with_digits = np.diff(np.searchsorted(np.flatnonzero(ids == HAS_DIGIT), offsets))
        for row in np.flatnonzero(with_digits > 1).tolist():
            if has_long_number(texts[row]):
                packed[row] = self._whole(texts[row]).tobytes()
        return without_negatives(*_unpack(packed))

    def __missing__(self, chunk: str) -> bytes:
        if chunk.isascii() and chunk.isalpha():  # one word, under every cleaning
            word = self._number(chunk.lower())
            found = array("i", () if word is None else (word,))
        else:
            found = self._whole(chunk)
            if _DIGIT.search(fold(chunk)):
                found.append(HAS_DIGIT)
        packed = found.tobytes()
        if len(chunk) <= LONGEST_CHUNK:
            self[chunk] = packed
        return packed

    def _whole(self, text: str) -> array:
        return array("i", [n for n in map(self._number, self._split(text)) if n is not None])


class VocabularyLookup(WordLookup):
    """Numbers each of `words` by its position. Knowing them all, it finds them as arrays too."""

    def __init__(self, cleaning: Cleaning, words: Sequence[str]) -> None:
        self._positions = dict(zip(words, range(len(words)), strict=True))
        super().__init__(cleaning, self._positions.get)

    def _of_spans(self, spans: Spans) -> np.ndarray:
        index, numbers = self._short_words
        ids = numbers.take(index.find(spans.keys()))
        long = np.flatnonzero(spans.ends - spans.starts > KEY_BYTES)
        ids[long] = self._each(spans.spelled(long))
        return ids

    @cached_property
    def _short_words(self) -> tuple[KeyIndex, np.ndarray]:
        encoded = [word.encode(errors="surrogatepass") for word in self._positions]
        short = np.flatnonzero(np.fromiter(map(len, encoded), int) <= KEY_BYTES)
        return KeyIndex(keys_of(encoded)[short]), np.append(short, -1).astype(np.int32)


def parts_of(texts: list[str]) -> Iterator[list[str]]:
    """Cut one or more texts into even runs of at most about MOST_SCANNED characters."""
    ends = np.fromiter(map(len, texts), np.int64, len(texts)).cumsum()
    shares = np.linspace(0, ends[-1], 2 + ends[-1] // MOST_SCANNED)[1:-1]
    cuts = np.unique([0, *np.searchsorted(ends, shares), len(texts)]).tolist()
    return (texts[start:end] for start, end in pairwise(cuts))


def without_negatives(ids: np.ndarray, offsets: np.ndarray) -> Numbers:
    kept = np.flatnonzero(ids >= 0)
    return ids.take(kept), np.searchsorted(kept, offsets)


def _unpack(packed: list[bytes]) -> Numbers:
    sizes = np.fromiter(map(len, packed), np.int64, len(packed))
    return np.frombuffer(b"".join(packed), np.int32), np.append(0, sizes.cumsum() // 4)
