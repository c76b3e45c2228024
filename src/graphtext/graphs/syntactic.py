"""The syntactic graph: words joined by a dependency (TensorGCN, equation 4)."""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array, csr_array

from graphtext.graphs.settings import SyntacticSettings
from graphtext.graphs.weighting import weigh_pairs
from graphtext.text.vocabulary import Tokens, count_known_words, index_words


def syntactic_graph(
    tokens: Tokens, dependencies: pd.DataFrame, settings: SyntacticSettings
) -> csr_array:
    """Weigh the documents in which two words have a dependency, either way round.

    The parser read the original text, so each of its tokens is cleaned as the documents were.
    One that falls into several words, such as "and/or", passes its dependencies to each.
    """
    size = len(tokens.words)
    document = tokens.documents_of(dependencies["row"].to_numpy())
    codes, spellings = pd.factorize(pd.concat([dependencies["head"], dependencies["dependent"]]))
    words_of = count_known_words(spellings, tokens.cleaning, index_words(tokens.words))
    head, dependent = codes.reshape(2, -1)[:, document >= 0]
    document = document[document >= 0]

    line, left = words_of[head].tocoo().coords
    pair, right = words_of[dependent[line]].tocoo().coords
    document, left = document[line][pair], left[pair]
    if not len(document):
        return csr_array((size, size), dtype=np.float32)

    # A piece of a masked address, say, is a word of the vocabulary but not of this document.
    counts = tokens.counts()
    real = (left != right) & (counts[document, left] > 0) & (counts[document, right] > 0)
    found = pd.DataFrame(
        {"document": document, "low": np.minimum(left, right), "high": np.maximum(left, right)}
    )[real].drop_duplicates()
    ends = (found["low"].to_numpy(np.int32), found["high"].to_numpy(np.int32))
    upper = coo_array((np.ones(len(found), np.float32), ends), shape=(size, size)).tocsr()
    return weigh_pairs(upper + upper.T, tokens, settings.weighting)
