"""Unicode normalisation that takes about linear time on any text."""

import unicodedata
from collections import Counter
from functools import partial
from itertools import groupby
from typing import Literal

import regex

# U+FF9E and U+FF9F are the only characters that decompose to a mark without being one.
_LONG_RUN_OF_MARKS = regex.compile(r"[\p{M}\uff9e\uff9f]{32,}")
_REPLACED = regex.compile(r"\p{NFKC_Quick_Check=No}")


def normalize(form: Literal["NFC", "NFKC"], text: str) -> str:
    """Return the same as `unicodedata.normalize`, which is quadratic in a run of combining marks.

    It orders the marks by insertion sort, so long runs are sorted here first.
    """
    if text.isascii():
        return text
    decompose = partial(unicodedata.normalize, "NFD" if form == "NFC" else "NFKD")

    def sort_marks(run: regex.Match[str]) -> str:
        characters = "".join(map(decompose, run[0]))
        groups = groupby(characters, lambda character: unicodedata.combining(character) > 0)
        return "".join("".join(sorted(group, key=unicodedata.combining)) for _, group in groups)

    return unicodedata.normalize(form, _LONG_RUN_OF_MARKS.sub(sort_marks, text))


def expanded_length(text: str) -> int:
    """Return the length of `text` once NFKC has spelled out its ligatures, without building it.

    One character can become 18.
    """
    if text.isascii():
        return len(text)
    counts = Counter(_REPLACED.findall(text)).items()
    return len(text) + sum(n * (len(unicodedata.normalize("NFKC", c)) - 1) for c, n in counts)
