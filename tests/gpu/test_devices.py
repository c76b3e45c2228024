"""Each model gives the CPU's results on a pretend device, and on CUDA if the machine has it.

This folder needs no Kedro, MLflow, spaCy or network: pytest tests/gpu --confcutdir tests/gpu
"""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import pytest
import torch
from gpu.jobs import JOBS, LSTM, TARGETS, TOKENS, TUNING, VECTORS, fine_tune, trainer
from gpu.pretend import AWAY, PretendDevice

from graphtext.contexting import loop
from graphtext.core.devices import CPU
from graphtext.models.results import BestHyperparameters
from graphtext.tensorgcn.graphs import lstm


@pytest.fixture
def pretend():
    with PretendDevice() as mode:
        yield mode


@pytest.fixture(params=["pretend", pytest.param("cuda", marks=pytest.mark.cuda)])
def on_both(request):
    """Return a function that gives `work(device)` for the other device, and then for the CPU.

    torch's settings are left as a real run leaves them, so cuDNN may use TF32.
    """
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")

    def run(work):
        expected = work(CPU)
        if request.param == "cuda":
            return work(torch.device("cuda")), expected
        request.getfixturevalue("pretend")
        return work(AWAY), expected

    return run


@pytest.mark.parametrize("name", JOBS)
def test_each_job_gives_the_cpus_result(on_both, name):
    job = JOBS[name]
    found, expected = on_both(job.run)
    assert expected.std() > 0
    assert job.difference(found, expected) <= job.tolerance


def train_lstm_in_batches_of(size):
    with patch.object(lstm, "BATCH_SIZE", size):
        lstm.train_lstm(TOKENS, VECTORS, TARGETS, LSTM, AWAY)


TRAIN_FOR_STEPS = {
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


@pytest.mark.parametrize("model", TRAIN_FOR_STEPS)
def test_a_training_step_does_not_read_from_the_device(pretend, model, monkeypatch):
    monkeypatch.setattr(loop, "STEPS_BETWEEN_READS", 100)
    reads = []
    for steps in (2, 8):
        pretend.reads = []
        TRAIN_FOR_STEPS[model](steps)
        reads.append(pretend.reads)
    assert reads[0] == reads[1] != []


def test_the_pretend_device_is_strict(pretend):
    on_device = torch.ones(3).to(AWAY) * 2
    with pytest.raises(RuntimeError, match="two devices"):
        on_device + torch.ones(3)
    with pytest.raises(RuntimeError, match="copied to the host"):
        on_device.numpy()
    assert (on_device[on_device > 0].cpu() + torch.ones(3)).tolist() == [3, 3, 3]
    assert pretend.reads == ["__getitem__", "cpu"]


@pytest.mark.slow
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
