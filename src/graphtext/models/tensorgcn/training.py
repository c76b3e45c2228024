"""Full-batch training of TensorGCN: choose on validation documents, then refit."""

import logging
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import chain, islice

import numpy as np
import torch
from torch import Tensor

from graphtext.core.devices import seeded
from graphtext.core.errors import GraphtextError
from graphtext.core.executors import map_shards
from graphtext.core.heap import reusing_freed_memory
from graphtext.core.memory import require_memory
from graphtext.core.progress import Progress
from graphtext.graphs.tensor import GraphTensor
from graphtext.models.results import Choices, Fit, Fits
from graphtext.models.targets import Targets, require_finite
from graphtext.models.tensorgcn.folding import FoldingNetwork
from graphtext.models.tensorgcn.footprint import linear_footprint, tensorgcn_footprint
from graphtext.models.tensorgcn.inputs import GraphInputs, as_array
from graphtext.models.tensorgcn.linear import LinearModel
from graphtext.models.tensorgcn.optimizers import Network, adam, curvature, nesterov
from graphtext.models.tensorgcn.paper import PaperNetwork
from graphtext.models.tensorgcn.scorer import Scorer
from graphtext.models.tensorgcn.settings import ModelSettings, TrainingSettings
from graphtext.models.tensorgcn.shortcut import Shortcut
from graphtext.models.tensorgcn.solver import Solver
from graphtext.models.tensorgcn.sparse import Adjacency
from graphtext.models.tensorgcn.steps import Optimizer

log = logging.getLogger(__name__)

EPOCHS_BETWEEN_READS = 10  # of a refit's loss, since a GPU stalls for each
MOST_REUSED = 2**25  # values in a layer's result
DOUBT = 3  # losses that differ by less than this many validation documents' worth are a tie
TRIAL_STEPS = 15  # after which a penalty that validates worse than the last is left unsolved

Curves = list[tuple[float, float, float]]  # training loss, validation loss and accuracy


@dataclass(frozen=True)
class Batch:
    documents: Adjacency
    y: Tensor
    weights: Tensor  # shares of the loss, which add up to 1
    class_shares: Tensor
    rows: np.ndarray | None = None


