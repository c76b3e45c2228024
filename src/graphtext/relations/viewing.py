"""The stage that finds what the graphs say of each held-out row.

A model supplies `inputs`, with a row for each document, and `tables`, which turn those into
messages. `tables` is [parts, graphs or 1, inputs, message]. It has an entry for each of
`held_out_parts`, learned without that part's labels. A stage takes the graphs by their datasets'
names, with the links first.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..core.errors import GraphtextError
from ..models.targets import targets_of
from .column_views import ColumnViews
from .columns import ColumnGraph
from .holdouts import Holdout, RowCells, held_out_parts
from .link_views import LinkViews
from .links import LinkGraph
from .views import VIEWS, Known, Views

Graph = LinkGraph | ColumnGraph

MIN_AGREEMENT = 4  # standard errors, for a graph to be plausible
MIN_UNLABELLED, MAX_UNLABELLED = 200, 5000  # the size of the sample of unlabelled rows


@dataclass(frozen=True)
class GraphViews:
    """What the graphs say of the held-out rows, the test rows and some unlabelled ones."""

    rows: np.ndarray  # [rows]: sorted
    values: np.ndarray
    present: np.ndarray
    messages: np.ndarray  # [rows, classes]: each row's own
    is_links: np.ndarray  # [graphs]
    unlabelled: np.ndarray  # those of `rows` that have no label, and are not test rows

    def at(self, rows: np.ndarray) -> Views:
        return Views(self.values, self.present).at(np.searchsorted(self.rows, rows))

    def is_plausible(self, rows: np.ndarray) -> np.ndarray:
        """Return whether each graph joins these rows to texts like their own. It needs no label."""
        at = np.searchsorted(self.rows, rows)
        plausible = np.zeros(len(self.is_links), bool)
        for graph in range(len(plausible)):
            if len(related := at[self.present[at, graph]]) > MIN_AGREEMENT**2:
                own, theirs = self.messages[related], self.values[related, graph, 0]
                products = ((own - own.mean(0)) * (theirs - theirs.mean(0))).sum(1, dtype=float)
                error = products.std() / np.sqrt(len(products))
                plausible[graph] = products.mean() > MIN_AGREEMENT * error
        return plausible

    def preview(self) -> dict[str, Any]:
        return {"row": self.rows, "graphs that speak": self.present.sum(1)}


def view_held_out_rows(
    inputs: Any, tables: np.ndarray, labels: pd.DataFrame, cells: RowCells, **named: Graph
) -> GraphViews:
    """Read each held-out part as new rows, from graphs that lack it."""
    graphs, targets = list(named.values()), targets_of(labels)
    holdouts = [Holdout.of(part, labels, targets, cells) for part in held_out_parts(labels)]
    if len(holdouts) == 1:
        raise GraphtextError(
            "No row is held out for validation, so nothing shows how far to trust the links and "
            "columns. Label more rows, or raise split.validation_fraction."
        )
    whole, unlabelled = holdouts[-1].known, np.empty(0, int)
    spare = whole.rows[~whole.is_labelled]
    if len(spare) >= MIN_UNLABELLED:
        size = min(MAX_UNLABELLED, max(MIN_UNLABELLED, len(spare) // 5))
        unlabelled = np.random.default_rng(0).choice(spare, size, replace=False)
        holdouts.append(Holdout.of(unlabelled, labels, targets))

    rows = np.sort(np.concatenate([holdout.new for holdout in holdouts]))
    classes = len(targets.classes)
    values = np.zeros((len(rows), len(graphs), len(VIEWS), classes), np.float32)
    present, own = np.zeros(values.shape[:2], bool), np.zeros((len(rows), classes), np.float32)
    for part, holdout in enumerate(holdouts):
        known, at = holdout.known, np.searchsorted(rows, holdout.new)
        messages, _ = centred_messages(inputs, tables[min(part, len(tables) - 1)], known)
        own[at] = messages[0][holdout.new, :classes]
        for number, graph in enumerate(graphs if len(at) else ()):
            message = messages[number % len(messages)]
            if isinstance(graph, LinkGraph):
                links = LinkViews.fit(graph, known, message[known.rows])
                found = links.views(holdout.edges(graph.adjacency), message[holdout.new])
            else:
                empty = np.nan if graph.column.is_numeric else ""
                written = np.array([*graph.values, empty], float if empty else object)
                column = ColumnViews.fit(graph, known, message[known.rows])
                found = column.views(written[graph.codes[holdout.new]])
            values[at, number], present[at, number] = found
    is_links = np.array([isinstance(graph, LinkGraph) for graph in graphs])
    return GraphViews(rows, values, present, own, is_links, unlabelled)


def centred_messages(
    inputs: Any, tables: np.ndarray, known: Known
) -> tuple[np.ndarray, np.ndarray]:
    """Return every row's centred messages, [graphs or 1, rows, message], and their centres."""
    messages = np.stack([inputs @ table for table in tables], dtype=np.float32)
    labelled = known.rows[known.is_labelled]
    centres = messages[:, labelled].sum(1) / max(len(labelled), 1)
    return messages - centres[:, None], centres
