"""ConTextING, or one of its variants, trained once for each seed."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch_geometric.data import Batch

from ..core.batching import length_batches
from ..core.checkpoints import checkpoint_path
from ..core.devices import seeded
from ..core.executors import map_shards
from ..core.memory import require_memory
from ..core.progress import Progress
from ..models.results import BestHyperparameters, Fit, Fits
from ..models.scores import Scores, rows_to_score
from ..models.targets import Targets, require_finite
from ..text.encoders.pretrained import PretrainedEncoder
from ..text.encoders.weights import Weights
from .batches import Documents
from .eta import EVEN, best_eta, safe_eta
from .features import Features
from .footprint import contexting_footprint
from .inference import batch_tokens, fastest_linear, run, store
from .loop import TrainingLoop, TrainingState, start_accelerator
from .model import ConTextING, Outputs, map_to_nodes, mix
from .probe import PROBED_DOCUMENTS, start_as_probe
from .schedule import Schedule
from .settings import ContextingSettings, FineTuningSettings

PICTURED_DOCUMENTS = 1000
SIDES = ("encoder", "graph")


@dataclass(frozen=True)
class FineTuner:
    """`eta` of None is chosen after training. A mixed loss then trains at an even mix."""

    encoder: PretrainedEncoder
    documents: Documents
    targets: Targets
    test: np.ndarray
    settings: ContextingSettings
    finetuning: FineTuningSettings
    eta: float | None
    class_weight: str | None
    device: torch.device
    # Holds the nodes' features from one seed to the next.
    _encoded: list[torch.Tensor] = field(default_factory=list, init=False, repr=False)

    def fit(self, seed: int) -> tuple[Fit, ConTextING, Outputs | None]:
        """Return the fit, the network, and its outputs for the test documents if there are any."""
        fit, network, (_, *tested) = self.fit_and_score(seed)
        return fit, network, next(iter(tested), None)

    def fit_and_score(self, seed: int) -> tuple[Fit, ConTextING, list[Outputs]]:
        """The outputs are for the validation documents, and then for any test documents."""
        with seeded(seed, self.device):
            encoder = self.encoder.load().to(self.device)
            if self.settings.variant == "frozen_tuned":
                alone = replace(self.settings, variant="encoder_only")
                self._train(self._network(encoder, alone, seed), self.documents.batch, seed)
            network = self._network(encoder, self.settings, seed)
            batch_of = self._frozen(network) if self.settings.frozen else self.documents.batch
            record = self._train(network, batch_of, seed)

        lengths, rows, task = self.documents.lengths, self.targets.monitored, self.targets.task
        outputs, y = run(network, batch_of, rows, lengths), torch.tensor(self.targets.y[rows])
        # The loop watches only the losses before each step, and perhaps only the encoder's.
        either = float(task.losses(mix(outputs, EVEN, task), y, "nll").mean())
        rate = self.finetuning.new_learning_rate
        require_finite(either, record.best_epoch, "finetuning.new_learning_rate", rate)
        eta = self._choose_eta(outputs, y) if self.eta is None else self.eta
        scores = mix(outputs, eta, task)
        choices = BestHyperparameters(
            epochs=record.best_epoch,
            temperature=task.calibrate(scores.numpy(), y.numpy()),
            validation_loss=float(task.losses(scores, y, "nll").mean()),
            validation_accuracy=float(task.credit(scores, y).sum()) / len(y),
            eta=eta,
        )
        tested = [run(network, batch_of, self.test, lengths)] if len(self.test) else []
        return Fit(seed, choices, record.history), network, [outputs, *tested]

    def _choose_eta(self, outputs: Outputs, y: torch.Tensor) -> float:
        if self.settings.variant != "joint":
            return 0.0
        if not len(self.targets.validation):
            return EVEN
        choose = safe_eta if self.finetuning.loss == "separate" else best_eta
        return choose(outputs, y, self.targets.task)

    def _network(self, encoder: Any, settings: ContextingSettings, seed: int) -> ConTextING:
        torch.manual_seed(seed)  # whether or not an earlier phase was resumed
        encoder.requires_grad_(not settings.frozen)
        if self.finetuning.freeze_embeddings:
            encoder.get_input_embeddings().requires_grad_(False)
        targets, classes = self.targets, len(self.targets.classes)
        network = ConTextING(encoder, classes, settings, targets.task)
        if self.finetuning.identity_start:
            network.start_as_identity()
        return network.to(self.device)

    def _train(
        self, network: ConTextING, batch_of: Callable[[np.ndarray], Batch], seed: int
    ) -> TrainingState:
        needs = contexting_footprint(network, int(self.documents.lengths.max()), self.finetuning)
        require_memory("Fine-tuning", needs, self.device)
        if not self.targets.task.exclusive:
            rows = np.random.default_rng(seed).permutation(self.targets.train)[:PROBED_DOCUMENTS]
            outputs = run(network, batch_of, rows, self.documents.lengths)
            start_as_probe(network, outputs, self.targets.y[rows])
        weights = np.zeros(len(self.targets.y))
        for rows in filter(len, (self.targets.train, self.targets.validation)):
            own = self.targets.task.row_weights(self.targets.y[rows], bool(self.class_weight))
            weights[rows] = own / own.mean()
        loop = TrainingLoop(
            network,
            batch_of,
            Schedule(self.targets.train, self.documents.lengths, self.finetuning, seed),
            self.targets,
            weights,
            EVEN if self.eta is None else self.eta,
            start_accelerator(self.device, self.finetuning.precision),
        )
        checkpoint = checkpoint_path(f"seed-{seed}-{network.variant}.pt")
        return loop.train(f"Seed {seed}, {network.variant}", checkpoint)

    def _frozen(self, network: ConTextING) -> Callable[[np.ndarray], Batch]:
        """Return batches that carry their nodes' features, so each document is encoded once."""
        if self.settings.variant == "frozen_tuned" or not self._encoded:
            self._encoded[:] = [self._encode(network)]
        (nodes,) = self._encoded

        def batch_of(documents: np.ndarray) -> Batch:
            batch = self.documents.batch(documents)
            batch.x = nodes[batch.node_id]
            return batch

        return batch_of

    @torch.no_grad()
    def _encode(self, network: ConTextING) -> torch.Tensor:
        network.eval()
        used = np.union1d(self.targets.labelled, self.test)
        shape = (int(self.documents.graphs.offsets[-1]), network.encoder.config.hidden_size)
        fix = "lower subwords.longest, or use contexting.variant=joint"
        require_memory("A frozen encoder's output", {fix: 4 * shape[0] * shape[1]})
        nodes = torch.empty(shape)
        with fastest_linear(), Progress("Encoding", len(used), "documents") as progress:
            for group in length_batches(self.documents.lengths[used], batch_tokens(self.device)):
                batch = self.documents.batch(used[group]).to(self.device)
                nodes[batch.node_id.cpu()] = map_to_nodes(network.encode(batch), batch).cpu()
                progress.advance(len(group))
        return nodes


