"""The syntactic graph: words joined by a dependency (TensorGCN, equation 4)."""

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np
import pandas as pd
from scipy.sparse import coo_array, csr_array

from ...core.executors import map_shards
from ...text.tokens import Cleaning
from ...text.vocabulary import Tokens, count_known_words, index_words
from .settings import SyntacticSettings
from .weighting import weigh_pairs

SHARD_DEPENDENCIES = 1_000_000

Shard = tuple[pd.DataFrame, np.ndarray, csr_array]  # dependencies, their documents, those counts


def syntactic_graph(
    tokens: Tokens, dependencies: pd.DataFrame, settings: SyntacticSettings
) -> csr_array:
    """Join two words by the number of documents in which a dependency links them.

    The parser read the original text, so each of its tokens is cleaned as the documents were.
    One that falls into several words, such as "and/or", passes its dependencies to each.
    """
    count = partial(_count_pairs, index_words(tokens.words), tokens.cleaning)
    upper = _total(map_shards(count, _shards(tokens, dependencies)), len(tokens.words))
    return weigh_pairs(upper + upper.T, tokens, settings.weighting, settings.pmi_window)


def _shards(tokens: Tokens, dependencies: pd.DataFrame) -> Iterator[Shard]:
    """Split the dependencies into shards of whole documents, as a pair counts once in each."""
    document, counts = tokens.documents_of(dependencies["row"].to_numpy()), tokens.counts()
    order = np.argsort(document, kind="stable")[np.count_nonzero(document < 0) :]
    document, start = document[order], 0
    while start < len(order):
        first, last = document[start], document[min(start + SHARD_DEPENDENCIES, len(order)) - 1]
        end = int(np.searchsorted(document, last, "right"))
        lines = dependencies[["head", "dependent"]].take(order[start:end])
        yield lines, document[start:end] - first, counts[first : last + 1]
        start = end


def _total(partial_counts: Iterable[csr_array], size: int) -> csr_array:
    """Add up counts as they arrive. Merging those of similar size keeps time and memory linear."""
    sums = [csr_array((size, size), dtype=np.float32)]
    for counts in partial_counts:
        while sums and sums[-1].nnz <= 2 * counts.nnz:
            counts = counts + sums.pop()
        sums.append(counts)
    return sum(sums[-2::-1], sums[-1])


def _count_pairs(index: dict[str, int], cleaning: Cleaning, shard: Shard) -> csr_array:
    """Count the documents in which each pair is linked, as an upper triangular matrix."""
    (dependencies, document, counts), size = shard, len(index)
    codes, spellings = pd.factorize(pd.concat([dependencies["head"], dependencies["dependent"]]))
    words_of = count_known_words(spellings, cleaning, index)
    head, dependent = codes.reshape(2, -1)

    line, left = words_of[head].tocoo().coords
    pair, right = words_of[dependent[line]].tocoo().coords
    document, left = document[line][pair], left[pair]
    if not len(document):
        return csr_array((size, size), dtype=np.float32)

    # A piece of a masked address, say, is a word of the vocabulary but not of this document.
    real = (left != right) & (counts[document, left] > 0) & (counts[document, right] > 0)
    found = pd.DataFrame(
        {"document": document, "low": np.minimum(left, right), "high": np.maximum(left, right)}
    )[real].drop_duplicates()
    ends = (found["low"].to_numpy(np.int32), found["high"].to_numpy(np.int32))
    return coo_array((np.ones(len(found), np.float32), ends), shape=(size, size)).tocsr()
