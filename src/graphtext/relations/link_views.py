"""What a row's links say of its class, by personalised PageRank. C is the number of classes.

Each known row starts with H: its text's message, its label, and a 1 if it has a label. Its state
is Z ← (1 − α) H + α P Z, where P takes the weighted mean of a row's neighbours. A new row reads
P Z. New rows have states too, so they inform each other, but they never change a known row's.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from ..core.memory import require_memory
from ..text.term_weights import entry_rows, with_values
from .links import LinkGraph
from .views import Known, logits_of

ALPHA, STEPS = 0.8, 6
# The classes' overall shares count as this much label weight, relative to what a usual row gets.
PRIOR_WEIGHT = 0.1


@dataclass(frozen=True)
class LinkViews:
    """One type of link, as a saved model keeps it."""

    name: str
    adjacency: csr_array  # [known, known]
    states: np.ndarray  # [known, 2 C + 1]
    shares: np.ndarray  # [C]
    prior_weight: float
    exclusive: bool

    @classmethod
    def fit(cls, graph: LinkGraph, known: Known, messages: np.ndarray) -> Self:
        """`messages` are the known rows', [known, C]."""
        needed = 4 * 4 * len(messages) * (2 * messages.shape[1] + 1)
        require_memory("Following the links", {"use fewer rows or classes": needed})
        adjacency = graph.adjacency[known.rows][:, known.rows]
        start = np.hstack([messages, known.indicators, known.is_labelled[:, None]], dtype="float32")
        states = propagate(row_means(adjacency), start, np.diff(adjacency.indptr) > 0)
        prior_weight = PRIOR_WEIGHT * float(known.is_labelled.mean())
        return cls(graph.name, adjacency, states, known.shares, prior_weight, known.exclusive)

    def views(self, edges: csr_array, messages: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return new rows' views, [rows, VIEWS, C], and whether each has a link.

        `edges` is [rows, known + rows]: their links to the known rows, and then to each other.
        """
        has_link, means, known = np.diff(edges.indptr) > 0, row_means(edges), len(self.states)
        from_known, between = means[:, :known] @ self.states, means[:, known:]
        start = np.pad(messages, ((0, 0), (0, messages.shape[1] + 1)))
        read = from_known + between @ propagate(between, start, has_link, from_known)
        return self.views_of(read), has_link

    def views_of(self, read: np.ndarray) -> np.ndarray:
        """Turn the mean of some rows' neighbours' states into their views."""
        texts, labels, weight = np.split(read, [len(self.shares), 2 * len(self.shares)], axis=1)
        shares = (labels + self.prior_weight * self.shares) / (weight + self.prior_weight)
        evidence = logits_of(shares, self.exclusive) - logits_of(self.shares, self.exclusive)
        return np.stack([texts, evidence], 1, dtype=np.float32)


def row_means(matrix: csr_array) -> csr_array:
    """Scale each row to add up to 1."""
    rows = entry_rows(matrix)
    return with_values(matrix, matrix.data / np.bincount(rows, matrix.data)[rows])


def propagate(
    means: csr_array, start: np.ndarray, has_link: np.ndarray, fixed: np.ndarray | float = 0
) -> np.ndarray:
    """Return the states. `fixed` is what each row reads from neighbours outside `means`."""
    restart = start * np.where(has_link, 1 - ALPHA, 1).astype(np.float32)[:, None] + ALPHA * fixed
    states = start
    for _ in range(STEPS):
        states = means @ states
        states *= ALPHA
        states += restart
    return states
