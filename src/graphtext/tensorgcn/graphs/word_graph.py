"""A word graph: what a builder returns, checked and made symmetric."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array, diags_array, issparse

from ...core.errors import GraphtextError
from ...core.records import added_field
from .rows import kernel


@dataclass(frozen=True)
class WordGraph:
    """Symmetric, non-negative weights between `words`, with no diagonal.

    Only a graph stored by version 0.2.0 has a `share`: the part of the corpus that it read.
    """

    words: list[str]
    weights: csr_array
    share: float | None = added_field()

    def neighbours(self, word: int, count: int) -> list[tuple[str, float]]:
        """Return a word's strongest edges."""
        row = self.weights[[word]]
        order = np.argsort(-row.data, kind="stable")[:count]
        return [(self.words[row.indices[entry]], float(row.data[entry])) for entry in order]

    def preview(self) -> dict[str, list[object]]:
        degrees = np.diff(self.weights.indptr)
        top = np.argsort(-degrees, kind="stable")[:50]
        return {
            "word": [self.words[word] for word in top],
            "edges": degrees[top].tolist(),
            "strongest": [", ".join(w for w, _ in self.neighbours(word, 5)) for word in top],
        }


def as_word_graph(name: str, matrix: Any, words: list[str]) -> WordGraph:
    """Drop the diagonal, and give each pair the larger weight of its two directions."""
    size = len(words)
    if not (issparse(matrix) or isinstance(matrix, np.ndarray)) or matrix.shape != (size, size):
        got = f"{type(matrix).__name__} of shape {getattr(matrix, 'shape', None)}"
        raise GraphtextError(
            f"The builder of the graph '{name}' returned a {got}. It must return a {size} x "
            f"{size} SciPy sparse matrix, with a row and a column for each of tokens.words."
        )
    weights = compact(matrix)
    if not np.isfinite(weights.data).all() or (weights.data < 0).any():
        raise GraphtextError(
            f"The builder of the graph '{name}' returned negative or non-finite weights. "
            "Drop those edges, or clip them at zero."
        )
    if _is_symmetric_without_loops(weights.indptr, weights.indices, weights.data):
        return WordGraph(words, weights)
    if weights.diagonal().any():
        weights = weights - diags_array(weights.diagonal())
    return WordGraph(words, compact(weights.maximum(weights.T)))


@kernel
def _is_symmetric_without_loops(
    indptr: np.ndarray, columns: np.ndarray, values: np.ndarray
) -> bool:
    """Say, with no transposed copy, whether sorted rows are symmetric, with no zero or loop."""
    mirror = indptr[:-1].copy()  # each row's first entry that no earlier row has matched
    for word in range(len(mirror)):
        for entry in range(mirror[word], indptr[word + 1]):
            other = columns[entry]
            twin = mirror[other]
            if other <= word or twin == indptr[other + 1] or columns[twin] != word:
                return False
            if values[twin] != values[entry] or values[entry] == 0:
                return False
            mirror[other] += 1
    return True


def compact(matrix: Any) -> csr_array:
    """Return float32 rows with sorted 32-bit indices, which is what the kernels expect."""
    matrix = csr_array(matrix, dtype=np.float32)
    matrix.sum_duplicates()
    indices, indptr = (a.astype(np.int32, copy=False) for a in (matrix.indices, matrix.indptr))
    return csr_array((matrix.data, indices, indptr), shape=matrix.shape)
