"""Where and how torch computes, and with which random numbers."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from graphtext.core.errors import GraphtextError
from graphtext.core.forking import release_threads_before_forks


def resolve_device(name: str) -> torch.device:
    """Turn `auto`, `cpu`, `cuda` or `cuda:N` into a device that exists."""
    release_threads_before_forks()  # all of graphtext's work in torch starts here
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise GraphtextError(
            f"device={name} was asked for, but torch sees {torch.cuda.device_count()} CUDA "
            "devices. Use device=auto, or install a CUDA build of torch."
        )
    return device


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
