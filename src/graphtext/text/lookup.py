"""Texts to word numbers, with each distinct run of non-space characters tokenised only once."""

import re
from array import array
from collections.abc import Callable, Sequence

import numpy as np

from graphtext.text.tokens import TOKENIZERS, Cleaning, fold, has_long_number

MOST_CHUNKS, LONGEST_CHUNK = 500_000, 40  # that are remembered; the latter in characters
HAS_DIGIT = -1  # follows the numbers of such a chunk
_DIGIT = re.compile(r"\d")


class WordLookup(dict[str, bytes]):
    """Maps a chunk to its words' numbers, as int32. `number` gives None for an unknown word.

    Only a long number, such as "0170 123 456", is a token across spaces. A text that may hold one
    is tokenised whole.
    """

    def __init__(self, cleaning: Cleaning, number: Callable[[str], int | None]) -> None:
        self._split, self._number = TOKENIZERS[cleaning], number

    def numbers(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Return all the known words' numbers, and the offset at which each text's start."""
        if len(self) > MOST_CHUNKS:
            self.clear()
        join, look_up = b"".join, self.__getitem__
        packed = [join(map(look_up, text.split())) for text in texts]
        ids, offsets = _unpack(packed)
        with_digits = np.diff(np.searchsorted(np.flatnonzero(ids == HAS_DIGIT), offsets))
        for row in np.flatnonzero(with_digits > 1).tolist():
            if has_long_number(texts[row]):
                packed[row] = self._whole(texts[row]).tobytes()
        ids, offsets = _unpack(packed)
        marks = np.flatnonzero(ids == HAS_DIGIT)
        return np.delete(ids, marks), offsets - np.searchsorted(marks, offsets)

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


def _unpack(packed: list[bytes]) -> tuple[np.ndarray, np.ndarray]:
    sizes = np.fromiter(map(len, packed), np.int64, len(packed))
    return np.frombuffer(b"".join(packed), np.int32), np.append(0, sizes.cumsum() // 4)
