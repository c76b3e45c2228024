"""ConTextING, or one of its variants, trained once for each seed."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch_geometric.data import Batch

from graphtext.core.batching import length_batches
from graphtext.core.checkpoints import checkpoint_path
from graphtext.core.devices import FastLinear, seeded
from graphtext.core.executors import map_shards
from graphtext.core.memory import require_memory
from graphtext.core.progress import Progress
from graphtext.models.contexting.batches import Documents
from graphtext.models.contexting.footprint import contexting_footprint
from graphtext.models.contexting.inference import BATCH_TOKENS, run, store
from graphtext.models.contexting.loop import TrainingLoop, TrainingState, start_accelerator
from graphtext.models.contexting.network import ConTextING, Outputs, map_to_nodes, mix
from graphtext.models.contexting.results import Features, Weights
from graphtext.models.contexting.schedule import Schedule
from graphtext.models.contexting.settings import ContextingSettings, FineTuningSettings
from graphtext.models.results import Choices, Fit, Fits
from graphtext.models.scores import Scores, rows_to_score
from graphtext.models.targets import Targets
from graphtext.text.encoders.pretrained import PretrainedEncoder

ETA_WHILE_CHOOSING = 0.5
ETAS = tuple(step / 10 for step in range(11))
PICTURED_DOCUMENTS = 1000
SIDES = ("encoder", "graph")


@dataclass(frozen=True)
class FineTuner:
    """`eta` of None trains at an even mix, and then chooses η on the validation documents."""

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

        def loss(eta: float) -> float:
            return float(task.losses(mix(outputs, eta), y, "nll").mean())

        eta = min(ETAS if self.eta is None else (self.eta,), key=loss)
        scores = mix(outputs, eta)
        choices = Choices(
            epochs=record.best_epoch,
            temperature=task.calibrate(scores.numpy(), y.numpy()),
            validation_loss=loss(eta),
            validation_accuracy=int(task.correct(scores, y).sum()) / len(y),
            eta=eta,
        )
        tested = [run(network, batch_of, self.test, lengths)] if len(self.test) else []
        return Fit(seed, choices, record.history), network, [outputs, *tested]

    def _network(self, encoder: Any, settings: ContextingSettings, seed: int) -> ConTextING:
        torch.manual_seed(seed)  # whether or not an earlier phase was resumed
        encoder.requires_grad_(not settings.frozen)
        return ConTextING(encoder, len(self.targets.classes), settings).to(self.device)

    def _train(
        self, network: ConTextING, batch_of: Callable[[np.ndarray], Batch], seed: int
    ) -> TrainingState:
        needs = contexting_footprint(network, int(self.documents.lengths.max()), self.finetuning)
        require_memory("Fine-tuning", needs, self.device)
        sizes = np.bincount(self.targets.y[self.targets.train], minlength=len(self.targets.classes))
        balanced = sizes.mean() / np.maximum(sizes, 1)
        loop = TrainingLoop(
            network,
            batch_of,
            Schedule(self.targets.train, self.documents.lengths, self.finetuning, seed),
            self.targets,
            balanced if self.class_weight else np.ones(len(sizes)),
            ETA_WHILE_CHOOSING if self.eta is None else self.eta,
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
        with FastLinear(), Progress("Encoding", len(used), "documents") as progress:
            for group in length_batches(self.documents.lengths[used], BATCH_TOKENS):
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
        by_seed[fit.seed] = torch.cat([mix(o, fit.choices.eta or 0) for o in outputs]).numpy()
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
