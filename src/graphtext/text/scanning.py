"""The tokens of many texts at once, as array operations on their UTF-8.

Under the Unicode rules it covers characters that are folded and classed alike wherever they stand.
A text with any other, such as a combining accent, is left to the caller. So is what may be an
address or a long number.
"""

import sys
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
import regex

from .tokens import LETTER, SIGN, UNSPACED, Cleaning, fold

KEY_BYTES = 16
UNUSED = 0xFF  # is no byte of UTF-8. It pads a spelling that is shorter than its character

# What a byte beyond ASCII is part of. A sign or an unspaced character has a FIRST and a LAST byte.
IN_WORD, FIRST, LAST, IN_UNSPACED, IN_SELECTOR, UNCOVERED = 1, 2, 4, 8, 16, 32

_KINDS = regex.compile(
    rf"(?V1)(\p{{Variation_Selector}})|([\p{{M}}\d])|({LETTER})|([{UNSPACED}])|({SIGN})"
)
_KIND_OF_GROUP = (0, IN_SELECTOR, UNCOVERED, IN_WORD, IN_UNSPACED | FIRST | LAST, FIRST | LAST)
_JOINS_THE_LAST = regex.compile(r"\p{NFKC_Quick_Check=Maybe}|\P{Canonical_Combining_Class=0}")
_CLITICS = np.array([b"s", b"ve", b"re", b"d", b"ll", b"m"], "S8").view(np.uint64)
# A row for each length. A token that is too long for a key gets that of no word.
_MASKS = np.array([b"\xff" * n for n in (*range(KEY_BYTES + 1), 0)], f"S{KEY_BYTES}")
_MASKS = _MASKS.view(np.uint64).reshape(-1, 2)

# For each code point, once it has been met: the bytes of its folded spelling, and their kinds.
_SPELLINGS = np.zeros((sys.maxunicode + 1, 2, 4), np.uint8)
_MET = np.zeros(sys.maxunicode + 1, bool)


@dataclass(frozen=True)
class Spans:
    """Token `t` is `data[starts[t]:ends[t]]`, and text `d` spans `bounds[d:d + 2]` of `data`.

    Each of `left` is a text, or a stretch of one, that has no tokens here. It is at `left_starts`.
    """

    data: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    bounds: np.ndarray
    left: list[str]
    left_starts: np.ndarray

    def keys(self) -> np.ndarray:
        return _keys(self.data, self.starts, self.ends)

    def spelled(self, chosen: np.ndarray | slice) -> list[bytes]:
        data, bounds = self.data.tobytes(), (self.starts[chosen], self.ends[chosen])
        return [data[start:end] for start, end in zip(*(b.tolist() for b in bounds), strict=True)]


def keys_of(words: list[bytes]) -> np.ndarray:
    """Return what `Spans.keys` gives for these words. A longer one is cut short."""
    return np.array(words, f"S{KEY_BYTES}").view(np.uint64).reshape(-1, 2)


def scan(texts: Sequence[str], cleaning: Cleaning) -> Spans:
    return _scan_as_papers(texts) if cleaning == "paper" else _scan(texts, cleaning == "pairs")


def _scan_as_papers(texts: Sequence[str]) -> Spans:
    data, bounds = _joined(texts)
    quotes = np.flatnonzero(data == ord("'"))
    one, two = data[quotes + 1], data[quotes + 2]
    clitics = [quotes[(one == ord("t")) & (data[quotes - 1] == ord("n"))] - 1]
    clitics += [quotes[one == letter] for letter in b"sd"]
    clitics += [quotes[(one == a) & (two == b)] for a, b in (b"ve", b"re", b"ll")]
    _lower(data)
    in_word = (data - ord("a") < 26) | (data - ord("0") < 10) | _is_any(data, b"'`")
    first, last = _edges(in_word, _is_any(data, b",!()?"))
    first[cuts := np.concatenate(clitics)] = True
    last[cuts - 1] |= in_word[cuts - 1]
    return Spans(data, np.flatnonzero(first), np.flatnonzero(last) + 1, bounds, [], bounds[:0])


