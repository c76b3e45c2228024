from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np
import pandas as pd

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
    tokens: Tokens,
    settings: TensorSettings,
    labels: pd.DataFrame,
    vectors: np.ndarray | None = None,
    **graphs: WordGraph,
) -> tuple[GraphTensor, dict[str, Any]]:
    """Each of `graphs` is given as `<name>_graph`."""
    named = {name.removesuffix("_graph"): graph for name, graph in graphs.items()}
    return pack_graphs(tokens, named, settings, vectors, labels)
