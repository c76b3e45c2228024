"""How much of a text the labelled texts of one class account for.

There are two measures: one over an encoder's vectors, and one over words. Each is made from
`members`, a [rows, classes] matrix of which class has which row, and `examples`, which marks the
rows that are out of scope. Likeness to those examples counts against a text.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import ClassVar, Self
from zlib import crc32

import numpy as np
from scipy.sparse import csc_array, csr_array

from ..text.lookup import WordLookup
from ..text.term_weights import entry_rows, with_values
from ..text.tokens import Cleaning
from ..text.vocabulary import count_words

SMALL_CLASS = 10  # rows, beyond which the ridge grows from 1 as their square root
BLOCK = 512  # texts whose products exist at once
HASHES = 2**31 - 1


@dataclass(frozen=True)
class Spans:
    """The most of a unit vector q that one class's vectors Z span: qᵀ Zᵀ (Z Zᵀ + λI)⁻¹ Z q."""

    most_in_class: ClassVar[int] = 100
    most_rows: ClassVar[int] = 16_384
    example_weight: ClassVar[float] = 0.5

    bases: np.ndarray  # [rows, width]: L⁻¹ Z of each class in turn, where L Lᵀ = Z Zᵀ + λI
    starts: np.ndarray  # [classes]
    examples: np.ndarray  # [examples, width], likewise

    @classmethod
    def of(cls, vectors: np.ndarray, members: csc_array, examples: np.ndarray) -> Self:
        groups = np.split(members.indices, members.indptr[1:-1])
        bases = [_basis(vectors[rows]) for rows in groups if len(rows)]
        starts = np.cumsum([0, *map(len, bases[:-1])])
        return cls(np.concatenate(bases), starts, _basis(vectors[examples]))

    def measure(self, vectors: np.ndarray) -> np.ndarray:
        (bases, examples), points = self._widened, _unit(vectors)
        blocks = np.split(points, range(BLOCK, len(points), BLOCK))
        best = [np.add.reduceat(np.square(b @ bases.T), self.starts, 1).max(1) for b in blocks]
        return np.concatenate(best) - self.example_weight * np.square(points @ examples.T).sum(1)

    @cached_property
    def _widened(self) -> tuple[np.ndarray, np.ndarray]:
        return self.bases.astype(np.float32), self.examples.astype(np.float32)


@dataclass(frozen=True)
class SeenWords:
    """The share of a text's words, weighed by idf², that one class has, plus that any class has.

    A word that is in n texts counts as n / (n + 1) seen. Texts come as `hashed_counts`. The tables
    have a line for each of `hashes`, and a last one for every other word.
    """

    most_in_class: ClassVar[int] = 2_000
    most_rows: ClassVar[int] = 40_000
    example_weight: ClassVar[float] = 2

    hashes: np.ndarray  # sorted
    weights: np.ndarray
    by_class: csr_array
    overall: np.ndarray  # seen in any class, less typical of the examples

    @classmethod
    def of(cls, counts: csr_array, members: csc_array, examples: np.ndarray) -> Self:
        hashes, words = np.unique(counts.indices, return_inverse=True)
        shape = (len(hashes) + 1, counts.shape[0])
        present = csc_array((np.ones(counts.nnz, np.float32), words, counts.indptr), shape)
        labelled = members.sum(axis=1) > 0
        texts, theirs = (present @ rows.astype(np.float32) for rows in (labelled, examples))
        by_class = csr_array(present @ members.astype(np.float32))
        typical = theirs / (theirs + texts * examples.sum() / labelled.sum() + 1)
        return cls(
            hashes,
            np.square(1 + np.log((1 + labelled.sum()) / (1 + texts))).astype(np.float32),
            with_values(by_class, by_class.data / (by_class.data + 1)),
            (texts / (texts + 1) - cls.example_weight * typical).astype(np.float32),
        )

    def measure(self, counts: csr_array) -> np.ndarray:
        words, rows = np.searchsorted(self.hashes, counts.indices), entry_rows(counts)
        words[np.append(self.hashes, -1)[words] != counts.indices] = len(self.hashes)
        weights = self.weights[words]
        shares = csr_array(
            (weights / np.bincount(rows, weights)[rows], words, counts.indptr),
            (counts.shape[0], len(self.weights)),
        )
        return shares @ self.overall + (shares @ self.by_class).toarray().max(axis=1)


def hashed_counts(texts: list[str], cleaning: Cleaning) -> csr_array:
    """Count each text's words by their hashes, so that one in no vocabulary counts too."""
    return count_words(texts, _lookup(cleaning), HASHES)


@lru_cache(maxsize=1)
def _lookup(cleaning: Cleaning) -> WordLookup:
    return WordLookup(cleaning, lambda word: crc32(word.encode(errors="replace")) % HASHES)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-12)


def _basis(vectors: np.ndarray) -> np.ndarray:
    points = _unit(vectors)
    ridge = np.sqrt(max(1, len(points) / SMALL_CLASS))
    root = np.linalg.cholesky(points @ points.T + ridge * np.eye(len(points)))
    return (np.linalg.inv(root).astype(np.float32) @ points).astype(np.float16)
