"""The stage that describes a run's graphs, and warns of what looks wrong in them."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..corpus.cells import quoted
from ..models.targets import targets_of
from .columns import ColumnGraph
from .holdouts import all_known
from .inspection import MAX_ROWS, MIN_ROWS, gives_away
from .links import LinkGraph
from .weights import Weights

GIVEAWAY = (
    "The column {} gives the label away. If new rows lack it until they are labelled, the score is "
    "too high: train without it."
)


def summarise_graphs(
    weights: Weights,
    labels: pd.DataFrame,
    link_summary: dict[str, Any] | None = None,
    **named: LinkGraph | ColumnGraph,
) -> dict[str, Any]:
    """Return the `relations` of metrics.json, to which `evaluate` adds the gains."""
    known = all_known(labels, targets_of(labels))
    sample = np.random.default_rng(0).permutation(np.flatnonzero(known.is_labelled))[:MAX_ROWS]
    links = dict(link_summary or {})
    graphs, warnings = {}, list(links.pop("warnings", ()))
    for (dataset, graph), used in zip(named.items(), weights.used.tolist(), strict=True):
        graphs[dataset] = {"name": graph.name, "kind": graph.kind, "used": used, **graph.summary()}
        if used and isinstance(graph, ColumnGraph) and len(sample) >= MIN_ROWS:
            sampled = replace(graph, codes=graph.codes[known.rows[sample]])
            if gives_away(sampled, known.indicators[sample]):
                warnings.append(GIVEAWAY.format(quoted(graph.name)))
    shifted = bool(weights.shift.any())
    return {"graphs": graphs, "links": links or None, "shifted": shifted, "warnings": warnings}
