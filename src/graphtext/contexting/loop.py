"""The training loop: steps, validation after each epoch, early stopping, and checkpoints.

A step's documents, rate and dropout follow from its number. A checkpoint therefore needs no random
state, and a resumed run ends exactly as an unbroken one.
"""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.state import AcceleratorState
from torch import Tensor
from torch_geometric.data import Batch

from ..core.batching import length_batches
from ..core.devices import has_bfloat16
from ..core.files import atomic
from ..core.heap import reusing_freed_memory
from ..core.progress import Progress
from ..models.targets import Targets, require_finite
from .inference import run
from .model import ConTextING, Outputs, mix
from .schedule import Schedule
from .settings import FineTuningSettings

log = logging.getLogger(__name__)

CURVES = ("train_loss", "validation_loss", "validation_accuracy")
STEPS_BEFORE_ESTIMATE = 5
STEPS_BETWEEN_READS = 5  # of the loss, since a GPU stalls for each


def start_accelerator(device: torch.device, precision: str) -> Accelerator:
    """`auto` is bfloat16 where the hardware has it."""
    if device.type == "cuda":
        torch.cuda.set_device(device.index or 0)
    half = precision == "bfloat16" or (precision == "auto" and has_bfloat16(device))
    # accelerate keeps one device and precision per process, and has no public way to change them.
    AcceleratorState._reset_state(reset_partial_state=True)
    return Accelerator(cpu=device.type == "cpu", mixed_precision="bf16" if half else "no")


def encoder_rate(settings: FineTuningSettings, width: int) -> float:
    """Unless set, 2e-5 for a base-sized encoder, and more for a narrower one."""
    return settings.learning_rate or min(1e-4, 2e-5 * (768 / width) ** 2)


@dataclass
class TrainingState:
    """How far training has come, and its best epoch so far."""

    step: int = 0
    epoch_loss: float = 0.0
    best_epoch: int = 0
    finished: bool = False
    best: dict[str, Tensor] = field(default_factory=dict)
    history: dict[str, list[float]] = field(default_factory=lambda: {"train_loss": []})


