"""The stage that keeps the graphs for the saved model. `viewing.py` explains its inputs."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from ..models.targets import targets_of
from .column_views import ColumnViews
from .columns import ColumnGraph
from .holdouts import RowCells, all_known
from .link_views import LinkViews
from .links import LinkGraph
from .model import Relations, checksums_of
from .viewing import Graph, centred_messages
from .weights import Weights


def pack_relations(
    inputs: Any,
    tables: np.ndarray,
    labels: pd.DataFrame,
    cells: RowCells,
    texts: pd.DataFrame,
    weights: Weights,
    **named: Graph,
) -> Relations:
    """Fit the graphs that are used to every row but the test set's, and to all of their labels."""
    graphs, targets = list(named.values()), targets_of(labels)
    known = all_known(labels, targets)
    messages, centres = centred_messages(inputs, tables[-1], known)
    links, columns, link_tables = [], [], []
    for number in np.flatnonzero(weights.used):
        graph, table = graphs[number], number % len(messages)
        if isinstance(graph, LinkGraph):
            links.append(LinkViews.fit(graph, known, messages[table][known.rows]))
            link_tables.append(table)
        else:
            columns.append(ColumnViews.fit(graph, known, messages[table][known.rows]))
    if len(weights.neutral) < len(targets.classes):  # the test set had a class of its own
        neutral = known.neutral_logits
        weights = replace(weights, neutral=neutral, shift=0 * neutral)
    rows, link_tables = known.rows if links else known.rows[:0], list(dict.fromkeys(link_tables))
    return Relations(
        id_column=cells.id_column,
        link_types=[graph.name for graph in graphs if isinstance(graph, LinkGraph)],
        column_names=[graph.name for graph in graphs if isinstance(graph, ColumnGraph)],
        ids=[cells.ids[row] for row in rows.tolist()],
        checksums=checksums_of(texts["text"].iloc[rows].tolist()),
        labels=csr_array(known.indicators[: len(rows)]),
        links=links,
        columns=columns,
        tables=tables[-1][link_tables],
        centres=centres[link_tables],
        weights=weights.only_used(),
    )
