"""Pairs of adjacent words (bigrams). In the graph they are nodes joined only to documents."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from ..core.key_index import KeyIndex
from ..core.records import added_field
from .lookup import without_negatives
from .rare_words import is_shared
from .term_weights import inverse_document_frequency, mean_length, weigh_documents, with_values
from .vocabulary import Tokens, count_ids

MIN_DOCUMENTS = 2
MAX_PAIRS = 200_000
WORD_BITS = 32


@dataclass(frozen=True)
class WordPairs:
    """A vocabulary of word pairs. `pivot` is that of `weigh_documents`."""

    keys: np.ndarray  # sorted: the first word's id in the high bits, the second's in the low
    idf: np.ndarray
    weight: float
    pivot: float | None = added_field()

    def rows(self, ids: np.ndarray, offsets: np.ndarray) -> csr_array:
        """Return the TF-IDF matrix, [documents, pairs], with its rows scaled by `weight`."""
        rows = weigh_documents(_count(self._key_index, ids, offsets), self.idf, "words", self.pivot)
        return with_values(rows, self.weight * rows.data)

    def words(self, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the ids of each pair's first word, and of its second."""
        return np.divmod(self.keys[pairs], 1 << WORD_BITS)

    @cached_property
    def _key_index(self) -> KeyIndex:
        return _index(self.keys)


def find_pairs(tokens: Tokens, weight: float, pivoted: bool = False) -> WordPairs | None:
    """Return the pairs that are in the most documents, or None if no pair is in two."""
    keys, occurrences = np.unique(_pair_keys(tokens.ids, tokens.offsets), return_counts=True)
    keys = keys[(keys >= 0) & (occurrences >= MIN_DOCUMENTS)]  # most pairs occur only once
    counts = _count(_index(keys), tokens.ids, tokens.offsets)
    document_frequency = np.bincount(counts.indices, minlength=len(keys))
    cutoff = np.sort(document_frequency)[-MAX_PAIRS - 1] if len(keys) > MAX_PAIRS else 0
    kept = document_frequency >= max(MIN_DOCUMENTS, cutoff + 1)
    if tokens.copies is not None:
        kept &= is_shared(counts, tokens.copies)
    if not kept.any():
        return None
    idf = inverse_document_frequency(counts)[kept]
    pivot = mean_length(counts[:, kept], idf) if pivoted else None
    return WordPairs(keys[kept], idf, weight, pivot)


def _pair_keys(ids: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Return the key of the pair that each word starts, or -1 for a document's last word."""
    keys = ids.astype(np.int64) << WORD_BITS
    keys[:-1] |= ids[1:]
    keys[offsets[offsets > 0] - 1] = -1
    return keys


def _index(keys: np.ndarray) -> KeyIndex:
    return KeyIndex(keys.view(np.uint64)[:, None])


def _count(index: KeyIndex, ids: np.ndarray, offsets: np.ndarray) -> csr_array:
    columns = index.find(_pair_keys(ids, offsets).view(np.uint64)[:, None])
    return count_ids(*without_negatives(columns, offsets), len(index))
