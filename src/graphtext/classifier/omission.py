"""Explaining a prediction by removing one word at a time, which works for any model."""

from collections.abc import Iterable
from typing import Protocol

import numpy as np
import regex

from ..models.tasks import Task
from ..text.tokens import UNSPACED

# An emoji, one character of a script that is written without spaces, or a run of other letters.
WORD = regex.compile(rf"(?V1)[{UNSPACED}\p{{Extended_Pictographic}}]|[[\w'’]--[{UNSPACED}]]+")


class ScoresTexts(Protocol):
    """The part of `Classifier` that this module uses."""

    @property
    def task(self) -> Task: ...

    def decision_function(self, texts: list[str]) -> np.ndarray: ...


def words_of(text: str) -> list[str]:
    """Return the text's distinct words in lower case, in order of first appearance."""
    return list(dict.fromkeys(word.lower() for word in WORD.findall(text)))


def omission_shares(
    model: ScoresTexts, text: str, words: Iterable[str], label: int
) -> dict[str, float]:
    """Return, for each word, how far the label's margin drops when the word is removed."""
    words = list(dict.fromkeys(words))

    def without(word: str) -> str:
        rest = WORD.sub(lambda match: "" if match[0].lower() == word else match[0], text)
        return " ".join(rest.split())

    scores = model.decision_function([text, *map(without, words)])
    original, *reduced = model.task.margin(scores)[:, label]
    return {word: float(original - margin) for word, margin in zip(words, reduced, strict=True)}
