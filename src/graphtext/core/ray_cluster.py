"""A running Ray cluster as the executor. Work and results travel through its object store."""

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

RETRIES = 3  # of a shard whose worker died
SHARDS_PER_SLOT = 2  # started and not yet collected
CONNECT_SECONDS = 5
SAME_CODE = "Install the same graphtext, and any code of your own, on every node."


@dataclass(frozen=True)
class RaySettings:
    address: str | None = None
    cpus: int = within(1, ge=1)


@dataclass(frozen=True)
class RayCluster:
    """With `gpu`, work on a device gets one. A worker then resolves the name `device`."""

    cpus: int
    gpu: bool
    device: str = "cuda"

    def map(
        self, work: Callable[[Shard], Result], shards: Iterable[Shard], on_device: bool
    ) -> Iterator[Result]:
        """Send `work` to each node once, and keep only a few results waiting at a time."""
        import ray

        if on_device:
            from .portable import PortableWork

            work = PortableWork(work, self.device if self.gpu else "cpu")
        gpus = int(self.gpu and on_device)
        task = ray.remote(
            num_cpus=self.cpus,
            num_gpus=gpus,
            max_calls=gpus,  # only its end frees a process's GPU memory; 0 is no limit
            max_retries=RETRIES,
            scheduling_strategy="SPREAD",
        )(_run)
        most = SHARDS_PER_SLOT * max(1, ray.cluster_resources().get("CPU", 0) // self.cpus)
        shared = ray.put(work)
        waiting: deque[Any] = deque()
        for shard in shards:
            waiting.append(task.remote(_sources(), shared, shard))
            if len(waiting) >= most:
                yield _collect(waiting.popleft())
        while waiting:
            yield _collect(waiting.popleft())


@contextmanager
def connected(settings: RaySettings, gpu: bool | None) -> Iterator[RayCluster]:
    """Join a cluster that is already running. A connection that the caller made is left open.

    `gpu` says whether work on a device needs a GPU. With None it gets one if any node has one.
    """
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    try:
        import ray
    except ImportError as error:
        raise GraphtextError(
            "executor=ray needs Ray. In a clone of graphtext, run: pip install '.[ray]'"
        ) from error
    with ExitStack() as leaving:
        if not ray.is_initialized():
            _join(settings.address or os.environ.get("RAY_ADDRESS"))
            leaving.callback(ray.shutdown)
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        able = [node for node in nodes if node.get("CPU", 0) >= settings.cpus]
        gpus = int(sum(node.get("GPU", 0) for node in able))
        # Ray shows a task only its own GPU, so that is `cuda`, whichever one the driver uses.
        device, gpu = ("auto", gpus > 0) if gpu is None else ("cuda", gpu)
        if not able or gpus < gpu:
            raise GraphtextError(
                f"No node of the Ray cluster has {settings.cpus} CPUs{' and a GPU' * gpu}. Add "
                f"one that has, or lower ray.cpus{', or use device=cpu' * gpu}."
            )
        cpus = sum(node["CPU"] for node in able)
        log.info("Ray: %d CPUs and %d GPUs on %d nodes", cpus, gpus * gpu, len(able))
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
        if address != "auto":  # Ray would try a dead address for many minutes
            place = urlsplit(address if "://" in address else f"//{address}")
            socket.create_connection((place.hostname, place.port or 0), CONNECT_SECONDS).close()
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except Exception as error:  # Ray's connection, version and token errors share no class
        cause = str(error).strip().partition("\n")[0][:200]
        raise GraphtextError(
            f"The Ray cluster at {address} cannot be joined ({cause}). {fix} as ray.address. "
            "This machine must be one of its nodes, with its token in ~/.ray/auth_token."
        ) from error


def _collect(result: Any) -> Any:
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
    """A stage is reused by the driver's code, so a worker must not compute it with other code."""
    if sources != _sources():
        raise GraphtextError(f"Its graphtext differs from this one. {SAME_CODE}")
    return work(shard)


@cache
def _sources() -> dict[str, str]:
    package = Path(__file__).parents[1]
    return {file.relative_to(package).as_posix(): sha256(file) for file in package.rglob("*.py")}
