"""Array work on every core, with only the standard library, as an exported model has no more."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

MOST_THREADS = 4  # more would wait for the interpreter's lock

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_ahead(work: Callable[[Item], Result], items: Iterator[Item]) -> Iterator[Result]:
    """`map`, in threads that read only a few items ahead.

    They end with the call, so a forked child misses none. One item starts none.
    """
    first = list(islice(items, 2))
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    if len(first) < 2 or (threads := min(cores or 1, MOST_THREADS)) == 1:
        yield from map(work, chain(first, items))
        return
    with ThreadPoolExecutor(threads) as pool:
        futures = (pool.submit(work, item) for item in chain(first, items))
        running = deque(islice(futures, 2 * threads))
        while running:
            yield running.popleft().result()
            running.extend(islice(futures, 1))
