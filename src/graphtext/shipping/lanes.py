"""Sharing a model among concurrent requests.

A *lane* is a thread with a queue. At each *turn* it takes up to about TURN_SECONDS of work, and
does in one call all that can be batched. A request goes to the lane for its size, so a small one
never waits for a long text, which cannot be scored in parts.

A *size* is a number of characters.
"""

import asyncio
import heapq
import math
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import count, islice
from typing import Any, TypeVar

TURN_SECONDS = 0.25
MIN_TURN_SIZE = 500
MAX_TURN_SIZES = {500: 4000, 2000: 8000, 8000: 16_000, math.inf: 32_000}  # by the largest request

Result = TypeVar("Result")
Work = Callable[[list[Any]], list[Any]]  # gives a result for each item. Equal ones are batched


@dataclass(order=True)
class Job:
    priority: tuple[float, int]
    work: Work = field(compare=False)
    items: list[Any] = field(compare=False)
    size: int = field(compare=False)
    outcome: asyncio.Future[list[Any] | Exception] = field(compare=False)


class Lane:
    """A thread with a fair queue: small jobs pass large ones, and no job waits for ever.

    If `faster` is given, each turn first lets that lane finish its own, as both need the GIL.
    """

    def __init__(
        self,
        max_turn_size: int,
        thread: ThreadPoolExecutor | None = None,
        faster: "Lane | None" = None,
    ) -> None:
        self._max_turn_size, self._turn_size = max_turn_size, MIN_TURN_SIZE
        self._thread, self._faster = thread or ThreadPoolExecutor(1), faster
        self._queue: list[Job] = []
        self._arrivals = count()
        self._share = 0.0  # the work that a job would have had so far, if all were served at once
        self._runner: asyncio.Task[None] | None = None

    async def map(self, work: Work, items: list[Any], sizes: Sequence[int]) -> list[Any]:
        """Return `work(items)`, computed a slice at a time. Cancelling drops the rest."""
        results: list[Any] = []
        while (start := len(results)) < len(items):
            end, size = start + 1, sizes[start]
            while end < len(items) and size + sizes[end] <= self._turn_size:
                end, size = end + 1, size + sizes[end]
            results += await self._submit(work, items[start:end], size)
        return results

    async def call(self, function: Callable[[], Result], size: int) -> Result:
        """Return `function()`, which is not batched with anything."""
        return (await self._submit(lambda _: [function()], [None], size))[0]

    async def _submit(self, work: Work, items: list[Any], size: int) -> list[Any]:
        future = asyncio.get_running_loop().create_future()
        priority = self._share + size, next(self._arrivals)
        heapq.heappush(self._queue, Job(priority, work, items, size, future))
        if self._runner is None or self._runner.done():
            self._runner = asyncio.create_task(self._run())
        if isinstance(outcome := await future, Exception):
            raise outcome
        return outcome

    async def _run(self) -> None:
        loop = asyncio.get_running_loop()
        while self._queue:
            if self._faster:
                await loop.run_in_executor(self._faster._thread, lambda: None)
            if not (jobs := self._next_turn()):
                continue
            started = time.monotonic()
            await self._take_turn(jobs)
            pace = sum(job.size for job in jobs) / max(time.monotonic() - started, 1e-3)
            self._turn_size = min(max(int(pace * TURN_SECONDS), MIN_TURN_SIZE), self._max_turn_size)

    def _next_turn(self) -> list[Job]:
        jobs: list[Job] = []
        room = self._turn_size
        while self._queue and (not jobs or self._queue[0].size <= room):
            job = heapq.heappop(self._queue)
            if not job.outcome.cancelled():
                jobs.append(job)
                room -= job.size
                self._share += job.size / (len(self._queue) + 1)
        return jobs

    async def _take_turn(self, jobs: list[Job]) -> None:
        batches = defaultdict(list)
        for job in jobs:
            batches[job.work].append(job)
        loop = asyncio.get_running_loop()
        for batch in batches.values():
            outcomes = await loop.run_in_executor(self._thread, _outcomes, batch)
            for job, outcome in zip(batch, outcomes, strict=True):
                if not job.outcome.cancelled():
                    job.outcome.set_result(outcome)


class Lanes:
    """A lane for each size of request. They share one thread unless the model `is_thread_safe`."""

    def __init__(self, is_thread_safe: bool) -> None:
        thread = None if is_thread_safe else ThreadPoolExecutor(1)
        self._lanes: dict[float, Lane] = {}
        for largest, max_turn_size in MAX_TURN_SIZES.items():
            fastest = next(iter(self._lanes.values()), None)
            self._lanes[largest] = Lane(max_turn_size, thread, fastest)

    def for_size(self, size: int) -> Lane:
        return next(lane for largest, lane in self._lanes.items() if size <= largest)


def _outcomes(jobs: list[Job]) -> list[list[Any] | Exception]:
    """Do jobs that have equal `work` in one call. If it fails, find out which job is at fault."""
    try:
        results = iter(jobs[0].work([item for job in jobs for item in job.items]))
    except Exception as error:
        return [error] if len(jobs) == 1 else [_outcomes([job])[0] for job in jobs]
    return [list(islice(results, len(job.items))) for job in jobs]