@dataclass(frozen=True)
class Trainer:
    tensor: GraphTensor
    targets: Targets
    model: ModelSettings
    training: TrainingSettings
    device: torch.device

    def fit_seeds(self, seeds: range, tuned: Fit | None = None) -> Fits:
        """`tuned` is a chosen trial. Its seed goes on from it, and all take its graph weight."""
        if tuned:
            weights = (tuned.choices.graph_weight or 0,)
            self = replace(self, training=replace(self.training, graph_weights=weights))
        drawn = seeds[:1] if self._is_linear else seeds  # the solver draws no random number
        fits = list(map_shards(partial(self.fit, begun=tuned), drawn, on_device=True))
        return self._record(fits + [replace(fits[0], seed=seed) for seed in seeds[len(fits) :]])

    def refit_first(self, scored: Fits) -> Fits:
        """Train the first seed again on these labels, with the choices that it has already made."""
        return self._record([self._refitted(scored.seeds[0])])

    def fit(self, seed: int, begun: Fit | None = None) -> Fit:
        return self.complete(begun if begun and begun.seed == seed else self.choose(seed))

    def choose(self, seed: int) -> Fit:
        """Keep the graph weight and the epoch that validate best."""
        weights = self.training.graph_weights
        if self._is_linear:  # a tie goes to the earlier weight
            tried = weights if len(self.targets.validation) else weights[:1]
            fits = (self._solve(weight, seed) for weight in tried)
            return reduce(lambda a, b: b if self._beats(b.choices, a.choices) else a, fits)
        trials = (self._train(weight, seed) for weight in weights)
        return min(trials, key=lambda trial: self._rank(trial.choices))

    def complete(self, chosen: Fit) -> Fit:
        """Refit what `choose` returned, if the settings ask for that."""
        refits = self.training.refit and len(self.targets.validation)
        return self._refitted(chosen) if refits else chosen

    def refit(self, choices: Choices, seed: int) -> tuple[Scorer, np.ndarray]:
        """Train from scratch on every labelled document, for the epochs or penalty chosen."""
        if self._is_linear:
            return self._solve_again(choices)
        inputs = self._inputs(choices.graph_weight or 0)
        batch = self._batch(inputs, self.targets.labelled)
        progress = Progress(f"Seed {seed}, refit", choices.epochs, "epochs")
        with seeded(seed, self.device), self._heap(inputs), progress:
            network, optimizer = self._start(inputs, batch)
            for epoch in range(1, choices.epochs + 1):
                loss = self._step(network, optimizer, inputs, batch)
                if epoch % EPOCHS_BETWEEN_READS == 1 or epoch == choices.epochs:
                    status = f"loss {self._checked(loss.item(), epoch):.4f}"
                progress.advance(status=status)
        return self._finish(network, inputs)

    def _train(self, graph_weight: float, seed: int) -> Fit:
        """Stop early, and restore the epoch that validates best."""
        inputs, rows = self._inputs(graph_weight), self.targets.monitored
        train, validation = self._batch(inputs, self.targets.train), self._batch(inputs, rows)
        validation_edges = inputs.for_scoring(rows)
        curves: Curves = []
        best = Choices(0, 1, np.inf, -np.inf)
        earliest = min(self.training.min_epochs, self.training.epochs)
        title = f"Seed {seed}, graph weight {graph_weight:g}"
        progress = Progress(title, self.training.epochs, "epochs", may_stop=True)
        with seeded(seed, self.device), self._heap(inputs), progress:
            network, optimizer = self._start(inputs, train)
            for epoch in range(1, self.training.epochs + 1):
                train_loss = self._step(network, optimizer, inputs, train)
                with torch.no_grad():
                    scores = network.eval()(*validation_edges)
                curves.append(self._figures(train_loss, scores, validation))
                self._checked(sum(curves[-1]), epoch)
                progress.advance(status=f"validation loss {curves[-1][1]:.4f}")
                if epoch < earliest:
                    continue
                now = Choices(epoch, 1, *curves[-1][1:], graph_weight=graph_weight)
                if self._rank(now) < self._rank(best):
                    best = now
                    state = {name: value.clone() for name, value in network.state_dict().items()}
                elif epoch - best.epochs >= self.training.patience:
                    break
        network.load_state_dict(state)
        return self._calibrated(title, seed, best, curves, *self._finish(network, inputs))

    def _solve(self, graph_weight: float, seed: int) -> Fit:
        """Lower the penalty until the validation loss clearly rises."""
        inputs, rows = self._inputs(graph_weight), self.targets.monitored
        solver, validation = (
            self._solver(inputs, self.targets.train, rows),
            self._batch(inputs, rows),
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

    def _solve_again(self, choices: Choices) -> tuple[Scorer, np.ndarray]:
        """Each penalty starts the next, as before, so that the scores suit the calibration."""
        inputs, rows = self._inputs(choices.graph_weight or 0), self.targets.labelled
        solver = self._solver(inputs, rows, rows[:0])
        penalties = [p for p in self.training.penalties if p >= (choices.penalty or 0)]
        steps = chain.from_iterable(map(solver.descend, sorted(penalties, reverse=True)))
        with reusing_freed_memory(), Progress("Refit", None, "epochs") as progress:
            for _ in islice(steps, self.training.epochs):
                progress.advance()
        return solver.model.finish(solver.coefficients)

    def _beats(self, one: Choices, other: Choices) -> bool:
        margin = 1 + DOUBT / len(self.targets.monitored)
        return one.validation_loss * margin < other.validation_loss

    def _solver(self, inputs: GraphInputs, train: np.ndarray, watched: np.ndarray) -> Solver:
        task, y = self.targets.task, self.targets.y[train]
        weights = task.row_weights(y, self.training.class_weight == "balanced")
        given = task.indicators(y, len(self.targets.classes))
        return Solver(LinearModel(inputs, train, given, weights, watched))

    @property
    def _is_linear(self) -> bool:
        if self.training.optimizer != "conjugate_gradient":
            return False
        folds = self.tensor.layout == "words" and self.model.merge != "attention"
        if not folds or self.training.loss != "squared_hinge":
            raise GraphtextError(
                "training.optimizer=conjugate_gradient needs tensor.layout=words, "
                "training.loss=squared_hinge and no model.merge=attention. Use nesterov or adam."
            )
        return True

    def _figures(self, loss: Tensor, scores: Tensor, batch: Batch) -> tuple[float, float, float]:
        """Return the training `loss`, and the loss and accuracy of the validation `scores`."""
        correct = self.targets.task.credit(scores, batch.y).sum()
        figures = torch.stack((loss, self._loss(scores, batch), correct))
        trained, validated, right = figures.tolist()  # one read, since a GPU stalls for each
        return trained, validated, right / len(scores)

    def _calibrated(
        self,
        title: str,
        seed: int,
        best: Choices,
        curves: Curves,
        scorer: Scorer,
        all_scores: np.ndarray,
    ) -> Fit:
        rows = self.targets.monitored
        temperature = self.targets.task.calibrate(all_scores[rows], self.targets.y[rows])
        choices = replace(best, temperature=temperature)
        summary = (
            f"validation loss {best.validation_loss:.4f}, accuracy {best.validation_accuracy:.2%}"
        )
        log.info("  %s: %s at epoch %d", title, summary, best.epochs)
        names = ("train_loss", "validation_loss", "validation_accuracy")
        history = dict(zip(names, map(list, zip(*curves, strict=True)), strict=True))
        return Fit(seed, choices, history, scorer, all_scores, all_scores[rows])

    def _rank(self, choices: Choices) -> tuple[float, float]:
        """Lower is better. Accuracy on few documents often ties, and then the loss decides."""
        accuracy = choices.validation_accuracy if self.training.monitor == "accuracy" else 0
        return -accuracy, choices.validation_loss

    def _inputs(self, graph_weight: float) -> GraphInputs:
        classes = len(self.targets.classes)
        if self._is_linear:
            needs = linear_footprint(self.tensor, classes)
        else:
            needs = tensorgcn_footprint(self.tensor, self.model, classes, self._has_shortcut)
        require_memory("Training TensorGCN", needs, self.device)
        return GraphInputs(self.tensor, graph_weight, self.model, self.device)

    def _heap(self, inputs: GraphInputs) -> AbstractContextManager[None]:
        """Reusing memory is faster, but the heap's holes then double what a step holds."""
        values = inputs.graphs * inputs.nodes * self.model.hidden
        large = self.tensor.layout == "joint" and values > MOST_REUSED
        return nullcontext() if large else reusing_freed_memory()

    def _batch(self, inputs: GraphInputs, documents: np.ndarray) -> Batch:
        task, y = self.targets.task, self.targets.y[documents]
        weights = task.row_weights(y, self.training.class_weight == "balanced")
        weights = (weights / weights.sum()).astype(np.float32)
        shares = (weights[:, None] * task.indicators(y, len(self.targets.classes))).sum(0)
        given, of_rows, of_classes = (torch.tensor(a).to(self.device) for a in (y, weights, shares))
        return Batch(inputs.documents(documents), given, of_rows, of_classes, documents)

    def _start(self, inputs: GraphInputs, train: Batch) -> tuple[Network, Optimizer]:
        kind = PaperNetwork if self.tensor.layout == "joint" else FoldingNetwork
        network = kind(inputs, len(self.targets.classes)).to(self.device)
        if isinstance(network, FoldingNetwork):
            network.start_near_zero(train.class_shares)
            network.shortcut = self._shortcut(train) if self._has_shortcut else None
        elif std := self.model.initial_score_std:
            network.scale_scores(inputs.adjacency, train.documents, std)
        if self.training.optimizer == "adam":
            return network, adam(network, self.training)
        steepest = curvature(inputs, train.documents, train.weights)
        return network, nesterov(network, self.training, steepest)

    @property
    def _has_shortcut(self) -> bool:
        """It needs a network that folds into one table."""
        folds, asked = self.tensor.layout == "words", self.model.shortcut
        wanted = not self.targets.task.exclusive if asked is None else asked
        return wanted and folds and not self.model.last_activation

    def _shortcut(self, train: Batch) -> Shortcut:
        given = self.targets.task.indicators(self.targets.y[train.rows], len(self.targets.classes))
        rows = self.tensor.documents[train.rows]
        return Shortcut(rows, given, as_array(train.weights)).to(self.device)

    def _step(
        self, network: Network, optimizer: Optimizer, inputs: GraphInputs, train: Batch
    ) -> Tensor:
        loss = self._loss(network.train()(inputs.adjacency, train.documents), train)
        loss.backward()
        optimizer.step()
        return loss.detach()

    def _loss(self, scores: Tensor, batch: Batch) -> Tensor:
        return (self.targets.task.losses(scores, batch.y, self.training.loss) * batch.weights).sum()

    def _checked(self, loss: float, epoch: int) -> float:
        require_finite(loss, epoch, "training.learning_rate", self.training.learning_rate)
        return loss

    @torch.no_grad()
    def _finish(self, network: Network, inputs: GraphInputs) -> tuple[Scorer, np.ndarray]:
        everything = inputs.documents(np.arange(len(self.targets.y)))
        return network.to_scorer(inputs), as_array(network.eval()(inputs.adjacency, everything))

    def _refitted(self, fit: Fit) -> Fit:
        scorer, scores = self.refit(fit.choices, fit.seed)
        return replace(fit, scorer=scorer, scores=scores)

    def _record(self, fits: list[Fit]) -> Fits:
        return Fits("tensorgcn", self.targets.classes, self.device.type, fits)
