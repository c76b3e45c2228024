"""Measure an epoch's CPU time and training's peak memory, on 20NG in the joint layout.

Parsing and the LSTM would take most of half an hour, so two graphs are stand-ins of about the real
ones' size: neighbouring words for the syntactic graph, and random vectors for the LSTM's outputs.
"""

import argparse
import os
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import torch
from bench import SHARED
from inputs import corpus_rows
from measure import watching

from graphtext.models.targets import Targets
from graphtext.platform.config.loader import ConfigLoader
from graphtext.platform.config.parameters import Parameters
from graphtext.platform.project import packaged_conf
from graphtext.tensorgcn.graphs.semantic import semantic_graph
from graphtext.tensorgcn.graphs.sequential import sequential_graph
from graphtext.tensorgcn.graphs.settings import WindowSettings
from graphtext.tensorgcn.graphs.tensor import GraphTensor, build_tensor
from graphtext.tensorgcn.graphs.word_graph import as_word_graph
from graphtext.tensorgcn.train import Trainer
from graphtext.text.vocabulary import tokenize

FEW, MORE = 1, 3  # epochs; the difference leaves out setting up and the last scoring


def tensor_and_targets(loader: ConfigLoader) -> tuple[GraphTensor, Targets]:
    with tempfile.TemporaryDirectory() as downloads:
        rows, given = corpus_rows(loader, Path(downloads)), loader.parameters
    tokens = tokenize(rows["text"].tolist(), np.arange(len(rows)), given.tokens)
    vectors = 1 + torch.randn(len(tokens.words), 16, generator=torch.manual_seed(0))
    matrices = {
        "sequential": sequential_graph(tokens, given.sequential),
        "syntactic": sequential_graph(tokens, WindowSettings(2)),
        "semantic": semantic_graph(tokens, lambda ids: vectors[ids], given.semantic),
    }
    graphs = {name: as_word_graph(name, matrix, tokens.words) for name, matrix in matrices.items()}
    classes, y = np.unique(rows["label"], return_inverse=True)
    known = np.flatnonzero(rows["split"] != "test")
    targets = Targets(list(classes), y, np.setdiff1d(known, known[::10]), known[::10])
    return build_tensor(tokens, graphs, given.tensor), targets


def measure_training(tensor: GraphTensor, targets: Targets, given: Parameters) -> str:
    def seconds(epochs: int) -> float:
        training, started = replace(given.training, epochs=epochs), time.process_time()
        Trainer(tensor, targets, given.model, training, torch.device("cpu")).fit(0)
        return time.process_time() - started

    with watching(psutil.Process()) as cost:
        _, few, more = map(seconds, (FEW, FEW, MORE))  # the first may compile kernels
    edges = ", ".join(f"{graph.nnz / 1e6:.1f}" for graph in tensor.graphs.values())
    epoch = (more - few) / (MORE - FEW)
    return f"{edges} million edges: {epoch:.1f} CPU-seconds an epoch, {cost.peak / 1e9:.2f} GB"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipe", choices=("paper", "reproduced"))
    if (SHARED / "benchmarks").is_dir():
        os.environ.setdefault("GRAPHTEXT_MIRROR", str(SHARED / "benchmarks"))
    run = {"corpus": "20ng", "recipe": parser.parse_args().recipe}
    loader = ConfigLoader(packaged_conf(), "base", run)
    print(measure_training(*tensor_and_targets(loader), loader.parameters))
