import logging

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from graphtext.graphs.settings import SemanticSettings
from graphtext.models.results import TrainedLstm
from graphtext.models.settings import LstmSettings
from graphtext.pipelines.preprocessing.nodes import targets_of
from graphtext.text.vectors import SpacyVectors
from graphtext.text.vocabulary import Tokens

log = logging.getLogger(__name__)


def choose_vectors(model: str) -> SpacyVectors:
    return SpacyVectors(model)


def look_up_vectors(tokens: Tokens, source: SpacyVectors) -> np.ndarray:
    vectors = source.lookup(tokens.words)
    log.info("  %.1f%% of the words have a pretrained vector", 100 * vectors.any(axis=1).mean())
    return vectors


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
