"""Where a saved model runs, beside a simulated GPU that is full or too old."""

import json
import pickle
import shutil
from pathlib import Path

import pytest
import torch
from numpy.testing import assert_allclose
from support import ROOT, graphtext, tickets
from torch.nn.modules.module import register_module_forward_pre_hook
from torch.overrides import TorchFunctionMode

from graphtext import GraphTextClassifier, GraphtextError, load

FIXTURES = ROOT / "tests" / "fixtures"
EXPECTED = json.loads((FIXTURES / "expected.json").read_bytes())
FULL = torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 20.00 MiB.")
OLD = RuntimeError("CUDA error: no kernel image is available for execution on the device")
with_an_encoder = pytest.mark.parametrize("name", ["model-v1-contexting", "model-v2-blend"])


class FailingGpu(TorchFunctionMode):
    """Computes on the CPU, and counts what is sent to it. It raises `error`, if it has one."""

    error, used = None, 0

    def __torch_function__(self, func, types, args=(), kwargs=None):
        def placed(value):
            if not (isinstance(value, torch.device) and value.type == "cuda"):
                return value
            self.used += 1
            if self.error:
                raise self.error
            return torch.device("cpu")

        if func in (torch.ones, torch.Tensor.to):
            args, kwargs = map(placed, args), {k: placed(v) for k, v in (kwargs or {}).items()}
        return func(*args, **(kwargs or {}))


@pytest.fixture
def gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    # Optimisers would ask the real driver whether a CUDA graph is being recorded.
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: None)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "get_rng_state", lambda _: None)
    monkeypatch.setattr(torch.cuda, "set_rng_state", lambda *_: None)
    with FailingGpu() as mode:
        yield mode


@with_an_encoder
@pytest.mark.parametrize(("error", "cause"), [(FULL, "is full"), (OLD, "cannot be used")])
def test_a_failing_gpu_is_not_a_damaged_model(gpu, name, error, cause, warnings_shown):
    gpu.error = error
    load(FIXTURES / name, device="cpu")
    assert (gpu.used, warnings_shown) == (0, [])
    with pytest.raises(GraphtextError, match=f"^The GPU {cause}.*device cpu"):
        load(FIXTURES / name, device="cuda")
    found = load(FIXTURES / name).predict_proba(EXPECTED["texts"])
    assert_allclose(found, EXPECTED[name], atol=1e-4)
    (warning,) = warnings_shown
    assert warning.startswith(f"The GPU {cause}")


@with_an_encoder
def test_a_gpu_that_fills_up_later_is_left_only_under_auto(gpu, name, warnings_shown):
    def fail_once(*_):
        if errors:
            raise errors.pop()

    automatic, fixed = load(FIXTURES / name), load(FIXTURES / name, device="cuda:0")
    assert gpu.used > 2
    with register_module_forward_pre_hook(fail_once):
        errors = [FULL]
        assert_allclose(automatic.predict_proba(EXPECTED["texts"]), EXPECTED[name], atol=1e-4)
        assert len(warnings_shown) == 1
        errors = [FULL]
        with pytest.raises(GraphtextError, match="The GPU is full"):
            fixed.predict(["a text"])


def test_damage_is_still_named_on_a_gpu(gpu):
    config = Path(shutil.copytree(FIXTURES / "model-v2-blend", "copy"), "encoder/config.json")
    config.write_text(json.dumps(json.loads(config.read_bytes()) | {"vocab_size": 7}))
    with pytest.raises(GraphtextError, match="is damaged"):
        load("copy", device="cuda")


@pytest.mark.parametrize("command", ["predict", "evaluate", "explain"])
def test_the_commands_take_a_device(gpu, command):
    tickets(6).to_csv("six.csv", index=False)
    given, gpu.error = (command, FIXTURES / "model-v2-blend", "six.csv", "--device"), OLD
    graphtext(*given, "cpu")
    assert not gpu.used
    assert "no kernel image" in graphtext(*given, "cuda", succeeds=False).output
    assert "Use auto, cpu" in graphtext(*given, "gpu", succeeds=False).output


def test_a_run_and_an_estimator_on_the_cpu_leave_the_gpu_alone(gpu, project):
    from graphtext.platform.session.train import run_pipeline

    encoder, rows = str(FIXTURES / "model-v2-blend" / "encoder"), tickets(30)
    rows.to_csv("few.csv", index=False)
    common = {"device": "cpu", "encoder": encoder, "finetuning": {"epochs": 1}}
    trained = run_pipeline("contexting", {"corpus": "few.csv", **common}, to_outputs=["model"])
    assert trained.outputs["model"].load().device == "cpu"
    predict = {"model": str(FIXTURES / "model-v2-blend"), "input": "few.csv"}
    run_pipeline("predict", {"device": "cpu", "predict": predict})
    settings = {"tuning.trials": 0, "tensor.vector_weight": 0, "training.epochs": 3}
    estimator = GraphTextClassifier(
        model="blend", encoder=encoder, graphs="sequential", device="cpu", params=settings
    )
    labels = estimator.fit(rows["text"], rows["label"]).predict(rows["text"])
    assert (pickle.loads(pickle.dumps(estimator)).predict(rows["text"]) == labels).all()
    assert not gpu.used
