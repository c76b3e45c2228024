"""A runner that reuses each stage whose code, parameters and inputs are unchanged.

Kedro's "latest version" is per dataset, so it can mix the outputs of different runs. Here a
ledger maps each stage's key to what it wrote, and every load of a versioned dataset is pinned.
"""

import logging
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

from kedro.io import DatasetError, MemoryDataset
from kedro.pipeline import Node, Pipeline
from kedro.runner import SequentialRunner
from kedro.runner.task import Task

from ...core.checkpoints import Cache, cache_in, checkpoints_in
from ...core.errors import GraphtextError
from ...core.nested import flatten
from .keys import UnknownContentError, fingerprint, stage_keys
from .ledger import Ledger
from .storage import Storage
from .versions import FORMAT_VERSION, VersionedFolder, digest, pins_of

log = logging.getLogger(__name__)

ALWAYS = "always_run"  # the tag of a node whose result depends on more than its inputs
MOST_NUMBERS = 100  # of one output; more are data, not metrics


@dataclass(frozen=True)
class Stage:
    """A finished stage. `seconds` is what computing it took, in whichever run did.

    `numbers` are those that a project's own node returned, by dotted name.
    """

    name: str
    reused: bool
    seconds: float
    outputs: dict[str, Any]
    numbers: dict[str, float] = field(default_factory=dict)


class ReusingRunner(SequentialRunner):
    """`whole` supplies what a sliced pipeline lacks upstream, so that no input is ever guessed.

    `corpus`, if it was read to plan the run, is not read again. `own` names the project's nodes.
    """

    __module__ = SequentialRunner.__module__  # so that Kedro's messages go to Kedro's logger

    def __init__(
        self,
        whole: Pipeline,
        storage: Storage,
        reuse: bool,
        corpus: Any,
        on_stage: Callable[[Stage], None],
        *,
        ledger: Ledger | None = None,
        own: Collection[str] = (),
        is_async: bool = False,
    ) -> None:
        super().__init__()
        self._whole, self._storage, self._reuse, self._own = whole, storage, reuse, own
        self._read = {} if corpus is None else {"corpus": corpus}
        self._on_stage, self._in_threads = on_stage, is_async
        self._ledger = ledger or Ledger(str(storage.ledger))

    def run(
        self,
        pipeline: Pipeline,
        catalog: Any,
        hook_manager: Any = None,
        run_id: str | None = None,
        only_missing_outputs: bool = False,
    ) -> dict[str, Any]:
        needed = self._whole.to_nodes(*(node.name for node in pipeline.nodes))
        return super().run(needed, catalog, hook_manager, run_id)

    def _run(
        self, pipeline: Pipeline, catalog: Any, hook_manager: Any = None, run_id: str | None = None
    ) -> None:
        _check_pins({name: catalog[name] for name in pipeline.datasets()})
        nodes = _in_order(pipeline)
        stages = [
            node for node in nodes if node.name in self._own or not all(_in_memory(catalog, node))
        ]
        for node in nodes:
            task = Task(node, catalog, self._in_threads, hook_manager, run_id)
            if node in stages:
                title = f"[{stages.index(node) + 1}/{len(stages)}] {node.name}"
                self._on_stage(self._finish(task, title))
            else:
                task.execute()

    def _finish(self, task: Task, title: str) -> Stage:
        node, catalog = task.node, task.catalog
        outputs: dict[str, Any] = {name: catalog[name] for name in node.outputs}
        asked = {name: pin for name, pin in pins_of(outputs).items() if pin}
        if asked and len(asked) == len(outputs):
            log.info("%s: reused, from --load-versions", title)
            return Stage(node.name, True, 0.0, outputs)

        with self._inputs(node, catalog) as inputs:
            keys = _keys(task, inputs)
            entry = self._ledger.get(keys[0]) if keys and self._reuse else None
            if reused := entry is not None and _is_whole(entry, outputs):
                assert entry is not None
                log.info("%s: reused", title)
                for warning in entry.get("warnings", ()):
                    log.warning("%s", warning)
            else:
                log.info("%s", title)
                entry = self._compute(task, outputs, keys)
        for name, version in (entry["versions"] | asked).items():
            outputs[name].pin(version)
        return Stage(node.name, reused, entry["seconds"], outputs, entry.get("numbers", {}))

    def _compute(
        self, task: Task, outputs: dict[str, Any], keys: tuple[str, str] | None
    ) -> dict[str, Any]:
        name, started = task.node.name, time.perf_counter()
        with ExitStack() as stack:
            warnings = stack.enter_context(_collected_warnings())
            if keys:
                folder = stack.enter_context(self._storage.scratch(keys[0], resume=self._reuse))
                cache = Cache(self._storage.cache(name, keys[1]), self._reuse)
                stack.enter_context(checkpoints_in(folder))
                stack.enter_context(cache_in(cache))
            saved = stack.enter_context(_saved_numbers(outputs if name in self._own else {}))
            task.execute()
        entry = {
            "format_version": FORMAT_VERSION,
            "stage": name,
            "seconds": (seconds := time.perf_counter() - started),
            "versions": pins_of(outputs),
            "warnings": warnings,
            "numbers": saved,
        }
        if keys and (contents := _contents(outputs)) is not None:
            self._ledger.put(keys[0], entry | {"contents": contents})
        if seconds >= 1:
            log.info("  done in %.1f s", seconds)
        return entry

    @contextmanager
    def _inputs(self, node: Node, catalog: Any) -> Iterator[dict[str, Any]]:
        """Yield what the key is made from. The node then gets the very values that were hashed."""
        inputs = {}
        with ExitStack() as stack:
            for name in node.inputs:
                dataset = catalog[name]
                if hasattr(dataset, "content_digest"):
                    inputs[name] = dataset.content_digest()
                    continue
                inputs[name] = self._read.pop(name) if name in self._read else dataset.load()
                stack.enter_context(replaced(dataset, "load", lambda value=inputs[name]: value))
            yield inputs


