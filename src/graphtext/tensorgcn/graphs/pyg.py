"""A graph tensor as PyTorch Geometric's `HeteroData`."""

import logging
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch_geometric.data import HeteroData

from ...core.errors import GraphtextError
from ...corpus.labels.sets import indicator_matrix
from ...corpus.table import SEEN, TEST
from .labels import DocumentLabels

log = logging.getLogger(__name__)

NO_LABELS = (
    "This tensor holds no labels: an earlier version stored it, or it was built without them. "
    "Run `kedro run --pipelines=tensorgcn` again, and load the new one."
)


def hetero_data(tensor: Any, answers: pd.DataFrame | None) -> HeteroData:
    """Convert a `GraphTensor`, as its `to_pyg` describes."""
    data = HeteroData()
    word, document = data["word"], data["document"]
    document.num_nodes, word.num_nodes = tensor.documents.shape
    edges = {("word", name, "word"): graph for name, graph in tensor.graphs.items()}
    edges["document", "contains", "word"] = tensor.documents
    edges["word", "rev_contains", "document"] = tensor.documents.T
    edges |= {("document", name, "document"): g for name, g in (tensor.links or {}).items()}
    for name, members in (tensor.columns or {}).items():
        data[name].num_nodes, data[name].names = members.shape[1], list(tensor.values[name])
        edges["document", "has", name], edges[name, "rev_has", "document"] = members, members.T
    for kind, matrix in edges.items():
        entries = matrix.tocoo()
        data[kind].edge_index = torch.from_numpy(np.array(entries.coords, np.int64))
        data[kind].edge_weight = torch.tensor(entries.data)
    if tensor.features is not None:
        word.x = torch.tensor(tensor.features)
    if tensor.words is not None:
        word.words, document.row_id = list(tensor.words), torch.tensor(tensor.rows).long()

    labels = tensor.labels
    if labels is None or tensor.rows is None:
        if answers is not None:
            raise GraphtextError(NO_LABELS)
        log.warning(NO_LABELS)
        return data
    data.classes = list(labels.classes)
    y = labels.y if answers is None else _with_test_labels(labels, tensor.rows, answers)
    document.y = torch.tensor(y).long()
    masks = (labels.train, labels.validation, labels.test)
    document.train_mask, document.val_mask, document.test_mask = map(torch.tensor, masks)
    return data


def _with_test_labels(
    labels: DocumentLabels, rows: np.ndarray, answers: pd.DataFrame
) -> np.ndarray:
    mismatch = GraphtextError(
        "`answers` does not have this tensor's rows, labels and splits. Pass "
        'catalog.load("answers") from the run that made the tensor.'
    )
    if not {"split", "label"} <= set(getattr(answers, "columns", ())) or len(answers) <= rows.max():
        raise mismatch
    given = answers.iloc[rows]
    if labels.y.ndim == 1:
        y = pd.Index(labels.classes).get_indexer(given["label"])
    else:
        y = indicator_matrix(given["label"], labels.classes)[1]
    same = (y == labels.y).reshape(len(y), -1).all(axis=1)
    if not np.where(labels.test, given["split"].isin((TEST, SEEN)), same).all():
        raise mismatch
    if not labels.test.any():
        log.warning("No test document is in this tensor. Run with transductive=true to add them.")
    return y
