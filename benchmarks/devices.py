"""Time the LSTM, semantic mining, TensorGCN and ConTextING on a GPU beside the CPU.

The corpus is made up, with R8's sizes, so this needs no data, parser, network or Kedro.
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch
from transformers import BertConfig, BertModel

from graphtext.contexting.batches import Documents
from graphtext.contexting.graph import document_graphs
from graphtext.contexting.settings import ContextingSettings, FineTuningSettings
from graphtext.contexting.train import FineTuner
from graphtext.core.devices import resolve_device
from graphtext.core.errors import GraphtextError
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
from graphtext.text.encoders.subwords import Subwords
from graphtext.text.vocabulary import Tokens

CPU, CLASSES, MEAN_LENGTH = torch.device("cpu"), 8, 66

Job = Callable[[torch.device], float]  # returns a figure on which the devices should agree


@dataclass(frozen=True)
class UntrainedEncoder:
    """A BERT with random weights, as wide as MiniLM."""

    words: int
    layers: int

    def load(self) -> BertModel:
        sizes = {"hidden_size": 384, "intermediate_size": 1536, "num_hidden_layers": self.layers}
        return BertModel(BertConfig(vocab_size=self.words, **sizes))


def made_up_corpus(size: int) -> tuple[Tokens, Targets]:
    """Make `size` documents over `size` words, with Zipf frequencies shifted for each class."""
    random, y = np.random.default_rng(0), np.arange(size) % CLASSES
    lengths = random.integers(4, 2 * MEAN_LENGTH - 4, size)
    odds = 1 / np.arange(10, size + 10)
    ids = (random.choice(size, lengths.sum(), p=odds / odds.sum()) + 3 * y.repeat(lengths)) % size
    words, offsets = [f"w{word:07}" for word in range(size)], np.append(0, lengths.cumsum())
    tokens = Tokens(words, ids.astype(np.int32), offsets, np.arange(size), "unicode")
    train, validation = np.split(np.arange(size), [size * 9 // 10])
    return tokens, Targets(list(map(str, range(CLASSES))), y, train, validation)


def make_jobs(size: int, layers: int) -> dict[str, Job]:
    tokens, targets = made_up_corpus(size)
    vectors = np.random.default_rng(0).normal(size=(size, 300)).astype(np.float32)
    settings = LstmSettings(hidden=300, epochs=1, precision="auto")
    few = replace(targets, train=targets.train[:640], validation=targets.validation[:64])
    lstm = train_lstm(tokens, vectors, few, settings, CPU)[0]
    graphs = {
        str(w): as_word_graph("", sequential_graph(tokens, WindowSettings(w)), tokens.words)
        for w in (5, 10, 20)
    }
    ids, offsets, flags = tokens.ids, tokens.offsets, np.ones(size, bool)
    subwords = Subwords(ids, offsets, np.arange(len(ids)), ids, offsets, ~flags, flags)
    documents = Documents(subwords, document_graphs(subwords, 3))

    def train(device: torch.device) -> float:
        return train_lstm(tokens, vectors, targets, settings, device)[1]["train_loss"][0]

    def mine(device: torch.device) -> float:
        encode = encoder(lstm, tokens.words, vectors, device)
        return semantic_graph(tokens, encode, SemanticSettings("ppmi", 0.5, 256)).nnz

    def tensorgcn(device: torch.device) -> float:
        tensor = build_tensor(tokens, graphs, TensorSettings("words", 100))
        model = ModelSettings(True, False, None, False, 96, 0.3, 0)
        training = TrainingSettings("squared_hinge", "nesterov", None, False, (1,), 2, 0, 100, 100)
        return Trainer(tensor, targets, model, training, device).fit(0).choices.validation_loss

    def contexting(device: torch.device) -> float:
        network = ContextingSettings("joint", "gated", 2, None, 0.1)
        tuning = FineTuningSettings("auto", True, True, 1, 0, None, 32, 4096, None, 1e-3, 0, 0, 60)
        given = (UntrainedEncoder(size, layers), documents, few, few.train[:0], network, tuning)
        return FineTuner(*given, 0.5, None, device).fit(0)[0].choices.validation_loss

    return {
        "LSTM, an epoch (loss)": train,
        "Semantic mining (edges)": mine,
        "TensorGCN, 100 epochs (loss)": tensorgcn,
        "ConTextING, up to 20 steps (loss)": contexting,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--documents", type=int, default=7674)
    parser.add_argument("--layers", type=int, default=6, help="of the encoder")
    options = parser.parse_args()
    try:
        device = resolve_device(options.device)
    except GraphtextError as error:
        parser.error(str(error))
    for name, job in make_jobs(options.documents, options.layers).items():
        cells = []
        if on_gpu := device.type == "cuda":
            job(device)  # loads CUDA's libraries
            torch.cuda.reset_peak_memory_stats(device)
        for place in dict.fromkeys((CPU, device)):
            started = time.perf_counter()
            figure = job(place)  # reading it waits for the device
            cells.append(f"{place}: {time.perf_counter() - started:.2f} s ({figure:.5g})")
        if on_gpu:
            cells.append(f"{torch.cuda.max_memory_allocated(device) / 1e9:.2f} GB on the GPU")
        print(f"{name:<36}{'; '.join(cells)}")


if __name__ == "__main__":
    main()
