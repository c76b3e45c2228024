"""The fine-tuning loop: AdamW steps, validation after each epoch, early stopping and checkpoints.

A step's batch, learning rate and dropout depend only on the seed and the step's number. So a
checkpoint needs no random state, and a resumed run ends exactly as an uninterrupted one.
"""

import logging
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Batch

from ..core.batching import length_batches
from ..core.devices import has_bfloat16
from ..core.files import atomic
from ..core.heap import reusing_freed_memory
from ..core.progress import Progress
from ..models.targets import Targets, require_finite
from .inference import predict_outputs
from .model import ConTextING, Outputs, mix
from .schedule import Schedule

log = logging.getLogger(__name__)

MAX_GRADIENT_NORM = 1.0
STEPS_BEFORE_ESTIMATE = 5  # of the time left
STEPS_BETWEEN_READS = 5  # of the loss, because each read makes the host wait for the GPU


@dataclass
class TrainingState:
    """How far training has come, and its best epoch so far."""

    step: int = 0
    epoch_loss: float = 0.0
    best_epoch: int = 0
    finished: bool = False
    best_weights: dict[str, Tensor] = field(default_factory=dict)
    history: dict[str, list[float]] = field(default_factory=lambda: {"train_loss": []})
    credits: list[Tensor] = field(default_factory=list)  # of the validation rows, by eligible epoch


