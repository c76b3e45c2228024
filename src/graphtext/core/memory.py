"""Checking that work will fit in memory, and moving it to the CPU if a GPU is too small."""

import inspect
import logging
import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import psutil

from .errors import GraphtextError

log = logging.getLogger(__name__)

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# cuBLAS, cuDNN and cuSPARSE report a full GPU as a plain RuntimeError.
GPU_FULL = re.compile("(CUDA|HIP).*out of memory|STATUS_ALLOC_FAILED|CUSPARSE.*insufficient res")
LIMIT_VARIABLE = "GRAPHTEXT_MEMORY_GB"
CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


class GpuMemoryError(GraphtextError):
    """The work needs more of a GPU's memory than is free."""


def falls_back_to_cpu(stage: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Run a stage again on the CPU, if its argument `device` is `auto` and the GPU is too small."""

    @wraps(stage)
    def run(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        call = inspect.signature(stage).bind(*args, **kwargs)
        try:
            return stage(*args, **kwargs)
        except (GpuMemoryError, RuntimeError) as error:
            is_full = isinstance(error, GpuMemoryError) or GPU_FULL.search(str(error))
            if not is_full or call.arguments["device"] != "auto":
                raise
            cause = str(error).partition(". ")[0].partition("\n")[0]
        # This is outside the handler, whose traceback would keep the GPU's tensors alive.
        log.warning("The GPU is too small for this stage, so it runs on the CPU (%s).", cause)
        call.arguments["device"] = "cpu"
        return stage(*call.args, **call.kwargs)

    return run


def require_memory(work: str, parts: Mapping[str, float], device: Any = None) -> None:
    """Raise GraphtextError if the work needs more memory than is free.

    Args:
        work: What the message calls the work, such as "Training".
        parts: The bytes that each part of the work needs. Each key is advice on how to shrink that
            part, such as "lower model.hidden". The message gives the advice for the largest parts.
        device: A torch device. If it is a GPU, the GPU's memory is checked.
    """
    on_gpu = device is not None and device.type == "cuda"
    needed = sum(parts.values())
    free = _free_on_gpu(device) if on_gpu else free_memory()
    if needed <= free:
        return
    advice, remaining = [], needed
    for fix in sorted(parts, key=lambda fix: -parts[fix]):
        if remaining >= free:
            advice.append(f"{fix} ({_size(parts[fix])})")
            remaining -= parts[fix]
    memory = "GPU memory" if on_gpu else "memory"
    raise (GpuMemoryError if on_gpu else GraphtextError)(
        f"{work} needs about {_size(needed)} of {memory}, but {_size(free)} is "
        f"free. To make it fit, {', and '.join(advice)}. Finished stages are kept."
    )


def free_memory() -> int:
    """Return the bytes that this process can still allocate without swapping."""
    return max(0, int(min(_free_under_each_limit())))


def _free_under_each_limit() -> Iterator[float]:
    """Yield the bytes left under each limit: the system, a container, `ulimit -v` and the user."""
    process = psutil.Process()
    used = process.memory_info()
    yield psutil.virtual_memory().available
    for file in CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # no container, or its limit is "max"
            yield int(Path(file).read_text()) - used.rss
    if psutil.LINUX and (space := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        yield space - used.vms
    if gigabytes := os.environ.get(LIMIT_VARIABLE):
        try:
            yield int(float(gigabytes) * 1e9) - used.rss
        except (ValueError, OverflowError):
            raise GraphtextError(
                f"{LIMIT_VARIABLE}={gigabytes} is not a number. Write 8 for 8 GB."
            ) from None


def _free_on_gpu(device: Any) -> int:
    from torch import cuda

    idle = cuda.memory_reserved(device) - cuda.memory_allocated(device)
    return int(cuda.mem_get_info(device)[0] + idle)


def _size(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"