def _scan(texts: Sequence[str], pairs: bool) -> Spans:
    data, bounds, wide, kinds = _folded(texts)
    digits = data - ord("0") < 10
    in_word = (data - ord("a") < 26) | digits
    in_word[wide[kinds & IN_WORD > 0]] = True
    first, last = _edges(in_word, _is_any(data, b"!?$%"))
    first[wide[kinds & FIRST > 0]] = last[wide[kinds & LAST > 0]] = True

    rows = np.unique(np.searchsorted(bounds, _uncovered(wide, kinds), "right") - 1)
    whole = dict(zip(bounds[rows].tolist(), map(texts.__getitem__, rows.tolist()), strict=True))
    starts, ends = _maskable(data, np.flatnonzero(digits), bounds)
    stretches = _merged(np.append(starts, bounds[rows]), np.append(ends, bounds[rows + 1] - 1))
    left = []
    for start, end in np.transpose(stretches).tolist():
        first[start:end] = last[start:end] = False
        left.append(whole.get(start) or data[start:end].tobytes().decode("utf-8", "surrogatepass"))

    starts, ends = _with_clitics(data, np.flatnonzero(first), np.flatnonzero(last) + 1)
    if pairs:
        unspaced = np.zeros(len(data), bool)
        unspaced[wide[kinds & IN_UNSPACED > 0]] = True
        alone = unspaced[starts]
        at = np.flatnonzero(alone[:-1] & alone[1:] & (ends[:-1] == starts[1:]))
        starts, ends = np.insert(starts, at + 1, starts[at]), np.insert(ends, at + 1, ends[at + 1])
    return Spans(data, starts, ends, bounds, left, stretches[0])


