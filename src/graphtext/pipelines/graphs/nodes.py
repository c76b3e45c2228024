from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np

from graphtext.graphs.settings import TensorSettings
from graphtext.graphs.tensor import GraphTensor, pack_graphs
from graphtext.graphs.word_graph import WordGraph, as_word_graph
from graphtext.text.vocabulary import Tokens


def checked(name: str, builder: Callable[..., Any]) -> Callable[..., WordGraph]:
    """Wrap a builder, so that whatever it returns is checked and made symmetric."""

    @wraps(builder)
    def build(tokens: Tokens, *inputs: Any) -> WordGraph:
        return as_word_graph(name, builder(tokens, *inputs), tokens.words)

    return build


def pack_tensor(
    tokens: Tokens, settings: TensorSettings, names: tuple[str, ...], *graphs: Any
) -> tuple[GraphTensor, dict[str, Any]]:
    return pack_with_vectors(tokens, settings, names, None, *graphs)


def pack_with_vectors(
    tokens: Tokens,
    settings: TensorSettings,
    names: tuple[str, ...],
    vectors: np.ndarray | None,
    *graphs: Any,
) -> tuple[GraphTensor, dict[str, Any]]:
    """`graphs` are a WordGraph for each name, and then optionally the training labels."""
    named, labels = dict(zip(names, graphs[: len(names)], strict=True)), graphs[len(names) :]
    return pack_graphs(tokens, named, settings, vectors, *labels)
