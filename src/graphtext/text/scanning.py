"""A fast tokeniser for many texts at once, which uses array operations on their UTF-8 bytes.

It finds the same tokens as `tokens.py`, whose regular expressions are the definition. It skips what
it cannot handle, and the caller gives that to `tokens.py`:

- A text with a character whose spelling depends on its neighbours, such as a combining accent
  or half of a flag.
- A stretch of text that may be an e-mail address or a long number.

Bytes are unsigned, so a test such as `data - ord("a") < 26` checks both ends of a range.
"""

import sys
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
import regex

from .tokens import IN_EMOJI_SEQUENCE, LETTER, SIGN, UNSPACED, Cleaning, fold, lower_turkic_i

KEY_BYTES = 16  # a token of up to this many bytes is its own lookup key
PADDING = 0xFF  # never occurs in UTF-8; pads a character whose folded spelling is shorter

# Bit flags, the *kind* of a non-ASCII byte. A character that is a token by itself, such as an emoji
# or a Chinese character, has a FIRST and a LAST byte.
IN_WORD, FIRST, LAST, IN_UNSPACED, IN_SELECTOR, UNSUPPORTED = 1, 2, 4, 8, 16, 32

_KINDS = regex.compile(
    rf"(?V1)(\p{{Variation_Selector}})|([\p{{M}}\d])|({LETTER})|([{UNSPACED}])|({SIGN})"
)
_KIND_OF_GROUP = (0, IN_SELECTOR, UNSUPPORTED, IN_WORD, IN_UNSPACED | FIRST | LAST, FIRST | LAST)
_COMBINES_WITH_PREVIOUS = regex.compile(
    r"\p{NFKC_Quick_Check=Maybe}|\P{Canonical_Combining_Class=0}"
)
_CLITICS = np.array([b"s", b"ve", b"re", b"d", b"ll", b"m"], "S8").view(np.uint64)
# For each token length, the mask that keeps its bytes. A token that is too long gets a key of 0.
_MASKS = np.array([b"\xff" * n for n in (*range(KEY_BYTES + 1), 0)], f"S{KEY_BYTES}")
_MASKS = _MASKS.view(np.uint64).reshape(-1, 2)

# A cache, by code point: the bytes of the character's folded spelling, and their kinds.
_SPELLINGS = np.zeros((sys.maxunicode + 1, 2, 4), np.uint8)
_IS_CACHED = np.zeros(sys.maxunicode + 1, bool)


@dataclass(frozen=True)
class Spans:
    """The tokens that a scan found, as ranges of bytes."""

    data: np.ndarray  # all the texts, folded, in UTF-8
    starts: np.ndarray  # token t is data[starts[t]:ends[t]]
    ends: np.ndarray
    bounds: np.ndarray  # text d is data[bounds[d]:bounds[d + 1]]
    skipped: list[str]  # the texts, or stretches of them, that were not tokenised
    skipped_starts: np.ndarray  # their positions in `data`

    def keys(self) -> np.ndarray:
        """Return each token's lookup key, [tokens, 2]."""
        return _keys(self.data, self.starts, self.ends)

    def tokens(self, selection: np.ndarray | slice) -> list[bytes]:
        data = self.data.tobytes()
        starts, ends = self.starts[selection].tolist(), self.ends[selection].tolist()
        return [data[start:end] for start, end in zip(starts, ends, strict=True)]


def keys_of(words: list[bytes]) -> np.ndarray:
    """Return the keys that `Spans.keys` gives for these words. Longer words are truncated."""
    return np.array(words, f"S{KEY_BYTES}").view(np.uint64).reshape(-1, 2)


def scan(texts: Sequence[str], cleaning: Cleaning) -> Spans:
    if cleaning == "paper":
        return _scan_paper(texts)
    if cleaning == "turkic":
        texts = list(map(lower_turkic_i, texts))
    return _scan_unicode(texts, pairs=cleaning.startswith("pairs"))


