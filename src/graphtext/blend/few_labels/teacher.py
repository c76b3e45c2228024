"""Scores for unlabelled documents, from ridge regressions over several views of them.

The views are the embeddings, the embeddings smoothed over the document graph, and the words.
Each class's name is one more labelled example. Leave-one-out scores say how far to trust each.
"""

from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from ...models.kernel_ridge import kernel
from ...models.neighbours import ALPHA, DocumentGraph, smoothed_points, unit
from ...models.targets import Targets
from ...models.tasks import Task

ATTACHED = 10  # documents, toward which a class's name is drawn
NAME_WEIGHTS, RIDGE_FACTORS = (0.0, 1.0, 4.0), (1.0, 0.125)
GRAPH_SHARES, WORD_SHARES = (0.0, 0.3, 0.6, 0.9), (0.0, 0.15, 0.3, 0.5, 0.75, 1.0)
SPREAD = 0.25  # of the normal prior on each share, which a few labels cannot outvote
TOPICAL = (0.2, 0.6)  # the kappas between which the prior comes to trust the graph
OFF_TOPIC_WORDS = 0.2  # what the words' prior share gains where it does not


@dataclass(frozen=True)
class EnsembleWeights:
    """The defaults stand where no label can test them."""

    names: float = 1.0  # a class's name counts as this many labelled documents
    graph: float = 0.6  # the smoothed embeddings' share of the encoder's vote
    words: float = 0.1  # the words' share of the whole vote
    ridge_factor: float = 1.0
    temperature: float = 0.15

    def mix(self, plain: np.ndarray, smoothed: np.ndarray, words: np.ndarray) -> np.ndarray:
        encoder = (1 - self.graph) * plain + self.graph * smoothed
        return (1 - self.words) * encoder + self.words * words


class Ridge(NamedTuple):
    weights: np.ndarray  # [examples, classes]
    bias: np.ndarray


@dataclass(frozen=True)
class Examples:
    """The labelled documents, and after them the classes' names."""

    y: np.ndarray  # of the documents
    signs: np.ndarray  # [examples, classes]: ±1
    shares: np.ndarray  # [examples]: the weight in the loss, 0 for one that is held out
    task: Task

    @classmethod
    def of(cls, targets: Targets, labelled: np.ndarray, named: np.ndarray, balanced: bool) -> Self:
        task, y = targets.task, targets.y[labelled]
        shares = task.row_weights(y, balanced) if len(y) else np.empty(0)
        shares = np.append(shares * len(y) / (shares.sum() or 1), np.ones(len(named)))
        given = task.indicators(targets.y[np.append(labelled, named)], len(targets.classes))
        return cls(y, 2.0 * given - 1, shares, task)

    @property
    def documents(self) -> np.ndarray:
        return np.flatnonzero(self.shares[: len(self.y)])

    @property
    def bias(self) -> np.ndarray:
        return np.average(self.signs, 0, self.shares)

    def biases_without_each(self) -> np.ndarray:
        signs, shares = self.signs[self.shares > 0], self.shares[self.shares > 0, None]
        return ((shares * signs).sum(0) - shares * signs) / (shares.sum() - shares)

    def without(self, held_out: np.ndarray) -> Self:
        return replace(
            self, shares=np.where(np.isin(range(len(self.shares)), held_out), 0, self.shares)
        )

    def weighing_names(self, weight: float) -> Self:
        is_name = np.arange(len(self.shares)) >= len(self.y)
        return replace(self, shares=np.where(is_name, weight, self.shares))

    def fit(self, gram: np.ndarray, ridge: float) -> Ridge:
        from scipy.linalg import solve

        used, bias = np.flatnonzero(self.shares), self.bias
        weights = np.zeros(self.signs.shape, np.float32)
        weights[used] = solve(self._system(gram, ridge), self.signs[used] - bias, assume_a="pos")
        return Ridge(weights, bias.astype(np.float32))

    def leave_one_out(self, gram: np.ndarray, ridge: float) -> np.ndarray:
        """Return each of `documents`' scores from what `fit` would give without it."""
        from scipy.linalg import cholesky
        from scipy.linalg.lapack import dtrtri

        used = np.flatnonzero(self.shares)
        signs, bias = self.signs[used], self.biases_without_each()
        root = dtrtri(cholesky(self._system(gram, ridge), lower=True), lower=1, overwrite_c=1)[0]
        targets = np.column_stack([signs, np.ones(len(used))])  # the last column carries the bias
        errors = root.T @ (root @ targets) / np.square(root).sum(0)[:, None]
        return (signs - errors[:, :-1] + bias * errors[:, -1:])[: len(self.documents)]

    def _system(self, gram: np.ndarray, ridge: float) -> np.ndarray:
        used = np.flatnonzero(self.shares)
        system = gram[np.ix_(used, used)].astype(np.float64)
        system.flat[:: len(used) + 1] += ridge / self.shares[used]
        return system


