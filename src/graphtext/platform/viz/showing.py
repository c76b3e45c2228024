"""Fit the catalog, the pipelines and kedro-viz's own files to one run, as the server starts.

kedro-viz's hooks would write those files during a run. But they skip a run of named pipelines,
know nothing of reused stages, and let a run that fails replace one that finished.
"""

import json
import logging
from collections.abc import Iterator, Mapping
from contextlib import suppress
from copy import copy
from datetime import datetime
from pathlib import Path
from typing import Any

import pandas as pd
from kedro.framework import project
from kedro.io import DatasetError
from kedro.pipeline import Pipeline
from kedro_viz.constants import PIPELINE_EVENT_FULL_PATH, VIZ_METADATA_DIR
from kedro_viz.integrations.kedro.hooks_utils import hash_node
from kedro_viz.integrations.kedro.run_hooks import create_dataset_event

from ...core.files import atomic, files_under
from ...core.progress import show_progress
from ..cache.versions import VersionedFolder
from ..config.parameters import Parameters
from ..config.registry import model_kinds
from ..datasets import PREVIEW_ROWS, TablePreview, preview_table
from ..session.planning import planned
from ..session.runs import FinishedRun
from .drawing import NOT_RUN, datasets_of, draw

log = logging.getLogger(__name__)

COUNTED_BYTES = 50_000_000  # the largest stock table that is loaded to count its rows


def show(run: FinishedRun | None, catalog: Any, parameters: Parameters, root: Path) -> None:
    """With no run, show what `parameters` would run, and preview only its inputs."""
    show_progress()
    shape = run.shape if run else (parameters.test is not None, "many")
    with planned(parameters, *shape):
        pipelines = dict(project.pipelines)
    datasets = {name: catalog.get(name) for p in pipelines.values() for name in datasets_of(p)}
    datasets = {name: dataset for name, dataset in datasets.items() if dataset is not None}
    for name, dataset in datasets.items():
        # The refit is drawn as one box that reads `fits`, so a lower layer would make a cycle.
        if name.startswith("all_rows."):
            _set(dataset, layer="models")

    stats: dict[str, dict[str, int]] = {}
    if run is None:
        log.info("Showing what would run, and no run's outputs.")
        for name in datasets.keys() & set().union(*(p.all_outputs() for p in pipelines.values())):
            _set(datasets[name], preview=False)
    else:
        versioned = {name for name, d in datasets.items() if isinstance(d, VersionedFolder)}
        pipelines = draw(run, pipelines, model_kinds(parameters), versioned.__contains__)
        for name, dataset in datasets.items():
            base, at, form = name.partition("@")
            catalog[base + NOT_RUN + at + form] = _set(copy(dataset), preview=False)
        for name in datasets.keys() & pipelines["__default__"].datasets():
            if _changed_since(run, datasets[name]):
                _set(datasets[name], preview=False)
            else:
                stats[name.partition("@")[0]] = _measure(datasets[name])
        if "corpus" in pipelines["__default__"].inputs():
            stats["corpus"] = _corpus_as_read(catalog, stats)
        log.info("Showing the run %s, on %s.", run.id, parameters.corpus)

    project.pipelines.update(pipelines)
    events = list(_events(run, pipelines["__default__"], stats)) if run else []
    _write(root / VIZ_METADATA_DIR / "stats.json", stats)
    _write(root / PIPELINE_EVENT_FULL_PATH, events)


def _set(dataset: Any, **options: Any) -> Any:
    metadata = getattr(dataset, "metadata", None) or {}
    dataset.metadata = metadata | {"kedro-viz": metadata.get("kedro-viz", {}) | options}
    return dataset


def _local_file(dataset: Any) -> Path | None:
    """Return the one file of a stock dataset, if it is on this machine."""
    place = getattr(dataset, "_filepath", None)
    is_local = place and getattr(dataset, "_protocol", "file") == "file"
    return Path(str(place)) if is_local and Path(str(place)).is_file() else None


def _changed_since(run: FinishedRun, dataset: Any) -> bool:
    """A stock dataset writes in place, so a later run may have written to it and then failed."""
    if not (run.finished and (file := _local_file(dataset))):
        return False
    return file.stat().st_mtime > datetime.fromisoformat(run.finished).timestamp()


def _measure(dataset: Any) -> dict[str, int]:
    """Nothing is downloaded for this, and no query is run."""
    size: int | None = None
    shape: tuple[int, ...] = ()
    with suppress(DatasetError, OSError):  # it may have been pruned
        if isinstance(dataset, VersionedFolder):
            if dataset.pinned and Path(dataset.location, dataset.pinned).is_dir():
                size = sum(file.stat().st_size for file in files_under(dataset.folder))
                shape = dataset.shape() if hasattr(dataset, "shape") else ()
        elif file := _local_file(dataset):
            size = file.stat().st_size
            if size <= COUNTED_BYTES and ".pandas." in type(dataset).__module__:
                shape = getattr(dataset.load(), "shape", ())
    measured = dict(zip(("rows", "columns"), shape, strict=False))
    return measured if size is None else measured | {"file_size": size}


def _corpus_as_read(catalog: Any, stats: Mapping[str, dict[str, int]]) -> dict[str, int]:
    """Preview the rows that the run kept: their source may since have changed, or gone."""

    def preview() -> TablePreview:
        texts, answers = (catalog.load(name).head(PREVIEW_ROWS) for name in ("texts", "answers"))
        return preview_table(pd.concat([texts, answers], axis=1).head(len(answers)))

    corpus, texts, answers = catalog["corpus"], stats.get("texts", {}), stats.get("answers", {})
    corpus.preview = preview
    if not ("rows" in texts and "rows" in answers):
        return {}
    return {key: texts[key] + answers[key] for key in answers} | {"rows": answers["rows"]}


def _events(
    run: FinishedRun, pipeline: Pipeline, stats: Mapping[str, dict[str, int]]
) -> Iterator[dict[str, Any]]:
    """Yield what the Workflow tab reads. A reused stage took no time."""
    yield {"event": "before_pipeline_run", "timestamp": run.started}
    for node in pipeline.nodes:
        seconds = run.stages.get(node.name) or 0
        yield {"event": "after_node_run", "node_id": hash_node(node), "duration": seconds}
    for name in sorted(datasets_of(pipeline)):
        size = stats.get(name.partition("@")[0], {}).get("file_size", 0)
        yield create_dataset_event("after_dataset_saved", name) | {"size": size}
    yield {"event": "after_pipeline_run", "timestamp": run.finished}


def _write(file: Path, value: Any) -> None:
    """Leave a file that is up to date alone, or `--autoreload` would restart for ever."""
    text = json.dumps(value, indent=2, sort_keys=True)
    try:
        if not (file.is_file() and file.read_bytes() == text.encode()):
            with atomic(file) as partial:
                partial.write_bytes(text.encode())
    except OSError as error:
        log.warning("Sizes and the Workflow tab may be missing or out of date. %s", error)
