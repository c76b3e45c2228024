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
from typing import Any, cast

from kedro.framework.hooks import hook_impl
from kedro.io import DatasetError, MemoryDataset
from kedro.pipeline import Node, Pipeline
from kedro.runner import SequentialRunner

from ...core.checkpoints import Cache, cache_in, checkpoints_in
from ...core.errors import GraphtextError
from ...core.nested import flatten
from ...core.progress import StageProgress
from .catalog import Catalog
from .keys import UnknownContentError, fingerprint, stage_keys
from .ledger import Ledger
from .storage import Storage
from .versions import FORMAT_VERSION, VersionedFolder, digest, pins_of

log = logging.getLogger(__name__)

ALWAYS = "always_run"  # the tag of a node whose result depends on more than its inputs
MAX_NUMBERS = 100  # an output with more numbers is data, and is not logged as metrics


@dataclass(frozen=True)
class Stage:
    """A finished stage. `seconds` is the time that it took, in whichever run computed it.

    `numbers` are those that a project's own node returned, by dotted name.
    """

    name: str
    reused: bool
    seconds: float
    outputs: dict[str, Any]
    numbers: dict[str, float] = field(default_factory=dict)


class ReusingRunner(SequentialRunner):
    """Runs each node with Kedro's own runner, unless its stored outputs can be reused.

    Args:
        runner: Runs one node at a time.
        whole: Supplies the stages upstream of a sliced pipeline, so that no input is guessed.
        storage: Holds the stages' checkpoints and caches.
        ledger: Maps a stage's key to the versions that it wrote.
        reuse: If false, every stage is computed again.
        own_nodes: The names of the nodes that the project has added.
        loaded: Inputs that were already read, which are not read again.
        pinned: The versions to read of inputs that come from a finished run.
        on_stage: Is called after each stage.
    """

    def __init__(
        self,
        runner: SequentialRunner,
        *,
        whole: Pipeline,
        storage: Storage,
        ledger: Ledger,
        reuse: bool,
        own_nodes: Collection[str],
        loaded: dict[str, Any],
        pinned: dict[str, str],
        on_stage: Callable[[Stage], None],
    ) -> None:
        super().__init__()
        self.runner, self.whole, self.storage, self.ledger = runner, whole, storage, ledger
        self.reuse, self.own_nodes, self.on_stage = reuse, own_nodes, on_stage
        self.loaded, self.pinned = loaded, pinned

    def run(
        self,
        pipeline: Pipeline,
        catalog: Any,
        hook_manager: Any = None,
        run_id: str | None = None,
        only_missing_outputs: bool = False,
    ) -> dict[str, Any]:
        if not isinstance(catalog, Catalog):
            raise GraphtextError(
                f"DATA_CATALOG_CLASS is {type(catalog).__name__}, which cannot reuse stages. Make "
                "it a subclass of graphtext.settings.DATA_CATALOG_CLASS."
            )
        pipeline = self.whole.to_nodes(*(node.name for node in pipeline.nodes))
        datasets = {
            n: catalog.get(n, fallback_to_runtime_pattern=True) for n in pipeline.datasets()
        }
        for name, version in self.pinned.items():
            cast(VersionedFolder, catalog[name]).hold(version)
        _check_pins(datasets)
        self.catalog, self.hooks, self.run_id = catalog, hook_manager, run_id

        nodes = _in_order(pipeline)
        # One of our nodes that stores nothing, such as the choice of a parser, is not a stage.
        stages = {n for n in nodes if n.name in self.own_nodes or not all(_in_memory(catalog, n))}
        with StageProgress(len(stages)) as progress, without_resume_advice():
            for node in nodes:
                if node in stages:
                    self.on_stage(self._reuse_or_compute(node, progress))
                else:
                    self._execute(node)
        return {name: catalog[name] for name in pipeline.outputs()}

    def _execute(self, node: Node) -> None:
        self.runner.run(Pipeline([node]), self.catalog, self.hooks, self.run_id)

    def _reuse_or_compute(self, node: Node, progress: StageProgress) -> Stage:
        outputs: dict[str, Any] = {name: self.catalog[name] for name in node.outputs}
        asked = {name: version for name, version in pins_of(outputs).items() if version}
        if asked and len(asked) == len(outputs):
            progress.start(node.name, "reused, from --load-versions")
            return Stage(node.name, True, 0.0, outputs)

        with self._inputs(node) as inputs:
            keys = self._keys(node, inputs)
            entry = self.ledger.get(keys[0]) if keys and self.reuse else None
            if reused := entry is not None and _is_whole(entry, outputs):
                assert entry is not None
                progress.start(node.name, "reused")
                for warning in entry.get("warnings", ()):
                    log.warning("%s", warning)
            else:
                progress.start(node.name)
                entry = self._compute(node, outputs, keys)
                progress.finish(node.name, entry["seconds"])
        for name, version in (entry["versions"] | asked).items():
            outputs[name].pin(version)
        return Stage(node.name, reused, entry["seconds"], outputs, entry.get("numbers", {}))

    def _compute(
        self, node: Node, outputs: dict[str, Any], keys: tuple[str, str] | None
    ) -> dict[str, Any]:
        """Run the node, and return its entry for the ledger."""
        started, saved = time.perf_counter(), _SavedNumbers()
        with ExitStack() as stack:
            warnings = stack.enter_context(_collected_warnings())
            if keys:
                folder = stack.enter_context(self.storage.scratch(keys[0], resume=self.reuse))
                kind = node.name.rpartition(".")[2]  # namespaces share their stages' caches
                cache = Cache(self.storage.cache(kind, keys[1]), self.reuse)
                stack.enter_context(checkpoints_in(folder))
                stack.enter_context(cache_in(cache))
            if node.name in self.own_nodes:
                self.hooks.register(saved)
                stack.callback(self.hooks.unregister, saved)
            self._execute(node)
        entry = {
            "format_version": FORMAT_VERSION,
            "stage": node.name,
            "seconds": time.perf_counter() - started,
            "versions": pins_of(outputs),
            "warnings": warnings,
            "numbers": saved.numbers,
        }
        if keys and (contents := _contents(outputs)) is not None:
            self.ledger.put(keys[0], entry | {"contents": contents})
        return entry

    @contextmanager
    def _inputs(self, node: Node) -> Iterator[dict[str, Any]]:
        """Yield what the key is made from. The node then gets the very values that were hashed."""
        inputs: dict[str, Any] = {}
        catalog: Any = self.catalog
        try:
            for name in node.inputs:
                if hasattr(catalog[name], "content_digest"):
                    inputs[name] = catalog[name].content_digest()
                else:
                    value = self.loaded.pop(name) if name in self.loaded else catalog.load(name)
                    inputs[name] = catalog.preloaded[name] = value
            yield inputs
        finally:
            catalog.preloaded.clear()

    def _keys(self, node: Node, inputs: dict[str, Any]) -> tuple[str, str] | None:
        """Return the keys of the stage and of its cache, or None if it must run every time."""
        if ALWAYS in node.tags or node.confirms or not (node.inputs and node.outputs):
            return None
        if any(_in_memory(self.catalog, node)):
            return None
        hooks = [type(hook.plugin) for hook in self.hooks.hook.before_node_run.get_hookimpls()]
        try:
            return stage_keys(node, inputs, hooks)
        except UnknownContentError:
            return None


