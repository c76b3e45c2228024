"""Finished runs: which version of each dataset belongs with which."""

import logging
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any

from kedro.io.core import generate_timestamp

from graphtext.core.errors import GraphtextError
from graphtext.core.files import atomic, read_json, write_json
from graphtext.platform.mlflow_store import finished_runs

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
LAST = "last"


@dataclass(frozen=True)
class FinishedRun:
    id: str  # MLflow's, if it could be reached
    versions: dict[str, str]
    parameters: dict[str, Any] = field(default_factory=dict)

    def save(self, data: Path) -> None:
        with atomic(data / "runs" / f"{generate_timestamp()}-{self.id}.json") as partial:
            write_json(partial, {"format_version": FORMAT_VERSION, **asdict(self)})


def find_run(data: Path, wanted: str = LAST, having: str | None = None) -> FinishedRun | None:
    """Return the run with an id, or else the last that finished `having` a dataset, if any did.

    A last run that trained no model, such as a project's own pipeline, is completed from the runs
    just before it, for as long as they agree on every dataset.
    """
    runs = _newest_first(data)
    if wanted != LAST:
        if found := next((run for run in runs if run.id == wanted), None):
            return found
        raise GraphtextError(
            f"from_run={wanted} is not a finished run of this project. Copy an id from "
            "`graphtext mlflow`, or use from_run=last."
        )
    runs = (run for run in runs if having is None or having in run.versions)
    last = next(runs, None)
    while last and "metrics" not in last.versions and (earlier := next(runs, None)):
        if (versions := earlier.versions | last.versions) != last.versions | earlier.versions:
            break
        last = (
            replace(earlier, versions=versions)
            if "metrics" in earlier.versions
            else replace(last, versions=versions)
        )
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
            yield FinishedRun(run_id, versions, {"corpus": parameters["corpus"]})
    except GraphtextError as error:
        log.warning("%s", error)
