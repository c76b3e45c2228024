"""A lazy, threaded `map` for predicting in bulk.

`ThreadPoolExecutor.map` would read all of its input at once, and an exported model has no joblib.
"""

import os
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

MAX_THREADS = 4  # more threads would only wait for the GIL

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_ahead(work: Callable[[Item], Result], items: Iterator[Item]) -> Iterator[Result]:
    """Like `map`, but in threads. It reads only a few items ahead of the results that it yields.

    No thread outlives the iterator, so it is safe to fork afterwards. A single item uses no thread.
    """
    first = list(islice(items, 2))
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    threads = min(cores or 1, MAX_THREADS)
    if len(first) < 2 or threads == 1:
        yield from map(work, chain(first, items))
        return
    with ThreadPoolExecutor(threads) as pool:
        futures = (pool.submit(work, item) for item in chain(first, items))
        running = deque(islice(futures, 2 * threads))
        while running:
            yield running.popleft().result()
            running.extend(islice(futures, 1))
