"""Keeping freed memory in the process while a training loop runs."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

TRIM_THRESHOLD, MMAP_THRESHOLD, MMAP_MAX = -1, -3, -4  # mallopt's options
KEEPING = {MMAP_MAX: 0, TRIM_THRESHOLD: -1}
USUAL = {MMAP_MAX: 65536, MMAP_THRESHOLD: 2**25, TRIM_THRESHOLD: 2**26}  # where glibc settles


@contextmanager
def reusing_freed_memory() -> Iterator[None]:
    """glibc gives large blocks back at once, so each step would fault on all their pages again."""
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    for option in KEEPING.items():
        libc.mallopt(*option)
    try:
        yield
    finally:
        for option in USUAL.items():
            libc.mallopt(*option)
        libc.malloc_trim(0)
