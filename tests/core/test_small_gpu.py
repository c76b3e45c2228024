"""Under `device=auto`, a stage that the GPU is too small for runs on the CPU. The GPU is a mock."""

import pytest
import torch
from numpy.testing import assert_allclose
from support import QUICK, SMALL_LSTM, graphtext, tickets
from torch.overrides import TorchFunctionMode

from graphtext import GraphtextError, load
from graphtext.core import devices, memory
from graphtext.tensorgcn import fitting

GPU = torch.device("cuda")
MOVED = "The GPU is too small for this stage"


class FullGpu(TorchFunctionMode):
    def __torch_function__(self, func, types, args=(), kwargs=None):
        given = (*args, *(kwargs or {}).values())
        if any(isinstance(value, torch.device) and value == GPU for value in given):
            raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 MiB.")
        return func(*args, **(kwargs or {}))


@pytest.fixture
def small_gpu(monkeypatch):
    """`auto` finds a GPU, on which every allocation fails."""
    for module in (devices, fitting):
        monkeypatch.setattr(module, "resolve_device", lambda n: devices.CPU if n == "cpu" else GPU)
    monkeypatch.setattr(memory, "_free_on_gpu", lambda _: 1e4)
    for name in ("get_rng_state", "set_rng_state"):
        monkeypatch.setattr(torch.cuda, name, lambda *_: None)
    with FullGpu():
        yield


@pytest.mark.parametrize(
    ("model", "settings"),
    [
        ("tensorgcn", f"{SMALL_LSTM},graphs=semantic,vectors=null,tuning.trials=1"),
        ("blend", f"{QUICK},blend.precision=float32"),
        ("contexting", "finetuning.epochs=1,finetuning.fewest_steps=0"),
    ],
)
def test_a_run_gives_the_cpus_model(project, encoder, small_gpu, model, settings):
    named = () if model == "tensorgcn" else ("--encoder", encoder)
    command, texts = ("train", "tickets.csv", "--model", model, *named), tickets(9, seed=3)["text"]
    assert MOVED in graphtext(*command, "-o", "auto", "--params", settings).output
    graphtext(*command, "-o", "cpu", "--params", f"{settings},device=cpu,reuse=false")
    found, expected = (load(name, device="cpu").predict_proba(texts) for name in ("auto", "cpu"))
    assert_allclose(found, expected, atol=1e-5)


def test_only_auto_moves_and_only_for_want_of_gpu_memory(small_gpu):
    tried = []

    @memory.falls_back_to_cpu
    def stage(size, device):
        tried.append(device)
        memory.require_memory("It", {"lower a": size}, devices.resolve_device(device))
        raise RuntimeError("another fault")

    for size, device, error, expected in (
        (1e5, "cuda", "of GPU memory", ["cuda"]),
        (1e3, "auto", "another fault", ["auto"]),
        (1e18, "auto", "GB of memory", ["auto", "cpu"]),
    ):
        tried.clear()
        with pytest.raises((GraphtextError, RuntimeError), match=error):
            stage(size, device)
        assert tried == expected
