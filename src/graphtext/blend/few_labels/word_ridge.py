"""TF-IDF features of words and word pairs, for the teacher's ridge regression on words."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array, hstack

from ...models.word_scorer import Scorer
from ...text.lookup import WordLookup
from ...text.pairs import WordPairs, find_pairs
from ...text.term_weights import inverse_document_frequency, weigh_documents
from ...text.vocabulary import Tokens, index_words

PAIR_WEIGHT = 0.7


@dataclass(frozen=True)
class WordFeatures:
    """The linear model's input features, without its word graph."""

    tokens: Tokens
    idf: np.ndarray
    pairs: WordPairs | None

    @classmethod
    def of(cls, tokens: Tokens) -> Self:
        idf = inverse_document_frequency(tokens.counts())
        return cls(tokens, idf, find_pairs(tokens, PAIR_WEIGHT))

    def rows(self, texts: list[str]) -> csr_array:
        """Return the TF-IDF matrix, [texts, words + pairs]."""
        words, cleaning = self.tokens.words, self.tokens.cleaning
        ids, offsets = WordLookup(cleaning, index_words(words).get).numbers(texts)
        counts = Tokens(words, ids, offsets, np.arange(len(texts)), cleaning).counts()
        blocks = [weigh_documents(counts, self.idf, "words")]
        if self.pairs:
            blocks.append(self.pairs.rows(ids, offsets))
        return hstack(blocks, "csr")

    def scorer(self, table: np.ndarray, bias: np.ndarray) -> Scorer:
        """Return the `Scorer` that computes `rows(texts) @ table + bias` in a saved model."""
        words, pairs = np.split(table.astype(np.float32), [len(self.idf)])
        pair_table = pairs if self.pairs else None
        return Scorer(self.idf, bias.astype(np.float32), words, None, self.pairs, pair_table)
