"""The first stage of the word graphs: choosing their documents, and splitting those into words."""

import numpy as np
import pandas as pd

from ...corpus.table import TEST
from ...text.vocabulary import Tokens, TokenSettings, tokenize


def preprocess(
    texts: pd.DataFrame, labels: pd.DataFrame, settings: TokenSettings, transductive: bool
) -> Tokens:
    """Choose the graph's documents. Test documents are among them only when `transductive`."""
    rows = np.flatnonzero((labels["split"] != TEST) | transductive)
    return tokenize(texts["text"].iloc[rows].tolist(), rows, settings)
