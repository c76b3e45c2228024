"""Each path that can run on CUDA, as a tiny seeded job whose result the devices must agree on.

Nothing has dropout, whose masks follow the device. This needs only the numeric libraries.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch
from transformers import BertConfig, BertModel

from ...blend.sentences import embed
from ...contexting.batches import Documents
from ...contexting.graph import document_graphs
from ...contexting.settings import ContextingSettings, FineTuningSettings
from ...contexting.train import FineTuner
from ...core.devices import CPU, seeded
from ...linear.train import LinearTrainer
from ...models.targets import Targets
from ...tensorgcn.graphs.lstm import encoder, train_lstm
from ...tensorgcn.graphs.semantic import semantic_graph
from ...tensorgcn.graphs.sequential import sequential_graph
from ...tensorgcn.graphs.settings import (
    LstmSettings,
    SemanticSettings,
    TensorSettings,
    WindowSettings,
)
from ...tensorgcn.graphs.tensor import build_tensor
from ...tensorgcn.graphs.word_graph import as_word_graph
from ...tensorgcn.settings import ModelSettings, TrainingSettings
from ...tensorgcn.train import Trainer
from ...text.encoders.sentence_settings import FLAGS, Pooling
from ...text.encoders.subwords import Subwords
from ...text.vocabulary import Tokens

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
    """No number of `run`'s result may differ between devices by more than `tolerance`.

    A `share` of them is excused, where rounding can carry one across a threshold.
    """

    run: Callable[[torch.device], np.ndarray]
    tolerance: float
    share: float = 0

    def difference(self, found: np.ndarray, expected: np.ndarray) -> float:
        """Return the largest that is not excused, or NaN if a result is not a number."""
        return float(np.quantile(np.abs(found - expected), 1 - self.share))


class TinyEncoder:
    def load(self) -> Any:
        settings: dict[str, Any] = {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}
        settings |= {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
        return BertModel(BertConfig(vocab_size=40, num_hidden_layers=1, **settings))


def lstm_weights(device: torch.device) -> np.ndarray:
    weights = train_lstm(TOKENS, VECTORS, TARGETS, LSTM, device)[0].weights
    return np.concatenate([weight.ravel() for weight in weights.values()])


def semantic_edges(device: torch.device) -> np.ndarray:
    lstm = train_lstm(TOKENS, VECTORS, TARGETS, LSTM, CPU)[0]
    encode = encoder(lstm, TOKENS.words, VECTORS, device)
    return np.asarray(semantic_graph(TOKENS, encode, SemanticSettings("ratio", 0.5, 8)).toarray())


def trainer(device: torch.device, layout: Any = "words", merge: Any = None) -> Trainer:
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
    fit: Any = trainer(device, layout, merge).fit(0)
    return np.concatenate([fit.scores, fit.scorer.scores_of(TOKENS)])


def solved_scores(device: torch.device) -> np.ndarray:
    network = trainer(device)
    training = replace(network.training, epochs=3)
    linear = LinearTrainer(network.tensor, TARGETS, network.model, training, device)
    return np.asarray(linear.fit(0).scores)


def fine_tune(
    device: torch.device,
    variant: Any = "joint",
    layer: str = "gated",
    tuning: FineTuningSettings = TUNING,
) -> np.ndarray:
    documents = Documents(SUBWORDS, document_graphs(SUBWORDS, 3))
    settings = ContextingSettings(variant, layer, 2, None, 0)
    given: Any = (TinyEncoder(), documents, TARGETS, np.arange(60), settings, tuning, 0.5, None)
    outputs: Any = FineTuner(*given, device).fit(0)[2]  # type: ignore[call-arg]
    return np.asarray(outputs.graph.numpy())


def fine_tune_in_bfloat16(device: torch.device) -> np.ndarray:
    """The CPU's result is the one in float32. A GPU with no bfloat16 uses float32, as in a run."""
    precision: Any = "float32" if device == CPU else "auto" if device.type == "cuda" else "bfloat16"
    return fine_tune(device, tuning=replace(TUNING, precision=precision))


def sentence_embeddings(device: torch.device) -> np.ndarray:
    with seeded(0, CPU):
        network = TinyEncoder().load()
    return embed(network.to(device), SUBWORDS, Pooling(tuple(FLAGS.values()), skipped=1))


JOBS = {
    "LSTM": Job(lstm_weights, 2e-3),
    "Semantic mining": Job(semantic_edges, 1e-6, share=0.005),
    "Linear model": Job(solved_scores, 1e-3),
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
