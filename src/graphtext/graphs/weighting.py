"""From "documents in which two words are related" to edge weights."""

import numpy as np
from scipy.sparse import csr_array

from graphtext.graphs.document_word import entry_rows, with_values
from graphtext.graphs.rows import Block, build_rows, kernel
from graphtext.graphs.settings import Weighting
from graphtext.text.vocabulary import Tokens


def weigh_pairs(related: csr_array, tokens: Tokens, weighting: Weighting) -> csr_array:
    """Weigh symmetric counts c, which have no diagonal.

    `ratio`: c_ij / documents holding both words (TensorGCN, equations 3 and 4).
    `ppmi`: the positive part of log(c_ij x sum(c) / (c_i x c_j)), where c_i is a row's sum.
    """
    if weighting == "ratio":
        counts = tokens.counts()
        by_word = counts.tocsc()
        arrays = (related.indptr, related.indices, related.data)
        layout = (by_word.indptr, by_word.indices, counts.indptr, counts.indices)
        return build_rows(
            "Weighing pairs",
            len(tokens.words),
            lambda first, last: _ratio_rows(first, last, *arrays, *layout),
        )
    sums = related.astype(np.float64).sum(axis=1)
    lift = related.data * sums.sum() / (sums[entry_rows(related)] * sums[related.indices])
    weights = with_values(related, np.log(np.maximum(lift, 1))).copy()
    weights.eliminate_zeros()
    return weights


@kernel
def _ratio_rows(
    first: int,
    last: int,
    indptr: np.ndarray,
    columns: np.ndarray,
    related: np.ndarray,
    word_starts: np.ndarray,
    word_documents: np.ndarray,
    document_starts: np.ndarray,
    document_words: np.ndarray,
) -> Block:
    values = np.empty(indptr[last] - indptr[first], np.float32)
    both = np.zeros(len(indptr) - 1, np.int32)
    for word in range(first, last):
        row = columns[indptr[word] : indptr[word + 1]]
        both[row] = 0  # other entries hold leftovers, and are not read
        for document in word_documents[word_starts[word] : word_starts[word + 1]]:
            for other in document_words[document_starts[document] : document_starts[document + 1]]:
                both[other] += 1
        for entry in range(indptr[word], indptr[word + 1]):
            values[entry - indptr[first]] = related[entry] / both[columns[entry]]
    return np.diff(indptr[first : last + 1]), columns[indptr[first] : indptr[last]], values
