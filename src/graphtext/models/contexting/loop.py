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

from graphtext.core.batching import length_batches
from graphtext.core.devices import has_bfloat16
from graphtext.core.files import atomic
from graphtext.core.heap import reusing_freed_memory
from graphtext.core.progress import Progress
from graphtext.models.contexting.inference import run
from graphtext.models.contexting.network import ConTextING, mix
from graphtext.models.contexting.schedule import Schedule
from graphtext.models.contexting.settings import FineTuningSettings
from graphtext.models.targets import Targets, require_finite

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
    history: dict[str, list[float]] = field(default_factory=lambda: {name: [] for name in CURVES})


class TrainingLoop:
    def __init__(
        self,
        network: ConTextING,
        batch_of: Callable[[np.ndarray], Batch],
        schedule: Schedule,
        targets: Targets,
        class_weights: np.ndarray,
        eta: float,
        accelerator: Accelerator,
    ) -> None:
        self.network, self.batch_of, self.schedule = network, batch_of, schedule
        self.targets, self.eta, self.accelerator = targets, eta, accelerator
        self.settings = settings = schedule.settings
        self.weights = torch.tensor(class_weights, dtype=torch.float32, device=accelerator.device)
        self.learned = {n: p for n, p in network.named_parameters() if p.requires_grad}
        rate = encoder_rate(settings, network.encoder.config.hidden_size)
        groups = [
            {
                "params": [p],
                "peak": rate if n.startswith("encoder.") else settings.new_learning_rate,
            }
            | {"weight_decay": settings.weight_decay if p.dim() > 1 else 0.0}
            for n, p in self.learned.items()
        ]
        self.optimizer = accelerator.prepare(torch.optim.AdamW(groups, fused=True))
        self.rate, self.record = rate, TrainingState()
        self._unread: list[Tensor] = []  # the latest steps' summed losses, still on the device

    def train(self, title: str, checkpoint: Path | None) -> TrainingState:
        """Leave the network at its most accurate epoch."""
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
        torch.manual_seed(self.schedule.dropout_seed(record.step))
        for group in self.optimizer.param_groups:
            group["lr"] = group["peak"] * self.schedule.rate(record.step)
        lengths = self.schedule.lengths[documents]
        parts = [documents[part] for part in length_batches(lengths, self.settings.batch_tokens)]
        accelerator.gradient_accumulation_steps, accelerator.step = len(parts), 0
        total = torch.zeros((), device=accelerator.device)
        self.network.train()
        for part in parts:
            with accelerator.accumulate(self.network):
                with accelerator.autocast():
                    outputs = self.network(self.batch_of(part).to(accelerator.device))
                y = torch.tensor(self.targets.y[part], device=accelerator.device)
                losses = self.targets.task.losses(mix(outputs, self.eta), y, "nll")
                loss = (losses * self.weights[y]).sum()
                accelerator.backward(loss * len(parts) / len(documents))  # it divides by the parts
                total += loss.detach()
                if accelerator.sync_gradients:
                    accelerator.clip_grad_norm_(self.learned.values(), 1.0)
                self.optimizer.step()
                self.optimizer.zero_grad()
        record.step += 1
        self._unread.append(total)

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
        record, monitored = self.record, self.targets.monitored
        scores = mix(run(self.network, self.batch_of, monitored, self.schedule.lengths), self.eta)
        y = torch.from_numpy(self.targets.y[monitored])
        task, weights = self.targets.task, self.weights.cpu()[y]
        loss = ((task.losses(scores, y, "nll") * weights).sum() / weights.sum()).item()
        self._require_finite(loss)
        accuracy = int(task.correct(scores, y).sum()) / len(y)
        for name, value in zip(CURVES, (record.epoch_loss, loss, accuracy), strict=True):
            record.history[name].append(value)
        record.epoch_loss = 0.0
        log.info(
            "  %s, epoch %d: validation loss %.4f, accuracy %.2f%%",
            title,
            epoch,
            loss,
            100 * accuracy,
        )

        # Fine-tuning grows over-confident, so its loss turns up while its accuracy still rises.
        losses, accuracies = (np.array(record.history[name]) for name in CURVES[1:])
        record.best_epoch = int(np.lexsort((losses, -accuracies))[0]) + 1
        if record.best_epoch == epoch:
            record.best = {n: p.detach().to("cpu", copy=True) for n, p in self.learned.items()}
        stale = epoch - record.best_epoch >= (self.settings.patience or np.inf)
        enough = record.step >= self.settings.fewest_steps
        record.finished = epoch == self.schedule.epochs or (stale and enough)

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
