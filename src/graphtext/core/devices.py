"""Choosing a torch device, falling back to the CPU when a GPU fails, and seeding torch."""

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
# Many GPU failures are plain RuntimeErrors, so they are recognised by their message.
GPU_FAILURE = re.compile("cuda|cublas|cudnn|cusparse", re.IGNORECASE)


def resolve_device(name: str) -> torch.device:
    """Turn `auto`, `cpu`, `cuda` or `cuda:N` into a device that works.

    If the GPU is full or too old, `auto` warns and returns the CPU, and `cuda` raises
    GraphtextError. If only a cluster's workers have GPUs, this process gets the CPU.
    """
    release_threads_before_forks()  # here, because all work in torch starts with this call
    if name == "auto" and not torch.cuda.is_available():
        return CPU
    device = torch.device("cuda" if name == "auto" else name)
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
        torch.ones(1, device=device).add(1).item()  # torch also lists GPUs that it cannot use
    except RuntimeError as error:
        return _fall_back_to_cpu(name, error)
    return device


def _fall_back_to_cpu(name: str, error: RuntimeError) -> torch.device:
    """Warn and return the CPU if the device `name` is `auto`. Otherwise raise GraphtextError."""
    cause = str(error).strip().partition("\n")[0][:160]
    full = "out of memory" in cause or "ALLOC_FAILED" in cause
    fix = "Free its memory" if full else "Install a build of torch that supports it and its driver"
    problem = f"The GPU {'is full' if full else 'cannot be used'} ({cause})"
    if name != "auto":
        raise GraphtextError(f"{problem}. {fix}, or choose the device cpu.") from error
    log.warning("%s, so the CPU is used. %s, or choose the device cpu.", problem, fix)
    return CPU


class PlacedNetwork:
    """A trained network on the device `name`. With `auto`, it moves to the CPU if the GPU fails.

    `build` creates the network on a given device, from weights that are kept in main memory.
    """

    def __init__(self, build: Callable[[torch.device], Any], name: str) -> None:
        self._build = build
        self._name = name
        self._network = None
        self.device = resolve_device(name)

    def run(self, work: Callable[[Any], Result]) -> Result:
        """Return `work(network)`. The network is built on first use."""
        try:
            if self._network is None:
                self._network = self._build(self.device)
            return work(self._network)
        except RuntimeError as error:
            if self.device == CPU or not GPU_FAILURE.search(str(error)):
                raise
            self.device, self._network = _fall_back_to_cpu(self._name, error), None
        return self.run(work)


def has_bfloat16(device: torch.device) -> bool:
    """Return whether the device has native bfloat16. Emulated bfloat16 is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return any(torch.cpu.get_capabilities().get(name) for name in ("amx_bf16", "avx512_bf16"))


class FastLinear(TorchFunctionMode):
    """Runs float32 linear layers with oneDNN, which is faster than MKL on AMD. Inference only."""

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
    """Seed torch inside the block, and restore the caller's random state afterwards."""
    with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []):
        torch.manual_seed(seed)
        yield