def _scan_paper(texts: Sequence[str]) -> Spans:
    """Find the tokens of `tokens.paper_tokens`."""
    data, bounds = _joined(texts)
    quotes = np.flatnonzero(data == ord("'"))
    next_byte, byte_after_next = data[quotes + 1], data[quotes + 2]
    clitics = [quotes[(next_byte == ord("t")) & (data[quotes - 1] == ord("n"))] - 1]
    clitics += [quotes[next_byte == letter] for letter in b"sd"]
    clitics += [quotes[(next_byte == a) & (byte_after_next == b)] for a, b in (b"ve", b"re", b"ll")]
    _lower(data)
    in_word = (data - ord("a") < 26) | (data - ord("0") < 10) | _is_any(data, b"'`")
    first, last = _token_edges(in_word, _is_any(data, b",!()?"))
    first[cuts := np.concatenate(clitics)] = True
    last[cuts - 1] |= in_word[cuts - 1]
    return Spans(data, np.flatnonzero(first), np.flatnonzero(last) + 1, bounds, [], bounds[:0])


def _scan_unicode(texts: Sequence[str], pairs: bool) -> Spans:
    """Find the tokens of `tokens.unicode_tokens` or, with `pairs`, of `tokens.pair_tokens`."""
    data, bounds, non_ascii, kinds = _folded(texts)
    digits = data - ord("0") < 10
    in_word = (data - ord("a") < 26) | digits
    in_word[non_ascii[kinds & IN_WORD > 0]] = True
    first, last = _token_edges(in_word, _is_any(data, b"!?$%"))
    first[non_ascii[kinds & FIRST > 0]] = last[non_ascii[kinds & LAST > 0]] = True

    # Skip whole texts that have an unsupported character, and stretches that may be masked.
    rows = np.unique(np.searchsorted(bounds, _unsupported_positions(non_ascii, kinds), "right") - 1)
    skipped_texts = dict(
        zip(bounds[rows].tolist(), map(texts.__getitem__, rows.tolist()), strict=True)
    )
    starts, ends = _maybe_masked(data, np.flatnonzero(digits), bounds)
    stretches = _merged(np.append(starts, bounds[rows]), np.append(ends, bounds[rows + 1] - 1))
    skipped = []
    for start, end in np.transpose(stretches).tolist():
        first[start:end] = last[start:end] = False
        text = skipped_texts.get(start)
        skipped.append(text or data[start:end].tobytes().decode("utf-8", "surrogatepass"))

    starts, ends = _with_clitics(data, np.flatnonzero(first), np.flatnonzero(last) + 1)
    if pairs:  # insert a token for each two adjacent characters of a script without spaces
        unspaced = np.zeros(len(data), bool)
        unspaced[non_ascii[kinds & IN_UNSPACED > 0]] = True
        is_unspaced = unspaced[starts]
        at = np.flatnonzero(is_unspaced[:-1] & is_unspaced[1:] & (ends[:-1] == starts[1:]))
        starts, ends = np.insert(starts, at + 1, starts[at]), np.insert(ends, at + 1, ends[at + 1])
    return Spans(data, starts, ends, bounds, skipped, stretches[0])


