"""Self-training: builds the document graph, fits the teacher, and trains the student head."""

from copy import copy
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from ...core.memory import require_memory
from ...corpus.splits.copies import copy_ids
from ...corpus.splits.folds import FEW
from ...corpus.table import CLASS, TEST
from ...models.kernel_ridge import RIDGE, KernelHead, regress, train_head
from ...models.neighbours import DocumentGraph, document_graph
from ...models.targets import targets_of
from ..settings import BlendSettings
from .student import UNLABELLED_LANDMARKS, Student, pseudo_labels
from .teacher import EnsembleWeights, Examples, choose_ensemble_weights, encoder_views

MAX_PSEUDO_LABELS = 30_000  # the graph itself has every unlabelled document
MAX_LABELLED_PER_UNLABELLED = 4
NO_ROWS = np.empty(0, int)


def build_document_graph(
    embeddings: np.ndarray, labels: pd.DataFrame, neighbours: int, texts: pd.DataFrame | None = None
) -> DocumentGraph:
    """Build the nearest-neighbour graph of all documents but the test set.

    With many labels, or few unlabelled documents, self-training would add little. The graph then
    has no edges, which turns self-training off.

    An unlabelled row is left out if `texts` shows it to be a near-copy of one that is in. Copies
    would confirm each other's pseudo-labels, and so seem certain.
    """
    rows = np.flatnonzero(~labels["split"].isin((TEST, CLASS)))
    given = labels["label"].to_numpy()[rows]
    labelled = int((given != "").sum())
    if neighbours and labelled <= FEW:
        nodes = rows if texts is None else rows[_is_original(texts.iloc[rows].assign(label=given))]
        if labelled <= MAX_LABELLED_PER_UNLABELLED * (len(nodes) - labelled):
            return document_graph(embeddings, nodes, neighbours)
    no_edges = csr_array((len(rows), len(rows)), dtype=np.float32)
    return DocumentGraph(rows, embeddings[rows].mean(0), no_edges)


def _is_original(rows: pd.DataFrame) -> np.ndarray:
    """Return whether each row is labelled, or is the first of near-copies of which none is."""
    copies, is_labelled = copy_ids(rows), (rows["label"] != "").to_numpy()
    is_repeat = pd.Series(copies).duplicated().to_numpy() | np.isin(copies, copies[is_labelled])
    return is_labelled | ~is_repeat


def learn_head(
    embeddings: np.ndarray,
    labels: pd.DataFrame,
    settings: BlendSettings,
    class_weight: str | None,
    graph: DocumentGraph,
) -> KernelHead:
    """Fit the head on every labelled row, with self-training if the graph has edges."""
    if not graph.adjacency.nnz:
        return train_head(embeddings, labels, settings.landmarks, class_weight)
    learner = SelfTrainer(embeddings, graph, labels, settings, bool(class_weight))
    return learner.fit(learner.choose()).head


def learn_validation_head(
    embeddings: np.ndarray,
    labels: pd.DataFrame,
    settings: BlendSettings,
    class_weight: str | None,
    graph: DocumentGraph,
) -> KernelHead | None:
    """Self-train a head without the validation rows. Return None if the graph has no edges."""
    if not graph.adjacency.nnz:
        return None
    learner = SelfTrainer(embeddings, graph, labels, settings, bool(class_weight))
    learner = learner.without(targets_of(labels).validation)
    return learner.fit(learner.choose()).head


@dataclass(frozen=True)
class FittedBlend:
    """The student head, and the coefficients of the ridge regression on words."""

    head: KernelHead
    table: np.ndarray  # [words + pairs, classes]
    bias: np.ndarray  # [classes]


