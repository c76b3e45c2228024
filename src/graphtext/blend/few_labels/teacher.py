"""The teacher: an ensemble of kernel ridge regressions over three views of the documents.

The views are the plain embeddings, the embeddings smoothed over the document graph, and the words.
Each class's name is one more labelled example. The ensemble's weights are chosen by leave-one-out
likelihood, which ridge regression gives in closed form.
"""

from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple, Self

import numpy as np

from ...models.kernel_ridge import kernel, leave_one_out_means
from ...models.neighbours import ALPHA, DocumentGraph, smoothed_points, unit
from ...models.targets import Targets
from ...models.tasks import Task

NAME_NEIGHBOURS = 10  # the documents toward which a class's name is smoothed

# The candidates for the fields of `EnsembleWeights`.
NAME_WEIGHTS = (0.0, 1.0, 4.0)
RIDGE_FACTORS = (1.0, 0.125)
GRAPH_SHARES = (0.0, 0.3, 0.6, 0.9)
WORD_SHARES = (0.0, 0.15, 0.3, 0.5, 0.75, 1.0)

SHARE_PRIOR_STD = 0.25  # a normal prior on each share, since a few labels are noisy evidence
HOMOPHILY_KAPPAS = (0.2, 0.6)  # the values of Cohen's kappa at which homophily is 0 and 1
EXTRA_WORD_SHARE = 0.2  # added to the words' prior share when homophily is 0


@dataclass(frozen=True)
class EnsembleWeights:
    """The teacher's hyperparameters. The defaults apply when there are too few labels to choose."""

    names: float = 1.0  # the sample weight of a class's name; a labelled document has 1
    graph: float = 0.6  # the smoothed view's share, against the plain embeddings
    words: float = 0.1  # the word view's share, against both views of the embeddings
    ridge_factor: float = 1.0  # multiplies the ridge penalty
    temperature: float = 0.15

    def mix(self, plain: np.ndarray, smoothed: np.ndarray, words: np.ndarray) -> np.ndarray:
        """Combine the three views' scores."""
        encoder = (1 - self.graph) * plain + self.graph * smoothed
        return (1 - self.words) * encoder + self.words * words


class Ridge(NamedTuple):
    """A fitted kernel ridge regression, in dual form."""

    weights: np.ndarray  # [examples, classes]
    bias: np.ndarray  # [classes]


@dataclass(frozen=True)
class Examples:
    """The teacher's training set: the labelled documents, and then the classes' names."""

    y: np.ndarray  # the documents' encoded labels
    signs: np.ndarray  # [examples, classes]: the targets, ±1
    sample_weight: np.ndarray  # [examples]: 0 for one that is not used
    task: Task

    @classmethod
    def of(
        cls, targets: Targets, labelled: np.ndarray, name_rows: np.ndarray, balanced: bool
    ) -> Self:
        task, y = targets.task, targets.y[labelled]
        weights = task.row_weights(y, balanced) if len(y) else np.empty(0)
        weights = np.append(weights * len(y) / (weights.sum() or 1), np.ones(len(name_rows)))
        rows = np.append(labelled, name_rows)
        indicators = task.indicators(targets.y[rows], len(targets.classes))
        return cls(y, 2.0 * indicators - 1, weights, task)

    @property
    def documents(self) -> np.ndarray:
        """The positions of the labelled documents that are in use."""
        return np.flatnonzero(self.sample_weight[: len(self.y)])

    @property
    def bias(self) -> np.ndarray:
        return np.average(self.signs, 0, self.sample_weight)

    def leave_one_out_biases(self) -> np.ndarray:
        """Return, for each example in use, the `bias` without it."""
        used = self.sample_weight > 0
        return leave_one_out_means(self.signs[used], self.sample_weight[used])

    def with_name_weight(self, weight: float) -> Self:
        is_name = np.arange(len(self.signs)) >= len(self.y)
        return replace(self, sample_weight=np.where(is_name, weight, self.sample_weight))

    def fit(self, gram: np.ndarray, ridge: float) -> Ridge:
        """Fit kernel ridge regression, given the examples' kernel matrix `gram`."""
        from scipy.linalg import solve

        used, bias = np.flatnonzero(self.sample_weight), self.bias
        weights = np.zeros(self.signs.shape, np.float32)
        weights[used] = solve(self._penalised(gram, ridge), self.signs[used] - bias, assume_a="pos")
        return Ridge(weights, bias.astype(np.float32))

    def leave_one_out(self, gram: np.ndarray, ridge: float) -> np.ndarray:
        """Return the scores of each of `documents` from the `fit` that leaves it out."""
        from scipy.linalg import cholesky
        from scipy.linalg.lapack import dtrtri

        signs = self.signs[np.flatnonzero(self.sample_weight)]
        factor = cholesky(self._penalised(gram, ridge), lower=True)
        inverse_factor = dtrtri(factor, lower=1, overwrite_c=1)[0]
        # Residuals are linear in the targets, so a column of ones accounts for each fit's own bias.
        targets = np.column_stack([signs, np.ones(len(signs))])
        weights = inverse_factor.T @ (inverse_factor @ targets)
        residuals = weights / np.square(inverse_factor).sum(0)[:, None]
        scores = signs - residuals[:, :-1] + self.leave_one_out_biases() * residuals[:, -1:]
        return scores[: len(self.documents)]

    def _penalised(self, gram: np.ndarray, ridge: float) -> np.ndarray:
        """Return K + λ S⁻¹ over the examples in use, where S holds their sample weights."""
        used = np.flatnonzero(self.sample_weight)
        matrix = gram[np.ix_(used, used)].astype(np.float64)
        matrix[np.diag_indices(len(used))] += ridge / self.sample_weight[used]
        return matrix


