"""The texts that are being labelled, and a quick classifier of them.

The graph is built once, so the classifier can be fitted again after every few labels.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from ..models.neighbours import DocumentGraph, document_graph, smoothed_points
from .leave_one_out import CalibratedClassifier, Examples

GRAPH_WEIGHTS = (0.7, 0.0)  # to try in the predictions; the first wins a tie
MAX_LANDMARKS = 2048


@dataclass(frozen=True)
class Guesses:
    """A classifier's scores for each text of a pool."""

    classifier: CalibratedClassifier
    scores: np.ndarray  # [texts, classes]
    graph_weight: float


@dataclass(frozen=True)
class Pool:
    """Some rows of a corpus. Near-copies count as one text."""

    graph: DocumentGraph  # its nodes are the texts, each by its first row
    text_ids: np.ndarray  # [rows of the corpus]: each row's text, or -1 if that is not in the pool
    points: np.ndarray  # [texts, width]
    smoothed: np.ndarray  # [texts, width]

    @classmethod
    def of(cls, embeddings: np.ndarray, copies: np.ndarray, rows: np.ndarray) -> Self:
        """`embeddings` and `copies`, from `distinct_texts`, cover the corpus. `rows` select."""
        ids, distinct = pd.factorize(copies[rows])
        graph = document_graph(embeddings, rows[np.unique(ids, return_index=True)[1]])
        text_ids = pd.Index(distinct).get_indexer(pd.Index(copies))
        return cls(graph, text_ids, graph.points(embeddings), smoothed_points(graph, embeddings))

    @property
    def sizes(self) -> np.ndarray:
        """The number of rows that have each text."""
        return np.bincount(self.text_ids[self.text_ids >= 0])

    def has(self, rows: np.ndarray) -> np.ndarray:
        """Return whether each text is that of one of `rows`."""
        return np.isin(np.arange(len(self.points)), self.text_ids[rows])

    def examples(self, labels: pd.Series) -> Examples | None:
        """`labels` are indexed by row, and none is empty. Return None unless they differ."""
        if labels.empty:
            return None
        examples = Examples.of(labels, self.text_ids[labels.index])
        return examples if examples.targets_vary else None

    def guess(self, examples: Examples) -> Guesses:
        """Score each text by a mix of two classifiers, on the points and on the smoothed points.

        Smoothing hurts where classes do not follow topics, so held-out accuracy chooses the mix.
        """
        plain, smoothed = (examples.held_out_scores(x, MAX_LANDMARKS) for x in self._views)
        mixes = {weight: (1 - weight) * plain + weight * smoothed for weight in GRAPH_WEIGHTS}
        best = max(mixes, key=lambda weight: examples.accuracy(mixes[weight]))
        scores = (1 - best) * examples.scores(self.points, MAX_LANDMARKS)
        if best:
            scores += best * examples.scores(self.smoothed, MAX_LANDMARKS)
        return Guesses(examples.calibrate(mixes[best]), scores, best)

    def held_out_scores(self, examples: Examples, subset: np.ndarray, weight: float) -> np.ndarray:
        """Score each labelled row by a mix that learned from the other examples in `subset`."""
        views = (examples.held_out_scores_from(subset, x, MAX_LANDMARKS) for x in self._views)
        return np.average(list(views), 0, [1 - weight, weight])

    @property
    def _views(self) -> tuple[np.ndarray, np.ndarray]:
        return self.points, self.smoothed
