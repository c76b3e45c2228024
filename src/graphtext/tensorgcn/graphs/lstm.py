"""The LSTM classifier whose outputs the semantic graph compares."""

import math
from collections import defaultdict

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Adam

from ...core.batching import length_batches, padded, shuffled_batches
from ...core.devices import has_bfloat16, seeded
from ...core.heap import reusing_freed_memory
from ...core.memory import require_memory
from ...core.progress import Progress
from ...models.out_of_fold import optimism
from ...models.targets import Targets
from ...text.vocabulary import Tokens, index_words
from .rows import FLOAT
from .semantic import BATCH_TOKENS, Encoder
from .settings import LstmSettings
from .trained_lstm import TrainedLstm

EMBEDDING = "embedding.weight"
SEED = 0  # fixed, so that every seed of the network trains on the same graphs
DROPOUT, LEARNING_RATE, BATCH_SIZE, PATIENCE = 0.3, 0.003, 32, 2
MAX_LENGTH = 128  # tokens of each document that are trained on. Mining reads them all


class LstmClassifier(nn.Module):
    """Word vectors, a left-to-right LSTM, the mean of its outputs, and a linear layer."""

    def __init__(self, vectors: Tensor, hidden: int, classes: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.embedding = nn.Embedding.from_pretrained(vectors, freeze=False, sparse=True)
        self.lstm = nn.LSTM(vectors.shape[1], hidden, batch_first=True)
        self.dropout = nn.Dropout(dropout)
        self.output = nn.Linear(hidden, classes)

    def features(self, ids: Tensor) -> Tensor:
        return self.lstm(self.embedding(ids))[0]  # [documents, length, hidden]

    def forward(self, ids: Tensor, lengths: Tensor) -> Tensor:
        return self.classify(self.embedding(ids), lengths)

    def classify(self, vectors: Tensor, lengths: Tensor) -> Tensor:
        real = torch.arange(vectors.shape[1], device=vectors.device) < lengths[:, None]
        shares = real / lengths.clamp(min=1)[:, None]  # [documents, length]; zeros if empty
        mean = (shares[:, None] @ self.lstm(vectors)[0]).squeeze(1)  # [documents, hidden]
        return self.output(self.dropout(mean))


class RowAdam:
    """Adam for only the word vectors that a batch uses.

    `torch.optim.SparseAdam` takes the same step, but it finds the batch's distinct rows on the
    device, which stalls a GPU. It also rounds differently, which would change published scores.
    """

    def __init__(self, table: Tensor, rate: float) -> None:
        self.table, self.rate, self.steps = table.detach(), rate, 0
        self.mean, self.square = torch.zeros_like(self.table), torch.zeros_like(self.table)

    def step(self, rows: Tensor, gradient: Tensor) -> None:
        self.steps += 1
        mean = self.mean[rows] = self.mean[rows].lerp_(gradient, 0.1)
        square = self.square[rows] = self.square[rows].lerp_(gradient**2, 0.001)
        size = self.rate * (1 - 0.999**self.steps) ** 0.5 / (1 - 0.9**self.steps)
        self.table.index_add_(0, rows, mean / (square.sqrt() + 1e-8), alpha=-size)


def encoder(
    lstm: TrainedLstm, words: list[str], vectors: np.ndarray, device: torch.device
) -> Encoder:
    """Return the LSTM as an encoder of `words`. A new word keeps its row of `vectors`."""
    index = index_words(lstm.words)
    rows = np.array([index.get(word, -1) for word in words])
    table = np.where(rows[:, None] >= 0, lstm.weights[EMBEDDING][rows], _unit_scale(vectors))
    state = {k: torch.tensor(v) for k, v in {**lstm.weights, EMBEDDING: table}.items()}
    classes, hidden = state["output.weight"].shape
    with seeded(0, device):
        model = LstmClassifier(state[EMBEDDING], hidden, classes)
    model.load_state_dict(state)
    model.to(device).eval()
    return lambda ids: model.features(ids.to(device))


def train_lstm(
    tokens: Tokens,
    vectors: np.ndarray,
    targets: Targets,
    settings: LstmSettings,
    device: torch.device,
) -> tuple[TrainedLstm, dict[str, list[float]]]:
    """Return the LSTM of the most accurate epoch, and each epoch's loss and accuracy.

    Validation documents only choose that epoch. Trained on, they would leak their labels into
    the semantic graph, and flatter every later validation score. `fair_accuracy` is that of the
    best epoch so far, less its optimism. With no validation document, only the loss is returned.
    """
    lengths = np.minimum(np.diff(tokens.offsets), MAX_LENGTH)
    task, random = targets.task, np.random.default_rng(SEED)
    history: dict[str, list[float]] = defaultdict(list)
    credits = []  # of each validation document in each epoch
    train, monitored, epochs = targets.train, targets.monitored, settings.epochs
    if settings.enough_steps:
        steps_per_epoch = math.ceil(len(train) / BATCH_SIZE)
        epochs = min(epochs, math.ceil(settings.enough_steps / steps_per_epoch))
    require_memory("The LSTM", _footprint(len(vectors), vectors.shape[1], settings.hidden), device)
    half = settings.precision == "auto" and device.type == "cpu" and has_bfloat16(device)

    def scores(batch: np.ndarray) -> Tensor:
        ids = padded(tokens.ids, tokens.offsets[batch], lengths[batch])
        return model(ids.to(device), torch.from_numpy(lengths[batch]).to(device))

    def step(batch: np.ndarray) -> Tensor:
        ids = padded(tokens.ids, tokens.offsets[batch], lengths[batch])
        words, places = (part.to(device) for part in ids.unique(return_inverse=True))
        rows = word_optimizer.table[words].requires_grad_()
        with torch.autocast("cpu", torch.bfloat16, enabled=half):
            inputs = nn.functional.embedding(places, rows)
            outputs = model.classify(inputs, torch.from_numpy(lengths[batch]).to(device))
            loss = task.losses(outputs.float(), y[batch], "cross_entropy").mean()
        loss.backward()
        nn.utils.clip_grad_norm_(dense, 1.0)
        layer_optimizer.step()
        layer_optimizer.zero_grad()
        assert rows.grad is not None
        word_optimizer.step(words, rows.grad)
        return loss.detach()

    progress = Progress("LSTM", epochs * len(train), "documents", may_stop=True)
    with seeded(SEED, device), reusing_freed_memory(), progress:
        start = torch.from_numpy(_unit_scale(vectors))
        model = LstmClassifier(start, settings.hidden, len(targets.classes), DROPOUT)
        bias = task.initial_bias(targets.y[targets.train], len(targets.classes))
        model.output.bias.data += torch.from_numpy(bias)
        model.to(device)
        dense = [*model.lstm.parameters(), *model.output.parameters()]
        layer_optimizer = Adam(dense, LEARNING_RATE, fused=True)
        word_optimizer = RowAdam(model.embedding.weight, LEARNING_RATE)
        y = torch.from_numpy(targets.y).to(device)
        for epoch in range(1, epochs + 1):
            model.train()
            summed = torch.zeros((), device=device)
            for batch in shuffled_batches(train, lengths, BATCH_SIZE, random):
                summed += step(batch) * len(batch)
                progress.advance(len(batch), f"epoch {epoch}")
            history["train_loss"].append(summed.item() / len(train))

            model.eval()
            with torch.no_grad():
                batches = (monitored[b] for b in length_batches(lengths[monitored], BATCH_TOKENS))
                credit = torch.cat([task.credit(scores(b), y[b]) for b in batches])
            credits.append(credit.cpu().numpy())
            accuracies = np.mean(credits, 1, float)
            best = int(accuracies.argmax()) + 1
            if len(targets.validation):
                history["validation_accuracy"].append(float(accuracies[-1]))
                fair = accuracies.max() - optimism(np.array(credits))
                history["fair_accuracy"].append(float(fair))
            if best == epoch:
                weights = {k: v.cpu().numpy().copy() for k, v in model.state_dict().items()}
            elif epoch - best >= PATIENCE:
                break
    return TrainedLstm(tokens.words, weights), dict(history)


def _footprint(words: int, width: int, hidden: int) -> dict[str, float]:
    """Estimate the bytes that each part of training needs, keyed by how to shrink that part."""
    weights = 4 * hidden * (width + hidden)
    activations = BATCH_TOKENS * (20 * hidden + 4 * width)
    return {
        "raise tokens.min_count": FLOAT * words * width * 5,
        "lower lstm.hidden": FLOAT * (7 * weights + activations),
    }


def _unit_scale(vectors: np.ndarray) -> np.ndarray:
    """Give every known word one length, since each publisher scales vectors differently."""
    norms = np.linalg.norm(vectors, axis=1, keepdims=True)
    return (vectors * (0.3 * vectors.shape[1] ** 0.5 / np.maximum(norms, 1e-6))).astype(np.float32)
