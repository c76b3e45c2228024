"""The draft: the graphs without the validation documents, which it then reads as new texts.

A document in the graphs helps to decide which words and word pairs are kept, their IDF, and their
edges. A new text gets no such help, so that document's score would be too high. Hyperparameters
and calibration therefore come from the draft. A transductive run has no draft, because its test
documents are in the graphs too, as in the paper.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.sparse import vstack

from ..corpus.table import VALIDATION
from ..models.targets import Targets, targets_of
from ..text.term_weights import weigh_documents
from ..text.vocabulary import Tokens
from .graphs.preprocess import read_as_new
from .graphs.tensor import GraphTensor


@dataclass(frozen=True)
class Draft:
    """What a trainer chooses on.

    Attributes:
        tensor: In the `words` layout documents are not nodes, so the validation documents are its
            last rows. In the `joint` layout they are left out, or they would change the words.
        targets: The labels of the graphs' documents, and then of the validation documents.
        validation: The validation documents, in the draft's vocabulary.
    """

    tensor: GraphTensor
    targets: Targets
    validation: Tokens

    @classmethod
    def of(
        cls, tensor: GraphTensor, tokens: Tokens, texts: pd.DataFrame, labels: pd.DataFrame
    ) -> Self:
        """Add the validation rows of `texts` to a `tensor` and `tokens` that lack them."""
        new = read_as_new(tokens, texts, np.flatnonzero(labels["split"] == VALIDATION))
        if tensor.layout == "words" and len(new):
            rows = weigh_documents(new.counts(), tensor.idf, tensor.layout, tensor.pivot)
            tensor = replace(tensor, documents=vstack([tensor.documents, rows], "csr"))
            if tensor.pairs:
                rows = tensor.pairs.rows(new.ids, new.offsets)
                tensor = replace(tensor, pair_rows=vstack([tensor.pair_rows, rows], "csr"))
        return cls(tensor, targets_of(labels.iloc[np.append(tokens.rows, new.rows)]), new)
