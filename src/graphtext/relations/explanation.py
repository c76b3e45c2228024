"""The neighbours and values behind an answer."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .link_views import row_means
from .model import Relations, Rows
from .views import Views

MAX_NEIGHBOURS = 200  # of each type: those with the largest weights


@dataclass(frozen=True)
class Reason:
    """A linked row or a column's value, and how much it counts for the label that is explained.

    Attributes:
        kind: `link` or `column`.
        graph: The type of the link, or the name of the column.
        value: The id of the linked row, or the cell.
        labels: The linked row's labels, if it has any.
        weight: How far the label's log-odds fall if the linked row says nothing, or if the cell
            is empty.
    """

    kind: str
    graph: str
    value: str
    labels: list[str]
    weight: float


def reasons_for(
    relations: Relations,
    row: Rows,
    views: Views,
    messages: Any,
    logits: np.ndarray,
    label: int,
    names: list[str],
    is_exclusive: bool,
) -> list[Reason]:
    """Return the reasons for one `row`, strongest first. `logits` are its text's, [1, classes]."""
    weights = relations.weights

    def log_odds(views: Views) -> np.ndarray:
        combined = weights.combine(logits, views)
        others = np.logaddexp.reduce(np.delete(combined, label, 1), 1) if is_exclusive else 0
        return np.asarray(combined[:, label] - others)

    def drops(graph: int, values: np.ndarray, is_present: bool) -> list[float]:
        """Return the fall in log-odds if the graph's views were each of `values` instead."""
        changed = views.at(np.zeros(len(values), int))
        changed.values[:, graph], changed.present[:, graph] = values * is_present, is_present
        return list((log_odds(views) - log_odds(changed)).tolist())

    reasons = []
    for at, (graph, edges) in enumerate(zip(relations.links, relations.edges(row), strict=False)):
        if not edges.nnz:
            continue
        means = row_means(edges)
        top = np.argsort(-means.data, kind="stable")[:MAX_NEIGHBOURS]
        nodes, shares = means.indices[top], means.data[top, None]
        read = means[:, : len(graph.states)] @ graph.states
        # The others keep their shares, or a weak supporter would seem to count against the label.
        without = read - shares * graph.states[nodes]
        silenced = graph.views_of(without, messages[:, at])
        for node, drop in zip(nodes, drops(at, silenced, True), strict=True):
            labels = [names[index] for index in relations.labels[[node]].indices]
            reasons.append(Reason("link", graph.name, relations.ids[node], labels, drop))
    for at, column in enumerate(relations.columns, len(relations.links)):
        if views.present[0, at]:
            name, (drop,) = column.name, drops(at, views.values[:, at], False)
            reasons.append(Reason("column", name, row.cells[name][0].strip(), [], drop))
    return sorted(reasons, key=lambda reason: -abs(reason.weight))
