"""Full-batch training of TensorGCN: choose on validation documents, then refit."""

import logging
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from graphtext.core.devices import seeded
from graphtext.core.heap import reusing_freed_memory
from graphtext.core.memory import require_memory
from graphtext.core.progress import Progress
from graphtext.graphs.tensor import GraphTensor
from graphtext.models.calibration import fit_temperature
from graphtext.models.folding import as_array, fold
from graphtext.models.footprint import tensorgcn_footprint
from graphtext.models.results import Choices, Fit
from graphtext.models.scorer import Scorer
from graphtext.models.settings import ModelSettings, TrainingSettings
from graphtext.models.sparse import Adjacency
from graphtext.models.targets import Targets, require_finite
from graphtext.models.tensorgcn import TensorGCN
from graphtext.models.wiring import Wiring

log = logging.getLogger(__name__)

MOMENTUM = 0.9
MATRIX_STEP = 0.001  # 0.01 can diverge
BIAS_STEP = 0.1
PAIR_GAIN = 0.5  # about what the layers make of a step in a word's input
ATTENTION_STEP = 0.1  # the inputs' step diverges here
EPOCHS_BETWEEN_READS = 10  # of a refit's loss, since a GPU stalls for each


def document_losses(scores: Tensor, y: Tensor, loss: str) -> Tensor:
    """Cross-entropy, or the squared hinge summed over classes: Σ_c max(0, 1 - y_c score_c)²."""
    if loss == "cross_entropy":
        return torch.nn.functional.cross_entropy(scores, y, reduction="none")
    signs = torch.full_like(scores, -1).scatter_(1, y[:, None], 1)
    return (1 - signs * scores).relu().square().sum(1)


@dataclass(frozen=True)
class _Documents:
    gather: Adjacency
    y: Tensor
    weights: Tensor  # shares of the loss, which add up to 1


