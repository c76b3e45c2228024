"""Running a function on shards of data: in threads, in processes or on a cluster.

Results always come back in the order of the shards.
"""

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
    """What `map_shards` needs from a cluster. `ray_cluster.RayCluster` implements it."""

    @property
    def gpu(self) -> bool:
        """Whether `on_device` work gets a GPU."""

    def map(
        self, work: Callable[[Shard], Result], shards: Iterable[Shard], on_device: bool
    ) -> Iterator[Result]: ...


_cluster: ContextVar[Cluster | None] = ContextVar("cluster", default=None)


def running_on(cluster: Cluster) -> AbstractContextManager[Cluster]:
    """Make `map_shards` use `cluster` inside a `with` block."""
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
    """Apply `work` to each shard: on the current cluster, or else with the map function `locally`.

    `work` may run on another machine, and more than once, so it must not write files or change its
    argument. With `on_device`, each shard gets a GPU on the cluster if the run uses CUDA.
    """
    cluster = _cluster.get()
    return locally(work, shards) if cluster is None else cluster.map(work, shards, on_device)


def map_in_threads(work: Callable[[Shard], Result], shards: Iterable[Shard]) -> Iterator[Result]:
    """Map with one thread for each core. Use it for compiled code that releases the GIL."""
    with ThreadPoolExecutor(cpu_count()) as pool:
        yield from pool.map(work, shards)


def map_in_processes(
    work: Callable[[Shard], Result], shards: Iterable[Shard], max_workers: int
) -> Iterator[Result]:
    """Map in worker processes, for pure Python code. With one worker, use this process."""
    pool = Parallel(
        n_jobs=max(1, min(max_workers, cpu_count())),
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
    """Make this worker exit when its parent process ends, even if the parent is killed."""
    on_exit_of(parent, lambda: os._exit(1))