@contextmanager
def replaced(owner: object, method: str, other: Callable[..., Any]) -> Iterator[None]:
    """Give one object another `method` inside the block."""
    vars(owner)[method] = other
    try:
        yield
    finally:
        vars(owner).pop(method, None)


def _keys(task: Task, inputs: dict[str, Any]) -> tuple[str, str] | None:
    """There is no key for a node that must run every time."""
    node = task.node
    if ALWAYS in node.tags or node.confirms or not (node.inputs and node.outputs):
        return None
    if any(_in_memory(task.catalog, node)):
        return None
    hook = getattr(task.hook_manager, "hook", None)
    hooks = [type(hook.plugin) for hook in hook.before_node_run.get_hookimpls() or ()]  # type: ignore[union-attr]
    try:
        return stage_keys(node, inputs, hooks)
    except UnknownContentError:
        return None


def _in_memory(catalog: Any, node: Node) -> list[bool]:
    return [isinstance(catalog[name], MemoryDataset) for name in node.outputs]


def _contents(outputs: Mapping[str, Any]) -> dict[str, str] | None:
    """Hash what the stock datasets hold now. Return None if one cannot be read back."""
    stock = {name: d for name, d in outputs.items() if not isinstance(d, VersionedFolder)}
    try:
        return {name: digest(fingerprint(dataset.load())) for name, dataset in stock.items()}
    except (DatasetError, UnknownContentError):
        return None


def _is_whole(entry: dict[str, Any], outputs: Mapping[str, Any]) -> bool:
    """Say whether every output still holds what the stage wrote."""
    versions = entry["versions"]
    return (
        versions.keys() == pins_of(outputs).keys()
        and all(outputs[name].is_whole(version) for name, version in versions.items())
        and _contents(outputs) == entry.get("contents", {})
    )


def _in_order(pipeline: Pipeline) -> list[Node]:
    """Put the namespaced stages, and those after them, last: the score comes before the refit."""
    namespaced = [node.name for node in pipeline.nodes if node.namespace]
    late = set(pipeline.from_nodes(*namespaced).nodes) if namespaced else set()
    return sorted(pipeline.nodes, key=late.__contains__)


@contextmanager
def _saved_numbers(outputs: Mapping[str, Any]) -> Iterator[dict[str, float]]:
    """Gather the outputs that are numbers, or dictionaries of them, as they are saved."""
    numbers: dict[str, float] = {}

    def noting(name: str, save: Callable[[Any], None]) -> Callable[[Any], None]:
        def note(data: Any) -> None:
            found = {k: float(v) for k, v in flatten({name: data}) if isinstance(v, Real)}
            numbers.update(found if len(found) <= MOST_NUMBERS else {})
            save(data)

        return note

    with ExitStack() as stack:
        for name, dataset in outputs.items():
            stack.enter_context(replaced(dataset, "save", noting(name, dataset.save)))
        yield numbers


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


def _check_pins(datasets: Mapping[str, Any]) -> None:
    for name, version in pins_of(datasets).items():
        if version and not datasets[name].is_whole(version):
            raise GraphtextError(
                f"{name} has no whole version '{version}'. Take the version from a run's "
                f"tags in MLflow, or from the folders in {datasets[name].location}."
            )