def _joined(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return the texts' bytes, with white space between and around them, and each text's start."""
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


def _token_edges(in_word: np.ndarray, alone: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Mark the first and last byte of each token. `alone` marks the bytes that are whole tokens."""
    first, last = alone, alone.copy()
    first[1:] |= in_word[1:] > in_word[:-1]
    last[:-1] |= in_word[:-1] > in_word[1:]
    return first, last


def _folded(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return `_joined` after `tokens.fold`, and the position and kind of each non-ASCII byte."""
    data, bounds = _joined(texts)
    _lower(data)
    non_ascii = np.flatnonzero(data >= 0x80)
    characters = data[non_ascii].tobytes().decode("utf-8", "surrogatepass")
    codes = np.frombuffer(characters.encode("utf-32-le", "surrogatepass"), "<u4")
    for code in np.unique(codes[~_IS_CACHED[codes]]).tolist():
        _SPELLINGS[code] = _spelling(chr(code))
        _IS_CACHED[code] = True
    spelled, kinds = _SPELLINGS.take(codes, axis=0).transpose(1, 0, 2).reshape(2, -1)
    filled = np.flatnonzero(spelled)
    data[non_ascii], kinds = spelled[filled], kinds[filled]
    if len(padding := non_ascii[data[non_ascii] == PADDING]):
        non_ascii = non_ascii - np.searchsorted(padding, non_ascii)
        bounds = bounds - np.searchsorted(padding, bounds)
        data = data[data != PADDING]
    return data, bounds, non_ascii, kinds


def _spelling(character: str) -> tuple[list[int], list[int]]:
    """Return a character's row of `_SPELLINGS`. It fills as many bytes as the character has."""
    folded, size = fold(character), len(_utf8(character))
    spelled, kinds = list(_utf8(folded)), []
    for part in folded:
        match = _KINDS.match(part)
        kind = _KIND_OF_GROUP[match.lastindex or 0] if match else 0
        inner = [kind & ~(FIRST | LAST)] * (len(_utf8(part)) - 2)
        kinds += [0] if part.isascii() else [kind & ~LAST, *inner, kind & ~FIRST]
    decomposed = unicodedata.normalize("NFKD", character)
    # Σ folds to ς at the end of a word, and elsewhere to σ.
    needs_context = _COMBINES_WITH_PREVIOUS.match(decomposed) or "Σ" in decomposed
    is_in_emoji = IN_EMOJI_SEQUENCE.match(character)
    if needs_context or is_in_emoji or len(spelled) > size or fold(folded) != folded:
        spelled, kinds = [ord(" ")], [UNSUPPORTED]
    spelled += [PADDING] * (size - len(spelled))
    return spelled + [0] * (4 - size), kinds + [0] * (4 - len(kinds))


def _utf8(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def _unsupported_positions(non_ascii: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    """Return the positions of the characters whose tokens depend on their neighbours."""
    selectors, unspaced = non_ascii[kinds & IN_SELECTOR > 0], non_ascii[kinds & IN_UNSPACED > 0]
    attached = selectors[np.isin(selectors - 1, unspaced)]
    return np.append(non_ascii[kinds & UNSUPPORTED > 0], attached)


def _maybe_masked(
    data: np.ndarray, digits: np.ndarray, bounds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the starts and ends of the stretches that may be e-mail addresses or long numbers.

    `digits` has the positions of the digits. Each stretch is widened to the white space around it.
    """
    at_signs, brackets = np.flatnonzero(data == ord("@")), np.flatnonzero(data == ord("<"))
    single_positions = (
        at_signs[(data[at_signs - 1] > ord(" ")) & (data[at_signs + 1] > ord(" "))],
        brackets[data[brackets + 1] == ord("e")],  # the literal text <email>
        digits[4:][digits[4:] - digits[:-4] == 4],  # five digits in a row
    )
    # Seven digits in one text, with on average at most two bytes between each.
    text_of = np.searchsorted(bounds, digits, "right")
    is_seven = (digits[6:] - digits[:-6] <= 18) & (text_of[6:] == text_of[:-6])
    firsts = np.concatenate([*single_positions, digits[:-6][is_seven]])
    lasts = np.concatenate([*single_positions, digits[6:][is_seven]])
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
    """Extend clitics such as 's over their apostrophe, and n't over the previous word's n too."""
    after_quote = np.flatnonzero(data.take(starts - 1) == ord("'"))
    words = _keys(data, starts[after_quote], ends[after_quote])[:, 0]
    negations = after_quote[
        (words == keys_of([b"t"])[0, 0]) & (data[starts[after_quote] - 2] == ord("n"))
    ]
    starts[after_quote[(words[:, None] == _CLITICS).any(axis=1)]] -= 1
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
