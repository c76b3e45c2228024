"""Which rows stay in the graphs while others are scored.

Held-out rows leave the graphs altogether, and come back as new rows do at prediction. So none of
their labels can travel along a link or through a value.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from ..corpus.splits.folds import folds_of
from ..corpus.table import CLASS, TEST, VALIDATION
from ..models.targets import Targets
from ..text.term_weights import entry_rows
from .columns import Column
from .views import Known


@dataclass(frozen=True)
class RowCells:
    """The cells that the graphs are made of, and those that keep a split honest."""

    id_column: str | None
    ids: list[str]
    columns: dict[str, Column]  # by the name that the user gave
    cells: dict[str, list[str]]  # likewise
    groups: np.ndarray | None  # [rows]: a number for each `--group`, or -1
    dates: np.ndarray | None  # [rows]: each `--date`, as a number

    def preview(self) -> dict[str, list[str]]:
        return ({self.id_column: self.ids} if self.id_column else {}) | self.cells


@dataclass(frozen=True)
class Holdout:
    new: np.ndarray  # the rows to score
    known: Known
    dates: np.ndarray | None = None  # of every row

    @classmethod
    def of(
        cls, new: np.ndarray, labels: pd.DataFrame, targets: Targets, cells: RowCells | None = None
    ) -> Self:
        """Keep every document but the test set's and `new`.

        With `cells`, an unlabelled row also goes if it is of a new row's group, or from its time.
        """
        splits = labels["split"].to_numpy()
        splits = splits[splits != CLASS]  # those rows come last
        is_labelled = targets.task.is_labelled(targets.y[: len(splits)])
        is_kept = splits != TEST
        is_kept[new] = False
        if cells and len(new) and cells.groups is not None:
            is_kept &= is_labelled | ~np.isin(cells.groups, np.setdiff1d(cells.groups[new], -1))
        if cells and len(new) and cells.dates is not None:
            is_kept &= is_labelled | (cells.dates < cells.dates[new].min())
        rows = np.flatnonzero(is_kept)
        indicators = targets.task.indicators(targets.y[rows], len(targets.classes))
        known = Known(rows, is_labelled[rows], indicators, targets.task.exclusive)
        return cls(new, known, cells.dates if cells else None)

    def edges(self, adjacency: csr_array) -> csr_array:
        """Return the new rows' links, [new, known + new]. With dates, none leads to a later row."""
        nodes = np.append(self.known.rows, self.new)
        edges = adjacency[self.new][:, nodes]
        if self.dates is not None:
            edges.data *= (
                self.dates[nodes[edges.indices]] <= self.dates[self.new[entry_rows(edges)]]
            )
            edges.eliminate_zeros()
        return edges


def held_out_parts(labels: pd.DataFrame) -> list[np.ndarray]:
    """Return the rows of each fold, or else the validation rows, and last the test rows."""
    validation, test = (np.flatnonzero(labels["split"] == name) for name in (VALIDATION, TEST))
    return [*(folds_of(labels) or ([validation] if len(validation) else [])), test]


def all_known(labels: pd.DataFrame, targets: Targets) -> Known:
    """Return the rows that stay in the graphs when only the test set is held out."""
    return Holdout.of(np.arange(0), labels, targets).known
