"""A small seeded job for each computation that can run on CUDA.

Every device must give the same result. No job uses dropout, because its masks differ by device.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from transformers import BertConfig, BertModel

from graphtext.blend.sentences import embed
from graphtext.contexting.batches import Documents
from graphtext.contexting.graph import document_graphs
from graphtext.contexting.settings import ContextingSettings, FineTuningSettings
from graphtext.contexting.train import FineTuner
from graphtext.core.devices import CPU, seeded
from graphtext.linear.train import LinearTrainer
from graphtext.models.targets import Targets
from graphtext.tensorgcn.graphs.lstm import encoder, train_lstm
from graphtext.tensorgcn.graphs.semantic import semantic_graph
from graphtext.tensorgcn.graphs.sequential import sequential_graph
from graphtext.tensorgcn.graphs.settings import (
    LstmSettings,
    SemanticSettings,
    TensorSettings,
    WindowSettings,
)
from graphtext.tensorgcn.graphs.tensor import build_tensor
from graphtext.tensorgcn.graphs.word_graph import as_word_graph
from graphtext.tensorgcn.settings import ModelSettings, TrainingSettings
from graphtext.tensorgcn.train import Trainer
from graphtext.text.encoders.sentence_settings import FLAGS, Pooling
from graphtext.text.encoders.subwords import Subwords
from graphtext.text.vocabulary import Tokens

RANDOM = np.random.default_rng(0)
Y, LENGTHS = np.arange(60) % 3, RANDOM.integers(3, 12, 60)
IDS = (RANDOM.integers(0, 20, LENGTHS.sum()) + 10 * np.repeat(Y, LENGTHS)).astype(np.int32)
OFFSETS, KNOWN = np.append(0, LENGTHS.cumsum()), np.ones(60, bool)
TOKENS = Tokens([f"w{word:02}" for word in range(40)], IDS, OFFSETS, np.arange(60), "unicode")
SUBWORDS = Subwords(IDS, OFFSETS, np.arange(len(IDS)), IDS, OFFSETS, ~KNOWN, KNOWN)
TARGETS = Targets(["a", "b", "c"], Y, np.arange(48), np.arange(48, 60))
VECTORS = RANDOM.normal(size=(40, 8)).astype(np.float32)
LSTM = LstmSettings(hidden=12, epochs=2)
TUNING = FineTuningSettings("float32", True, True, 1, 0, None, 12, 64, 1e-3, 1e-3, 0, 0, 60)


@dataclass(frozen=True)
class Job:
    """The numbers that `run` returns may differ between devices by at most `tolerance`.

    A fraction `outliers` may differ by more, for jobs where rounding can cross a threshold.
    """

    run: Callable[[torch.device], np.ndarray]
    tolerance: float
    outliers: float = 0

    def difference(self, found: np.ndarray, expected: np.ndarray) -> float:
        """Return the largest difference apart from the outliers, or NaN if a result has one."""
        return float(np.quantile(np.abs(found - expected), 1 - self.outliers))


class TinyEncoder:
    def load(self):
        settings = {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}
        settings |= {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
        return BertModel(BertConfig(vocab_size=40, num_hidden_layers=1, **settings))


def lstm_weights(device: torch.device) -> np.ndarray:
    weights = train_lstm(TOKENS, VECTORS, TARGETS, LSTM, device)[0].weights
    return np.concatenate([weight.ravel() for weight in weights.values()])


def semantic_edges(device: torch.device) -> np.ndarray:
    lstm = train_lstm(TOKENS, VECTORS, TARGETS, LSTM, CPU)[0]
    encode = encoder(lstm, TOKENS.words, VECTORS, device)
    return np.asarray(semantic_graph(TOKENS, encode, SemanticSettings("ratio", 0.5, 8)).toarray())


def trainer(device: torch.device, layout: str = "words", merge: str | None = None) -> Trainer:
    graphs = {
        str(w): as_word_graph("", sequential_graph(TOKENS, WindowSettings(w)), TOKENS.words)
        for w in (2, 5)
    }
    model = ModelSettings(True, False, merge, layout == "joint", 16, 0, 0)
    training = {
        "words": TrainingSettings("squared_hinge", "nesterov", "balanced", True, (1,), 2, 0, 8, 8),
        "joint": TrainingSettings("cross_entropy", "adam", None, False, (1,), 0.02, 0, 8, 8),
    }
    tensor = build_tensor(TOKENS, graphs, TensorSettings(layout, 10, 1, 1), VECTORS)
    return Trainer(tensor, TARGETS, model, training[layout], device)


def tensorgcn_scores(device: torch.device, layout: str, merge: str | None = None) -> np.ndarray:
    fit = trainer(device, layout, merge).fit(0)
    return np.concatenate([fit.scores, fit.scorer.scores_of(TOKENS)])


def linear_scores(device: torch.device) -> np.ndarray:
    network = trainer(device)
    training = replace(network.training, epochs=3)
    linear = LinearTrainer(network.tensor, TARGETS, network.model, training, device)
    return np.asarray(linear.fit(0).scores)


def fine_tune(
    device: torch.device,
    variant: str = "joint",
    layer: str = "gated",
    tuning: FineTuningSettings = TUNING,
) -> np.ndarray:
    documents = Documents(SUBWORDS, document_graphs(SUBWORDS, 3))
    settings = ContextingSettings(variant, layer, 2, None, 0)
    rows = np.arange(60)
    tuner = FineTuner(TinyEncoder(), documents, TARGETS, rows, settings, tuning, 0.5, None, device)
    outputs = tuner.fit(0)[2]
    return np.asarray(outputs.graph.numpy())


def fine_tune_in_bfloat16(device: torch.device) -> np.ndarray:
    if device == CPU:
        precision = "float32"  # the reference
    elif device.type == "cuda":
        precision = "auto"  # as in a real run, a GPU without bfloat16 uses float32
    else:
        precision = "bfloat16"
    return fine_tune(device, tuning=replace(TUNING, precision=precision))


def sentence_embeddings(device: torch.device) -> np.ndarray:
    with seeded(0, CPU):
        network = TinyEncoder().load()
    return embed(network.to(device), SUBWORDS, Pooling(tuple(FLAGS.values()), skipped=1))


JOBS = {
    "LSTM": Job(lstm_weights, 2e-3),
    "Semantic mining": Job(semantic_edges, 1e-6, outliers=0.005),
    "Linear model": Job(linear_scores, 1e-3),
    "TensorGCN, words": Job(partial(tensorgcn_scores, layout="words"), 1e-3),
    "TensorGCN, joint": Job(partial(tensorgcn_scores, layout="joint"), 1e-3),
    **{
        f"TensorGCN, {layout}, merged": Job(
            partial(tensorgcn_scores, layout=layout, merge="attention"), 1e-3
        )
        for layout in ("words", "joint")
    },
    **{
        f"ConTextING, {layer}": Job(partial(fine_tune, layer=layer), 5e-3)
        for layer in ("gated", "gat", "gcn")
    },
    "ConTextING, frozen": Job(partial(fine_tune, variant="frozen_tuned"), 5e-3),
    "ConTextING, bfloat16": Job(fine_tune_in_bfloat16, 0.1),
    "Sentence embeddings": Job(sentence_embeddings, 1e-4),
}
