"""Each model on another device against the CPU: on CUDA if there is one, and on a pretend one.

This folder needs no Kedro, MLflow, spaCy or network: pytest tests/gpu --confcutdir tests/gpu
"""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from accelerate import Accelerator
from gpu.pretend import AWAY, PretendDevice
from numpy.testing import assert_allclose
from transformers import BertConfig, BertModel

from graphtext.graphs import semantic
from graphtext.graphs.documents import document_graphs
from graphtext.graphs.sequential import sequential_graph
from graphtext.graphs.settings import SemanticSettings, TensorSettings, WindowSettings
from graphtext.graphs.tensor import build_tensor
from graphtext.graphs.word_graph import as_word_graph
from graphtext.models.blend.sentences import embed
from graphtext.models.contexting import loop
from graphtext.models.contexting.batches import Documents
from graphtext.models.contexting.settings import ContextingSettings, FineTuningSettings
from graphtext.models.contexting.training import FineTuner
from graphtext.models.results import Choices
from graphtext.models.targets import Targets
from graphtext.models.tensorgcn.lstm import encoder, train_lstm
from graphtext.models.tensorgcn.settings import LstmSettings, ModelSettings, TrainingSettings
from graphtext.models.tensorgcn.training import Trainer
from graphtext.text.encoders.subwords import Subwords
from graphtext.text.vocabulary import Tokens

CPU = torch.device("cpu")
RANDOM = np.random.default_rng(0)
Y, LENGTHS = np.arange(60) % 3, RANDOM.integers(3, 12, 60)
IDS = (RANDOM.integers(0, 20, LENGTHS.sum()) + 10 * np.repeat(Y, LENGTHS)).astype(np.int32)
OFFSETS = np.append(0, LENGTHS.cumsum())
TOKENS = Tokens([f"w{word:02}" for word in range(40)], IDS, OFFSETS, np.arange(60), "unicode")
TARGETS = Targets(["a", "b", "c"], Y, np.arange(48), np.arange(48, 60))
VECTORS = RANDOM.normal(size=(40, 8)).astype(np.float32)
LSTM = LstmSettings(0, 12, 0, 0.01, 2, 2, 8, 64)  # no dropout, whose masks follow the device
MINING = SemanticSettings("ratio", 0.5, 8)
TUNING = FineTuningSettings("float32", True, True, 1, 0, None, 12, 64, 1e-3, 1e-3, 0, 0, 60)


@pytest.fixture
def pretend(monkeypatch):
    monkeypatch.setattr(Accelerator, "device", AWAY)
    with PretendDevice() as mode:
        yield mode


@pytest.fixture(params=["pretend", pytest.param("cuda", marks=pytest.mark.cuda)])
def on_both(request, monkeypatch):
    """Return a function that gives `work(device)` for the other device, and then for the CPU."""
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")

    def run(work):
        plain = work(CPU)
        if request.param == "cuda":
            monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
            return work(torch.device("cuda")), plain
        request.getfixturevalue("pretend")
        return work(AWAY), plain

    return run


def trainer(device, layout="words", merge=None):
    graphs = {
        str(w): as_word_graph("", sequential_graph(TOKENS, WindowSettings(w)), TOKENS.words)
        for w in (2, 5)
    }
    model = ModelSettings(True, False, merge, layout == "joint", 16, 0, 0, 0.2)
    training = {
        "words": TrainingSettings("squared_hinge", "nesterov", "balanced", True, (1,), 2, 0, 8, 8),
        "joint": TrainingSettings("cross_entropy", "adam", None, False, (1,), 0.02, 0, 8, 8),
    }
    tensor = build_tensor(TOKENS, graphs, TensorSettings(layout, 10, 1, 1), VECTORS)
    return Trainer(tensor, TARGETS, model, training[layout], device)


class TinyEncoder:
    def load(self):
        still = {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}
        sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
        return BertModel(BertConfig(vocab_size=40, num_hidden_layers=1, **sizes, **still))


def fine_tune(device, variant="joint", layer="gated", tuning=TUNING):
    flags = np.ones(60, bool)
    subwords = Subwords(IDS, OFFSETS, np.arange(len(IDS)), IDS, OFFSETS, ~flags, flags)
    documents = Documents(subwords, document_graphs(subwords, 3))
    settings = ContextingSettings(variant, layer, 2, None, 0)
    given = (TinyEncoder(), documents, TARGETS, np.arange(60), settings, tuning, 0.5, None, device)
    return FineTuner(*given).fit(0)[2].graph.numpy()


