"""The first stage of the word graphs: choosing their documents, and splitting those into words."""

import numpy as np
import pandas as pd

from ...corpus.table import TEST, VALIDATION
from ...text.lookup import WordLookup
from ...text.vocabulary import Tokens, TokenSettings, index_words, tokenize


def preprocess(
    texts: pd.DataFrame, labels: pd.DataFrame, settings: TokenSettings, transductive: bool
) -> Tokens:
    """Choose the graph's documents. Test documents are among them only when `transductive`."""
    rows = np.flatnonzero((labels["split"] != TEST) | transductive)
    return tokenize(texts["text"].iloc[rows].tolist(), rows, settings)


def preprocess_draft(texts: pd.DataFrame, labels: pd.DataFrame, settings: TokenSettings) -> Tokens:
    """Choose the draft's documents: all but the validation and test documents."""
    rows = np.flatnonzero(~labels["split"].isin((VALIDATION, TEST)))
    return tokenize(texts["text"].iloc[rows].tolist(), rows, settings)


def read_as_new(tokens: Tokens, texts: pd.DataFrame, rows: np.ndarray) -> Tokens:
    """Return these `rows` in the vocabulary of `tokens`, without the words that it lacks."""
    lookup = WordLookup(tokens.cleaning, index_words(tokens.words).get)
    ids, offsets = lookup.numbers(texts["text"].iloc[rows].tolist())
    return Tokens(tokens.words, ids, offsets, rows, tokens.cleaning)
