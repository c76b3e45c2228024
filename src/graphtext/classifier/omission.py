"""Explaining a prediction by removing one word at a time, which works for any model.

The work is done in short steps, so that a server can answer other requests between them.
"""

from collections.abc import Generator, Iterator
from typing import Protocol

import numpy as np
import regex

from ..models.tasks import Task
from ..text.tokens import EMOJI_SEQUENCE, UNSPACED

# An emoji, one character of a script that is written without spaces, or a run of other letters.
WORD = regex.compile(
    rf"(?V1){EMOJI_SEQUENCE}|[{UNSPACED}\p{{Extended_Pictographic}}]|[[\w'’]--[{UNSPACED}]]+"
)

MAX_CHARACTERS = 200_000  # in all the shortened copies of one text, unless MIN_WORDS need more
MIN_WORDS = 10
STEP_CHARACTERS = 1000  # scored in one step, unless a single text is longer
STEP_WORDS = 100  # scored in one step, when each word is a text by itself

Shares = dict[str, float]


class ScoresTexts(Protocol):
    """The part of `Classifier` that this module uses."""

    @property
    def task(self) -> Task: ...

    def decision_function(self, texts: list[str]) -> np.ndarray: ...


def words_of(text: str) -> list[str]:
    """Return the text's distinct words in lower case, in order of first appearance."""
    return list(dict.fromkeys(word.lower() for word in WORD.findall(text)))


def omission_shares(model: ScoresTexts, text: str, label: int) -> Iterator[Shares]:
    """Yield, a few words at each step, how far the label's margin drops without each word.

    Each word costs a pass over the whole text, so in a long text only the strongest are tried.
    """
    if not (words := words_of(text)):
        return
    if len(words) > (count := max(MIN_WORDS, MAX_CHARACTERS // len(text))):
        words = (yield from _strongest_first(model, words, label))[:count]

    def without(word: str) -> str:
        rest = WORD.sub(lambda match: "" if match[0].lower() == word else match[0], text)
        return "\n".join(" ".join(line.split()) for line in rest.split("\n"))

    (original,) = _margins(model, [text], label)
    yield {}
    for part in _parts(words, max(1, STEP_CHARACTERS // len(text))):
        drops = original - _margins(model, list(map(without, part)), label)
        yield dict(zip(part, drops.tolist(), strict=True))


def _strongest_first(
    model: ScoresTexts, words: list[str], label: int
) -> Generator[Shares, None, list[str]]:
    """Rank words by how far the margin of each, as a text by itself, is from the usual one."""
    parts = []
    for part in _parts(words, STEP_WORDS):
        parts.append(_margins(model, part, label))
        yield {}
    margins = np.concatenate(parts)
    return [words[at] for at in np.argsort(-abs(margins - np.median(margins)), kind="stable")]


def _margins(model: ScoresTexts, texts: list[str], label: int) -> np.ndarray:
    return model.task.margin(model.decision_function(texts))[:, label]


def _parts(words: list[str], size: int) -> Iterator[list[str]]:
    return (words[start : start + size] for start in range(0, len(words), size))
