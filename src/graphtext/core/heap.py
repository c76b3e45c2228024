"""Tuning glibc's allocator so that a training loop reuses the memory that it frees."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

TRIM_THRESHOLD, MMAP_THRESHOLD, MMAP_MAX = -1, -3, -4  # mallopt's parameters, from malloc.h
KEEP_FREED_MEMORY = {MMAP_MAX: 0, TRIM_THRESHOLD: -1}
# The values that glibc's self-adjusting thresholds reach in a process that uses large arrays.
NORMAL = {MMAP_MAX: 65536, MMAP_THRESHOLD: 2**25, TRIM_THRESHOLD: 2**26}


@contextmanager
def reusing_freed_memory() -> Iterator[None]:
    """Keep freed memory in this process inside a `with` block. Without glibc, do nothing.

    By default glibc returns large blocks to the system as soon as they are freed. Each training
    step would then pay for a page fault on every page of its tensors.
    """
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    for option in KEEP_FREED_MEMORY.items():
        libc.mallopt(*option)
    try:
        yield
    finally:
        for option in NORMAL.items():
            libc.mallopt(*option)
        libc.malloc_trim(0)
