"""TF-IDF weights of the edges between documents and words, and helpers for CSR matrices."""

from typing import Literal

import numpy as np
from scipy.sparse import csr_array

Layout = Literal["joint", "words"]  # of the graph tensor


def inverse_document_frequency(counts: csr_array) -> np.ndarray:
    """Return log(documents / documents with the word), unsmoothed."""
    document_frequency = np.bincount(counts.indices, minlength=counts.shape[1])
    return np.log(counts.shape[0] / np.maximum(document_frequency, 1)).astype(np.float32)


def weigh_documents(
    counts: csr_array, idf: np.ndarray, layout: Layout, pivot: float | None = None
) -> csr_array:
    """Turn word counts, [documents, words], into TF-IDF.

    - `joint`: count × idf, as in the TensorGCN paper.
    - `words`: (1 + log count) × (1 + idf), with each row divided by its L2 norm.

    With a `pivot`, a `words` row is divided by √(norm × pivot) instead. This pivoted normalisation
    suits multi-label texts, where one label's words would otherwise be diluted by the others'.
    """
    if layout == "joint":
        weights = counts.data * idf[counts.indices]
    else:
        weights, norms = _weights_and_norms(counts, idf)
        weights = weights / (np.sqrt(norms * pivot) if pivot else norms)[entry_rows(counts)]
    return with_values(counts, weights)


def mean_length(counts: csr_array, idf: np.ndarray) -> float:
    """Return the rows' mean L2 norm. As a `pivot`, it makes their mean squared norm 1."""
    return float(_weights_and_norms(counts, idf)[1].sum()) / counts.shape[0]


def _weights_and_norms(counts: csr_array, idf: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    weights = (1 + np.log(counts.data)) * (1 + idf[counts.indices])
    return weights, np.sqrt(np.bincount(entry_rows(counts), weights**2))


def entry_rows(matrix: csr_array) -> np.ndarray:
    """Return the row of each stored entry."""
    return owners(matrix.indptr)


def owners(offsets: np.ndarray) -> np.ndarray:
    """Return the span that holds each position: offsets [0, 2, 3] give [0, 0, 1]."""
    return np.repeat(np.arange(len(offsets) - 1, dtype=np.int32), np.diff(offsets))


def with_values(matrix: csr_array, values: np.ndarray) -> csr_array:
    """Return a matrix with the sparsity pattern of `matrix`, and with `values` as its data."""
    values = values.astype(np.float32, copy=False)
    return csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)