def fit_seeds(
    tuner: FineTuner, labels: pd.DataFrame, seeds: range
) -> tuple[Fits, Weights, Scores, Features]:
    """Each seed scores its rows at once, so that only the first one's weights are kept."""
    fits, by_seed = [], {}
    parts: dict[str, list[np.ndarray]] = {s: [] for s in SIDES if tuner.settings.variant == "joint"}
    for fit, stored, outputs in map_shards(partial(_fit, tuner, seeds[0]), seeds, on_device=True):
        fits.append(fit)
        mixed = [mix(o, fit.choices.eta or 0, tuner.targets.task) for o in outputs]
        by_seed[fit.seed] = torch.cat(mixed).numpy()
        for side, part in parts.items():
            part.append(torch.cat([getattr(o, side) for o in outputs]).numpy())
        if stored is not None:
            weights, features = stored, _sample_features(tuner, outputs[-1])
    known = tuner.documents.subwords.known[np.concatenate(rows_to_score(labels))]
    trained = Fits("contexting", tuner.targets.classes, tuner.device.type, fits)
    return trained, weights, Scores.of(labels, by_seed, known, parts), features


def _fit(tuner: FineTuner, kept: int, seed: int) -> tuple[Fit, Weights | None, list[Outputs]]:
    fit, network, outputs = tuner.fit_and_score(seed)
    return fit, store(network) if seed == kept else None, outputs


def _sample_features(tuner: FineTuner, tested: Outputs) -> Features:
    sample = np.sort(np.random.default_rng(0).permutation(len(tuner.test))[:PICTURED_DOCUMENTS])
    has = {"encoder": not tuner.settings.frozen, "graph": tuner.settings.variant != "encoder_only"}
    sides = {s: getattr(tested, f"{s}_features")[sample].numpy() for s in SIDES if has[s]}
    return Features(tuner.test[sample], sides)
