"""Fits the registered pipelines and the previews to the run that the catalog holds."""

import logging
from collections.abc import Callable, Collection, Mapping
from datetime import datetime
from functools import partial, wraps
from inspect import isfunction, signature, unwrap
from pathlib import Path
from typing import Any

import pandas as pd
from kedro.framework import project
from kedro.pipeline import Pipeline

from ...core.progress import show_progress
from ..cache.versions import VersionedFolder
from ..config.parameters import Parameters
from ..config.registry import AUTO, DEFAULT, model_kinds
from ..datasets import PREVIEW_ROWS, TablePreview, preview_table
from ..session.registered import pipelines_for, with_upstream
from ..session.runs import FinishedRun
from .status import dataset_of, local_file, write_status

log = logging.getLogger(__name__)


def show_plan(catalog: Any, parameters: Parameters, root: Path) -> None:
    """Register the pipelines that `parameters` would run, and preview none of their outputs."""
    with pipelines_for(parameters, parameters.test is not None):
        pipelines = dict(project.pipelines)
    project.pipelines.update(pipelines)
    _reveal_code()
    _order_layers(catalog)
    _hide_previews(catalog, _outputs_of(pipelines))
    write_status(None, Pipeline([]), catalog, [], root)


def show_run(run: FinishedRun, catalog: Any, parameters: Parameters, root: Path) -> None:
    """Register the stages that `run` took as the default pipeline, and preview only its outputs."""
    with pipelines_for(parameters, *run.shape):
        pipelines = dict(project.pipelines)
    taken = _stages_taken(run, pipelines, model_kinds(parameters), catalog)
    project.pipelines.update(pipelines, __default__=taken)
    if AUTO in run.pipelines:
        project.pipelines[AUTO] = taken
    _reveal_code()
    _order_layers(catalog)

    current = {name for name in taken.datasets() if not _is_newer_than(run, catalog, name)}
    written = {
        name
        for name in current
        if name in taken.all_outputs() or name in run.versions or local_file(catalog, name)
    }
    written -= {name for name in written if _lacks_version(run, catalog, name)}
    _hide_previews(catalog, (_outputs_of(pipelines) | taken.datasets() - current) - written)
    if "corpus" in taken.inputs():
        _preview_corpus_as_read(catalog)
    write_status(run, taken, catalog, written, root)
    show_progress()
    log.info("Showing the run %s, on %s.", run.id, parameters.corpus)


def _stages_taken(
    run: FinishedRun, registered: Mapping[str, Pipeline], models: Collection[str], catalog: Any
) -> Pipeline:
    """Return the nodes that ran. Those that were reused have the tag `reused`."""
    whole = Pipeline([])
    for name in run.pipelines:
        whole = _extended(whole, registered.get(name, Pipeline([])))
    whole = with_upstream(whole, [registered[name] for name in models])
    whole = _extended(whole, registered[DEFAULT])  # version 0.2's blend ran TensorGCN's stages

    if run.stages:
        ran = [node for node in whole.nodes if node.name in run.stages]
    else:  # the record has only the datasets
        ran = [node for node in whole.nodes if not run.versions.keys().isdisjoint(node.outputs)]
    # A node that only chooses a parser or an encoder is not a stage, so no record lists it.
    read = {name for node in ran for name in node.inputs}
    unstored = {name for name in read if _is_in_memory(catalog, name)}
    choosers = [node for node in whole.nodes if not unstored.isdisjoint(node.outputs)]
    reused = {name for name, seconds in run.stages.items() if seconds is None}
    return Pipeline(n.tag("reused") if n.name in reused else n for n in {*ran, *choosers})


def _extended(pipeline: Pipeline, other: Pipeline) -> Pipeline:
    """Add the nodes of `other` whose names and outputs are not yet in `pipeline`."""
    outputs, names = pipeline.all_outputs(), {node.name for node in pipeline.nodes}
    new = (n for n in other.nodes if n.name not in names and outputs.isdisjoint(n.outputs))
    return pipeline + Pipeline(new)


def _outputs_of(pipelines: Mapping[str, Pipeline]) -> set[str]:
    return {name for pipeline in pipelines.values() for name in pipeline.all_outputs()}


def _is_in_memory(catalog: Any, name: str) -> bool:
    entry = catalog.config_resolver.resolve_pattern(name) if name in catalog else None
    return not entry or str(entry.get("type")).endswith("MemoryDataset")


def _lacks_version(run: FinishedRun, catalog: Any, name: str) -> bool:
    """A stage of an earlier release may have written fewer datasets than it does today."""
    return isinstance(dataset_of(catalog, name), VersionedFolder) and name not in run.versions


def _is_newer_than(run: FinishedRun, catalog: Any, name: str) -> bool:
    """A stock dataset is written in place, so a later run may have written it and then failed."""
    if not (run.finished and (file := local_file(catalog, name))):
        return False
    return file.stat().st_mtime > datetime.fromisoformat(run.finished).timestamp()


def _reveal_code() -> None:
    """kedro-viz shows the code of a function, or of the one that it wraps, but not a partial's."""
    for pipeline in project.pipelines.values():
        for node in pipeline.nodes:
            if isinstance(node.func, partial) and isfunction(node.func.func):
                node.func = _as_function(node.func)


def _as_function(bound: partial[Any]) -> Callable[..., Any]:
    @wraps(unwrap(bound.func))
    def call(*arguments: Any, **named: Any) -> Any:
        return bound(*arguments, **named)

    call.__signature__ = signature(bound, follow_wrapped=False)  # type: ignore[attr-defined]
    return call


def _order_layers(catalog: Any) -> None:
    """Make the layer `feature` follow `primary`, also with few labels.

    kedro-viz orders layers only by what feeds what, and there only the encoder feeds a feature.
    """
    _set_options(catalog, "encoder", layer="primary")


def _hide_previews(catalog: Any, names: Collection[str]) -> None:
    for name in names:
        _set_options(catalog, name, preview=False)


def _set_options(catalog: Any, name: str, **options: Any) -> None:
    if (dataset := dataset_of(catalog, name)) is not None:
        metadata = getattr(dataset, "metadata", None) or {}
        dataset.metadata = metadata | {"kedro-viz": metadata.get("kedro-viz", {}) | options}


def _preview_corpus_as_read(catalog: Any) -> None:
    """Preview the run's own copy of the rows, since their source may have changed or gone."""

    def preview() -> TablePreview:
        texts, answers = (catalog.load(name).head(PREVIEW_ROWS) for name in ("texts", "answers"))
        return preview_table(pd.concat([texts, answers], axis=1).head(len(answers)))

    if (corpus := dataset_of(catalog, "corpus")) is not None:
        corpus.preview = preview
