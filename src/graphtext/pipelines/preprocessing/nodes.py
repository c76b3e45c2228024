import numpy as np
import pandas as pd

from graphtext.corpus.table import TEST, TRAIN, VALIDATION
from graphtext.models.targets import Targets
from graphtext.text.vocabulary import Tokens, TokenSettings, tokenize


def preprocess(
    texts: pd.DataFrame, labels: pd.DataFrame, settings: TokenSettings, transductive: bool
) -> Tokens:
    """Choose the graph's documents. Test documents are among them only when `transductive`."""
    rows = np.flatnonzero((labels["split"] != TEST) | transductive)
    return tokenize(texts["text"].iloc[rows].tolist(), rows, settings)


def targets_of(labels: pd.DataFrame) -> Targets:
    """`labels` has a line for each document that the model is given."""
    y, classes = pd.factorize(labels["label"].mask(labels["label"] == ""), sort=True)
    train, validation = (np.flatnonzero(labels["split"] == name) for name in (TRAIN, VALIDATION))
    return Targets(list(classes), y, train, validation)
