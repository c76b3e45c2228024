"""The blend from few labels: a teacher guesses the rest, and a student learns from it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from ...core.memory import require_memory
from ...corpus.splits.folds import FEW
from ...corpus.table import CLASS, TEST
from ...models.kernel_ridge import RIDGE, BlendSettings, KernelHead, regress, train_head
from ...models.neighbours import DocumentGraph, document_graph
from ...models.targets import targets_of
from .student import LANDMARKS, Student, guess_signs
from .teacher import EnsembleWeights, Examples, choose_trust, encoder_views, word_view

POOL = 30_000  # unlabelled documents that the student learns from. The graph has them all
NONE = np.empty(0, int)


def link_documents(embeddings: np.ndarray, labels: pd.DataFrame, neighbours: int) -> DocumentGraph:
    """Join all documents but the test's. There is no edge if the unlabelled would add little."""
    rows = np.flatnonzero(~labels["split"].isin((TEST, CLASS)))
    labelled = int((labels["label"].iloc[rows] != "").sum())
    if neighbours and labelled <= min(FEW, 4 * (len(rows) - labelled)):
        return document_graph(embeddings, rows, neighbours)
    edges = csr_array((len(rows), len(rows)), dtype=np.float32)
    return DocumentGraph(rows, embeddings[rows].mean(0), edges)


def learn_head(
    embeddings: np.ndarray,
    labels: pd.DataFrame,
    settings: BlendSettings,
    class_weight: str | None,
    graph: DocumentGraph,
) -> KernelHead:
    """Fit the head on every labelled row, and through the graph's edges on the others."""
    if not graph.adjacency.nnz:
        return train_head(embeddings, labels, settings, class_weight)
    learner = Learner(embeddings, graph, labels, settings, bool(class_weight))
    return learner.fit(learner.choose()).head


def learn_blind_head(
    embeddings: np.ndarray,
    labels: pd.DataFrame,
    settings: BlendSettings,
    class_weight: str | None,
    graph: DocumentGraph,
) -> KernelHead | None:
    """Return `learn_head`'s without the validation labels, or None if the graph has no part."""
    if not graph.adjacency.nnz:
        return None
    learner = Learner(embeddings, graph, labels, settings, bool(class_weight))
    validation = targets_of(labels).validation
    return learner.fit(learner.choose(validation), validation).head


@dataclass(frozen=True)
class Learned:
    head: KernelHead
    table: np.ndarray  # [words + pairs, classes]
    bias: np.ndarray


class Learner:
    """Holds the kernels that every fold shares. None of them depends on a label.

    `embeddings` and `words` have a line for each row of `labels`, and `held_out` are such rows.
    """

    def __init__(
        self,
        embeddings: np.ndarray,
        graph: DocumentGraph,
        labels: pd.DataFrame,
        settings: BlendSettings,
        balanced: bool,
        words: csr_array | None = None,
    ) -> None:
        targets, named = targets_of(labels), np.flatnonzero(labels["split"] == CLASS)
        labelled = np.setdiff1d(targets.labelled, named)
        others = np.setdiff1d(graph.rows, labelled) if graph.adjacency.nnz else NONE
        pool = np.concatenate([labelled, np.random.default_rng(0).permutation(others)[:POOL]])
        nodes, examples = np.searchsorted(graph.rows, pool), np.concatenate([labelled, named])
        width = 4 * len(examples) + LANDMARKS + 8 * len(targets.classes)
        fix = "set split.cross_validate=false and blend.neighbours=0"
        require_memory("Learning from few labels", {fix: 4 * width * (len(pool) + width // 2)})

        self._labelled, self._settings, self._embeddings = labelled, settings, embeddings[examples]
        self._examples = Examples.of(targets, labelled, named, balanced)
        self._adjacency = graph.adjacency[nodes][:, nodes]
        self._student = Student(embeddings[pool], len(labelled), settings) if len(others) else None
        self._prior = EnsembleWeights(
            graph=EnsembleWeights.graph * bool(len(others)),
            words=EnsembleWeights.words * (words is not None),
        )
        words = csr_array((len(labels), 1), dtype=np.float32) if words is None else words
        self._words = words[examples]
        self._views = [
            *encoder_views(graph, embeddings, nodes[: len(labelled)], embeddings[named], nodes),
            word_view(self._words, words[pool]),
        ]

    def choose(self, held_out: np.ndarray = NONE) -> EnsembleWeights:
        examples = self._examples.without(np.searchsorted(self._labelled, held_out))
        return choose_trust(examples, self._views, RIDGE, self._prior)

    def fit(self, trust: EnsembleWeights, held_out: np.ndarray = NONE) -> Learned:
        places = np.searchsorted(self._labelled, held_out)
        examples = self._examples.without(places).weighing_names(trust.names)
        ridge = RIDGE * trust.ridge_factor
        plain, smoothed, by_words = self._views
        words = examples.fit(by_words.gram, ridge)
        if self._student is None:
            used = examples.shares > 0
            given = self._embeddings[used], examples.signs[used], examples.shares[used]
            head = regress(*given, self._settings, ridge)
        else:
            near, far = (view.scores(examples.fit(view.gram, ridge)) for view in (plain, smoothed))
            scores = trust.mix(near, far, by_words.scores(words))
            head = self._student.fit(guess_signs(scores, examples, trust, self._adjacency), places)
        return Learned(head, self._words.T @ words.weights, words.bias)
