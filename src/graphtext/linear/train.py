"""Training of the linear model: validation documents choose the penalty and the graph weight."""

from dataclasses import replace
from functools import reduce
from itertools import chain, islice

import numpy as np

from ..core.errors import GraphtextError
from ..core.heap import reusing_freed_memory
from ..core.memory import require_memory
from ..core.progress import Progress
from ..models.results import BestHyperparameters, Fit, Fits
from ..models.word_scorer import Scorer
from ..tensorgcn.fitting import Curves, WordModelTrainer
from ..tensorgcn.graphs.rows import EDGE_BYTES, FLOAT
from ..tensorgcn.graphs.tensor import GraphTensor
from .model import LinearModel
from .solver import Solver

PENALTIES = (256, 64, 16, 8, 4, 2, 1)  # each solution is the starting point of the next
TIE_TOLERANCE = 3  # two losses tie if they differ by less than this many documents' mean loss
TRIAL_STEPS = 15  # a penalty that still validates worse after this many steps is abandoned


class LinearTrainer(WordModelTrainer):
    name = "linear"
    default_graph_weights = (3, 8)

    def fit_seeds(self, seeds: range, tuned: Fit | None = None) -> Fits:
        """The solver draws no random number, so one solution serves every seed."""
        (fit,) = super().fit_seeds(seeds[:1], tuned).seeds
        return self._record([replace(fit, seed=seed) for seed in seeds])

    def choose(self, seed: int) -> Fit:
        """Solve for each graph weight. A tie goes to the earlier one."""
        weights = self.graph_weights
        tried = weights if len(self.targets.validation) else weights[:1]
        fits = (self._solve(weight, seed) for weight in tried)
        return reduce(lambda a, b: b if self._beats(b.choices, a.choices) else a, fits)

    def refit(self, choices: BestHyperparameters, seed: int) -> tuple[Scorer, np.ndarray]:
        """Pass through the same penalties as `choose` did, so that its calibration still holds."""
        rows = self.targets.labelled
        solver = self._solver(choices.graph_weight or 0, rows, rows[:0])
        penalties = [p for p in PENALTIES if p >= (choices.penalty or 0)]
        steps = chain.from_iterable(map(solver.descend, penalties))
        with reusing_freed_memory(), Progress("Refit", None, "epochs") as progress:
            for _ in islice(steps, self.training.epochs):
                progress.advance()
        return solver.model.finish(solver.coefficients)

    def _solve(self, graph_weight: float, seed: int) -> Fit:
        """Lower the penalty until the validation loss clearly rises."""
        rows = self.targets.monitored
        solver, validation = (
            self._solver(graph_weight, self.targets.train, rows),
            self._labels(rows),
        )
        curves: Curves = []
        best, title = BestHyperparameters(0, 1, np.inf, -np.inf), f"Graph weight {graph_weight:g}"
        with reusing_freed_memory(), Progress(title, None, "epochs") as progress:
            for penalty in PENALTIES:
                for loss in solver.descend(penalty):
                    curves.append(self._figures(loss, solver.scores[solver.count :], validation))
                    progress.advance(status=f"validation loss {curves[-1][1]:.4f}")
                    now = BestHyperparameters(
                        len(curves), 1, *curves[-1][1:], graph_weight, penalty=penalty
                    )
                    lost = now.epochs - best.epochs >= TRIAL_STEPS and self._beats(best, now)
                    if lost or now.epochs == self.training.epochs:
                        break
                if self._beats(best, now):
                    break
                best, coefficients = now, solver.coefficients.clone()
                if len(curves) == self.training.epochs:
                    break
        return self._calibrated(title, seed, best, curves, *solver.model.finish(coefficients))

    def _beats(self, one: BestHyperparameters, other: BestHyperparameters) -> bool:
        margin = 1 + TIE_TOLERANCE / len(self.targets.monitored)
        return one.validation_loss * margin < other.validation_loss

    def _solver(self, graph_weight: float, train: np.ndarray, watched: np.ndarray) -> Solver:
        if self.tensor.layout != "words":
            raise GraphtextError(
                "The linear model and the blend need tensor.layout=words, which the recipe `tuned` "
                "has. For the papers' recipes, use --model tensorgcn."
            )
        needs = _footprint(self.tensor, len(self.targets.classes))
        require_memory("Training the linear model", needs, self.device)
        labelled = train, self._indicators(train), self._row_weights(train)
        nbsvm = self.model.shortcut
        return Solver(
            LinearModel(self.tensor, graph_weight, *labelled, watched, nbsvm, self.device)
        )

    @property
    def _loss_name(self) -> str:
        return "squared_hinge"


def _footprint(tensor: GraphTensor, classes: int) -> dict[str, float]:
    """Estimate the bytes that each part of training needs, keyed by how to shrink that part."""
    documents, words = tensor.documents.shape
    edges = sum(graph.nnz for graph in tensor.graphs.values())
    pairs = 0 if tensor.pair_rows is None else tensor.pair_rows.shape[1] * classes
    pair_edges = 0 if tensor.pair_rows is None else tensor.pair_rows.nnz
    return {
        "set tensor.pair_weight=0": FLOAT * pairs * 3 + EDGE_BYTES * pair_edges * 2,
        "set a lower tensor.neighbours, or use fewer graphs": EDGE_BYTES * edges,
        "raise tokens.min_count": FLOAT * words * classes * (3 * len(tensor.graphs) + 4),
        "train on fewer documents": EDGE_BYTES * tensor.documents.nnz * 3
        + FLOAT * documents * classes * 18,
    }
