"""The executor that a run's parameters ask for."""

from collections.abc import Iterator
from contextlib import contextmanager

from ...core.executors import running_on
from ...core.ray_cluster import connected
from ..config.parameters import Parameters


@contextmanager
def chosen_executor(parameters: Parameters) -> Iterator[None]:
    """Run shards here or on Ray. Both give the same results, so no stage's key depends on it."""
    if parameters.executor == "local":
        yield
        return
    gpu = None if parameters.device == "auto" else parameters.device != "cpu"
    with connected(parameters.ray, gpu) as cluster, running_on(cluster):
        yield
