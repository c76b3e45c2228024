"""Undoing two ways in which the copies of a text differ: names, and typing mistakes."""

from collections import Counter
from collections.abc import Iterable

import regex

MAX_TYPO_USES = 3  # texts; a word that more of them use is spelt as meant
WORD_LENGTHS = range(3, 25)  # letters; shorter words all resemble one another

_NAME = regex.compile(r"(?<=[\p{L},] )\p{Lu}\p{Ll}+(?:[ '’-]?\p{Lu}\p{Ll}+){0,3}\b")
_GERMAN = regex.compile(r"(?i)\b(?:der|die|das|ich|ist|und|nicht|[km]?ein(?:e[mnrs]?)?)\b")


def without_names(text: str) -> str:
    """Remove the capitalised words inside sentences, unless they are nouns or most of the text."""
    if _GERMAN.search(text):
        return text
    rest = _NAME.sub("", text)
    return rest if 2 * len(rest) >= len(text) else text


def corrections(texts: Iterable[str]) -> dict[str, str]:
    """Map each rare word to the commonest word that is a letter away, if that is commoner."""
    uses = Counter(word for text in texts for word in {*text.split()})
    words = [word for word in uses if len(word) in WORD_LENGTHS and word.isalpha()]
    words.sort(key=lambda word: (-uses[word], word))
    commonest: dict[str, int] = {}  # for a word less one letter, the best rank of any that gives it
    meant: dict[str, str] = {}
    for rank, word in enumerate(words):
        near = [word, *(word[:cut] + word[cut + 1 :] for cut in range(len(word)))]
        best = min(commonest.get(form, rank) for form in near)
        if best < rank and uses[word] <= MAX_TYPO_USES:
            meant[word] = meant.get(words[best], words[best])
        if uses[word] > 1:
            commonest.update({form: rank for form in near if form not in commonest})
    return meant