class TrainingLoop:
    """Trains `network` in place, on the device that it is on.

    Under `finetuning.loss=separate`, each classifier of the joint model has its own loss. The graph
    network then has no effect on the encoder: not through gradients, clipping, random numbers or
    the choice of epoch. So the encoder ends exactly as it would under `encoder_only`.
    """

    def __init__(
        self,
        network: ConTextING,
        batch_of: Callable[[np.ndarray], Batch],
        schedule: Schedule,
        targets: Targets,
        sample_weight: np.ndarray,
        eta: float,
    ) -> None:
        self.network = network
        self.batch_of = batch_of
        self.schedule = schedule
        self.settings = settings = schedule.settings
        self.targets = targets
        self.sample_weight = sample_weight.astype(np.float32)
        self.eta = eta
        self.separate_losses = settings.loss == "separate" and network.variant == "joint"

        self.device = next(network.parameters()).device
        if self.device.type == "cuda":
            torch.cuda.set_device(self.device)
        self.bfloat16 = settings.precision == "bfloat16" or (
            settings.precision == "auto" and has_bfloat16(self.device)
        )

        # By default 2e-5 for a base-sized encoder, and more for a narrower one.
        default_rate = min(1e-4, 2e-5 * (768 / network.encoder.config.hidden_size) ** 2)
        self.encoder_rate = settings.learning_rate or default_rate
        self.trainable = {name: p for name, p in network.named_parameters() if p.requires_grad}
        self.optimizer = torch.optim.AdamW(self._parameter_groups(), fused=True)
        self.state = TrainingState()
        self._unread_losses: list[Tensor] = []  # each recent step's summed loss, on the device

    def train(self, title: str, checkpoint: Path | None) -> TrainingState:
        """Train, and then load the best epoch's weights. Without validation, that is the last."""
        if checkpoint and checkpoint.exists():
            self._load_checkpoint(checkpoint)
            log.info("  %s: resumed at step %d", title, self.state.step)
        state, last_saved = self.state, time.monotonic()
        may_stop_early = self.settings.patience is not None
        progress = Progress(title, self.schedule.steps, "steps", state.step, may_stop_early)
        with reusing_freed_memory(), progress:
            first_step, status = state.step, ""
            while not state.finished:
                epoch, batches_done = divmod(state.step, self.schedule.steps_per_epoch)
                for documents in self.schedule.batches(epoch)[batches_done:]:
                    self.step(documents)
                    if state.step % STEPS_BETWEEN_READS == 0:
                        loss = self._read_losses() / len(documents)
                        status = f"epoch {epoch + 1}, loss {loss:.3f}"
                    progress.advance(status=status)
                    if state.step == first_step + STEPS_BEFORE_ESTIMATE:
                        progress.report()
                    if state.step % self.schedule.steps_per_epoch == 0:
                        self._end_epoch(title, epoch + 1)
                    is_due = time.monotonic() - last_saved >= self.settings.checkpoint_seconds
                    if checkpoint and (is_due or state.finished):
                        self._save_checkpoint(checkpoint)
                        last_saved = time.monotonic()
        self.network.load_state_dict(state.best_weights, strict=False)
        return state

    def step(self, documents: np.ndarray) -> None:
        """Take one optimiser step, accumulating gradients over micro-batches of `batch_tokens`."""
        step = self.state.step
        for group in self.optimizer.param_groups:
            group["lr"] = group["peak_lr"] * self.schedule.learning_rate_factor(step)
        lengths = self.schedule.lengths[documents]
        micro_batches = list(length_batches(lengths, self.settings.batch_tokens))
        total_loss = torch.zeros((), device=self.device)
        self.network.train()
        for number, positions in enumerate(micro_batches):
            rows = documents[positions]
            torch.manual_seed(self.schedule.dropout_seed(step, number))
            with torch.autocast(self.device.type, torch.bfloat16, enabled=self.bfloat16):
                batch = self.batch_of(rows).to(self.device)
                outputs = self.network(batch, detach=self.separate_losses)
            loss = self._summed_loss(self._monitored_scores(outputs), rows)
            total_loss += loss.detach()
            if self.separate_losses:
                loss = loss + self._summed_loss(outputs.graph, rows)
            # Scaled so that its mean over the micro-batches is the mean over the documents.
            loss = loss * len(micro_batches) / len(documents)
            (loss / len(micro_batches)).backward()
        self._clip_gradients()
        self.optimizer.step()
        self.optimizer.zero_grad()
        self.state.step += 1
        self._unread_losses.append(total_loss)

    def _parameter_groups(self) -> list[dict[str, Any]]:
        """Give the encoder its own learning rate. Biases and norms get no weight decay."""
        groups = defaultdict(list)
        for name, parameter in self.trainable.items():
            in_encoder = name.startswith("encoder.")
            rate = self.encoder_rate if in_encoder else self.settings.new_learning_rate
            decay = self.settings.weight_decay if parameter.dim() > 1 else 0.0
            groups[rate, decay].append(parameter)
        return [
            {"params": parameters, "peak_lr": rate, "weight_decay": decay}
            for (rate, decay), parameters in groups.items()
        ]

    def _clip_gradients(self) -> None:
        """With separate losses, the graph network's gradients are clipped on their own."""
        groups = defaultdict(list)
        for name, parameter in self.trainable.items():
            groups[self.separate_losses and name.startswith("graph")].append(parameter)
        for parameters in groups.values():
            torch.nn.utils.clip_grad_norm_(parameters, MAX_GRADIENT_NORM)

    def _monitored_scores(self, outputs: Outputs) -> Tensor:
        """Return the scores behind the learning curves and the choice of epoch."""
        is_mixed = self.network.variant == "joint" and not self.separate_losses
        return mix(outputs, self.eta, self.targets.task) if is_mixed else outputs.encoder

    def _summed_loss(self, scores: Tensor, documents: np.ndarray) -> Tensor:
        y = torch.tensor(self.targets.y[documents], device=scores.device)
        weights = torch.tensor(self.sample_weight[documents], device=scores.device)
        return (self.targets.task.losses(scores, y, "nll") * weights).sum()

    def _read_losses(self) -> float:
        """Copy the recent losses to the host, add them to the epoch's, and return the last."""
        loss = 0.0
        for loss in torch.stack(self._unread_losses).tolist() if self._unread_losses else ():
            self._require_finite(loss)
            self.state.epoch_loss += loss / len(self.schedule.documents)
        self._unread_losses.clear()
        return loss

    def _end_epoch(self, title: str, epoch: int) -> None:
        self._read_losses()
        state = self.state
        if len(self.targets.validation):
            self._validate(title, epoch)
        else:
            log.info("  %s, epoch %d: training loss %.4f", title, epoch, state.epoch_loss)
            state.best_epoch = epoch
        state.history["train_loss"].append(state.epoch_loss)
        state.epoch_loss = 0.0
        out_of_patience = epoch - state.best_epoch >= (self.settings.patience or np.inf)
        state.finished = epoch == self.schedule.epochs or out_of_patience
        if state.finished and not state.best_weights:
            self._keep_weights()

    def _keep_weights(self) -> None:
        self.state.best_weights = {
            name: parameter.detach().to("cpu", copy=True)
            for name, parameter in self.trainable.items()
        }

    def _validate(self, title: str, epoch: int) -> None:
        state, rows = self.state, self.targets.validation
        outputs = predict_outputs(self.network, self.batch_of, rows, self.schedule.lengths)
        scores = self._monitored_scores(outputs)
        loss = float(self._summed_loss(scores, rows)) / float(self.sample_weight[rows].sum())
        self._require_finite(loss)
        correct = self.targets.task.credit(scores, torch.from_numpy(self.targets.y[rows]))
        accuracy = float(correct.sum()) / len(rows)
        state.history.setdefault("validation_loss", []).append(loss)
        state.history.setdefault("validation_accuracy", []).append(accuracy)
        message = "  %s, epoch %d: validation loss %.4f, accuracy %.2f%%"
        log.info(message, title, epoch, loss, 100 * accuracy)

        # Epochs before `min_epochs` are skipped: a small validation set can favour one by chance.
        skipped = min(epoch, self.schedule.min_epochs) - 1
        state.credits = [*state.credits, correct][skipped - epoch :]
        losses = np.array(state.history["validation_loss"][skipped:])
        accuracies = np.array(state.history["validation_accuracy"][skipped:])
        # Accuracy decides, and the loss only breaks ties, because fine-tuning grows over-confident.
        state.best_epoch = skipped + int(np.lexsort((losses, -accuracies))[0]) + 1
        if state.best_epoch == epoch:
            self._keep_weights()

    def _require_finite(self, loss: float) -> None:
        """If training has diverged, blame the higher of the two learning rates."""
        epoch = len(self.state.history["train_loss"]) + 1
        rates = {
            "finetuning.learning_rate": self.encoder_rate,
            "finetuning.new_learning_rate": self.settings.new_learning_rate,
        }
        name = max(rates, key=rates.__getitem__)
        require_finite(loss, epoch, name, rates[name])

    def _save_checkpoint(self, file: Path) -> None:
        self._read_losses()
        checkpoint: dict[str, Any] = {"state": vars(self.state)}
        if not self.state.finished:
            checkpoint |= {"network": self.trainable, "optimizer": self.optimizer.state_dict()}
        with atomic(file) as partial, partial.open("wb") as stream:
            torch.save(checkpoint, stream)

    def _load_checkpoint(self, file: Path) -> None:
        checkpoint = torch.load(file, map_location="cpu", weights_only=True)
        self.state = TrainingState(**checkpoint["state"])
        if not self.state.finished:
            self.network.load_state_dict(checkpoint["network"], strict=False)
            self.optimizer.load_state_dict(checkpoint["optimizer"])