def _joined(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return the texts' bytes, with blanks between and around them, and where each starts."""
    try:
        encoded = list(map(str.encode, texts))
    except UnicodeEncodeError:  # half of a surrogate pair
        encoded = list(map(_utf8, texts))
    bounds = np.append(2, np.fromiter(map(len, encoded), np.int64, len(texts)) + 1).cumsum()
    data = bytearray(b"\n").join([b" ", *encoded, b" " * KEY_BYTES])
    return np.frombuffer(data, np.uint8), bounds


def _lower(data: np.ndarray) -> None:
    data |= (data - ord("A") < 26) * np.uint8(32)


def _is_any(data: np.ndarray, wanted: bytes) -> np.ndarray:
    return reduce(np.logical_or, (data == byte for byte in wanted))


def _edges(in_word: np.ndarray, alone: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Mark the first and the last byte of each word, and of each byte that is a token `alone`."""
    first, last = alone, alone.copy()
    first[1:] |= in_word[1:] > in_word[:-1]
    last[:-1] |= in_word[:-1] > in_word[1:]
    return first, last


def _folded(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return `_joined` once folded, and the place and kind of each byte that was not ASCII."""
    data, bounds = _joined(texts)
    _lower(data)
    wide = np.flatnonzero(data >= 0x80)
    characters = data[wide].tobytes().decode("utf-8", "surrogatepass")
    codes = np.frombuffer(characters.encode("utf-32-le", "surrogatepass"), "<u4")
    for code in np.unique(codes[~_MET[codes]]).tolist():
        _SPELLINGS[code] = _spelling(chr(code))
        _MET[code] = True
    spelled, kinds = _SPELLINGS.take(codes, axis=0).transpose(1, 0, 2).reshape(2, -1)
    filled = np.flatnonzero(spelled)
    data[wide], kinds = spelled[filled], kinds[filled]
    if len(unused := wide[data[wide] == UNUSED]):
        wide, bounds = (places - np.searchsorted(unused, places) for places in (wide, bounds))
        data = data[data != UNUSED]
    return data, bounds, wide, kinds


def _spelling(character: str) -> tuple[list[int], list[int]]:
    """Return a row of _SPELLINGS. As many bytes are filled as the character has."""
    folded, size = fold(character), len(_utf8(character))
    spelled, kinds = list(_utf8(folded)), []
    for part in folded:
        match = _KINDS.match(part)
        kind = _KIND_OF_GROUP[match.lastindex or 0] if match else 0
        inner = [kind & ~(FIRST | LAST)] * (len(_utf8(part)) - 2)
        kinds += [0] if part.isascii() else [kind & ~LAST, *inner, kind & ~FIRST]
    apart = unicodedata.normalize("NFKD", character)
    depends = _JOINS_THE_LAST.match(apart) or "Σ" in apart  # which is σ, or ς at a word's end
    if depends or len(spelled) > size or fold(folded) != folded:
        spelled, kinds = [ord(" ")], [UNCOVERED]
    spelled += [UNUSED] * (size - len(spelled))
    return spelled + [0] * (4 - size), kinds + [0] * (4 - len(kinds))


def _utf8(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def _uncovered(wide: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    """Return the places of the characters that depend on their neighbours."""
    selectors, unspaced = wide[kinds & IN_SELECTOR > 0], wide[kinds & IN_UNSPACED > 0]
    attached = selectors[np.isin(selectors - 1, unspaced)]
    return np.append(wide[kinds & UNCOVERED > 0], attached)


def _maskable(data: np.ndarray, digits: np.ndarray, bounds: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the starts and ends, at blanks, of what may be an address or a long number."""
    signs, brackets = np.flatnonzero(data == ord("@")), np.flatnonzero(data == ord("<"))
    alone = (
        signs[(data[signs - 1] > ord(" ")) & (data[signs + 1] > ord(" "))],
        brackets[data[brackets + 1] == ord("e")],  # <email>
        digits[4:][digits[4:] - digits[:-4] == 4],
    )
    texts = np.searchsorted(bounds, digits, "right")
    seven = (digits[6:] - digits[:-6] <= 18) & (texts[6:] == texts[:-6])  # two bytes between each
    firsts, lasts = (np.concatenate([*alone, ends[seven]]) for ends in (digits[:-6], digits[6:]))
    blanks = np.flatnonzero(data <= ord(" ")) if len(firsts) else firsts
    return blanks[np.searchsorted(blanks, firsts) - 1] + 1, blanks[np.searchsorted(blanks, lasts)]


def _merged(starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Join the stretches that overlap, and put them in order."""
    starts, ends = np.sort(starts), np.sort(ends)
    gaps = np.flatnonzero(starts[1:] > ends[:-1])
    return np.append(starts[:1], starts[gaps + 1]), np.append(ends[gaps], ends[-1:])


def _with_clitics(
    data: np.ndarray, starts: np.ndarray, ends: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Give 's, 've and the like their apostrophe, and n't the last letter of the word before."""
    after = np.flatnonzero(data.take(starts - 1) == ord("'"))
    words = _keys(data, starts[after], ends[after])[:, 0]
    negations = after[(words == keys_of([b"t"])[0, 0]) & (data[starts[after] - 2] == ord("n"))]
    starts[after[(words[:, None] == _CLITICS).any(axis=1)]] -= 1
    starts[negations] -= 2
    ends[negations - 1] -= 1
    emptied = negations[starts[negations - 1] == ends[negations - 1]] - 1
    if not len(emptied):
        return starts, ends
    return np.delete(starts, emptied), np.delete(ends, emptied)


def _keys(data: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Return [tokens, 2] of uint64: each token's bytes, and zeros after them."""
    windows = np.ndarray(len(data) - KEY_BYTES + 1, f"V{KEY_BYTES}", data, strides=(1,))
    keys = windows[starts].view(np.uint64).reshape(-1, 2)
    keys &= _MASKS.take(ends - starts, axis=0, mode="clip")
    return keys
