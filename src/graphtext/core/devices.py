"""Where torch computes, and with which random numbers."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from graphtext.core.errors import GraphtextError


def resolve_device(name: str) -> torch.device:
    """Turn `auto`, `cpu`, `cuda` or `cuda:N` into a device that exists."""
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise GraphtextError(
            f"device={name} was asked for, but torch sees {torch.cuda.device_count()} CUDA "
            "devices. Use device=auto, or install a CUDA build of torch."
        )
    return device


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seed torch inside the block, and give the caller's random state back after it."""
    with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []):
        torch.manual_seed(seed)
        yield
