"""A runner that reuses each stage whose code, parameters and inputs are unchanged.

Kedro's "latest version" is per dataset, so it can mix the outputs of different runs. Here a
stage's key is a hash of its code, its parameters and its inputs' content. A ledger maps keys to
versions, and gains an entry only when all of a stage's outputs are whole. Every load is pinned.
"""

import logging
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kedro.pipeline import Node, Pipeline
from kedro.runner import SequentialRunner
from kedro.runner.task import Task

from graphtext.core.checkpoints import Cache, cache_in, checkpoints_in
from graphtext.core.errors import GraphtextError
from graphtext.core.files import atomic, read_json, write_json
from graphtext.corpus.table import Corpus
from graphtext.platform.code_identity import code_identity
from graphtext.platform.storage import Storage
from graphtext.platform.versions import FORMAT_VERSION, VersionedFolder, digest

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Stage:
    """A finished stage. `seconds` is what computing it took, in whichever run did."""

    name: str
    reused: bool
    seconds: float
    outputs: dict[str, VersionedFolder]


class ReusingRunner(SequentialRunner):
    """`whole` supplies what a sliced pipeline lacks upstream, so that no input is ever guessed.

    `corpus` has been read already, to plan the run, and is not read again.
    """

    __module__ = SequentialRunner.__module__  # so that Kedro's messages go to Kedro's logger

    def __init__(
        self,
        whole: Pipeline,
        storage: Storage,
        reuse: bool,
        corpus: Corpus,
        on_stage: Callable[[Stage], None],
    ) -> None:
        super().__init__()
        self._whole, self._storage, self._reuse = whole, storage, reuse
        self._corpus, self._on_stage = corpus, on_stage

    def run(
        self,
        pipeline: Pipeline,
        catalog: Any,
        hook_manager: Any = None,
        run_id: str | None = None,
        only_missing_outputs: bool = False,
    ) -> dict[str, Any]:
        catalog["corpus"].loaded = self._corpus
        needed = self._whole.to_nodes(*(node.name for node in pipeline.nodes))
        return super().run(needed, catalog, hook_manager, run_id)

    def _run(
        self, pipeline: Pipeline, catalog: Any, hook_manager: Any = None, run_id: str | None = None
    ) -> None:
        stored = {
            node: {name: catalog[name] for name in node.outputs}
            for node in pipeline.nodes
            if all(isinstance(catalog[name], VersionedFolder) for name in node.outputs)
        }
        for outputs in stored.values():
            _check_pins(outputs)
        done = 0
        for node in _in_order(pipeline):
            task = Task(node, catalog, is_async=False, hook_manager=hook_manager, run_id=run_id)
            if node in stored:
                done += 1
                title = f"[{done}/{len(stored)}] {node.name}"
                self._on_stage(self._finish(task, stored[node], title))
            else:
                task.execute()

    def _finish(self, task: Task, outputs: dict[str, VersionedFolder], title: str) -> Stage:
        node = task.node
        asked = {name: dataset.pinned for name, dataset in outputs.items() if dataset.pinned}
        if len(asked) == len(outputs):
            log.info("%s: reused, from --load-versions", title)
            return Stage(node.name, True, 0.0, outputs)

        key, cache_key = _keys(node, task.catalog)
        cache = Cache(self._storage.cache(node.name, cache_key), self._reuse)
        path = self._storage.ledger / f"{key}.json"
        entry = _whole_entry(path, outputs) if self._reuse else None
        reused = entry is not None
        if entry is None:
            log.info("%s", title)
            started = time.perf_counter()
            with (
                self._storage.scratch(key, resume=self._reuse) as folder,
                checkpoints_in(folder),
                cache_in(cache),
                _collected_warnings() as warnings,
            ):
                task.execute()
            entry = {
                "format_version": FORMAT_VERSION,
                "stage": node.name,
                "seconds": time.perf_counter() - started,
                "versions": {name: dataset.pinned for name, dataset in outputs.items()},
                "warnings": warnings,
            }
            with atomic(path) as partial:
                write_json(partial, entry)
            if entry["seconds"] >= 1:
                log.info("  done in %.1f s", entry["seconds"])
        else:
            log.info("%s: reused", title)
            for warning in entry.get("warnings", ()):
                log.warning("%s", warning)
        for name, version in (entry["versions"] | asked).items():
            outputs[name].pin(version)
        return Stage(node.name, reused, entry["seconds"], outputs)


def _in_order(pipeline: Pipeline) -> list[Node]:
    """Put the namespaced stages, and those after them, last: the score comes before the refit."""
    namespaced = [node.name for node in pipeline.nodes if node.namespace]
    late = set(pipeline.from_nodes(*namespaced).nodes) if namespaced else set()
    return sorted(pipeline.nodes, key=late.__contains__)


@contextmanager
def _collected_warnings() -> Iterator[list[str]]:
    """Gather a stage's warnings, which still hold when it is reused."""
    messages: list[str] = []

    class Collector(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            messages.append(record.getMessage())

    logger, handler = logging.getLogger("graphtext"), Collector(logging.WARNING)
    logger.addHandler(handler)
    try:
        yield messages
    finally:
        logger.removeHandler(handler)


def _keys(node: Node, catalog: Any) -> tuple[str, str]:
    """Return the stage's key, and its cache's, which leaves out the data and the parameters."""
    inputs = {name: _identity(name, catalog[name]) for name in node.inputs}
    code = [node.func.__qualname__, code_identity(node.func)]
    chosen = [
        identity
        for name, identity in inputs.items()
        if not (name.startswith("params:") or isinstance(catalog[name], VersionedFolder))
    ]
    key = digest([FORMAT_VERSION, node.name, node.outputs, code, list(inputs.values())])
    return key, digest([code, chosen])


def _identity(name: str, dataset: Any) -> Any:
    if isinstance(dataset, VersionedFolder):
        return dataset.content_digest()
    value = dataset.load()
    if name.startswith("params:"):
        return value
    # The corpus, or what a `choose_` node made: a parser, word vectors, an encoder, a layer.
    code = getattr(value, "code", type(value))
    return [value.identity(), code.__qualname__, code_identity(code)]


def _whole_entry(path: Path, outputs: Mapping[str, VersionedFolder]) -> dict[str, Any] | None:
    try:
        entry: dict[str, Any] = read_json(path)
    except (OSError, ValueError):
        return None
    whole = all(dataset.is_whole(entry["versions"][name]) for name, dataset in outputs.items())
    return entry if whole else None


def _check_pins(outputs: Mapping[str, VersionedFolder]) -> None:
    for name, dataset in outputs.items():
        if dataset.pinned and not dataset.is_whole(dataset.pinned):
            raise GraphtextError(
                f"{name} has no whole version '{dataset.pinned}'. Take the version from a run's "
                f"tags in MLflow, or from the folders in {dataset.folder.parents[1]}."
            )
