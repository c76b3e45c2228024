"""Weights of the edges between documents and words."""

from typing import Literal

import numpy as np
from scipy.sparse import csr_array

Layout = Literal["joint", "words"]  # of the graph tensor


def inverse_document_frequency(counts: csr_array) -> np.ndarray:
    """Return log(documents / documents with the word), unsmoothed."""
    holding = np.bincount(counts.indices, minlength=counts.shape[1])
    return np.log(counts.shape[0] / np.maximum(holding, 1)).astype(np.float32)


def weigh_documents(
    counts: csr_array, idf: np.ndarray, layout: Layout, pivot: float | None = None
) -> csr_array:
    """Return each document's row.

    `joint`: count x idf. `words`: (1 + log count) x (1 + idf), scaled to unit length.
    With a `pivot` it is divided by √(length x pivot) instead, so that a word that speaks for one
    label is less drowned by those that speak for the others.
    """
    if layout == "joint":
        weights = counts.data * idf[counts.indices]
    else:
        weights, lengths = _weights_and_lengths(counts, idf)
        weights = weights / (np.sqrt(lengths * pivot) if pivot else lengths)[entry_rows(counts)]
    return with_values(counts, weights)


def mean_length(counts: csr_array, idf: np.ndarray) -> float:
    """Return the pivot at which the rows' squared length is 1 on average."""
    return float(_weights_and_lengths(counts, idf)[1].sum()) / counts.shape[0]


def _weights_and_lengths(counts: csr_array, idf: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    weights = (1 + np.log(counts.data)) * (1 + idf[counts.indices])
    return weights, np.sqrt(np.bincount(entry_rows(counts), weights**2))


def entry_rows(matrix: csr_array) -> np.ndarray:
    """Return the row of each stored entry."""
    return owners(matrix.indptr)


def owners(offsets: np.ndarray) -> np.ndarray:
    """Return which span of `offsets` holds each position."""
    return np.repeat(np.arange(len(offsets) - 1, dtype=np.int32), np.diff(offsets))


def with_values(matrix: csr_array, values: np.ndarray) -> csr_array:
    """Return a matrix that shares `matrix`'s pattern and holds `values`."""
    values = values.astype(np.float32, copy=False)
    return csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)
