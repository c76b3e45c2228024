"""Trains ConTextING, or one of its variants, once for each seed, and then chooses η."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch_geometric.data import Batch

from ..core.batching import length_batches
from ..core.checkpoints import checkpoint_path
from ..core.devices import seeded
from ..core.executors import map_shards
from ..core.memory import require_memory
from ..core.progress import Progress
from ..models.out_of_fold import optimism
from ..models.results import BestHyperparameters, Fit, Fits
from ..models.scores import Scores, rows_to_score
from ..models.targets import Targets, require_finite
from ..models.tasks import Task
from ..text.encoders.pretrained import PretrainedEncoder
from ..text.encoders.weights import Weights
from .batches import Documents
from .features import Features
from .inference import batch_tokens, fastest_linear, predict_outputs, store
from .loop import TrainingLoop, TrainingState
from .model import ConTextING, Outputs, map_to_nodes, mix
from .probe import MAX_PROBE_DOCUMENTS, start_as_probe
from .schedule import Schedule
from .settings import ContextingSettings, FineTuningSettings

ETAS = tuple(tenths / 10 for tenths in range(11))
DEFAULT_ETA = 0.5
MIN_DOCUMENTS_FOR_ETA = 20  # with fewer validation documents, `conservative_eta` gives the default
MAX_PLOTTED_DOCUMENTS = 1000
FLOAT_BYTES = 4


class SeedResult(NamedTuple):
    """The network trained with one seed, and its outputs."""

    fit: Fit
    network: ConTextING
    test_outputs: Outputs | None  # None if there are no test documents
    validation_outputs: Outputs


@dataclass(frozen=True)
class FineTuner:
    """Everything that training needs, apart from the seed."""

    encoder: PretrainedEncoder
    documents: Documents
    targets: Targets
    test: np.ndarray  # the test rows
    settings: ContextingSettings
    finetuning: FineTuningSettings
    eta: float | None  # None chooses it after training; a mixed loss then trains at DEFAULT_ETA
    class_weight: str | None
    device: torch.device
    # A cache of a frozen encoder's node features, which all seeds share. It has at most one item.
    _node_features: list[Tensor] = field(default_factory=list, init=False, repr=False)

    def fit(self, seed: int) -> SeedResult:
        with seeded(seed, self.device):
            encoder = self.encoder.load().to(self.device)
            if self.settings.variant == "frozen_tuned":
                encoder_only = replace(self.settings, variant="encoder_only")
                self._train(self._build(encoder, encoder_only, seed), self.documents.batch, seed)
            network = self._build(encoder, self.settings, seed)
            frozen = self.settings.frozen
            batch_of = self._encoded_batches(network) if frozen else self.documents.batch
            state = self._train(network, batch_of, seed)

        lengths, rows, task = self.documents.lengths, self.targets.monitored, self.targets.task
        outputs = predict_outputs(network, batch_of, rows, lengths)
        y = torch.tensor(self.targets.y[rows])
        # The loop cannot see divergence in its last step or, with separate losses, in the graph.
        loss_of_both = float(task.losses(mix(outputs, DEFAULT_ETA, task), y, "nll").mean())
        rate = self.finetuning.new_learning_rate
        require_finite(loss_of_both, state.best_epoch, "finetuning.new_learning_rate", rate)

        eta = self._choose_eta(outputs, y) if self.eta is None else self.eta
        scores = mix(outputs, eta, task)
        best = BestHyperparameters(
            epochs=state.best_epoch,
            temperature=task.calibrate(scores.numpy(), y.numpy()),
            validation_loss=float(task.losses(scores, y, "nll").mean()),
            validation_accuracy=float(task.credit(scores, y).sum()) / len(y),
            eta=eta,
        )
        test = predict_outputs(network, batch_of, self.test, lengths) if len(self.test) else None
        excess = optimism(torch.stack(state.credits).numpy()) if state.credits else None
        return SeedResult(Fit(seed, best, state.history, optimism=excess), network, test, outputs)

    def _choose_eta(self, outputs: Outputs, y: Tensor) -> float:
        if self.settings.variant != "joint":
            return 0.0
        if not len(self.targets.validation):
            return DEFAULT_ETA
        choose = conservative_eta if self.finetuning.loss == "separate" else lowest_loss_eta
        return choose(outputs, y, self.targets.task)

    def _build(self, encoder: Any, settings: ContextingSettings, seed: int) -> ConTextING:
        torch.manual_seed(seed)  # so the weights start alike, whether or not a phase was resumed
        encoder.requires_grad_(not settings.frozen)
        if self.finetuning.freeze_embeddings:
            encoder.get_input_embeddings().requires_grad_(False)
        network = ConTextING(encoder, len(self.targets.classes), settings, self.targets.task)
        if self.finetuning.identity_start:
            network.start_as_identity()
        return network.to(self.device)

    def _train(
        self, network: ConTextING, batch_of: Callable[[np.ndarray], Batch], seed: int
    ) -> TrainingState:
        targets, lengths = self.targets, self.documents.lengths
        window = self.documents.subwords.longest_window
        memory = _estimate_memory(network, int(lengths.max()), window, self.finetuning)
        require_memory("Fine-tuning", memory, self.device)
        if not targets.task.exclusive:
            rows = np.random.default_rng(seed).permutation(targets.train)[:MAX_PROBE_DOCUMENTS]
            outputs = predict_outputs(network, batch_of, rows, lengths)
            start_as_probe(network, outputs, targets.y[rows])

        sample_weight = np.zeros(len(targets.y))
        for rows in filter(len, (targets.train, targets.validation)):
            weights = targets.task.row_weights(targets.y[rows], bool(self.class_weight))
            sample_weight[rows] = weights / weights.mean()
        schedule = Schedule(targets.train, lengths, self.finetuning, seed)
        eta = DEFAULT_ETA if self.eta is None else self.eta
        loop = TrainingLoop(network, batch_of, schedule, targets, sample_weight, eta)
        checkpoint = checkpoint_path(f"seed-{seed}-{network.variant}.pt")
        return loop.train(f"Seed {seed}, {network.variant}", checkpoint)

    def _encoded_batches(self, network: ConTextING) -> Callable[[np.ndarray], Batch]:
        """Encode each document once, and return a `batch_of` that supplies the node features."""
        if self.settings.variant == "frozen_tuned" or not self._node_features:
            self._node_features[:] = [self._encode(network)]
        (node_features,) = self._node_features

        def batch_of(documents: np.ndarray) -> Batch:
            batch = self.documents.batch(documents)
            batch.x = node_features[batch.node_id]
            return batch

        return batch_of

    @torch.no_grad()
    def _encode(self, network: ConTextING) -> Tensor:
        """Return [nodes, δ]. Only the nodes of labelled and test documents are filled in."""
        network.eval()
        rows = np.union1d(self.targets.labelled, self.test)
        shape = (int(self.documents.graphs.offsets[-1]), network.encoder.config.hidden_size)
        fix = "lower subwords.longest, or use contexting.variant=joint"
        require_memory("A frozen encoder's output", {fix: FLOAT_BYTES * shape[0] * shape[1]})
        nodes = torch.empty(shape)
        with fastest_linear(), Progress("Encoding", len(rows), "documents") as progress:
            for group in length_batches(self.documents.lengths[rows], batch_tokens(self.device)):
                batch = self.documents.batch(rows[group]).to(self.device)
                nodes[batch.node_id.cpu()] = map_to_nodes(network.encode(batch), batch).cpu()
                progress.advance(len(group))
        return nodes


def lowest_loss_eta(outputs: Outputs, y: Tensor, task: Task) -> float:
    return min(ETAS, key=lambda eta: float(task.losses(mix(outputs, eta, task), y, "nll").mean()))


def conservative_eta(outputs: Outputs, y: Tensor, task: Task) -> float:
    """Return 0, which is the encoder alone, unless another η is clearly better.

    It must be at least as accurate, and lower the loss by more than one standard error. Losses are
    compared after calibration, or a mix would gain just by softening an over-confident encoder.
    """
    if len(y) < MIN_DOCUMENTS_FOR_ETA:
        return DEFAULT_ETA

    def calibrated_losses(eta: float) -> Tensor:
        scores = mix(outputs, eta, task)
        return task.losses(scores / task.calibrate(scores.numpy(), y.numpy()), y, "cross_entropy")

    correct = {eta: float(task.credit(mix(outputs, eta, task), y).sum()) for eta in ETAS}
    losses = {eta: calibrated_losses(eta) for eta in ETAS if correct[eta] >= correct[0]}
    best = min(losses, key=lambda eta: float(losses[eta].mean()))
    gains = losses[0] - losses[best]
    return best if gains.mean() > torch.sqrt(gains.var() / len(y)) else 0.0


def fit_seeds(
    tuner: FineTuner, labels: pd.DataFrame, seeds: range
) -> tuple[Fits, Weights, Scores, Features]:
    """Train with each seed. The weights and features are those of the first."""
    fits, scores_by_seed = [], {}
    sides = ("encoder", "graph") if tuner.settings.variant == "joint" else ()
    scores_by_side: dict[str, list[np.ndarray]] = {side: [] for side in sides}
    fit_seed = partial(_fit_seed, tuner, seeds[0])
    for fit, stored, outputs in map_shards(fit_seed, seeds, on_device=True):
        fits.append(fit)
        mixed = [mix(part, fit.choices.eta or 0, tuner.targets.task) for part in outputs]
        scores_by_seed[fit.seed] = torch.cat(mixed).numpy()
        for side in sides:
            scores_by_side[side].append(torch.cat([getattr(o, side) for o in outputs]).numpy())
        if stored is not None:
            weights, features = stored, _sample_features(tuner, outputs[-1])
    known = tuner.documents.subwords.known[np.concatenate(rows_to_score(labels))]
    scores = Scores.of(labels, scores_by_seed, known, scores_by_side)
    scores = replace(scores, optimism=np.array([fit.optimism or 0.0 for fit in fits]))
    all_fits = Fits("contexting", tuner.targets.classes, tuner.device.type, fits)
    return all_fits, weights, scores, features


def _fit_seed(
    tuner: FineTuner, saved_seed: int, seed: int
) -> tuple[Fit, Weights | None, list[Outputs]]:
    """Return the fit, the weights if they are to be saved, and the outputs of `rows_to_score`."""
    fit, network, test, validation = tuner.fit(seed)
    outputs = [validation] if test is None else [validation, test]
    return fit, store(network) if seed == saved_seed else None, outputs


def _sample_features(tuner: FineTuner, outputs: Outputs) -> Features:
    sample = np.sort(np.random.default_rng(0).permutation(len(tuner.test))[:MAX_PLOTTED_DOCUMENTS])
    sides = {}
    if not tuner.settings.frozen:
        sides["encoder"] = outputs.encoder_features[sample].numpy()
    if tuner.settings.variant != "encoder_only":
        sides["graph"] = outputs.graph_features[sample].numpy()
    return Features(tuner.test[sample], sides)


def _estimate_memory(
    network: ConTextING, max_length: int, window: int, settings: FineTuningSettings
) -> dict[str, float]:
    """Return the bytes that training adds, each part under the advice that would shrink it."""
    config = network.encoder.config
    trainable = sum(p.numel() for p in network.parameters() if p.requires_grad)
    copies = 4  # the gradient, AdamW's two moments, and the best epoch's weights

    # A frozen encoder keeps no activations for the backward pass.
    is_tuned = any(p.requires_grad for p in network.encoder.parameters())
    layers = 1 + is_tuned * getattr(config, "num_hidden_layers", 1)
    heads = getattr(config, "num_attention_heads", 1)
    tokens = max(max_length, min(settings.batch_tokens, settings.batch_size * max_length))
    activations = tokens * layers * (18 * config.hidden_size + 3 * heads * window)
    return {
        "choose a smaller encoder, or contexting.variant=frozen": FLOAT_BYTES * trainable * copies,
        "lower finetuning.batch_tokens or subwords.longest": FLOAT_BYTES * activations,
    }
