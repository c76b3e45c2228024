"""Where and how torch computes, and with which random numbers."""

import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import torch
from torch.overrides import TorchFunctionMode

from .errors import GraphtextError
from .executors import workers_have_gpus
from .forking import release_threads_before_forks

log = logging.getLogger(__name__)

Result = TypeVar("Result")

CPU = torch.device("cpu")
GPU_FAILURE = re.compile(
    "cuda|cublas|cudnn|cusparse", re.IGNORECASE
)  # many are plain RuntimeErrors


def resolve_device(name: str) -> torch.device:
    """Turn `auto`, `cpu`, `cuda` or `cuda:N` into a device that computes.

    If the GPU is full or too old, `auto` warns and gives the CPU, and `cuda` raises GraphtextError.
    The head of a cluster needs no GPU of its own: what it does not send to workers runs on its CPU.
    """
    release_threads_before_forks()  # all of graphtext's work in torch starts here
    device = torch.device(name) if name != "auto" else _first_device()
    if device.type != "cuda":
        return device
    if workers_have_gpus() and not torch.cuda.device_count():
        return CPU
    if (device.index or 0) >= torch.cuda.device_count():
        raise GraphtextError(
            f"device={name} was asked for, but torch sees {torch.cuda.device_count()} CUDA "
            "devices. Use device=auto, or install a CUDA build of torch."
        )
    try:
        torch.ones(1, device=device).add(1).item()  # torch lists a GPU that it has no kernels for
    except RuntimeError as error:
        return _give_up_gpu(name, error)
    return device


def _first_device() -> torch.device:
    return torch.device("cuda") if torch.cuda.is_available() else CPU


def _give_up_gpu(name: str, error: RuntimeError) -> torch.device:
    cause = str(error).strip().partition("\n")[0][:160]
    full = "out of memory" in cause or "ALLOC_FAILED" in cause
    fix = "Free its memory" if full else "Install a build of torch that supports it and its driver"
    problem = f"The GPU {'is full' if full else 'cannot be used'} ({cause})"
    if name != "auto":
        raise GraphtextError(f"{problem}. {fix}, or choose the device cpu.") from error
    log.warning("%s, so the CPU is used. %s, or choose the device cpu.", problem, fix)
    return CPU


class PlacedNetwork:
    """A trained network on the device called `name`. Under `auto` it leaves a GPU that fails.

    `build` makes it on a given device, from weights that the host keeps.
    """

    def __init__(self, build: Callable[[torch.device], Any], name: str) -> None:
        self._build, self._name, self._network = build, name, None
        self.device = resolve_device(name)

    def run(self, work: Callable[[Any], Result]) -> Result:
        """Return `work(network)`."""
        try:
            if self._network is None:
                self._network = self._build(self.device)
            return work(self._network)
        except RuntimeError as error:
            if self.device == CPU or not GPU_FAILURE.search(str(error)):
                raise
            self.device, self._network = _give_up_gpu(self._name, error), None
        return self.run(work)


def has_bfloat16(device: torch.device) -> bool:
    """Say whether the hardware computes in bfloat16. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return any(torch.cpu.get_capabilities().get(name) for name in ("amx_bf16", "avx512_bf16"))


class FastLinear(TorchFunctionMode):
    """For inference: run float32 linear layers in oneDNN, which on AMD is 1.6 times MKL's speed."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if (
            func is torch.nn.functional.linear
            and not kwargs
            and torch.backends.mkldnn.is_available()
        ):
            x = args[0]
            if x.is_cpu and x.dtype == torch.float32 and x.dim() > 1 and x.numel():
                return func(x.to_mkldnn(), *args[1:]).to_dense()
        return func(*args, **(kwargs or {}))


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seed torch inside the block, and give the caller's random state back after it."""
    with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []):
        torch.manual_seed(seed)
        yield
