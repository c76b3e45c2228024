"""Explanations for models whose scores do not split among words."""

from collections.abc import Iterable

import regex

from ..text.tokens import UNSPACED
from .model import Classifier

WORD = regex.compile(rf"(?V1)[{UNSPACED}\p{{Extended_Pictographic}}]|[[\w'’]--[{UNSPACED}]]+")


def words_of(text: str) -> list[str]:
    return list(dict.fromkeys(word.lower() for word in WORD.findall(text)))


def omission_shares(
    model: Classifier, text: str, words: Iterable[str], label: int
) -> dict[str, float]:
    """A word's share is what the label's lead loses when the word is taken out."""
    words = list(dict.fromkeys(words))

    def without(word: str) -> str:
        return " ".join(WORD.sub(lambda m: "" if m[0].lower() == word else m[0], text).split())

    scores = model.decision_function([text, *map(without, words)])
    whole, *others = model.task.margin(scores)[:, label]
    return {word: float(whole - other) for word, other in zip(words, others, strict=True)}
