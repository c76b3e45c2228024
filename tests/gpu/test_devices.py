"""Each model on another device against the CPU: on CUDA if there is one, and on a pretend one.

This folder needs no Kedro, MLflow, spaCy or network: pytest tests/gpu --confcutdir tests/gpu
"""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import pytest
import torch
from accelerate import Accelerator
from gpu.pretend import AWAY, PretendDevice

from graphtext.contexting import loop
from graphtext.core.devices import CPU
from graphtext.models.results import BestHyperparameters
from graphtext.platform.doctor.device_jobs import (
    JOBS,
    LSTM,
    TARGETS,
    TOKENS,
    TUNING,
    VECTORS,
    fine_tune,
    trainer,
)
from graphtext.tensorgcn.graphs import lstm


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


@pytest.mark.parametrize("name", JOBS)
def test_each_path_gives_the_cpus_result(on_both, name):
    job = JOBS[name]
    ours, plain = on_both(job.run)
    assert plain.std() > 0
    assert job.difference(ours, plain) <= job.tolerance


def train_lstm_in_batches_of(size):
    with patch.object(lstm, "BATCH_SIZE", size):
        lstm.train_lstm(TOKENS, VECTORS, TARGETS, LSTM, AWAY)


STEPS = {
    "lstm": lambda steps: train_lstm_in_batches_of(48 // steps),
    "tuned": lambda steps: trainer(AWAY).refit(BestHyperparameters(steps, 1, 0, 0, 1), 0),
    "attention": lambda steps: trainer(AWAY, "joint", "attention").refit(
        BestHyperparameters(steps, 1, 0, 0, 1), 0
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
