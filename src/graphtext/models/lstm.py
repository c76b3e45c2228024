"""The LSTM classifier whose outputs the semantic graph compares."""

import numpy as np
import torch
from torch import Tensor, nn

from graphtext.core.batching import length_batches, padded, shuffled_batches
from graphtext.core.devices import seeded
from graphtext.core.progress import Progress
from graphtext.graphs.semantic import BATCH_TOKENS, Encoder
from graphtext.models.results import TrainedLstm
from graphtext.models.settings import LstmSettings
from graphtext.models.targets import Targets, require_finite
from graphtext.text.vocabulary import Tokens, index_words

EMBEDDING = "embedding.weight"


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
        real = torch.arange(ids.shape[1], device=ids.device) < lengths[:, None]
        shares = real / lengths.clamp(min=1)[:, None]  # [documents, length]; zeros if empty
        mean = (shares[:, None] @ self.features(ids)).squeeze(1)  # [documents, hidden]
        return self.output(self.dropout(mean))


def encoder(
    lstm: TrainedLstm, words: list[str], vectors: np.ndarray, device: torch.device
) -> Encoder:
    """Return the LSTM's features over `words`. One that it never met keeps its row of `vectors`."""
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
    the semantic graph, and flatter every later validation score.
    """
    lengths = np.minimum(np.diff(tokens.offsets), settings.longest)
    random = np.random.default_rng(settings.seed)
    history: dict[str, list[float]] = {"train_loss": [], "validation_accuracy": []}
    total = settings.epochs * len(targets.train)

    def scores(batch: np.ndarray) -> Tensor:
        ids = padded(tokens.ids, tokens.offsets[batch], lengths[batch])
        return model(ids.to(device), torch.from_numpy(lengths[batch]).to(device))

    with seeded(settings.seed, device), Progress("LSTM", total, "documents") as progress:
        start = torch.from_numpy(_unit_scale(vectors))
        model = LstmClassifier(start, settings.hidden, len(targets.classes), settings.dropout)
        model.to(device)
        dense = [*model.lstm.parameters(), *model.output.parameters()]
        optimizers = (
            torch.optim.Adam(dense, settings.learning_rate, fused=True),
            torch.optim.SparseAdam(model.embedding.parameters(), settings.learning_rate),
        )
        y = torch.from_numpy(targets.y).long().to(device)
        for epoch in range(1, settings.epochs + 1):
            model.train()
            summed = torch.zeros((), device=device)
            for batch in shuffled_batches(targets.train, lengths, settings.batch_size, random):
                model.zero_grad()
                loss = nn.functional.cross_entropy(scores(batch), y[batch])
                loss.backward()
                nn.utils.clip_grad_norm_(dense, 1.0)
                for optimizer in optimizers:
                    optimizer.step()
                summed += loss.detach() * len(batch)
                progress.advance(len(batch), f"epoch {epoch}")
            require_finite(summed.item(), epoch, "lstm.learning_rate", settings.learning_rate)
            history["train_loss"].append(summed.item() / len(targets.train))

            model.eval()
            watched = targets.watched
            with torch.no_grad():
                batches = (watched[b] for b in length_batches(lengths[watched], BATCH_TOKENS))
                right = sum(int((scores(b).argmax(1) == y[b]).sum()) for b in batches)
            history["validation_accuracy"].append(right / len(watched))
            best = int(np.argmax(history["validation_accuracy"])) + 1
            if best == epoch:
                weights = {k: v.cpu().numpy().copy() for k, v in model.state_dict().items()}
            elif epoch - best >= settings.patience:
                break
    return TrainedLstm(tokens.words, weights), history


def _unit_scale(vectors: np.ndarray) -> np.ndarray:
    """Give every known word one length, since each publisher scales vectors differently."""
    norms = np.linalg.norm(vectors, axis=1, keepdims=True)
    return (vectors * (0.3 * vectors.shape[1] ** 0.5 / np.maximum(norms, 1e-6))).astype(np.float32)