class View(NamedTuple):
    """The kernel matrices of one representation of the documents."""

    gram: np.ndarray  # [examples, examples]
    pool: np.ndarray  # [documents to score, examples]

    def scores(self, ridge: Ridge) -> np.ndarray:
        return self.pool @ ridge.weights + ridge.bias


def encoder_views(
    graph: DocumentGraph,
    embeddings: np.ndarray,
    labelled: np.ndarray,
    name_embeddings: np.ndarray,
    pool: np.ndarray,
) -> tuple[View, View]:
    """Return the plain view and the smoothed one. `labelled` and `pool` are nodes of `graph`."""
    plain, smoothed = graph.points(embeddings), smoothed_points(graph, embeddings)
    # The classes' names are not in the graph, so each is smoothed toward its nearest documents.
    names = unit(name_embeddings - graph.centre)
    nearest = (smoothed[np.argsort(plain @ -name)[:NAME_NEIGHBOURS]] for name in names)
    nearby = [points.sum(0) / max(len(points), 1) for points in nearest]
    smoothed_names = unit((1 - ALPHA) * names + ALPHA * np.reshape(nearby, names.shape))

    def view(points: np.ndarray, name_points: np.ndarray) -> View:
        examples = np.vstack([points[labelled], name_points], dtype=np.float32)
        return View(kernel(examples, examples), kernel(points[pool], examples))

    return view(plain, names), view(smoothed, smoothed_names)


def choose_ensemble_weights(
    examples: Examples, grams: list[np.ndarray], ridge: float, prior: EnsembleWeights
) -> EnsembleWeights:
    """Choose the teacher's hyperparameters by the leave-one-out likelihood of the labels.

    `grams` are the examples' kernel matrices in the plain, the smoothed and the word view.

    First the names' weight and the ridge penalty are chosen. Then the views' shares are set to
    their posterior mean over a grid. A weight or share that is 0 in `prior` stays 0.
    """
    task, y = examples.task, examples.y[examples.documents]
    indicators = examples.signs[examples.documents] > 0
    class_counts = indicators.sum(0)
    # A class's only document cannot be predicted once it is left out.
    testable = (indicators & (class_counts > 1)).any(1) | (not task.exclusive)
    if len(y) < 3 or not testable.any():
        return prior

    def leave_one_out_scores(weights: EnsembleWeights) -> list[np.ndarray]:
        weighted = examples.with_name_weight(weights.names)
        # Leaving a document out lowers its own class's bias, which would count against every view.
        correction = weighted.bias - weighted.leave_one_out_biases()[: len(y)]
        penalty = ridge * weights.ridge_factor
        return [(weighted.leave_one_out(gram, penalty) + correction)[testable] for gram in grams]

    def evaluate(weights: EnsembleWeights, by_view: list[np.ndarray]) -> tuple[float, float]:
        """Return the negative log-likelihood at the best temperature, and that temperature."""
        scores = weights.mix(*by_view)
        temperature = task.calibrate(scores, y[testable])
        log_loss = task.log_loss(task.probabilities(scores, temperature), y[testable])
        return len(scores) * log_loss, temperature

    def trial(names: float, factor: float) -> tuple[float, EnsembleWeights, list[np.ndarray]]:
        weights = replace(prior, names=names, ridge_factor=factor)
        by_view = leave_one_out_scores(weights)
        loss, _ = evaluate(weights, by_view)
        # Each departure from the prior costs 1 in log-likelihood.
        return loss + (names != prior.names) + (factor != prior.ridge_factor), weights, by_view

    # The names cannot be dropped if they are all that some class has.
    has_names = len(examples.signs) > len(examples.y) and prior.names > 0
    name_weights = [w for w in NAME_WEIGHTS if w or class_counts.all()] if has_names else [0.0]
    trials = (trial(names, factor) for names, factor in product(name_weights, RIDGE_FACTORS))
    _, best, by_view = min(trials, key=lambda result: result[0])

    # The prior favours the graph where neighbours share labels, and the words where they do not.
    graph_homophily = homophily(by_view[1], indicators[testable])
    prior_shares = (
        prior.graph * graph_homophily,
        prior.words + EXTRA_WORD_SHARE * (1 - graph_homophily),
    )
    graph_shares = GRAPH_SHARES if prior.graph else [0.0]
    word_shares = WORD_SHARES if prior.words else [0.0]
    grid = np.array(list(product(graph_shares, word_shares)))
    losses = np.array([evaluate(replace(best, graph=g, words=w), by_view)[0] for g, w in grid])
    losses += np.square((grid - prior_shares) / SHARE_PRIOR_STD).sum(1) / 2
    posterior = np.exp(losses.min() - losses)
    graph, words = np.average(grid, 0, posterior).round(2).tolist()
    best = replace(best, graph=graph, words=words)
    _, temperature = evaluate(best, by_view)
    return replace(best, temperature=temperature)


def homophily(smoothed_scores: np.ndarray, indicators: np.ndarray) -> float:
    """Return how far neighbouring documents share their labels, from 0 to 1.

    It is Cohen's kappa between the labels and the smoothed view's predictions, rescaled.
    """
    predicted = smoothed_scores.argmax(1)
    accuracy = indicators[np.arange(len(predicted)), predicted].mean()
    chance = indicators.mean(0)[predicted].mean()
    kappa = (accuracy - chance) / max(1 - chance, 1e-6)
    return float(np.interp(kappa, HOMOPHILY_KAPPAS, (0, 1)))
