"""Full-batch training of TensorGCN: validation documents choose the epoch and the graph weight."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from copy import deepcopy
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.optim import Optimizer

from ..core.devices import seeded
from ..core.heap import reusing_freed_memory
from ..core.memory import require_memory
from ..core.progress import Progress
from ..models.out_of_fold import optimism
from ..models.results import BestHyperparameters, Fit
from ..models.targets import require_finite
from ..models.word_scorer import Scorer
from ..text.vocabulary import Tokens
from .fitting import Curves, Labels, WordModelTrainer
from .footprint import tensorgcn_footprint
from .inputs import Edges, GraphInputs, as_array
from .model import TensorGCN
from .nbsvm import NbSvmWeights
from .optimizers import adam, curvature, nesterov
from .saving import to_scorer

EPOCHS_BETWEEN_READS = 10  # a refit reads its loss this rarely, as each read stalls a GPU
MAX_REUSED_VALUES = 2**25  # the size of a layer's output, above which freed memory is given back


class Trainer(WordModelTrainer):
    name = "tensorgcn"
    default_graph_weights = (3,)

    def choose(self, seed: int) -> Fit:
        trials = (self._train(weight, seed) for weight in self.graph_weights)
        return min(trials, key=lambda trial: self._rank(trial.choices))

    def refit(self, choices: BestHyperparameters, seed: int) -> tuple[Scorer, np.ndarray]:
        return self._finish(*self.train_again(choices, seed))

    def train_again(self, choices: BestHyperparameters, seed: int) -> tuple[TensorGCN, GraphInputs]:
        """Train from scratch on every labelled document."""
        inputs, rows = self._inputs(choices.graph_weight or 0), self.targets.labelled
        edges, labels = inputs.edges_to(rows), self._labels(rows)
        progress = Progress(f"Seed {seed}, refit", choices.epochs, "epochs")
        with seeded(seed, self.device), self._heap(inputs), progress:
            network, kept, optimizer = self._start(inputs, rows, edges, labels)
            for epoch in range(1, choices.epochs + 1):
                loss = self._step(network, optimizer, edges, labels)
                self._average(kept, network, epoch)
                if epoch % EPOCHS_BETWEEN_READS == 1 or epoch == choices.epochs:
                    status = f"loss {self._checked(loss.item(), epoch):.4f}"
                progress.advance(status=status)
        return kept, inputs

    def _train(self, graph_weight: float, seed: int) -> Fit:
        """Stop early, and restore the epoch that validates best."""
        inputs, train, held = self._inputs(graph_weight), self.targets.train, self.targets.monitored
        edges, labels = inputs.edges_to(train), self._labels(train)
        score, validation = self._validation_scorer(inputs), self._labels(held)
        curves: Curves = []
        credits = []  # of each validation row in each epoch, if accuracy chooses the epoch
        best = BestHyperparameters(0, 1, np.inf, -np.inf)
        earliest = min(self.training.min_epochs, self.training.epochs)
        title = f"Seed {seed}, graph weight {graph_weight:g}"
        progress = Progress(title, self.training.epochs, "epochs", may_stop=True)
        with seeded(seed, self.device), self._heap(inputs), progress:
            network, kept, optimizer = self._start(inputs, train, edges, labels)
            for epoch in range(1, self.training.epochs + 1):
                train_loss = self._step(network, optimizer, edges, labels)
                self._average(kept, network, epoch)
                with torch.no_grad():
                    scores = score(kept.eval())
                curves.append(self._figures(train_loss, scores, validation))
                self._checked(sum(curves[-1]), epoch)
                progress.advance(status=f"validation loss {curves[-1][1]:.4f}")
                if epoch < earliest:
                    continue
                if self.training.monitor == "accuracy":
                    credits.append(self.targets.task.credit(scores, validation.y))
                now = BestHyperparameters(epoch, 1, *curves[-1][1:], graph_weight=graph_weight)
                if self._rank(now) < self._rank(best):
                    best = now
                    state = {name: value.clone() for name, value in kept.state_dict().items()}
                elif epoch - best.epochs >= self.training.patience:
                    break
        network.load_state_dict(state)
        scorer, all_scores = self._finish(network, inputs)
        if self._attached is not None:
            all_scores = np.concatenate([all_scores, scorer.scores_of(self._attached)])
        fit = self._calibrated(title, seed, best, curves, scorer, all_scores)
        return replace(fit, optimism=optimism(as_array(torch.stack(credits)))) if credits else fit

    @property
    def _attached(self) -> Tokens | None:
        """The validation documents, if they are outside the tensor and so need a saved model."""
        are_outside = len(self.targets.y) > self.tensor.documents.shape[0]
        return self.draft.validation if self.draft and are_outside else None

    def _validation_scorer(self, inputs: GraphInputs) -> Callable[[TensorGCN], Tensor]:
        """Return a function from a network to its scores for the validation documents."""
        if (new := self._attached) is None:
            edges = inputs.edges_to(self.targets.monitored)
            return lambda network: network(edges)
        return lambda network: torch.tensor(
            to_scorer(network, inputs).scores_of(new), device=self.device
        )

    def _rank(self, choices: BestHyperparameters) -> tuple[float, float]:
        """Lower is better. Accuracy on few documents often ties, and then the loss decides."""
        accuracy = choices.validation_accuracy if self.training.monitor == "accuracy" else 0
        return -accuracy, choices.validation_loss

    def _inputs(self, graph_weight: float) -> GraphInputs:
        classes = len(self.targets.classes)
        needs = tensorgcn_footprint(self.tensor, self.model, classes)
        require_memory("Training TensorGCN", needs, self.device)
        return self._graph_inputs(graph_weight)

    def _graph_inputs(self, graph_weight: float) -> GraphInputs:
        return GraphInputs(self.tensor, graph_weight, self.model, self.device)

    def _heap(self, inputs: GraphInputs) -> AbstractContextManager[None]:
        """Keeping freed memory is faster, but it can double the peak, so large graphs do not."""
        values = inputs.graphs * inputs.nodes * self.model.hidden
        large = self.tensor.layout == "joint" and values > MAX_REUSED_VALUES
        return nullcontext() if large else reusing_freed_memory()

    def _start(
        self, inputs: GraphInputs, train: np.ndarray, edges: Edges, labels: Labels
    ) -> tuple[TensorGCN, TensorGCN, Optimizer]:
        """Return the network, the one to validate and save, and the optimiser.

        They are the same network, unless the settings ask for a moving average of the weights.
        """
        given, shares = self._indicators(train), as_array(labels.weights)
        nbsvm = None
        if self.model.has_nbsvm(self.tensor.layout):
            nbsvm = NbSvmWeights(self.tensor.documents[train], given, shares)
        network = TensorGCN(inputs, len(self.targets.classes), nbsvm).to(self.device)
        initialise(network, edges, shares @ given)
        if self.training.optimizer == "adam":
            optimizer = adam(network, self.training)
        else:
            optimizer = nesterov(network, self.training, curvature(inputs, edges, labels.weights))
        return network, deepcopy(network) if self.training.averaging else network, optimizer

    def _step(
        self, network: TensorGCN, optimizer: Optimizer, edges: Edges, labels: Labels
    ) -> Tensor:
        loss = self._loss(network.train()(edges), labels)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return loss.detach()

    @torch.no_grad()
    def _average(self, kept: TensorGCN, network: TensorGCN, epoch: int) -> None:
        """Keep a moving average of the weights, which smooths out the noise of dropout."""
        if kept is not network:
            share = max(1 - self.training.averaging, 2 / (epoch + 1))  # early weights fade faster
            for mean, weight in zip(kept.parameters(), network.parameters(), strict=True):
                mean.lerp_(weight, share)

    def _checked(self, loss: float, epoch: int) -> float:
        require_finite(loss, epoch, "training.learning_rate", self.training.learning_rate)
        return loss

    @torch.no_grad()
    def _finish(self, network: TensorGCN, inputs: GraphInputs) -> tuple[Scorer, np.ndarray]:
        everything = inputs.edges_to(np.arange(self.tensor.documents.shape[0]))
        return to_scorer(network, inputs), as_array(network.eval()(everything))


@torch.no_grad()
def initialise(network: TensorGCN, edges: Edges, class_shares: np.ndarray) -> None:
    """Change the paper's random starting weights as the layout and the settings ask.

    `edges` lead to the training documents, and `class_shares` are those of their labels.
    """
    settings, bias = network.settings, network.bias
    if bias is not None:  # the `words` layout starts as the best constant classifier
        network.intra1.mul_(0.01)
        bias.copy_(torch.from_numpy(2 * class_shares - 1))
    if bias is not None or settings.exchange_start == "identity":
        for weight in (network.inter1, network.inter2):
            if weight is not None:  # equation 8 is then the mean of the other graphs
                weight.copy_(torch.eye(weight.shape[1]) / (network.graphs - 1))
    if wanted := settings.initial_score_std:
        # The adjacency sets the scores' size, which can be far from what a softmax needs.
        network.scale = wanted / (float(network.eval()(edges).std()) or wanted)
