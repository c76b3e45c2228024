"""The files in `.viz/` from which kedro-viz reads datasets' sizes and the Workflow tab.

kedro-viz's own hooks would write them during a run. But those skip a run of named pipelines, know
nothing of reused stages, and let a run that fails replace one that finished. kedro-viz has no
public interface for these files, so only this module imports it, and its version is bounded.
"""

import json
import logging
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from kedro.io import DatasetError
from kedro.pipeline import Pipeline

from ...core.files import atomic, files_under
from ..cache.versions import VersionedFolder
from ..session.runs import FinishedRun

log = logging.getLogger(__name__)

Stats = dict[str, int]  # any of `rows`, `columns` and `file_size`

MAX_COUNTED_BYTES = 50_000_000  # a larger stock table is not loaded to count its rows


def write_status(
    run: FinishedRun | None, pipeline: Pipeline, catalog: Any, written: Collection[str], root: Path
) -> None:
    """Describe the `pipeline` that `run` took, and the datasets that it has `written`."""
    from kedro_viz.constants import PIPELINE_EVENT_FULL_PATH, VIZ_METADATA_DIR

    stats = {name.partition("@")[0]: _measure(catalog, name) for name in written}
    texts, answers = stats.get("texts", {}), stats.get("answers", {})
    if "corpus" in pipeline.inputs() and "rows" in texts and "rows" in answers:
        stats["corpus"] = {k: texts[k] + answers[k] for k in answers} | {"rows": answers["rows"]}
    _write(root / VIZ_METADATA_DIR / "stats.json", stats)
    _write(root / PIPELINE_EVENT_FULL_PATH, list(_events(run, pipeline, stats)) if run else [])


def dataset_of(catalog: Any, name: str) -> Any:
    """Return a dataset, or None if the catalog lacks it or its library is not installed."""
    with suppress(DatasetError):
        if name in catalog and catalog.get_type(name):  # unlike `get`, this keeps a failed entry
            return catalog[name]
    return None


def local_file(catalog: Any, name: str) -> Path | None:
    """Return the one file of a stock dataset, if it is on this machine."""
    entry = catalog.config_resolver.resolve_pattern(name) if name in catalog else {}
    place = entry.get("location") or entry.get("filepath")
    return Path(place) if place and Path(place).is_file() else None


def _measure(catalog: Any, name: str) -> Stats:
    """Nothing is downloaded for this, and no query is run."""
    stats: Stats = {}
    with suppress(DatasetError, OSError):  # it may have been pruned
        dataset, shape = dataset_of(catalog, name), ()
        if isinstance(dataset, VersionedFolder):
            if dataset.pinned and Path(dataset.location, dataset.pinned).is_dir():
                stats["file_size"] = sum(f.stat().st_size for f in files_under(dataset.folder))
                shape = dataset.shape() if hasattr(dataset, "shape") else ()
        elif file := local_file(catalog, name):
            stats["file_size"] = file.stat().st_size
            if stats["file_size"] <= MAX_COUNTED_BYTES and ".pandas." in type(dataset).__module__:
                shape = getattr(dataset.load(), "shape", ())
        stats |= zip(("rows", "columns"), shape, strict=False)
    return stats


def _events(
    run: FinishedRun, pipeline: Pipeline, stats: Mapping[str, Stats]
) -> Iterator[dict[str, Any]]:
    """Yield what the Workflow tab reads. A reused stage took no time."""
    from kedro_viz.integrations.kedro.hooks_utils import hash_node
    from kedro_viz.integrations.kedro.run_hooks import create_dataset_event

    yield {"event": "before_pipeline_run", "timestamp": run.started}
    for node in pipeline.nodes:
        seconds = run.stages.get(node.name) or 0
        yield {"event": "after_node_run", "node_id": hash_node(node), "duration": seconds}
    for name in sorted(pipeline.datasets()):
        if name != "parameters" and not name.startswith("params:"):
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
        log.warning("In kedro viz, sizes and the Workflow tab may be out of date. %s", error)
