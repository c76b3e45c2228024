"""How well pretrained vectors cover a vocabulary."""

import logging
from typing import Any

import numpy as np

from graphtext.text.vectors.sources import PAPER_WIDTH
from graphtext.text.vocabulary import Tokens

log = logging.getLogger(__name__)

POOR_COVERAGE = 0.5


def summarise_vectors(tokens: Tokens, vectors: np.ndarray, name: str | None) -> dict[str, Any]:
    """Coverage is of the vocabulary's words, and of the running text."""
    known, width = np.count_nonzero(vectors, axis=1) > 0, vectors.shape[1]
    coverage = float(known[tokens.ids].mean())
    if name is None:
        log.warning(
            "There are no pretrained word vectors, so the LSTM learns its own. To give it some, "
            "set vectors to a spaCy model, or to a GloVe, word2vec or fastText file."
        )
    elif coverage < POOR_COVERAGE:
        log.warning(
            "Only %.0f%% of the running words have a vector in %s. It may be for another "
            "language: check --language and the parameter vectors.",
            *(100 * coverage, name),
        )
    if width != PAPER_WIDTH:
        log.warning(
            "The vectors in %s are %d wide, where the paper's are %d. The LSTM's input follows.",
            *(name, width, PAPER_WIDTH),
        )
    return {"width": width, "word_coverage": float(known.mean()), "token_coverage": coverage}