@dataclass(frozen=True)
class Trainer:
    tensor: GraphTensor
    targets: Targets
    model: ModelSettings
    training: TrainingSettings
    device: torch.device

    def fit(self, seed: int) -> Fit:
        return self.complete(self.choose(seed))

    def choose(self, seed: int) -> Fit:
        """Keep the graph weight and the epoch with the lowest validation loss."""
        trials = (self._try(weight, seed) for weight in self.training.graph_weights)
        return min(trials, key=lambda trial: trial.choices.validation_loss)

    def complete(self, chosen: Fit) -> Fit:
        """Refit what `choose` returned, if the settings ask for that."""
        if not (self.training.refit and len(self.targets.validation)):
            return chosen
        scorer, scores = self.refit(chosen.choices, chosen.seed)
        return replace(chosen, scorer=scorer, scores=scores)

    def refit(self, choices: Choices, seed: int) -> tuple[Scorer, np.ndarray]:
        """Train from scratch on every labelled document, for the epochs already chosen."""
        wiring = self._wiring(choices.graph_weight or 0)
        documents = self._documents(wiring, self.targets.labelled)
        progress = Progress(f"Seed {seed}, refit", choices.epochs, "epochs")
        with seeded(seed, self.device), reusing_freed_memory(), progress:
            network, optimizer = self._start(wiring, documents)
            for epoch in range(1, choices.epochs + 1):
                loss = self._step(network, optimizer, wiring, documents)
                if epoch % EPOCHS_BETWEEN_READS == 1 or epoch == choices.epochs:
                    status = f"loss {self._checked(loss.item(), epoch):.4f}"
                progress.advance(status=status)
        return self._finish(network, wiring)

    def _try(self, graph_weight: float, seed: int) -> Fit:
        wiring = self._wiring(graph_weight)
        train = self._documents(wiring, self.targets.train)
        watched = self._documents(wiring, self.targets.watched)
        to_watched = wiring.for_scoring(self.targets.watched)
        curves: list[tuple[float, float, float]] = []
        best, lowest = 0, np.inf
        title = f"Seed {seed}, graph weight {graph_weight:g}"
        progress = Progress(title, self.training.epochs, "epochs", may_stop=True)
        with seeded(seed, self.device), reusing_freed_memory(), progress:
            network, optimizer = self._start(wiring, train)
            for epoch in range(1, self.training.epochs + 1):
                train_loss = self._step(network, optimizer, wiring, train)
                with torch.no_grad():
                    scores = network.eval()(*to_watched)
                figures = (
                    train_loss,
                    self._loss(scores, watched),
                    (scores.argmax(1) == watched.y).sum(),
                )
                trained, loss, right = torch.stack(figures).tolist()  # the epoch's one read
                self._checked(trained + loss, epoch)
                curves.append((trained, loss, right / len(scores)))
                progress.advance(status=f"validation loss {loss:.4f}")
                if loss < lowest:
                    best, lowest = epoch, loss
                    state = {name: value.clone() for name, value in network.state_dict().items()}
                elif epoch - best >= self.training.patience:
                    break
        network.load_state_dict(state)
        scorer, all_scores = self._finish(network, wiring)
        rows = self.targets.watched
        temperature = fit_temperature(all_scores[rows], self.targets.y[rows])
        choices = Choices(best, temperature, *curves[best - 1][1:], graph_weight=graph_weight)
        summary = f"validation loss {lowest:.4f}, accuracy {choices.validation_accuracy:.2%}"
        log.info("  %s: %s at epoch %d", title, summary, best)
        names = ("train_loss", "validation_loss", "validation_accuracy")
        history = dict(zip(names, map(list, zip(*curves, strict=True)), strict=True))
        return Fit(seed, choices, history, scorer, all_scores, all_scores[rows])

    def _wiring(self, graph_weight: float) -> Wiring:
        needs = tensorgcn_footprint(self.tensor, self.model, len(self.targets.classes))
        require_memory("Training TensorGCN", needs, self.device)
        return Wiring(self.tensor, graph_weight, self.model, self.device)

    def _documents(self, wiring: Wiring, documents: np.ndarray) -> _Documents:
        y = self.targets.y[documents]
        weights = 1 / np.bincount(y)[y] if self.training.class_weight else np.ones(len(y))
        return _Documents(
            wiring.gather(documents),
            torch.tensor(y, dtype=torch.long, device=self.device),
            torch.tensor(weights / weights.sum(), dtype=torch.float32, device=self.device),
        )

    def _start(self, wiring: Wiring, train: _Documents) -> tuple[TensorGCN, torch.optim.Optimizer]:
        network = wiring.network(len(self.targets.classes))
        if self.tensor.layout == "words":
            shares = torch.zeros_like(network.bias).index_add(0, train.y, train.weights)
            network.start_near_zero(shares)
        rate, decay = self.training.learning_rate, self.training.weight_decay
        # One edge's gradient is so small that decay would outweigh it, and erase the graph.
        groups = {
            name: {"params": [values], "weight_decay": 0 if name == "attention.weight" else decay}
            for name, values in network.named_parameters()
        }
        if self.training.optimizer == "adam":
            return network, torch.optim.Adam(list(groups.values()), rate, fused=True)
        # The rate is stated for three sets of inputs. Each set is 1 / sets of a score, so with
        # fewer the loss is steeper, and the full step oscillates.
        rate *= len(network.intra1.weight) / 3
        if network.inter1 is None and network.features is not None:
            rate /= 2  # with no exchange, one activation fewer damps the features' step
        rate /= wiring.curvature(train.gather, train.weights)
        steps = {
            "intra1.weight": rate,
            "features.weight": rate / len(network.intra1.weight),  # it adds every set's gradient
            "pairs": PAIR_GAIN * rate / len(network.intra1.weight),
            "bias": BIAS_STEP,
            "attention.weight": ATTENTION_STEP,
        }
        paced = [group | {"lr": steps.get(name, MATRIX_STEP)} for name, group in groups.items()]
        return network, torch.optim.SGD(paced, momentum=MOMENTUM, nesterov=True, fused=True)

    def _step(
        self,
        network: TensorGCN,
        optimizer: torch.optim.Optimizer,
        wiring: Wiring,
        train: _Documents,
    ) -> Tensor:
        optimizer.zero_grad()
        loss = self._loss(network.train()(wiring.spread, train.gather), train)
        loss.backward()
        optimizer.step()
        return loss.detach()

    def _loss(self, scores: Tensor, documents: _Documents) -> Tensor:
        return (document_losses(scores, documents.y, self.training.loss) * documents.weights).sum()

    def _checked(self, loss: float, epoch: int) -> float:
        require_finite(loss, epoch, "training.learning_rate", self.training.learning_rate)
        return loss

    @torch.no_grad()
    def _finish(self, network: TensorGCN, wiring: Wiring) -> tuple[Scorer, np.ndarray]:
        everything = wiring.gather(np.arange(len(self.targets.y)))
        return fold(network, wiring), as_array(network.eval()(wiring.spread, everything))
