"""Pairs of neighbouring words, as further nodes that are joined only to their documents."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from ..core.key_index import KeyIndex
from ..core.records import added_field
from .lookup import without_negatives
from .term_weights import inverse_document_frequency, mean_length, weigh_documents, with_values
from .vocabulary import Tokens, count_ids

LEAST_DOCUMENTS = 2
MOST_PAIRS = 200_000
WORD_BITS = 32


@dataclass(frozen=True)
class WordPairs:
    keys: np.ndarray  # sorted: the first word's number in the high bits, the second's in the low
    idf: np.ndarray
    weight: float
    pivot: float | None = added_field()

    def rows(self, ids: np.ndarray, offsets: np.ndarray) -> csr_array:
        """Return documents x pairs, weighed as words are, and scaled to the length `weight`."""
        rows = weigh_documents(_count(self._places, ids, offsets), self.idf, "words", self.pivot)
        return with_values(rows, self.weight * rows.data)

    def words(self, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the first and the second word of each."""
        return np.divmod(self.keys[pairs], 1 << WORD_BITS)

    @cached_property
    def _places(self) -> KeyIndex:
        return _index(self.keys)


def find_pairs(tokens: Tokens, weight: float, pivoted: bool = False) -> WordPairs | None:
    """Keep the pairs that are in the most documents. One that is in a single one says nothing."""
    keys, times = np.unique(_neighbours(tokens.ids, tokens.offsets), return_counts=True)
    keys = keys[(keys >= 0) & (times >= LEAST_DOCUMENTS)]  # most pairs are met only once
    counts = _count(_index(keys), tokens.ids, tokens.offsets)
    holding = np.bincount(counts.indices, minlength=len(keys))
    first_left_out = np.sort(holding)[-MOST_PAIRS - 1] if len(keys) > MOST_PAIRS else 0
    kept = holding >= max(LEAST_DOCUMENTS, first_left_out + 1)
    if not kept.any():
        return None
    idf = inverse_document_frequency(counts)[kept]
    pivot = mean_length(counts[:, kept], idf) if pivoted else None
    return WordPairs(keys[kept], idf, weight, pivot)


def _neighbours(ids: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Return the key of each word and the next, or -1 for the last word of a document."""
    keys = ids.astype(np.int64) << WORD_BITS
    keys[:-1] |= ids[1:]
    keys[offsets[offsets > 0] - 1] = -1
    return keys


def _index(keys: np.ndarray) -> KeyIndex:
    return KeyIndex(keys.view(np.uint64)[:, None])


def _count(index: KeyIndex, ids: np.ndarray, offsets: np.ndarray) -> csr_array:
    places = index.find(_neighbours(ids, offsets).view(np.uint64)[:, None])
    return count_ids(*without_negatives(places, offsets), len(index))
