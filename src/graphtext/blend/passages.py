"""One embedding for a text that is too long for the encoder: a weighted mean of its passages'.

A passage is a sentence, or a part of a long one. Under a plain mean, a one-line request would be
lost among twenty lines of boilerplate. So a passage's weight is

    tokens × distance(long) / distance(short)^6

Each distance is the squared distance from its embedding to the main directions of the corpus: those
of its short texts, and those of its long texts' passages. So a passage counts for more if it is
like the short texts, and for less if it is like what the long ones repeat. No label is used.

In a corpus of long texts with no boilerplate, such as abstracts, sentences lose too much context.
There a passage is a whole window, and its weight is its number of tokens.
`benchmarks/long_texts.py` compares this with other poolings.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import NamedTuple, Self

import numpy as np

from ..text.encoders.subwords import SENTENCE_END, Sequences, Subwords

PASSAGE_TOKENS = 64  # the most in a passage, and in a text that counts as short
SHORT_DIRECTIONS, LONG_DIRECTIONS = 64, 32
EMBEDDINGS_PER_DIRECTION = 8  # with fewer, the directions would only memorise the embeddings
SHORT_POWER = 6
MIN_DISTANCE = 0.01
SHORT_CHARACTERS = 300
MIN_REPEATS, BOILERPLATE_SHARE = 3, 0.2  # texts with a sentence; of all the characters

Embedder = Callable[[Sequences], np.ndarray]


class Passages(NamedTuple):
    """The distinct passages of one text. A text that the encoder reads at once is one passage."""

    embeddings: np.ndarray  # [passages, width]
    lengths: np.ndarray  # [passages], in tokens


@dataclass(frozen=True)
class PassagePooling:
    """The main directions of a corpus, as orthonormal columns."""

    short: np.ndarray  # [width, directions]
    long: np.ndarray  # [width, directions]
    by_sentence: bool = True

    @classmethod
    def fit(cls, texts: list[Passages], width: int, by_sentence: bool = True) -> Self:
        if not by_sentence:
            return cls(np.empty((width, 0), np.float32), np.empty((width, 0), np.float32), False)
        short = [t.embeddings for t in texts if t.lengths.sum() <= PASSAGE_TOKENS]
        long = [t.embeddings for t in texts if len(t.lengths) > 1]
        return cls(
            _main_directions(short, width, SHORT_DIRECTIONS),
            _main_directions(long, width, LONG_DIRECTIONS),
        )

    def pool(self, text: Passages) -> np.ndarray:
        """Return the text's embedding, of unit length."""
        if len(text.lengths) == 1:
            return np.asarray(text.embeddings[0])
        short, long = (
            1 + MIN_DISTANCE - np.square(text.embeddings @ directions).sum(1)
            for directions in (self.short, self.long)
        )
        total = (text.lengths * long / short**SHORT_POWER) @ text.embeddings
        return np.asarray(total / np.linalg.norm(total), np.float32)

    def preview(self) -> dict[str, list[object]]:
        return {"texts": ["short", "long"], "directions": [self.short.shape[1], self.long.shape[1]]}


def needs_sentences(texts: list[str]) -> bool:
    """Return whether a long text among these is likely to be a few lines amid boilerplate."""
    if 2 * sum(len(text) <= SHORT_CHARACTERS for text in texts) >= len(texts):
        return True
    sentences = ({*map(str.strip, SENTENCE_END.split(text))} for text in texts)
    uses = Counter(chain.from_iterable(sentences))
    repeated = sum(len(sentence) * n for sentence, n in uses.items() if n >= MIN_REPEATS)
    return repeated >= BOILERPLATE_SHARE * sum(len(sentence) * n for sentence, n in uses.items())


def embed_passages(embed: Embedder, subwords: Subwords) -> list[Passages]:
    """Embed each document's passages. One that occurs several times is embedded once."""
    numbers: dict[bytes, int] = {}
    documents = []
    for document in range(len(subwords.cut)):
        windows = (subwords.ids[a:b].tobytes() for a, b in pairwise(subwords.bounds(document)))
        documents.append(list(dict.fromkeys(numbers.setdefault(w, len(numbers)) for w in windows)))
    lengths = np.array([len(window) for window in numbers]) // subwords.ids.itemsize
    ids = np.frombuffer(b"".join(numbers), subwords.ids.dtype)
    embeddings = embed(Sequences(ids, np.append(0, lengths.cumsum())))
    return [Passages(embeddings[rows], lengths[rows]) for rows in documents]


def _main_directions(parts: Iterable[np.ndarray], width: int, most: int) -> np.ndarray:
    """Return the leading eigenvectors of the embeddings' second moment."""
    embeddings = np.concatenate([np.empty((0, width), np.float32), *parts])
    values, vectors = np.linalg.eigh((embeddings.T @ embeddings).astype(np.float64))
    rank = int((values > 1e-5 * values[-1]).sum())
    count = min(most, rank, len(embeddings) // EMBEDDINGS_PER_DIRECTION)
    return np.ascontiguousarray(vectors[:, width - count :], np.float32)
