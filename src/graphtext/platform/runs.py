"""Finished runs: which version of each dataset belongs with which."""

import logging
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from kedro.io.core import generate_timestamp

from graphtext.core.errors import GraphtextError
from graphtext.core.files import atomic, read_json, write_json
from graphtext.platform.mlflow_store import finished_runs

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
LAST = "last"
SEARCHED = 100  # runs, for the one that completes the last


@dataclass(frozen=True)
class FinishedRun:
    id: str  # MLflow's, if it could be reached
    versions: dict[str, str]
    parameters: dict[str, Any] = field(default_factory=dict)

    @property
    def trained(self) -> bool:
        return {"model_facts", "model"} <= self.versions.keys() or "report" in self.versions

    def save(self, data: Path) -> None:
        with atomic(data / "runs" / f"{generate_timestamp()}-{self.id}.json") as partial:
            write_json(partial, {"format_version": FORMAT_VERSION, **asdict(self)})


def find_run(data: Path, wanted: str = LAST, trained: bool = False) -> FinishedRun | None:
    """Return the run with an id, or else the last that finished, or the last that `trained`.

    A last run that wrote no report, such as a project's own pipeline, is completed by the latest
    one that did and agrees with it on every dataset.
    """
    runs = _newest_first(data)
    if wanted != LAST:
        if found := next((run for run in runs if run.id == wanted), None):
            return found
        raise GraphtextError(
            f"from_run={wanted} is not a finished run of this project. Copy an id from "
            "`graphtext mlflow`, or use from_run=last."
        )
    if trained:
        return next((run for run in runs if run.trained), None)
    if (last := next(runs, None)) is None or "report" in last.versions:
        return last
    for earlier in islice(runs, SEARCHED):
        versions = earlier.versions | last.versions
        if "report" in earlier.versions and versions == last.versions | earlier.versions:
            return replace(earlier, versions=versions)
    return last


def _newest_first(data: Path) -> Iterator[FinishedRun]:
    """MLflow has the runs of other machines, and those of the first release."""
    stored = map(read_json, sorted(data.glob("runs/[!.]*.json"), reverse=True))
    ours = (
        FinishedRun(run["id"], run["versions"], run["parameters"])
        for run in stored
        if run["format_version"] <= FORMAT_VERSION
    )
    return chain(ours, _tracked(data))


def _tracked(data: Path) -> Iterator[FinishedRun]:
    try:
        for run_id, versions, parameters in finished_runs(data):
            yield FinishedRun(
                run_id, versions, {k: v for k, v in parameters.items() if k == "corpus"}
            )
    except GraphtextError as error:
        log.warning("%s", error)
