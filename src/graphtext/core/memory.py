"""Refusing work that cannot fit in memory, before it starts."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from .errors import GraphtextError

LIMIT = "GRAPHTEXT_MEMORY_GB"
CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def require_memory(work: str, parts: Mapping[str, float], device: Any = None) -> None:
    """`parts` has the bytes that the work will add, each under the advice that would shrink it."""
    on_gpu = device is not None and device.type == "cuda"
    needed, free = sum(parts.values()), _free_on_gpu(device) if on_gpu else free_memory()
    if needed <= free:
        return
    advice, rest = [], needed
    for fix in sorted(parts, key=lambda fix: -parts[fix]):
        if rest >= free:
            advice.append(f"{fix} ({_size(parts[fix])})")
            rest -= parts[fix]
    raise GraphtextError(
        f"{work} needs about {_size(needed)} of {'GPU ' * on_gpu}memory, but {_size(free)} is "
        f"free. To make it fit, {', and '.join(advice)}. Finished stages are kept."
    )


def free_memory() -> int:
    """Return the bytes that this process can still take, without swapping."""
    return max(0, int(min(_headrooms())))


def _headrooms() -> Iterator[float]:
    process = psutil.Process()
    used = process.memory_info()
    yield psutil.virtual_memory().available
    for file in CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # not a container, or "max"
            yield int(Path(file).read_text()) - used.rss
    if psutil.LINUX and (space := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        yield space - used.vms
    if stated := os.environ.get(LIMIT):
        try:
            yield int(float(stated) * 1e9) - used.rss
        except (ValueError, OverflowError):
            raise GraphtextError(f"{LIMIT}={stated} is not a number. Write 8 for 8 GB.") from None


def _free_on_gpu(device: Any) -> int:
    from torch import cuda

    idle = cuda.memory_reserved(device) - cuda.memory_allocated(device)
    return int(cuda.mem_get_info(device)[0] + idle)


def _size(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"
