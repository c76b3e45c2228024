"""The labels and splits that a tensor carries for other libraries. Our models do not read them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...corpus.labels.sets import has_sets, indicator_matrix
from ...corpus.table import TEST, TRAIN, VALIDATION


@dataclass(frozen=True)
class DocumentLabels:
    """`y` is each document's position in `classes`, or -1. The rest are masks.

    With several labels a document, `y` is [documents, classes]: ones and zeros, or a row of -1.
    """

    classes: list[str]
    y: np.ndarray
    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray

    @classmethod
    def of(cls, table: pd.DataFrame) -> "DocumentLabels":
        """`table` has `split` and `label` for each document. A test label is never kept."""
        train, validation, test = (
            table["split"].to_numpy() == s for s in (TRAIN, VALIDATION, TEST)
        )
        labels = table["label"].mask(test, "")
        if has_sets(labels):
            return cls(*indicator_matrix(labels), train, validation, test)
        y, classes = pd.factorize(labels.mask(labels == ""), sort=True)
        return cls(list(classes), y, train, validation, test)
