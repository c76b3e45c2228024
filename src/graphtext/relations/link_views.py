"""What a row's links say of its class, by personalised PageRank. C is the number of classes.

Each known row starts with H: its text's message, its label, and a 1 if it has a label. Its state
is Z ← (1 − α) H + α P Z, where P takes the weighted mean of a row's neighbours. A new row reads
P Z. New rows have states too, so they inform each other, but they never change a known row's.

A message has a score for each class. The blend's goes on with a short embedding of the text. A
row's *neighbourhood* is the embedding that it reads, mixed with a little of its own.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from ..core.memory import require_memory
from ..models.kernel_ridge import KernelHead, regress
from ..models.neighbours import unit
from ..text.term_weights import entry_rows, with_values
from .links import LinkGraph
from .views import Known, logits_of

ALPHA, STEPS = 0.8, 6
# The classes' overall shares count as this much label weight, relative to what a usual row gets.
PRIOR_WEIGHT = 0.1
OWN_SHARE = 0.15  # of a neighbourhood
MIN_HEAD_ROWS, MAX_HEAD_ROWS, MAX_LANDMARKS = 10, 20_000, 2048  # for the head over neighbourhoods
FLOOR = 0.03  # added to that head's estimate of a probability, which may be 0 or less


@dataclass(frozen=True)
class LinkViews:
    """One type of link, as a saved model keeps it."""

    name: str
    adjacency: csr_array  # [known, known]
    states: np.ndarray  # [known, message + C + 1]
    shares: np.ndarray  # [C]
    prior_weight: float
    exclusive: bool
    head: KernelHead | None  # from neighbourhoods to labels

    @classmethod
    def fit(cls, graph: LinkGraph, known: Known, messages: np.ndarray) -> Self:
        """`messages` are the known rows', [known, message]."""
        classes = known.indicators.shape[1]
        needed = 4 * 4 * len(messages) * (messages.shape[1] + classes + 1)
        require_memory("Following the links", {"use fewer rows or classes": needed})
        adjacency = graph.adjacency[known.rows][:, known.rows]
        start = np.hstack([messages, known.indicators, known.is_labelled[:, None]], dtype="float32")
        means, has_link = row_means(adjacency), np.diff(adjacency.indptr) > 0
        states, head = propagate(means, start, has_link), None
        rows = np.flatnonzero(known.is_labelled & has_link)
        if messages.shape[1] > classes and len(rows) >= MIN_HEAD_ROWS:
            rows = np.random.default_rng(0).permutation(rows)[:MAX_HEAD_ROWS]
            points = neighbourhoods(means[rows] @ states, messages[rows], classes)
            head = regress(
                points, 2.0 * known.indicators[rows] - 1, np.ones(len(rows)), MAX_LANDMARKS
            )
        prior_weight = PRIOR_WEIGHT * max(int(known.is_labelled.sum()), 1) / max(len(known.rows), 1)
        return cls(graph.name, adjacency, states, known.shares, prior_weight, known.exclusive, head)

    def views(self, edges: csr_array, messages: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return new rows' views, [rows, VIEWS, C], and whether each has a link.

        `edges` is [rows, known + rows]: their links to the known rows, and then to each other.
        """
        has_link, means, known = np.diff(edges.indptr) > 0, row_means(edges), len(self.states)
        from_known, between = means[:, :known] @ self.states, means[:, known:]
        start = np.pad(messages, ((0, 0), (0, len(self.shares) + 1)))
        read = from_known + between @ propagate(between, start, has_link, from_known)
        return self.views_of(read, messages) * has_link[:, None, None], has_link

    def views_of(self, read: np.ndarray, messages: np.ndarray) -> np.ndarray:
        """Return rows' views, from the mean of their neighbours' states and their own messages."""
        classes, exclusive = len(self.shares), self.exclusive
        texts, labels, weight = read[:, :classes], read[:, -classes - 1 : -1], read[:, -1:]
        shares = (labels + self.prior_weight * self.shares) / (weight + self.prior_weight)
        by_labels = logits_of(shares, exclusive) - logits_of(self.shares, exclusive)
        by_neighbourhood = np.zeros_like(texts)
        if self.head:
            estimates = (self.head.scores(neighbourhoods(read, messages, classes)) + 1) / 2
            by_neighbourhood = logits_of(_floored(estimates), exclusive)
            by_neighbourhood -= 0 if exclusive else logits_of(_floored(self.shares), exclusive)
        return np.stack([texts, by_labels, by_neighbourhood], 1, dtype=np.float32)


def neighbourhoods(read: np.ndarray, messages: np.ndarray, classes: int) -> np.ndarray:
    own, theirs = messages[:, classes:], read[:, classes : messages.shape[1]]
    return unit(OWN_SHARE * own + (1 - OWN_SHARE) * theirs)


def _floored(estimates: np.ndarray) -> np.ndarray:
    return (estimates.clip(0, 1) + FLOOR) / (1 + 2 * FLOOR)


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
