"""Familiarity: how well the labelled texts of a single class account for a new text.

`EmbeddingFamiliarity` measures it on an encoder's embeddings, and `WordFamiliarity` on words. Both
are fitted from:

- `membership`, a [rows, classes] matrix that is 1 where a row belongs to a class.
- `is_example`, which marks the rows that are examples of out-of-scope texts. Resembling those
  lowers a text's familiarity.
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

SMALL_CLASS_ROWS = 10  # the ridge penalty is 1 up to this size, and then grows as its square root
BLOCK_SIZE = 512  # texts measured at once, which bounds memory
HASH_BUCKETS = 2**31 - 1


@dataclass(frozen=True)
class EmbeddingFamiliarity:
    """The squared length of a unit embedding q's ridge projection onto a class's embeddings Z.

    That is qᵀ Zᵀ (Z Zᵀ + λI)⁻¹ Z q, for the class where it is largest. With the Cholesky factor L
    Lᵀ = Z Zᵀ + λI it equals ‖L⁻¹ Z q‖², so only each class's basis L⁻¹ Z is stored.
    """

    max_rows_per_class: ClassVar[int] = 100
    max_rows: ClassVar[int] = 16_384
    example_weight: ClassVar[float] = 0.5

    bases: np.ndarray  # [rows, width]: the classes' bases, stacked
    starts: np.ndarray  # [classes]: each class's first row in `bases`
    examples: np.ndarray  # [examples, width]: the basis of the out-of-scope examples

    @classmethod
    def fit(cls, embeddings: np.ndarray, membership: csc_array, is_example: np.ndarray) -> Self:
        rows_by_class = np.split(membership.indices, membership.indptr[1:-1])
        bases = [_basis(embeddings[rows]) for rows in rows_by_class if len(rows)]
        starts = np.cumsum([0, *map(len, bases[:-1])])
        return cls(np.concatenate(bases), starts, _basis(embeddings[is_example]))

    def measure(self, embeddings: np.ndarray) -> np.ndarray:
        bases, examples = self._in_float32
        points, best = _normalise(embeddings), []
        for block in np.split(points, range(BLOCK_SIZE, len(points), BLOCK_SIZE)):
            by_class = np.add.reduceat(np.square(block @ bases.T), self.starts, axis=1)
            best.append(by_class.max(1))
        return np.concatenate(best) - self.example_weight * np.square(points @ examples.T).sum(1)

    @cached_property
    def _in_float32(self) -> tuple[np.ndarray, np.ndarray]:
        return self.bases.astype(np.float32), self.examples.astype(np.float32)


@dataclass(frozen=True)
class WordFamiliarity:
    """The share of a text's words that its best class has seen, plus the share that any class has.

    Words are weighted by idf², and a word that is in n texts counts as n / (n + 1) seen. Texts are
    given as `hashed_counts`. Each table has a row for each of `hashes`, and a last row for all
    other words.
    """

    max_rows_per_class: ClassVar[int] = 2_000
    max_rows: ClassVar[int] = 40_000
    example_weight: ClassVar[float] = 2

    hashes: np.ndarray  # [words], sorted
    weights: np.ndarray  # [words + 1]: idf²
    by_class: csr_array  # [words + 1, classes]: how far each class has seen the word
    overall: np.ndarray  # [words + 1]: how far any class has, minus a penalty for example words

    @classmethod
    def fit(cls, counts: csr_array, membership: csc_array, is_example: np.ndarray) -> Self:
        hashes, words = np.unique(counts.indices, return_inverse=True)
        shape = (len(hashes) + 1, counts.shape[0])
        occurs = csc_array((np.ones(counts.nnz, np.float32), words, counts.indptr), shape)
        is_labelled = membership.sum(axis=1) > 0

        # The number of texts that hold each word.
        in_labelled = occurs @ is_labelled.astype(np.float32)
        in_examples = occurs @ is_example.astype(np.float32)
        in_class = csr_array(occurs @ membership.astype(np.float32))

        idf = 1 + np.log((1 + is_labelled.sum()) / (1 + in_labelled))
        expected_in_examples = in_labelled * is_example.sum() / is_labelled.sum()
        penalty = cls.example_weight * (in_examples / (in_examples + expected_in_examples + 1))
        return cls(
            hashes=hashes,
            weights=np.square(idf).astype(np.float32),
            by_class=with_values(in_class, in_class.data / (in_class.data + 1)),
            overall=(in_labelled / (in_labelled + 1) - penalty).astype(np.float32),
        )

    def only(self, hashes: np.ndarray) -> Self:
        """Forget all other words. A hash keeps no secret, as any guess at it can be tried."""
        kept = np.flatnonzero(np.isin(self.hashes, hashes))
        rows = np.append(kept, len(self.hashes))
        tables = (table[rows] for table in (self.weights, self.by_class, self.overall))
        return type(self)(self.hashes[kept], *tables)

    def measure(self, counts: csr_array) -> np.ndarray:
        words, rows = np.searchsorted(self.hashes, counts.indices), entry_rows(counts)
        is_unseen = np.append(self.hashes, -1)[words] != counts.indices
        words[is_unseen] = len(self.hashes)
        weights = self.weights[words]
        shares = csr_array(
            (weights / np.bincount(rows, weights)[rows], words, counts.indptr),
            (counts.shape[0], len(self.weights)),
        )
        return shares @ self.overall + (shares @ self.by_class).toarray().max(axis=1)


def hashed_counts(texts: list[str], cleaning: Cleaning) -> csr_array:
    """Count each text's words by their hashes, so that out-of-vocabulary words count too."""
    return count_words(texts, _hashing_lookup(cleaning), HASH_BUCKETS)


@lru_cache(maxsize=1)
def _hashing_lookup(cleaning: Cleaning) -> WordLookup:
    return WordLookup(cleaning, word_hash)


def word_hash(word: str) -> int:
    return crc32(word.encode(errors="replace")) % HASH_BUCKETS


def _normalise(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-12)


def _basis(embeddings: np.ndarray) -> np.ndarray:
    """Return L⁻¹ Z, in float16 to keep the saved model small."""
    points = _normalise(embeddings)
    ridge = np.sqrt(max(1, len(points) / SMALL_CLASS_ROWS))
    factor = np.linalg.cholesky(points @ points.T + ridge * np.eye(len(points)))
    return (np.linalg.inv(factor).astype(np.float32) @ points).astype(np.float16)
