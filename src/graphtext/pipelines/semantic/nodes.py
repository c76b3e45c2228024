import logging
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from graphtext.graphs.settings import SemanticSettings
from graphtext.models.results import TrainedLstm
from graphtext.models.settings import LstmSettings
from graphtext.pipelines.preprocessing.nodes import targets_of
from graphtext.text.vectors.sources import PAPER_WIDTH, WordVectors, open_vectors
from graphtext.text.vocabulary import Tokens

log = logging.getLogger(__name__)

POOR_COVERAGE = 0.5


def choose_vectors(model: str | None, language: str | None = None) -> WordVectors:
    return open_vectors(model, language)


def look_up_vectors(tokens: Tokens, source: WordVectors) -> np.ndarray:
    return source.lookup(tokens.words)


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


def fit_lstm(
    tokens: Tokens, vectors: np.ndarray, labels: pd.DataFrame, settings: LstmSettings, device: str
) -> tuple[TrainedLstm, dict[str, list[float]]]:
    from graphtext.core.devices import resolve_device
    from graphtext.models.lstm import train_lstm

    return train_lstm(
        tokens, vectors, targets_of(labels.iloc[tokens.rows]), settings, resolve_device(device)
    )


def mine_semantic_graph(
    tokens: Tokens,
    lstm: TrainedLstm,
    word_vectors: np.ndarray,
    settings: SemanticSettings,
    device: str,
) -> csr_array:
    from graphtext.core.devices import resolve_device
    from graphtext.graphs.semantic import semantic_graph
    from graphtext.models.lstm import encoder

    encode = encoder(lstm, tokens.words, word_vectors, resolve_device(device))
    return semantic_graph(tokens, encode, settings)
