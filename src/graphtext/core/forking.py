"""Keeping torch and numba usable in a forked process, such as a `multiprocessing` worker on Linux.

GNU OpenMP does not survive a fork: the child waits for threads that exist only in its parent. So
torch would hang in the child, and numba would terminate it.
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
    """Make OpenMP stop its idle threads before each fork. It starts new ones when needed."""

    def release() -> None:
        for library in ThreadpoolController().select(prefix="libgomp").lib_controllers:
            with suppress(AttributeError):  # a libgomp older than GCC 9 lacks this function
                library.dynlib.omp_pause_resource_all(OMP_PAUSE_SOFT)

    if CAN_FORK:
        os.register_at_fork(before=release)


def parallel_kernel(function: Any) -> Callable[..., Any]:
    """Like `numba.njit(parallel=True)`, but single-threaded in a child forked from OpenMP."""
    import numba

    kernel = numba.njit(parallel=True, cache=True)(function)

    def use_serial_kernel() -> None:
        nonlocal kernel
        with suppress(ValueError):  # the parent never started numba's threads
            if numba.threading_layer() == "omp":
                copy = FunctionType(function.__code__, function.__globals__)
                copy.__qualname__ += "_serial"  # numba's cache key has the name, not the options
                kernel = numba.njit(cache=True)(copy)

    if CAN_FORK:
        os.register_at_fork(after_in_child=use_serial_kernel)
    return wraps(function)(lambda *arguments: kernel(*arguments))