def test_the_lstm(on_both):
    ours, plain = on_both(lambda device: train_lstm(TOKENS, VECTORS, TARGETS, LSTM, device)[0])
    for name, weight in plain.weights.items():
        assert_allclose(ours.weights[name], weight, atol=2e-3)


def test_semantic_mining(on_both):
    lstm = train_lstm(TOKENS, VECTORS, TARGETS, LSTM, CPU)[0]
    ours, plain = on_both(
        lambda device: semantic.semantic_graph(
            TOKENS, encoder(lstm, TOKENS.words, VECTORS, device), MINING
        )
    )
    assert (ours != plain).nnz < 0.01 * plain.nnz  # a cosine may round across the threshold


@pytest.mark.parametrize("layout", ["words", "joint"])
@pytest.mark.parametrize("merge", [None, "attention"])
def test_tensorgcn(on_both, layout, merge):
    ours, plain = on_both(lambda device: trainer(device, layout, merge).fit(0))
    assert_allclose(ours.scores, plain.scores, atol=1e-3)
    assert_allclose(*(fit.scorer.scores_of(TOKENS) for fit in (ours, plain)), atol=1e-3)


@pytest.mark.parametrize(
    "changes", [{}, {"variant": "frozen_tuned"}, {"layer": "gat"}, {"layer": "gcn"}], ids=str
)
def test_contexting(on_both, changes):
    assert_allclose(*on_both(lambda device: fine_tune(device, **changes)), atol=5e-3)


def test_sentence_embeddings(on_both):
    network, subwords = TinyEncoder().load(), Subwords(IDS, OFFSETS, *[None] * 5)
    assert_allclose(*on_both(lambda device: embed(network.to(device), subwords)), atol=1e-4)


def test_contexting_in_bfloat16(on_both):
    half = replace(TUNING, precision="bfloat16")
    scores = on_both(lambda device: fine_tune(device, tuning=TUNING if device == CPU else half))
    assert_allclose(*scores, atol=0.1)


STEPS = {
    "lstm": lambda steps: train_lstm(
        TOKENS, VECTORS, TARGETS, replace(LSTM, batch_size=48 // steps), AWAY
    ),
    "tuned": lambda steps: trainer(AWAY).refit(Choices(steps, 1, 0, 0, 1), 0),
    "attention": lambda steps: trainer(AWAY, "joint", "attention").refit(
        Choices(steps, 1, 0, 0, 1), 0
    ),
    **{
        layer: lambda steps, layer=layer: fine_tune(
            AWAY, layer=layer, tuning=replace(TUNING, batch_size=48 // steps)
        )
        for layer in ("gated", "gat", "gcn", "sage")
    },
}


@pytest.mark.parametrize("model", STEPS)
def test_more_steps_read_no_more_from_the_device(pretend, model, monkeypatch):
    monkeypatch.setattr(loop, "STEPS_BETWEEN_READS", 100)
    reads = []
    for steps in (2, 8):
        pretend.reads = []
        STEPS[model](steps)
        reads.append(pretend.reads)
    assert reads[0] == reads[1] != []


def test_the_pretend_device_is_strict(pretend):
    there = torch.ones(3).to(AWAY) * 2
    with pytest.raises(RuntimeError, match="two devices"):
        there + torch.ones(3)
    with pytest.raises(RuntimeError, match="copied to the host"):
        there.numpy()
    assert (there[there > 0].cpu() + torch.ones(3)).tolist() == [3, 3, 3]
    assert pretend.reads == ["__getitem__", "cpu"]


def test_these_tests_and_the_gpu_benchmark_need_only_the_numeric_libraries():
    absent = "kedro mlflow spacy stanza pydantic ray omegaconf rattler matplotlib pyarrow pooch"
    code = (
        f"import runpy, sys; sys.modules.update(dict.fromkeys({absent.split()}));"
        "sys.path[:0] = ['tests', 'benchmarks']; import gpu.test_devices;"
        "sys.argv[1:] = ['--device', 'cpu', '--documents', '64', '--layers', '1'];"
        "runpy.run_path('benchmarks/devices.py', run_name='__main__')"
    )
    root = Path(__file__).parents[2]
    result = subprocess.run([sys.executable, "-c", code], cwd=root, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "ConTextING" in result.stdout
