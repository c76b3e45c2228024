"""The stages from texts to the graph tensor. They import torch only when they run."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import wraps
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from ...core.imports import import_object
from ...core.memory import falls_back_to_cpu
from ...models.targets import targets_of
from ...text.vocabulary import Tokens
from .preprocess import read_as_new
from .settings import LstmSettings, SemanticSettings, TensorSettings
from .tensor import GraphTensor, pack_graphs
from .trained_lstm import TrainedLstm
from .word_graph import WordGraph, as_word_graph


@falls_back_to_cpu
def fit_lstm(
    tokens: Tokens,
    vectors: np.ndarray,
    texts: pd.DataFrame,
    labels: pd.DataFrame,
    settings: LstmSettings,
    device: str,
) -> tuple[TrainedLstm, dict[str, list[float]]]:
    """Train the LSTM. Validation rows that `tokens` lacks are read as new texts."""
    from ...core.devices import resolve_device
    from .lstm import train_lstm

    new = read_as_new(tokens, texts, np.setdiff1d(targets_of(labels).validation, tokens.rows))
    tokens = replace(
        tokens,
        ids=np.append(tokens.ids, new.ids),
        offsets=np.append(tokens.offsets, tokens.offsets[-1] + new.offsets[1:]),
        rows=np.append(tokens.rows, new.rows),
    )
    targets = targets_of(labels.iloc[tokens.rows])
    return train_lstm(tokens, vectors, targets, settings, resolve_device(device))


@falls_back_to_cpu
def mine_semantic_graph(
    tokens: Tokens,
    lstm: TrainedLstm,
    word_vectors: np.ndarray,
    settings: SemanticSettings,
    device: str,
) -> csr_array:
    """Build the semantic graph from the LSTM's outputs."""
    from ...core.devices import resolve_device
    from .lstm import encoder
    from .semantic import semantic_graph

    encode = encoder(lstm, tokens.words, word_vectors, resolve_device(device))
    return semantic_graph(tokens, encode, settings)


def required_arguments(name: str, path: str) -> list[str]:
    """Return the names of the inputs that the builder of the graph `name`, at `path`, asks for."""
    builder = import_object(path, f"builders.{name}")
    arguments = inspect.signature(builder).parameters.values() if callable(builder) else ()
    return [argument.name for argument in arguments if argument.default is argument.empty]


def checked(name: str, builder: Callable[..., Any]) -> Callable[..., WordGraph]:
    """Wrap a builder, so that whatever it returns is checked and made symmetric."""

    @wraps(builder)
    def build(tokens: Tokens, *inputs: Any) -> WordGraph:
        return as_word_graph(name, builder(tokens, *inputs), tokens.words)

    return build


def pack_tensor(
    tokens: Tokens,
    settings: TensorSettings,
    labels: pd.DataFrame,
    vectors: np.ndarray | None = None,
    **graphs: WordGraph,
) -> tuple[GraphTensor, dict[str, Any]]:
    return pack_graphs(tokens, graphs_by_name(graphs), settings, vectors, labels)


def graphs_by_name(inputs: Mapping[str, Any]) -> dict[str, WordGraph]:
    """Pick out the word graphs among a stage's inputs. Their datasets are called NAME_graph."""
    return {k.removesuffix("_graph"): v for k, v in inputs.items() if k.endswith("_graph")}
