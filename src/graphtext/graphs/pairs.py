"""Pairs of neighbouring words, as further nodes that are joined only to their documents."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from graphtext.core.records import added_field
from graphtext.graphs.document_word import (
    inverse_document_frequency,
    mean_length,
    owners,
    weigh_documents,
    with_values,
)
from graphtext.text.vocabulary import Tokens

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
        rows = weigh_documents(_count(self.keys, ids, offsets), self.idf, "words", self.pivot)
        return with_values(rows, self.weight * rows.data)

    def words(self, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the first and the second word of each."""
        return np.divmod(self.keys[pairs], 1 << WORD_BITS)


def find_pairs(tokens: Tokens, weight: float, pivoted: bool = False) -> WordPairs | None:
    """Keep the pairs that are in the most documents. One that is in a single one says nothing."""
    keys = np.unique(_neighbours(tokens.ids, tokens.offsets)[0])
    counts = _count(keys, tokens.ids, tokens.offsets)
    holding = np.bincount(counts.indices, minlength=len(keys))
    first_left_out = np.sort(holding)[-MOST_PAIRS - 1] if len(keys) > MOST_PAIRS else 0
    kept = holding >= max(LEAST_DOCUMENTS, first_left_out + 1)
    if not kept.any():
        return None
    idf = inverse_document_frequency(counts)[kept]
    pivot = mean_length(counts[:, kept], idf) if pivoted else None
    return WordPairs(keys[kept], idf, weight, pivot)


def _neighbours(ids: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the key and the document of each pair in the running text."""
    documents = owners(offsets)
    inside = documents[1:] == documents[:-1]
    return (ids[:-1].astype(np.int64) << WORD_BITS | ids[1:])[inside], documents[1:][inside]


def _count(keys: np.ndarray, ids: np.ndarray, offsets: np.ndarray) -> csr_array:
    found, documents = _neighbours(ids, offsets)
    places = np.searchsorted(keys, found).clip(max=len(keys) - 1)
    known = keys[places] == found
    entries = (np.ones(known.sum(), np.float32), (documents[known], places[known].astype(np.int32)))
    return csr_array(entries, shape=(len(offsets) - 1, len(keys)))
