import os
import threading
from itertools import count

import pytest

from graphtext.core.threads import map_ahead


@pytest.fixture(autouse=True)
def three_cores(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1, 2}, raising=False)


def test_threads_keep_the_order_and_read_only_a_little_ahead():
    items, before = count(), threading.active_count()
    results = map_ahead(lambda item: (item, threading.current_thread()), items)
    numbers, threads = zip(*(next(results) for _ in range(20)), strict=True)
    results.close()
    assert numbers == tuple(range(20))
    assert threading.main_thread() not in threads
    assert next(items) < 30
    assert threading.active_count() <= before


def test_a_threads_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(map_ahead(lambda item: 1 / item, iter([2, 1, 0, 1])))