class TrainingLoop:
    """`weights` has each document's weight in the loss.

    Under `finetuning.loss=separate` each classifier of the joint model has its own loss, and
    nothing of the graph's reaches the encoder: no gradient, clipping, random number or choice of
    epoch. The encoder's side then ends exactly as `encoder_only` would.
    """

    def __init__(
        self,
        network: ConTextING,
        batch_of: Callable[[np.ndarray], Batch],
        schedule: Schedule,
        targets: Targets,
        weights: np.ndarray,
        eta: float,
        accelerator: Accelerator,
    ) -> None:
        self.network, self.batch_of, self.schedule = network, batch_of, schedule
        self.targets, self.eta, self.accelerator = targets, eta, accelerator
        self.settings = settings = schedule.settings
        self.weights = weights.astype(np.float32)
        self.separate = settings.loss == "separate" and network.variant == "joint"
        self.learned = {n: p for n, p in network.named_parameters() if p.requires_grad}
        self._clipped_together: dict[bool, list[Tensor]] = {}
        for name, parameter in self.learned.items():
            apart = self.separate and name.startswith("graph")
            self._clipped_together.setdefault(apart, []).append(parameter)
        rate = encoder_rate(settings, network.encoder.config.hidden_size)
        alike: dict[tuple[float, float], list[Tensor]] = {}  # a fused step takes a group at once
        for name, parameter in self.learned.items():
            peak = rate if name.startswith("encoder.") else settings.new_learning_rate
            decay = settings.weight_decay if parameter.dim() > 1 else 0.0
            alike.setdefault((peak, decay), []).append(parameter)
        groups = [{"params": p, "peak": r, "weight_decay": d} for (r, d), p in alike.items()]
        self.optimizer = accelerator.prepare(torch.optim.AdamW(groups, fused=True))
        self.rate, self.record = rate, TrainingState()
        self._unread: list[Tensor] = []  # the latest steps' summed losses, still on the device

    def train(self, title: str, checkpoint: Path | None) -> TrainingState:
        """Leave the network at its most accurate epoch, or with no validation at its last."""
        if checkpoint and checkpoint.exists():
            self._resume(checkpoint)
            log.info("  %s: resumed at step %d", title, self.record.step)
        record, saved = self.record, time.monotonic()
        may_stop = self.settings.patience is not None
        progress = Progress(title, self.schedule.steps, "steps", record.step, may_stop)
        with reusing_freed_memory(), progress:
            first, status = record.step, ""
            while not record.finished:
                epoch, place = divmod(record.step, self.schedule.steps_per_epoch)
                for documents in self.schedule.batches(epoch)[place:]:
                    self._train_step(documents)
                    if record.step % STEPS_BETWEEN_READS == 0:
                        status = (
                            f"epoch {epoch + 1}, loss {self._read_losses() / len(documents):.3f}"
                        )
                    progress.advance(status=status)
                    if record.step == first + STEPS_BEFORE_ESTIMATE:
                        progress.report()
                    if record.step % self.schedule.steps_per_epoch == 0:
                        self._end_epoch(title, epoch + 1)
                    due = time.monotonic() - saved >= self.settings.checkpoint_seconds
                    if checkpoint and (due or record.finished):
                        self._save(checkpoint)
                        saved = time.monotonic()
        self.network.load_state_dict(record.best, strict=False)
        return record

    def step(self, documents: np.ndarray) -> float:
        """Train on one batch, and return its mean loss."""
        self._train_step(documents)
        return self._read_losses() / len(documents)

    def _train_step(self, documents: np.ndarray) -> None:
        """Take one step, in as many parts as `batch_tokens` asks for, with no copy to the host."""
        accelerator, record = self.accelerator, self.record
        for group in self.optimizer.param_groups:
            group["lr"] = group["peak"] * self.schedule.rate(record.step)
        lengths = self.schedule.lengths[documents]
        parts = [documents[part] for part in length_batches(lengths, self.settings.batch_tokens)]
        accelerator.gradient_accumulation_steps, accelerator.step = len(parts), 0
        total = torch.zeros((), device=accelerator.device)
        self.network.train()
        for number, part in enumerate(parts):
            torch.manual_seed(self.schedule.dropout_seed(record.step, number))
            with accelerator.accumulate(self.network):
                with accelerator.autocast():
                    batch = self.batch_of(part).to(accelerator.device)
                    outputs = self.network(batch, detach=self.separate)
                loss = self._summed_loss(self._followed(outputs), part)
                total += loss.detach()
                if self.separate:
                    loss = loss + self._summed_loss(outputs.graph, part)
                accelerator.backward(loss * len(parts) / len(documents))  # it divides by the parts
                if accelerator.sync_gradients:
                    for parameters in self._clipped_together.values():
                        accelerator.clip_grad_norm_(parameters, 1.0)
                self.optimizer.step()
                self.optimizer.zero_grad()
        record.step += 1
        self._unread.append(total)

    def _followed(self, outputs: Outputs) -> Tensor:
        """Return the scores that the curves show, and that choose the epoch."""
        mixed = self.network.variant == "joint" and not self.separate
        return mix(outputs, self.eta, self.targets.task) if mixed else outputs.encoder

    def _summed_loss(self, scores: Tensor, documents: np.ndarray) -> Tensor:
        y = torch.tensor(self.targets.y[documents], device=scores.device)
        weights = torch.tensor(self.weights[documents], device=scores.device)
        return (self.targets.task.losses(scores, y, "nll") * weights).sum()

    def _read_losses(self) -> float:
        """Add the unread steps to the record, in order, and return the last one's loss."""
        total = 0.0
        for total in torch.stack(self._unread).tolist() if self._unread else ():
            self._require_finite(total)
            self.record.epoch_loss += total / len(self.schedule.documents)
        self._unread.clear()
        return total

    def _end_epoch(self, title: str, epoch: int) -> None:
        self._read_losses()
        record = self.record
        if len(self.targets.validation):
            self._validate(title, epoch)
        else:
            log.info("  %s, epoch %d: training loss %.4f", title, epoch, record.epoch_loss)
            record.best_epoch = epoch
        record.history["train_loss"].append(record.epoch_loss)
        record.epoch_loss = 0.0
        stale = epoch - record.best_epoch >= (self.settings.patience or np.inf)
        record.finished = epoch == self.schedule.epochs or stale
        if record.finished and not record.best:
            self._keep()

    def _keep(self) -> None:
        self.record.best = {n: p.detach().to("cpu", copy=True) for n, p in self.learned.items()}

    def _validate(self, title: str, epoch: int) -> None:
        record, rows = self.record, self.targets.validation
        scores = self._followed(run(self.network, self.batch_of, rows, self.schedule.lengths))
        loss = float(self._summed_loss(scores, rows)) / float(self.weights[rows].sum())
        self._require_finite(loss)
        right = self.targets.task.credit(scores, torch.from_numpy(self.targets.y[rows]))
        accuracy = float(right.sum()) / len(rows)
        for name, value in zip(CURVES[1:], (loss, accuracy), strict=True):
            record.history.setdefault(name, []).append(value)
        message = "  %s, epoch %d: validation loss %.4f, accuracy %.2f%%"
        log.info(message, title, epoch, loss, 100 * accuracy)

        # A few validation documents can favour an epoch at which nothing has been learned yet.
        first = min(epoch, self.schedule.fewest_epochs) - 1
        # Fine-tuning grows over-confident, so its loss turns up while its accuracy still rises.
        losses, accuracies = (np.array(record.history[name][first:]) for name in CURVES[1:])
        record.best_epoch = first + int(np.lexsort((losses, -accuracies))[0]) + 1
        if record.best_epoch == epoch:
            self._keep()

    def _require_finite(self, loss: float) -> None:
        epoch = len(self.record.history["train_loss"]) + 1
        rates = {"learning_rate": self.rate, "new_learning_rate": self.settings.new_learning_rate}
        name = max(rates, key=rates.__getitem__)
        require_finite(loss, epoch, f"finetuning.{name}", rates[name])

    def _save(self, checkpoint: Path) -> None:
        self._read_losses()
        state: dict[str, Any] = {"record": vars(self.record)}
        if not self.record.finished:
            state |= {"network": self.learned, "optimizer": self.optimizer.state_dict()}
        with atomic(checkpoint) as partial, partial.open("wb") as file:
            torch.save(state, file)

    def _resume(self, checkpoint: Path) -> None:
        state = torch.load(checkpoint, map_location="cpu", weights_only=True)
        self.record = TrainingState(**state["record"])
        if not self.record.finished:
            self.network.load_state_dict(state["network"], strict=False)
            self.optimizer.load_state_dict(state["optimizer"])