class View(NamedTuple):
    gram: np.ndarray  # [examples, examples]: their kernel
    pool: np.ndarray  # [documents to score, examples]

    def scores(self, ridge: Ridge) -> np.ndarray:
        return self.pool @ ridge.weights + ridge.bias


def encoder_views(
    graph: DocumentGraph,
    embeddings: np.ndarray,
    labelled: np.ndarray,
    names: np.ndarray,
    pool: np.ndarray,
) -> tuple[View, View]:
    """Return the plain view and the smoothed one. `labelled` and `pool` are nodes of `graph`."""
    plain, smoothed = graph.points(embeddings), smoothed_points(graph, embeddings)
    names = unit(names - graph.centre)
    around = [smoothed[np.argsort(plain @ -name)[:ATTACHED]].mean(0) for name in names]
    attached = unit((1 - ALPHA) * names + ALPHA * np.reshape(around, names.shape))

    def view(points: np.ndarray, named: np.ndarray) -> View:
        examples = np.vstack([points[labelled], named], dtype=np.float32)
        return View(kernel(examples, examples), kernel(points[pool], examples))

    return view(plain, names), view(smoothed, attached)


def word_view(examples: csr_array, pool: csr_array) -> View:
    return View((examples @ examples.T).toarray(), (pool @ examples.T).toarray())


def choose_trust(
    examples: Examples, views: list[View], ridge: float, prior: EnsembleWeights
) -> EnsembleWeights:
    """Choose by the likelihood of each label, given the others.

    A share that is 0 in `prior` stays so, and so do the names of classes with no labelled document.
    """
    task, y = examples.task, examples.y[examples.documents]
    given = examples.signs[examples.documents] > 0
    counts = given.sum(0)
    testable = (given & (counts > 1)).any(1) | (not task.exclusive)
    if len(y) < 3 or not testable.any():
        return prior
    has_names = len(examples.shares) > len(examples.y) and prior.names > 0
    name_weights = [w for w in NAME_WEIGHTS if w or counts.all()] if has_names else [0.0]

    def judged(trust: EnsembleWeights, held_out: list[np.ndarray]) -> tuple[float, EnsembleWeights]:
        scores = trust.mix(*held_out)
        temperature = task.calibrate(scores, y[testable])
        loss = len(scores) * task.log_loss(task.probabilities(scores, temperature), y[testable])
        return loss, replace(trust, temperature=temperature)

    def tried(names: float, factor: float) -> tuple[float, EnsembleWeights, list[np.ndarray]]:
        weighed = examples.weighing_names(names)
        # A row that is left out makes its own class rarer, which would count against every view.
        fair = weighed.bias - weighed.biases_without_each()[: len(y)]
        held_out = [(weighed.leave_one_out(v.gram, ridge * factor) + fair)[testable] for v in views]
        cost, trust = judged(replace(prior, names=names, ridge_factor=factor), held_out)
        return cost + (names != prior.names) + (factor != prior.ridge_factor), trust, held_out

    trials = (tried(*pair) for pair in product(name_weights, RIDGE_FACTORS))
    _, best, held_out = min(trials, key=lambda trial: trial[0])
    topical = homophily(held_out[1], given[testable])
    expected = prior.graph * topical, prior.words + OFF_TOPIC_WORDS * (1 - topical)
    grid = np.array(
        [*product(GRAPH_SHARES if prior.graph else [0.0], WORD_SHARES if prior.words else [0.0])]
    )
    costs = np.array([judged(replace(best, graph=g, words=w), held_out)[0] for g, w in grid])
    costs += np.square((grid - expected) / SPREAD).sum(1) / 2
    graph, words = np.average(grid, 0, np.exp(costs.min() - costs)).round(2).tolist()
    return judged(replace(best, graph=graph, words=words), held_out)[1]


def homophily(smoothed: np.ndarray, given: np.ndarray) -> float:
    """Say from 0 to 1 how well classes follow the graph: Cohen's kappa of its held-out scores."""
    best = smoothed.argmax(1)
    right, chance = given[np.arange(len(best)), best].mean(), given.mean(0)[best].mean()
    kappa = (right - chance) / max(1 - chance, 1e-6)
    return float(np.interp(kappa, TOPICAL, (0, 1)))