class _SavedNumbers:
    """A Kedro hook that gathers the outputs that are numbers, or dictionaries of them."""

    def __init__(self) -> None:
        self.numbers: dict[str, float] = {}

    @hook_impl
    def after_dataset_saved(self, dataset_name: str, data: Any) -> None:
        found = {k: float(v) for k, v in flatten({dataset_name: data}) if isinstance(v, Real)}
        if len(found) <= MAX_NUMBERS:
            self.numbers |= found


@contextmanager
def without_resume_advice() -> Iterator[None]:
    """Keep Kedro from suggesting --from-nodes after a failure. A rerun resumes by itself."""
    logger = logging.getLogger(SequentialRunner.__module__)

    def is_not_advice(record: logging.LogRecord) -> bool:
        return record.levelno != logging.WARNING

    logger.addFilter(is_not_advice)
    try:
        yield
    finally:
        logger.removeFilter(is_not_advice)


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
    """Put the refit's namespace, and all that follows it, last, so that the score comes first."""
    namespaced = [node.name for node in pipeline.nodes if node.namespace]
    late = set(pipeline.from_nodes(*namespaced).nodes) if namespaced else set()
    return sorted(pipeline.nodes, key=late.__contains__)


@contextmanager
def _collected_warnings() -> Iterator[list[str]]:
    """Gather a stage's warnings, to show them again when it is reused."""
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