class SelfTrainer:
    """Self-training. `without` gives the same for a fold, and reuses the student's matrices.

    `embeddings` and the TF-IDF matrix `words` have a row for each row of `labels`.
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
        targets = targets_of(labels)
        name_rows = np.flatnonzero(labels["split"] == CLASS)
        labelled = np.setdiff1d(targets.labelled, name_rows)
        unlabelled = np.setdiff1d(graph.rows, labelled) if graph.adjacency.nnz else NO_ROWS
        sampled = np.random.default_rng(0).permutation(unlabelled)[:MAX_PSEUDO_LABELS]
        pool = np.concatenate([labelled, sampled])

        columns = 5 * len(targets.labelled) + UNLABELLED_LANDMARKS + 8 * len(targets.classes)
        fix = "set split.cross_validate=false and blend.neighbours=0"
        require_memory("Learning from few labels", {fix: 4 * columns * (len(pool) + columns // 2)})

        self._embeddings, self._graph, self._targets = embeddings, graph, targets
        self._settings, self._balanced = settings, balanced
        self._labelled, self._name_rows, self._pool = labelled, name_rows, pool
        self._student = Student(embeddings[pool], len(labelled), settings) if len(sampled) else None
        self._prepare_teacher(NO_ROWS, words)

    def without(self, held_out: np.ndarray, words: csr_array | None = None) -> Self:
        """Return a trainer that sees neither the labels nor the texts of the rows `held_out`.

        They leave the graph too, so they score as new texts. `words` must be made without them.
        """
        other = copy(self)
        other._prepare_teacher(held_out, words)
        return other

    def choose(self) -> EnsembleWeights:
        """Choose the teacher's ensemble weights."""
        grams = [*(view.gram for view in self._views), self._word_gram]
        return choose_ensemble_weights(self._examples, grams, RIDGE, self._prior)

    def fit(self, weights: EnsembleWeights) -> FittedBlend:
        """Fit the teacher and then the student."""
        examples = self._examples.with_name_weight(weights.names)
        ridge = RIDGE * weights.ridge_factor
        word_ridge = examples.fit(self._word_gram, ridge)
        table = self._words[self._example_rows].T @ word_ridge.weights
        if self._student is None:
            used = examples.sample_weight > 0
            signs, sample_weight = examples.signs[used], examples.sample_weight[used]
            embeddings = self._embeddings[self._example_rows[used]]
            head = regress(embeddings, signs, sample_weight, self._settings.landmarks, ridge)
        else:
            plain, smoothed = (view.scores(examples.fit(view.gram, ridge)) for view in self._views)
            by_words = self._words[self._pool[self._is_kept]] @ table + word_ridge.bias
            scores = weights.mix(plain, smoothed, by_words)
            targets = np.zeros((len(self._pool), scores.shape[1]), np.float32)
            targets[self._is_kept] = pseudo_labels(scores, examples, weights, self._adjacency)
            head = self._student.fit(targets, np.flatnonzero(~self._is_kept))
        return FittedBlend(head, table, word_ridge.bias)

    def _prepare_teacher(self, held_out: np.ndarray, words: csr_array | None) -> None:
        embeddings, name_rows = self._embeddings, self._name_rows
        graph, labelled = self._graph, np.setdiff1d(self._labelled, held_out)
        if len(held_out):
            nodes = np.flatnonzero(~np.isin(graph.rows, held_out))
            rows = graph.rows[nodes]
            centre = embeddings[rows if len(rows) else name_rows].mean(0)
            graph = DocumentGraph(rows, centre, graph.adjacency[nodes][:, nodes])
        self._is_kept = ~np.isin(self._pool, held_out)
        pool = np.searchsorted(graph.rows, self._pool[self._is_kept])
        self._adjacency = graph.adjacency[pool][:, pool]
        self._views = encoder_views(
            graph, embeddings, pool[: len(labelled)], embeddings[name_rows], pool
        )
        self._examples = Examples.of(self._targets, labelled, name_rows, self._balanced)
        self._example_rows = np.concatenate([labelled, name_rows])
        self._prior = EnsembleWeights(
            graph=EnsembleWeights.graph if self._student else 0.0,
            words=0.0 if words is None else EnsembleWeights.words,
        )
        self._words = csr_array((len(embeddings), 1), dtype=np.float32) if words is None else words
        example_words = self._words[self._example_rows]
        self._word_gram = (example_words @ example_words.T).toarray()
