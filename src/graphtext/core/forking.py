"""Computing in a forked child, as under `multiprocessing` on Linux.

GNU OpenMP does not survive a fork: the child waits for threads that only its parent has. torch
then hangs, and numba ends the child before it can.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from types import FunctionType
from typing import Any

from threadpoolctl import ThreadpoolController

OMP_PAUSE_SOFT = 1
CAN_FORK = hasattr(os, "register_at_fork")


@cache
def release_threads_before_forks() -> None:
    """Have OpenMP end its idle threads before each fork. Both sides start new ones when needed."""

    def release() -> None:
        for library in ThreadpoolController().select(prefix="libgomp").lib_controllers:
            with suppress(AttributeError):  # another package's copy, from before GCC 9
                library.dynlib.omp_pause_resource_all(OMP_PAUSE_SOFT)

    if CAN_FORK:
        os.register_at_fork(before=release)


def parallel_kernel(function: Any) -> Callable[..., Any]:
    """`numba.njit(parallel=True)`, on one thread in a child where numba would refuse to run it."""
    import numba

    kernel = numba.njit(parallel=True, cache=True)(function)

    def go_serial() -> None:
        nonlocal kernel
        with suppress(ValueError):  # the parent never started numba's threads
            if numba.threading_layer() == "omp":
                twin = FunctionType(function.__code__, function.__globals__)
                twin.__qualname__ += "_serial"  # numba's cache goes by name, and not by options
                kernel = numba.njit(cache=True)(twin)

    if CAN_FORK:
        os.register_at_fork(after_in_child=go_serial)
    return wraps(function)(lambda *arguments: kernel(*arguments))
