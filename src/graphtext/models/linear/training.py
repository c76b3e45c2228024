"""Training of the linear model: validation documents choose the penalty and the graph weight."""

from dataclasses import replace
from functools import reduce
from itertools import chain, islice

import numpy as np

from graphtext.core.errors import GraphtextError
from graphtext.core.heap import reusing_freed_memory
from graphtext.core.memory import require_memory
from graphtext.core.progress import Progress
from graphtext.models.fitting import Curves, WordModelTrainer
from graphtext.models.linear.model import LinearModel
from graphtext.models.linear.solver import Solver
from graphtext.models.results import Choices, Fit, Fits
from graphtext.models.tensorgcn.footprint import linear_footprint
from graphtext.models.tensorgcn.scorer import Scorer

TIE_TOLERANCE = 3  # losses that differ by less than this many validation documents' worth tie
TRIAL_STEPS = 15  # after which a penalty that validates worse than the last is left unsolved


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

    def refit(self, choices: Choices, seed: int) -> tuple[Scorer, np.ndarray]:
        """Each penalty starts the next, as before, so that the scores suit the calibration."""
        rows = self.targets.labelled
        solver = self._solver(choices.graph_weight or 0, rows, rows[:0])
        penalties = [p for p in self.training.penalties if p >= (choices.penalty or 0)]
        steps = chain.from_iterable(map(solver.descend, sorted(penalties, reverse=True)))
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
        best, title = Choices(0, 1, np.inf, -np.inf), f"Graph weight {graph_weight:g}"
        with reusing_freed_memory(), Progress(title, None, "epochs") as progress:
            for penalty in sorted(self.training.penalties, reverse=True):
                for loss in solver.descend(penalty):
                    curves.append(self._figures(loss, solver.scores[solver.count :], validation))
                    progress.advance(status=f"validation loss {curves[-1][1]:.4f}")
                    now = Choices(len(curves), 1, *curves[-1][1:], graph_weight, penalty=penalty)
                    lost = now.epochs - best.epochs >= TRIAL_STEPS and self._beats(best, now)
                    if lost or now.epochs == self.training.epochs:
                        break
                if self._beats(best, now):
                    break
                best, coefficients = now, solver.coefficients.clone()
                if len(curves) == self.training.epochs:
                    break
        return self._calibrated(title, seed, best, curves, *solver.model.finish(coefficients))

    def _beats(self, one: Choices, other: Choices) -> bool:
        margin = 1 + TIE_TOLERANCE / len(self.targets.monitored)
        return one.validation_loss * margin < other.validation_loss

    def _solver(self, graph_weight: float, train: np.ndarray, watched: np.ndarray) -> Solver:
        if self.tensor.layout != "words":
            raise GraphtextError(
                "The linear model and the blend need tensor.layout=words, which the recipe `tuned` "
                "has. For the papers' recipes, use --model tensorgcn."
            )
        needs = linear_footprint(self.tensor, len(self.targets.classes))
        require_memory("Training the linear model", needs, self.device)
        labelled = train, self._indicators(train), self._row_weights(train)
        shortcut = self.model.shortcut
        return Solver(
            LinearModel(self.tensor, graph_weight, *labelled, watched, shortcut, self.device)
        )

    @property
    def _loss_name(self) -> str:
        return "squared_hinge"
