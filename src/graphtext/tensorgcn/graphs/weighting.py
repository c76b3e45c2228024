"""Edge weights, from the number of documents in which two words are related."""

import numpy as np
from scipy.sparse import csr_array

from ...text.term_weights import with_values
from ...text.vocabulary import Tokens
from .adjacency import row_sums
from .rows import Block, Parts, build_rows, kernel, rows_of, span_lengths
from .sequential import sequential_graph
from .settings import Weighting, WindowSettings

Pattern = tuple[np.ndarray, np.ndarray]  # `Parts` with no values


def weigh_pairs(
    related: csr_array, tokens: Tokens, weighting: Weighting, pmi_window: int | None = None
) -> csr_array:
    """Weigh symmetric counts c, which have no diagonal.

    `ratio`: c_ij / documents holding both words (TensorGCN, equations 3 and 4).
    `ppmi`: the positive part of log(c_ij x sum(c) / (c_i x c_j)), where c_i is a row's sum.
    `count`: c_ij / the largest c.

    With `pmi_window` the result is that window's sequential graph, in which a related pair has
    its weight from here. TensorGCN's released code builds its graphs so.
    """
    if pmi_window:
        pmi = sequential_graph(tokens, WindowSettings(pmi_window))
        weights = weigh_pairs(related, tokens, weighting)
        return pmi - pmi * (related > 0) + weights * (pmi > 0)
    if weighting == "count":
        return with_values(related, related.data / related.data.max(initial=1))
    parts = (related.indptr, related.indices, related.data)
    if weighting == "ratio":
        counts = tokens.counts()
        patterns = [(matrix.indptr, matrix.indices) for matrix in (counts.tocsc(), counts)]
        rows = rows_of(_ratio_rows, parts, *patterns)
    else:
        sums = row_sums(related.indptr, related.data)
        rows = rows_of(_ppmi_rows, parts, sums, sums.sum())
    return build_rows("Weighing pairs", len(tokens.words), rows, here=weighting == "ppmi")


@kernel
def _ppmi_rows(first: int, last: int, counts: Parts, sums: np.ndarray, total: float) -> Block:
    indptr, others, related = counts
    room = indptr[last] - indptr[first]
    columns, values = np.empty(room, np.int32), np.empty(room, np.float32)
    lengths, size = np.zeros(last - first, np.int64), 0
    for word in range(first, last):
        for entry in range(indptr[word], indptr[word + 1]):
            lift = related[entry] * total / (sums[word] * sums[others[entry]])
            if lift > 1:
                columns[size], values[size] = others[entry], np.log(lift)
                size += 1
                lengths[word - first] += 1
    return lengths, columns[:size], values[:size]


@kernel
def _ratio_rows(
    first: int, last: int, counts: Parts, by_word: Pattern, by_document: Pattern
) -> Block:
    indptr, columns, related = counts
    word_starts, word_documents = by_word
    document_starts, document_words = by_document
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
    return span_lengths(indptr, first, last), columns[indptr[first] : indptr[last]], values
