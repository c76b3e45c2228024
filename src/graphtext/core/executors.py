"""Shards of work spread over cores or a cluster. Results come back in the shards' order."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import AbstractContextManager
from contextvars import ContextVar
from typing import Any, Protocol, TypeVar

from joblib import Parallel, cpu_count, delayed

from .errors import GraphtextError
from .scoped import holding
from .tether import on_exit_of

Shard = TypeVar("Shard")
Result = TypeVar("Result")


class Cluster(Protocol):
    @property
    def gpu(self) -> bool:
        """Whether `on_device` work gets a GPU."""

    def map(
        self, work: Callable[[Shard], Result], shards: Iterable[Shard], on_device: bool
    ) -> Iterator[Result]: ...


_cluster: ContextVar[Cluster | None] = ContextVar("cluster", default=None)


def running_on(cluster: Cluster) -> AbstractContextManager[Cluster]:
    return holding(_cluster, cluster)


def workers_have_gpus() -> bool:
    cluster = _cluster.get()
    return cluster is not None and cluster.gpu


def map_shards(
    work: Callable[[Shard], Result],
    shards: Iterable[Shard],
    locally: Callable[..., Iterator[Any]] = map,
    on_device: bool = False,
) -> Iterator[Result]:
    """Run `work` on the run's cluster if it has one, and otherwise through `locally`.

    `work` may run on another machine and more than once, so it writes to no file or argument.
    `on_device` work gets a GPU there, if the run uses CUDA.
    """
    cluster = _cluster.get()
    return locally(work, shards) if cluster is None else cluster.map(work, shards, on_device)


def map_in_threads(work: Callable[[Shard], Result], shards: Iterable[Shard]) -> Iterator[Result]:
    """For compiled work that releases the interpreter's lock."""
    with ThreadPoolExecutor(cpu_count()) as pool:
        yield from pool.map(work, shards)


def map_in_processes(
    work: Callable[[Shard], Result], shards: Iterable[Shard], most_workers: int
) -> Iterator[Result]:
    """For Python work. With one worker it runs in this process."""
    pool = Parallel(
        n_jobs=max(1, min(most_workers, cpu_count())),
        return_as="generator",
        idle_worker_timeout=2,
        initializer=_exit_with,
        initargs=(os.getpid(),),
    )
    try:
        yield from pool(delayed(work)(shard) for shard in shards)
    except BrokenProcessPool as error:
        raise GraphtextError(
            "A worker process died, most likely for lack of memory. Set LOKY_MAX_CPU_COUNT=1 to "
            "use fewer of them, and run again: finished work is kept."
        ) from error


def _exit_with(parent: int) -> None:
    """End this worker when the run that started it is killed."""
    on_exit_of(parent, lambda: os._exit(1))
