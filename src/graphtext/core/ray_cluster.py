"""Running shards on an existing Ray cluster. Data travels through Ray's object store."""

import logging
import os
import socket
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from .errors import GraphtextError
from .executors import Result, Shard
from .files import sha256
from .settings import within

log = logging.getLogger(__name__)

MAX_RETRIES = 3  # for a shard whose worker died
PENDING_SHARDS_PER_WORKER = 2  # submitted, but not yet collected
CONNECT_SECONDS = 5
SAME_CODE = "Install the same graphtext, and any code of your own, on every node."


@dataclass(frozen=True)
class RaySettings:
    """The `ray` parameters: the cluster's address, and the CPUs that each shard reserves."""

    address: str | None = None
    cpus: int = within(1, ge=1)


@dataclass(frozen=True)
class RayCluster:
    """A connected cluster. With `gpu`, `on_device` work gets a GPU and runs on `device`."""

    cpus: int
    gpu: bool
    device: str = "cuda"

    def map(
        self, work: Callable[[Shard], Result], shards: Iterable[Shard], on_device: bool
    ) -> Iterator[Result]:
        """Yield `work(shard)` for each shard, in order. Only a few shards are pending at a time."""
        import ray

        if on_device:
            from .portable import PortableWork

            work = PortableWork(work, self.device if self.gpu else "cpu")
        gpus = int(self.gpu and on_device)
        task = ray.remote(
            num_cpus=self.cpus,
            num_gpus=gpus,
            max_calls=gpus,  # a GPU worker exits after one call to free its memory; 0 is no limit
            max_retries=MAX_RETRIES,
            scheduling_strategy="SPREAD",
        )(_run)
        workers = max(1, ray.cluster_resources().get("CPU", 0) // self.cpus)
        shared = ray.put(work)  # so that each node receives it only once
        pending: deque[Any] = deque()
        for shard in shards:
            pending.append(task.remote(_source_checksums(), shared, shard))
            if len(pending) >= PENDING_SHARDS_PER_WORKER * workers:
                yield _collect(pending.popleft())
        while pending:
            yield _collect(pending.popleft())


@contextmanager
def connected(settings: RaySettings, gpu: bool | None) -> Iterator[RayCluster]:
    """Join a cluster that is already running. A connection that the caller made is left open.

    `gpu` says whether `on_device` work needs a GPU. None means: use one if any node has one.
    """
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    try:
        import ray
    except ImportError as error:
        raise GraphtextError(
            "executor=ray needs Ray. In a clone of graphtext, run: pip install '.[ray]'"
        ) from error
    with ExitStack() as stack:
        if not ray.is_initialized():
            _join(settings.address or os.environ.get("RAY_ADDRESS"))
            stack.callback(ray.shutdown)
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        usable = [node for node in nodes if node.get("CPU", 0) >= settings.cpus]
        gpus = int(sum(node.get("GPU", 0) for node in usable))
        # A Ray task sees only its own GPU, so a worker uses `cuda` and never `cuda:N`.
        device = "auto" if gpu is None else "cuda"
        if gpu is None:
            gpu = gpus > 0
        if not usable or (gpu and not gpus):
            needs = f"{settings.cpus} CPUs and a GPU" if gpu else f"{settings.cpus} CPUs"
            fix = "lower ray.cpus, or use device=cpu" if gpu else "lower ray.cpus"
            raise GraphtextError(
                f"No node of the Ray cluster has {needs}. Add one that has, or {fix}."
            )
        cpus = sum(node["CPU"] for node in usable)
        log.info("Ray: %d CPUs and %d GPUs on %d nodes", cpus, gpus if gpu else 0, len(usable))
        yield RayCluster(settings.cpus, gpu, device)


def _join(address: str | None) -> None:
    import ray

    fix = (
        "Start it with `ray get-auth-token --generate` and then "
        "`ray start --head --disable-usage-stats`, and give its address"
    )
    if not address:
        raise GraphtextError(f"executor=ray needs a running cluster. {fix} as ray.address.")
    try:
        if address != "auto":  # check first: Ray retries a dead address for many minutes
            url = urlsplit(address if "://" in address else f"//{address}")
            socket.create_connection((url.hostname, url.port or 0), CONNECT_SECONDS).close()
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except Exception as error:  # Ray's connection, version and token errors have no common class
        cause = str(error).strip().partition("\n")[0][:200]
        raise GraphtextError(
            f"The Ray cluster at {address} cannot be joined ({cause}). {fix} as ray.address. "
            "This machine must be one of its nodes, with its token in ~/.ray/auth_token."
        ) from error


def _collect(result: Any) -> Any:
    """Wait for a task's result, and turn the failures that users can fix into GraphtextError."""
    import ray
    from ray.exceptions import RayError, RayTaskError

    try:
        return ray.get(result)
    except RayTaskError as error:
        if isinstance(error.cause, GraphtextError):
            raise GraphtextError(f"On a Ray worker: {error.cause}") from None
        if "ModuleNotFoundError" in str(error):
            missing = str(error).rpartition("ModuleNotFoundError: ")[2].partition("\n")[0]
            raise GraphtextError(f"On a Ray worker: {missing}. {SAME_CODE}") from None
        raise
    except RayError as error:
        raise GraphtextError(
            f"Ray gave up on a shard ({type(error).__name__}). If its workers ran out of memory, "
            "raise ray.cpus, so that fewer share a node. Run again: finished work is kept."
        ) from error


def _run(sources: dict[str, str], work: Callable[[Shard], Result], shard: Shard) -> Result:
    """Run one shard on a worker, which must have the same source files as the driver.

    The result is cached under a hash of the driver's code, so other code must not compute it.
    """
    if sources != _source_checksums():
        raise GraphtextError(f"Its graphtext differs from this one. {SAME_CODE}")
    return work(shard)


@cache
def _source_checksums() -> dict[str, str]:
    package = Path(__file__).parents[1]
    return {file.relative_to(package).as_posix(): sha256(file) for file in package.rglob("*.py")}
