"""TensorGCN's stages for links and columns. They import torch only when they train."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from ..core.memory import falls_back_to_cpu
from ..models.results import Fits
from ..models.targets import targets_of
from ..relations.columns import ColumnGraph
from ..relations.holdouts import Holdout, held_out_parts
from ..relations.links import LinkGraph
from ..text.term_weights import weigh_documents
from ..text.vocabulary import Tokens
from .graphs.preprocess import read_as_new
from .graphs.tensor import GraphTensor
from .settings import ModelSettings, TrainingSettings


def add_slices(tensor: GraphTensor, **graphs: LinkGraph | ColumnGraph) -> GraphTensor:
    """Add the user's graphs, among the tensor's documents, under their datasets' names."""
    assert tensor.rows is not None
    links, columns, values = {}, {}, {}
    for name, graph in graphs.items():
        if isinstance(graph, LinkGraph):
            links[name] = graph.adjacency[tensor.rows][:, tensor.rows]
        else:
            columns[name], values[name] = graph.among(tensor.rows)
    return replace(tensor, links=links, columns=columns, values=values)


def weigh_words(tensor: GraphTensor, tokens: Tokens, texts: pd.DataFrame) -> csr_array:
    """Return the `inputs` of `relations.viewing`: every row's TF-IDF, as a saved model reads it."""
    counts = read_as_new(tokens, texts, np.arange(len(texts))).counts()
    return weigh_documents(counts, tensor.idf, "words", tensor.pivot)


@falls_back_to_cpu
def train_slices(
    tensor: GraphTensor,
    inputs: csr_array,
    labels: pd.DataFrame,
    fits: Fits,
    model: ModelSettings,
    training: TrainingSettings,
    device: str,
    *,
    is_refit: bool,
) -> np.ndarray:
    """Return the `tables` of `relations.viewing`, with one for each graph.

    The network trains for as many epochs as the one without further slices chose. It always has
    the `words` layout, in which a new document is scored exactly. A refit needs only the last part.
    """
    from .slices import SliceTrainer, message_tables, with_empty_slices

    assert tensor.rows is not None
    members, every = tensor.rows, targets_of(labels)
    tensor = replace(tensor, layout="words", documents=inputs[members], pairs=None, pair_rows=None)
    linear = {"last_activation": False, "shortcut": False, "merge": None}
    model = replace(model, normalise=True, initial_score_std=None, **linear)  # type: ignore[arg-type]
    word_graphs, tensor = len(tensor.graphs), with_empty_slices(tensor)
    tables, first = [], fits.seeds[0]
    for part in held_out_parts(labels)[-1 if is_refit else 0 :]:
        y = every.y[members]
        y[~np.isin(members, Holdout.of(part, labels, every).known.rows)] = -1
        trainer = SliceTrainer.on_device(tensor, replace(every, y=y), model, training, device)
        tables.append(message_tables(*trainer.train_again(first.choices, first.seed))[word_graphs:])
    return np.stack(tables)
