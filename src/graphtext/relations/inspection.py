"""For `graphtext inspect`: which of a table's other columns say something of the label."""

from typing import Any

import numpy as np
import pandas as pd

from ..core.errors import GraphtextError
from ..core.printing import printable
from ..corpus.cells import counted, quoted
from ..corpus.table import CHOSEN_BY, TEST, Corpus
from ..models.targets import targets_of
from .column_views import value_means, value_ranks
from .columns import Column, ColumnGraph

MAX_ROWS, MAX_COLUMNS = 20_000, 200
MIN_ROWS = 20
USEFUL, GIVES_AWAY, NO_SIGN = "useful", "gives the label away", "no sign of use"
# These are shares of the labels' variance that a column explains, on rows that it left out.
MIN_USEFUL, MIN_GIVEAWAY = 0.01, 0.9
MIN_CLASS_GIVEAWAY, COMMON_SHARE = 0.95, 0.1  # of one class, which has this share of the rows
CHANCE_ROWS = 8  # noise seldom explains more than this over the number of rows


def judge_columns(corpus: Corpus, date_format: str | None) -> dict[str, dict[str, Any]]:
    """Return each other column's kind, what it explains of the training labels, and a verdict."""
    rows = corpus.rows
    labelled = np.flatnonzero((rows["label"] != "") & (rows["split"] != TEST))
    if corpus.cells is None or len(labelled) < MIN_ROWS:
        return {}
    chosen = np.sort(np.random.default_rng(0).permutation(labelled)[:MAX_ROWS])
    targets, origins = targets_of(rows.iloc[chosen]), rows["origin"].iloc[chosen].tolist()
    indicators = targets.task.indicators(targets.y, len(targets.classes))
    judged = {}
    for name in [name for name in corpus.other_columns if name != CHOSEN_BY][:MAX_COLUMNS]:
        cells = corpus.cells[name].iloc[chosen].tolist()
        try:
            column = Column.of(name, cells, origins, date_format)
        except GraphtextError:  # dates in an unclear order, which training would ask about
            column = Column(name, "category")
        graph = ColumnGraph.of(column, cells)
        share = explained(graph, indicators)
        is_useful = share > max(MIN_USEFUL, CHANCE_ROWS / len(chosen))
        verdict = GIVES_AWAY if gives_away(graph, indicators) else USEFUL if is_useful else NO_SIGN
        facts = {"kind": column.kind, "values": len(graph.values), "explains": share}
        judged[name] = facts | {"verdict": verdict}
    return judged


def gives_away(graph: ColumnGraph, indicators: np.ndarray) -> bool:
    """Return whether a column all but decides the label, or decides one common class."""
    common = np.flatnonzero(indicators.mean(0) >= COMMON_SHARE)
    of_classes = max((explained(graph, indicators[:, [label]]) for label in common), default=0)
    return of_classes >= MIN_CLASS_GIVEAWAY or explained(graph, indicators) >= MIN_GIVEAWAY


def explained(graph: ColumnGraph, indicators: np.ndarray) -> float:
    """Return the share of the labels' variance that a column explains of a left-out row.

    An empty cell counts as a value here, since a column that is filled for only one class leaks.
    """
    filled = pd.Series(graph.codes).mask(graph.codes < 0, len(graph.values)).to_numpy()
    whole = ColumnGraph(graph.column, [*graph.values, None], filled)
    edges, centred = whole.incidence(np.arange(len(filled))), indicators - indicators.mean(0)
    ranks = value_ranks(edges) if graph.column.is_numeric else None
    total = float(np.square(centred).sum())
    return max(0.0, 1 - float(value_means(edges, centred, ranks).error) / total) if total else 0.0


def column_lines(judged: dict[str, dict[str, Any]]) -> list[str]:
    """Format `judge_columns` for the terminal, the most telling first."""
    advice = {
        USEFUL: "looks useful: try it with --column",
        GIVES_AWAY: "gives the label away: use it only if new rows will have it",
        NO_SIGN: "shows no sign of use",
    }
    return [
        printable(
            f"{quoted(name)} ({facts['kind']}, {counted(facts['values'], 'value')}) explains "
            f"{facts['explains']:.0%} of the labels' variance, and {advice[facts['verdict']]}."
        )
        for name, facts in sorted(judged.items(), key=lambda item: -item[1]["explains"])
    ]
