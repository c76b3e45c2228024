"""Finished runs: which version of each dataset belongs with which."""

import logging
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, fields, replace
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any

from kedro.io.core import generate_timestamp
from pydantic import TypeAdapter

from ...core.errors import GraphtextError
from ...core.files import atomic, read_json, write_json
from ...core.nested import nest
from ...corpus.splits.folds import LabelRegime
from ..config.parameters import Parameters
from ..mlflow_store import finished_records

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
LAST = "last"
MAX_SEARCHED = 100  # earlier runs that are searched for one that completes the last
NONE = re.compile(r"(?<![^+])None(?![^+])")  # in a list, which is logged as a+b


@dataclass(frozen=True)
class FinishedRun:
    """`shape` is whether the corpus had a test set, and its label regime.

    `stages` has the seconds that each took, or None if it was reused. Times are in ISO 8601.
    """

    id: str  # MLflow's, if it could be reached
    versions: dict[str, str]
    parameters: dict[str, Any] = field(default_factory=dict)
    pipelines: list[str] = field(default_factory=lambda: ["__default__"])
    shape: tuple[bool, LabelRegime] = (False, "many")
    stages: dict[str, float | None] = field(default_factory=dict)
    started: str | None = None
    finished: str | None = None

    @property
    def trained(self) -> bool:
        return {"model_facts", "model"} <= self.versions.keys() or "report" in self.versions

    def save(self, data: Path) -> None:
        with atomic(data / "runs" / f"{generate_timestamp()}-{self.id}.json") as partial:
            write_json(partial, {"format_version": FORMAT_VERSION, **asdict(self)})


def now() -> str:
    return datetime.now(UTC).isoformat()


def parameters_to_record(
    parameters: Parameters, pinned: FinishedRun | None, predicts: bool
) -> dict[str, Any]:
    """Return a run's parameters. If its inputs were `pinned`, ours are those that made them."""
    used = parameters.used_by("predict")
    others = {name: used[name] for name in (*parameters.own, *["predict"] * predicts)}
    ours = (pinned and pinned.parameters) or parameters.for_record()
    return ours | TypeAdapter(dict).dump_python(others, mode="json", fallback=str)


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
    for earlier in islice(runs, MAX_SEARCHED):
        versions = earlier.versions | last.versions
        if "report" in earlier.versions and versions == last.versions | earlier.versions:
            return _completed(last, earlier)
    return last


def _completed(last: FinishedRun, earlier: FinishedRun) -> FinishedRun:
    """Join two runs into one. It has no start time, so its duration is the sum of its stages."""
    whole = replace(earlier, versions=earlier.versions | last.versions)
    added = {n: s for n, s in last.stages.items() if s is not None or n not in earlier.stages}
    if not (earlier.stages and added):
        return whole
    ours = Parameters.model_fields.keys() - {"predict"}
    return replace(
        whole,
        parameters=earlier.parameters | {k: v for k, v in last.parameters.items() if k not in ours},
        pipelines=earlier.pipelines + last.pipelines,
        stages=earlier.stages | added,
        started=None,
        finished=last.finished,
    )


def recorded_runs(data: Path) -> Iterator[tuple[Path, FinishedRun]]:
    """Yield each file in `data/runs` with its run, the newest first."""
    for file in sorted(data.glob("runs/[!.]*.json"), reverse=True):
        if (run := read_json(file))["format_version"] <= FORMAT_VERSION:
            known = {f.name: run[f.name] for f in fields(FinishedRun) if f.name in run}
            yield file, FinishedRun(**known)


def _newest_first(data: Path) -> Iterator[FinishedRun]:
    """Yield the runs in `data/runs`, and then MLflow's, which include other machines' runs."""
    yield from (run for _, run in recorded_runs(data))
    try:
        for run, versions in finished_records(data):
            yield _from_mlflow(run, versions)
    except GraphtextError as error:
        log.warning("%s", error)


def _from_mlflow(run: Any, versions: dict[str, str]) -> FinishedRun:
    """MLflow holds each parameter as text. It is parsed later, as text from `--params` is."""
    logged, tags, metrics = run.data.params, run.data.tags, run.data.metrics
    empty: dict[str, Any] = {"None": None, "": []}
    values = nest({name: empty.get(text, NONE.sub("null", text)) for name, text in logged.items()})
    stages = {name.removeprefix("stage."): tags[name] for name in tags if name.startswith("stage.")}
    refit = any(name.startswith("all_rows.") for name in versions)
    times = (run.info.start_time, run.info.end_time)
    return FinishedRun(
        run.info.run_id,
        versions,
        {name: value for name, value in values.items() if name in Parameters.model_fields},
        logged.get("pipeline", "__default__").split("+"),
        (not refit, "few" if "few_label_fit" in versions else "many"),
        {n: None if s == "reused" else metrics.get(f"seconds.{n}", 0) for n, s in stages.items()},
        *(ms and datetime.fromtimestamp(ms / 1000, UTC).isoformat() for ms in times),
    )
