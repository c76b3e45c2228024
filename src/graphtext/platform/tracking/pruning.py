"""Deleting old runs, with their files and models, from the project's own MLflow store."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...core.files import remove
from ..mlflow_store import FOLDER, existing_store, has_own_store
from .hard_links import local_folder

KEEP_TAG = "keep"  # a run with this tag is never pruned
PARENT_TAG = "mlflow.parentRunId"


def prune_runs(data: Path, keep: int, spare: Collection[str] = ()) -> tuple[set[str], set[str]]:
    """Delete graphtext's old runs. Return the ids of the runs that it deleted, and that it kept.

    It keeps, in each experiment, the newest `keep` runs and the newest `keep` that have a model.
    It also keeps a run that is in `spare`, is still going, has the tag `keep`, has files elsewhere,
    or whose model is registered or used by a run that stays. Nested runs go with their parent.

    A deleted run loses its files. MLflow lists its scores under "Deleted" until `mlflow gc`.
    """
    if not has_own_store(data):
        return set(), set()
    with existing_store(data) as client:
        from mlflow.entities import ViewType

        experiments = _all(client.search_experiments, view_type=ViewType.ALL)
        ids = [experiment.experiment_id for experiment in experiments]
        runs = _all(client.search_runs, ids, run_view_type=ViewType.ALL)  # the newest first
        models = defaultdict(list)
        for model in _all(client.search_logged_models, ids) if ids else ():
            models[model.source_run_id].append(model)

        def folders_of(run: Any) -> list[Path | None]:
            places = [model.artifact_location for model in models[run.info.run_id]]
            return [_own_folder(data, place) for place in (run.info.artifact_uri, *places)]

        registered = " ".join(_registered_sources(client))
        wanted = {*spare, *_newest(runs, keep)}
        wanted |= _newest([run for run in runs if _has_model(run, models, data)], keep)
        for run in runs:
            run_id, tags = run.info.run_id, run.data.tags
            names = [run_id, *(model.model_id for model in models[run_id])]
            if (
                "graphtext.version" not in tags
                or run.info.status == "RUNNING"
                or KEEP_TAG in tags
                or None in folders_of(run)
                or any(name in registered for name in names)
            ):
                wanted.add(run_id)
        kept = _with_relatives(client, wanted, runs, models)

        deleted = set()
        for run in (run for run in runs if run.info.run_id not in kept):
            for folder in filter(None, folders_of(run)):  # first, because the disk may be full
                remove(folder)
                with suppress(OSError):
                    folder.parent.rmdir()
            for model in models[run.info.run_id]:
                client.delete_logged_model(model.model_id)
            if _is_active(run):
                client.delete_run(run.info.run_id)
                deleted.add(run.info.run_id)
        return deleted, kept


def _newest(runs: list[Any], count: int) -> set[str]:
    """Return the newest `count` finished top-level runs of graphtext's in each experiment."""
    by_experiment = defaultdict(list)
    for run in runs:
        is_top_level = "graphtext.version" in run.data.tags and PARENT_TAG not in run.data.tags
        if is_top_level and _is_active(run) and run.info.status == "FINISHED":
            by_experiment[run.info.experiment_id].append(run.info.run_id)
    return {run_id for ids in by_experiment.values() for run_id in ids[:count]}


def _has_model(run: Any, models: dict[str, list[Any]], data: Path) -> bool:
    """Version 0.1.0 kept the model among the run's own files."""
    folder = _own_folder(data, run.info.artifact_uri)
    return bool(models[run.info.run_id] or (folder and (folder / "model").is_dir()))


def _with_relatives(
    client: Any, wanted: set[str], runs: list[Any], models: dict[str, list[Any]]
) -> set[str]:
    """Add the parents and children of the `wanted` runs, and the runs whose models they use."""
    sources = {model.model_id: run_id for run_id, logged in models.items() for model in logged}
    family = {run.info.run_id: {run.data.tags.get(PARENT_TAG)} for run in runs}
    for run in runs:
        family.get(run.data.tags.get(PARENT_TAG), set()).add(run.info.run_id)

    def needed_by(run_id: str) -> set[str]:
        run = client.get_run(run_id)  # a search leaves out the models that a run reads
        uses = [*(run.inputs.model_inputs or ()), *(run.outputs.model_outputs or ())]
        return {*filter(None, family[run_id] | {sources.get(use.model_id) for use in uses})}

    kept: set[str] = set()
    while new := wanted.intersection(family) - kept:
        kept |= new
        wanted = set().union(*map(needed_by, new))
    return kept


def _registered_sources(client: Any) -> Iterator[str]:
    """Yield the ids and addresses from which the registered models were made."""
    for version in _all(client.search_model_versions):
        yield from (version.run_id or "", version.source or "")
        yield client.get_model_version_download_uri(version.name, version.version)


def _own_folder(data: Path, uri: str) -> Path | None:
    """Return the folder at `uri`, or None if it is not inside the project's store."""
    folder = local_folder(uri)
    is_ours = folder and (data / FOLDER / "artifacts").resolve() in folder.resolve().parents
    return folder if is_ours else None


def _is_active(run: Any) -> bool:
    return bool(run.info.lifecycle_stage == "active")


def _all(search: Callable[..., Any], *arguments: Any, **options: Any) -> list[Any]:
    """Return every page of one of MLflow's searches."""
    found = list(page := search(*arguments, **options))
    while page.token:
        found += (page := search(*arguments, page_token=page.token, **options))
    return found
