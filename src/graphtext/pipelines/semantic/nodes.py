import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from graphtext.graphs.settings import SemanticSettings
from graphtext.models.results import TrainedLstm
from graphtext.models.targets import targets_of
from graphtext.models.tensorgcn.settings import LstmSettings
from graphtext.text.vectors.sources import WordVectors, open_vectors
from graphtext.text.vocabulary import Tokens


def choose_vectors(model: str | None, language: str | None = None) -> WordVectors:
    return open_vectors(model, language)


def look_up_vectors(tokens: Tokens, source: WordVectors) -> np.ndarray:
    return source.lookup(tokens.words)


def fit_lstm(
    tokens: Tokens, vectors: np.ndarray, labels: pd.DataFrame, settings: LstmSettings, device: str
) -> tuple[TrainedLstm, dict[str, list[float]]]:
    from graphtext.core.devices import resolve_device
    from graphtext.models.tensorgcn.lstm import train_lstm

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
    from graphtext.models.tensorgcn.lstm import mine_graph

    return mine_graph(tokens, lstm, word_vectors, settings, device)
