"""What a row's value says of its class: the mean of the known rows that share it.

The mean of few rows is noisy, so it is shrunk toward that of all. A number or a date also borrows
from the values near it. Leave-one-out error chooses how much of both, so a column of noise says
nothing. C is the number of classes.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from .columns import Column, ColumnGraph
from .views import VIEWS, Known, logits_of

PSEUDO_ROWS = (
    0.5,
    2,
    8,
    32,
    128,
    512,
)  # the candidates for how many rows the overall mean counts as
BINS = 40  # of about equal size, for a number or a date
BANDWIDTHS = (0.02, 0.07, 0.25)  # the candidates, as a share of the rows


@dataclass(frozen=True)
class ColumnViews:
    """A column, as a saved model keeps it."""

    column: Column
    values: list[Any]  # sorted
    effects: np.ndarray  # [values, 2, C]: the first two views
    is_smooth: bool  # whether an unseen number takes the place of the nearest one

    @property
    def name(self) -> str:
        return self.column.name

    @classmethod
    def fit(cls, graph: ColumnGraph, known: Known, messages: np.ndarray) -> Self:
        """`messages` are the known rows', [known, message]."""
        messages = messages[:, : known.indicators.shape[1]]
        edges, values = graph.among(known.rows)
        ranks = value_ranks(edges) if graph.column.is_numeric else None
        labelled, shares = edges[known.is_labelled], known.shares

        is_filled = np.diff(edges.indptr) > 0
        texts = value_means(edges, messages - messages[is_filled].sum(0) / max(edges.nnz, 1), ranks)
        labels = value_means(labelled, known.indicators[known.is_labelled] - shares, ranks)
        evidence = logits_of(shares + labels.means, known.exclusive)
        evidence -= logits_of(shares, known.exclusive)
        # The text's scores assume the labelled rows' classes, so on those rows this adds nothing.
        centred = texts.means - (labelled @ texts.means).sum(0) / max(labelled.nnz, 1)
        effects = np.stack([centred, evidence], 1, dtype=np.float32)
        return cls(graph.column, values, effects, texts.is_smooth or labels.is_smooth)

    def views(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the views of values from `Column.read`, [rows, VIEWS, C], and which are known."""
        if self.is_smooth:
            middles = (self._numbers[1:] + self._numbers[:-1]) / 2
            codes = np.where(np.isnan(values), -1, np.searchsorted(middles, values))
        else:
            codes = np.array([self._codes.get(value, -1) for value in values.tolist()], int)
        views, is_known = (
            np.zeros((len(codes), len(VIEWS), self.effects.shape[2]), np.float32),
            codes >= 0,
        )
        views[is_known, :2] = self.effects[codes[is_known]]
        return views, is_known

    @cached_property
    def _codes(self) -> dict[Any, int]:
        return {value: code for code, value in enumerate(self.values)}

    @cached_property
    def _numbers(self) -> np.ndarray:
        return np.array(self.values)


class ValueMeans(NamedTuple):
    error: float  # the leave-one-out sum of squares
    means: np.ndarray  # [values, C]
    is_smooth: bool  # whether near values were pooled


def value_means(edges: csr_array, targets: np.ndarray, ranks: np.ndarray | None) -> ValueMeans:
    """Return the shrunk means of centred `targets`, [rows, C], that best predict a left-out row.

    `edges` is [rows, values]. `ranks` are the values' places from 0 to 1, if they have an order.
    """
    sums, sizes = edges.T @ targets.astype(float), edges.sum(0).astype(float)
    squares = edges.T @ np.square(targets, dtype=float).sum(1)
    pools = [(sums, sizes)]
    if ranks is not None and len(ranks):
        _, bins = np.unique((ranks * BINS).astype(int), return_inverse=True)
        members = csr_array((np.ones(len(bins)), (bins, np.arange(len(bins)))))
        places = members @ ranks / members.sum(1)
        for width in BANDWIDTHS:
            kernel = np.exp(-abs(places[:, None] - places) / width)
            pools.append(((kernel @ (members @ sums))[bins], (kernel @ (members @ sizes))[bins]))

    best = ValueMeans(squares.sum(), 0 * sums, False)
    for number, (pooled, count) in enumerate(pools):
        shared, norms = (sums * pooled).sum(1), np.square(pooled).sum(1)
        for pseudo_rows in PSEUDO_ROWS:
            # Without itself, a row with the target t is predicted as a (pooled - t).
            a = 1 / ((count - 1).clip(min=0) + pseudo_rows)
            error = ((1 + a) ** 2 * squares - 2 * a * (1 + a) * shared + a**2 * sizes * norms).sum()
            if error < best.error * (1 - 1e-9):
                best = ValueMeans(error, pooled / (count + pseudo_rows)[:, None], number > 0)
    return best


def value_ranks(edges: csr_array) -> np.ndarray:
    """Return the share of the rows that lie below each value, counting half of its own."""
    sizes = edges.sum(0).astype(float)
    return (sizes.cumsum() - sizes / 2) / max(sizes.sum(), 1)
