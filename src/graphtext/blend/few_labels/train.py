"""Self-training: builds the document graph, fits the teacher, and trains the student head."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from ...core.memory import require_memory
from ...corpus.splits.folds import FEW
from ...corpus.table import CLASS, TEST
from ...models.kernel_ridge import RIDGE, KernelHead, regress, train_head
from ...models.neighbours import DocumentGraph, document_graph
from ...models.targets import targets_of
from ..settings import BlendSettings
from .student import UNLABELLED_LANDMARKS, Student, pseudo_labels
from .teacher import EnsembleWeights, Examples, choose_ensemble_weights, encoder_views, word_view

MAX_PSEUDO_LABELS = 30_000  # the graph itself has every unlabelled document
MAX_LABELLED_PER_UNLABELLED = 4
NO_ROWS = np.empty(0, int)


def build_document_graph(
    embeddings: np.ndarray, labels: pd.DataFrame, neighbours: int
) -> DocumentGraph:
    """Build the nearest-neighbour graph of all documents but the test set.

    With many labels, or few unlabelled documents, self-training would add little. The graph then
    has no edges, which turns self-training off.
    """
    rows = np.flatnonzero(~labels["split"].isin((TEST, CLASS)))
    labelled = int((labels["label"].iloc[rows] != "").sum())
    unlabelled = len(rows) - labelled
    if neighbours and labelled <= min(FEW, MAX_LABELLED_PER_UNLABELLED * unlabelled):
        return document_graph(embeddings, rows, neighbours)
    no_edges = csr_array((len(rows), len(rows)), dtype=np.float32)
    return DocumentGraph(rows, embeddings[rows].mean(0), no_edges)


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
    """Self-train a head without the validation labels. Return None if the graph has no edges."""
    if not graph.adjacency.nnz:
        return None
    learner = SelfTrainer(embeddings, graph, labels, settings, bool(class_weight))
    validation = targets_of(labels).validation
    return learner.fit(learner.choose(validation), validation).head


@dataclass(frozen=True)
class FittedBlend:
    """The student head, and the coefficients of the ridge regression on words."""

    head: KernelHead
    table: np.ndarray  # [words + pairs, classes]
    bias: np.ndarray  # [classes]


class SelfTrainer:
    """Self-training, with the kernel matrices computed once for all folds. They use no label.

    `embeddings` and the TF-IDF matrix `words` have a row for each row of `labels`. The methods'
    `held_out` are rows of `labels` too.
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
        example_rows = np.concatenate([labelled, name_rows])
        unlabelled = np.setdiff1d(graph.rows, labelled) if graph.adjacency.nnz else NO_ROWS
        sampled = np.random.default_rng(0).permutation(unlabelled)[:MAX_PSEUDO_LABELS]
        pool = np.concatenate([labelled, sampled])
        pool_nodes = np.searchsorted(graph.rows, pool)

        columns = 4 * len(example_rows) + UNLABELLED_LANDMARKS + 8 * len(targets.classes)
        fix = "set split.cross_validate=false and blend.neighbours=0"
        require_memory("Learning from few labels", {fix: 4 * columns * (len(pool) + columns // 2)})

        self._settings = settings
        self._labelled = labelled
        self._examples = Examples.of(targets, labelled, name_rows, balanced)
        self._example_embeddings = embeddings[example_rows]
        self._adjacency = graph.adjacency[pool_nodes][:, pool_nodes]
        self._student = Student(embeddings[pool], len(labelled), settings) if len(sampled) else None
        self._prior = EnsembleWeights(
            graph=EnsembleWeights.graph if len(sampled) else 0.0,
            words=0.0 if words is None else EnsembleWeights.words,
        )
        if words is None:
            words = csr_array((len(labels), 1), dtype=np.float32)
        self._example_words = words[example_rows]
        labelled_nodes = pool_nodes[: len(labelled)]
        self._views = [
            *encoder_views(graph, embeddings, labelled_nodes, embeddings[name_rows], pool_nodes),
            word_view(self._example_words, words[pool]),
        ]

    def choose(self, held_out: np.ndarray = NO_ROWS) -> EnsembleWeights:
        """Choose the teacher's ensemble weights, without the labels of `held_out`."""
        examples = self._examples.without(np.searchsorted(self._labelled, held_out))
        return choose_ensemble_weights(examples, self._views, RIDGE, self._prior)

    def fit(self, weights: EnsembleWeights, held_out: np.ndarray = NO_ROWS) -> FittedBlend:
        """Fit the teacher and then the student, without the labels of `held_out`."""
        positions = np.searchsorted(self._labelled, held_out)
        examples = self._examples.without(positions).with_name_weight(weights.names)
        ridge = RIDGE * weights.ridge_factor
        plain, smoothed, words = self._views
        word_ridge = examples.fit(words.gram, ridge)
        if self._student is None:
            used = examples.sample_weight > 0
            signs, sample_weight = examples.signs[used], examples.sample_weight[used]
            embeddings = self._example_embeddings[used]
            head = regress(embeddings, signs, sample_weight, self._settings.landmarks, ridge)
        else:
            scores = weights.mix(
                plain.scores(examples.fit(plain.gram, ridge)),
                smoothed.scores(examples.fit(smoothed.gram, ridge)),
                words.scores(word_ridge),
            )
            targets = pseudo_labels(scores, examples, weights, self._adjacency)
            head = self._student.fit(targets, positions)
        return FittedBlend(head, self._example_words.T @ word_ridge.weights, word_ridge.bias)
