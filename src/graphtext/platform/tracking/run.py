"""One MLflow run: what is logged to it is queued, and then sent through a `Connection`."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

from ...core.nested import flatten
from ...core.version import __version__
from .connection import Connection, StoreError
from .hard_links import link_equal_files
from .limits import as_text, valid_name, valid_run_name
from .metric_names import MetricNames

FORMAT_VERSION = 1
FINISHED = "attributes.status = 'FINISHED'"  # a search filter
KEY_TAG = "graphtext.key"
RESULT_TAG = "graphtext.result"
VALIDATION_SCORES = ("validation.accuracy", "validation.r_precision")
VALIDATION_METRICS = (*VALIDATION_SCORES, "validation_accuracy", "validation.log_loss")

Write = Callable[[Any, str], object]  # takes an `MlflowClient` and the run's id


class Point(NamedTuple):
    """One value of a metric, with the fields of MLflow's `Metric`."""

    key: str
    value: float
    timestamp: int
    step: int


class Queued(NamedTuple):
    write: Write
    extra_seconds: float = 0


class Run:
    """A run whose writes stay queued until the store has taken them. No method raises for MLflow.

    `flush` sends the parameters, tags and dataset. Metrics, nested runs and files wait for `end`.

    Attributes:
        id: None until the store has opened the run.
        source: Tags that say what started the run. A nested run has its parent's.
        key: If an earlier run has this key, that run is reopened and no new one is made.
        result: A digest of what the run computed. A nested run is not recorded if its parent
            has a finished run with this result: it takes that run's id.
        id_file: Holds the id while the run is open, so that a killed run can be marked failed.
        leading_metrics: Sent first. MLflow lists metrics in the order of their arrival, and its
            comparison of runs opens on the first.
        names: Renames the metrics that are logged from now on. A nested run has its parent's.
        originals: Folders with files that are uploaded, which a local store then links to.
    """

    def __init__(
        self,
        connection: Connection,
        name: str,
        source: Mapping[str, str],
        parent: "Run | None" = None,
        key: str | None = None,
    ) -> None:
        self.connection, self.source, self.parent, self.key = connection, source, parent, key
        self.name = valid_run_name(name)
        self.id: str | None = None
        self.result: str | None = None
        self.id_file: Path | None = None
        self.dataset: Mapping[str, str] | None = None
        self.leading_metrics: Sequence[str] = ()
        self.names: MetricNames = parent.names if parent else MetricNames()
        self.originals: list[Path] = []
        self.points: list[Point] = []
        self._writes: list[Queued] = []
        self._uploads: list[Queued] = []
        self._children: list[Run] = []
        self._status = "FINISHED"
        self._start_time = self._end_time = _now()
        self._flush_failed = self._metrics_queued = self._is_complete = False
        if parent:
            parent._children.append(self)

    def log(
        self,
        values: Mapping[str, Any] | None = None,
        curves: Mapping[str, Sequence[float]] | None = None,
        tags: Mapping[str, Any] | None = None,
        parameters: Mapping[str, Any] | None = None,
        step: int = 0,
    ) -> None:
        """Log the numbers among the nested `values`, and each curve with its epoch as the step."""
        numbers = [(name, value, step) for name, value in flatten(values or {})]
        for name, curve in (curves or {}).items():
            numbers += [(name, value, epoch) for epoch, value in enumerate(curve, 1)]
        now = _now()
        self.points += [
            Point(valid_name(true_name), float(value), now, at_step)
            for name, value, at_step in numbers
            if isinstance(value, Real) and not isinstance(value, bool)
            if (true_name := self.names.true_name(name))
        ]
        if parameters or tags:
            self._writes.append(_batch(as_text(parameters or {}), as_text(tags or {}), []))

    def log_dataset(self, fields: Mapping[str, str]) -> None:
        """Log the training data. `fields` are those of MLflow's `Dataset`."""

        def write(client: Any, run_id: str) -> None:
            from mlflow.entities import Dataset, DatasetInput, InputTag

            role = InputTag("mlflow.data.context", "training")
            client.log_inputs(run_id, [DatasetInput(Dataset(**fields), [role])])

        self.dataset = fields
        self._writes.append(Queued(write))

    def rename(self, name: str) -> None:
        self.name = valid_run_name(name)
        self._writes.append(Queued(lambda client, id_: client.update_run(id_, name=self.name)))

    def send(self, upload: Write, extra_seconds: float = 0) -> None:
        """Queue an upload of files, which is made when the run ends."""
        self._uploads.append(Queued(upload, extra_seconds))

    def flush(self) -> None:
        """Open the run and send what is queued. After a failure, all the rest waits for `end`."""
        if self.parent:
            self.parent.flush()
        if not self._flush_failed:
            self._flush_failed = not (self._open() and self._send_all(self._writes))

    def end(self, status: str = "FINISHED") -> bool:
        """Send everything, close the run, and return whether its record is complete.

        If a nested run is left incomplete, its parent tries again when it ends.
        """
        self._status, self._end_time = status, _now()
        if self.parent:
            self.parent.flush()
        return self._complete()

    def _complete(self) -> bool:
        if not self._open() or self._is_complete:
            return self._is_complete
        if not self._metrics_queued:
            self._writes.append(_batch({}, {}, sorted(self.points, key=self._metric_rank)))
            self._metrics_queued = True
        written = self._send_all(self._writes)
        children = [child._complete() for child in self._children]
        if self._uploads:
            self.send(partial(link_equal_files, originals=self.originals))
        uploaded = self._send_all(self._uploads)
        if written and not uploaded:  # files may go to another server, which alone has failed
            self.connection.reset_budget()
        has_no_gaps = written and uploaded and all(children)

        def close(client: Any) -> None:
            if self.result and has_no_gaps:
                client.set_tag(self.id, RESULT_TAG, self.result)
            client.set_terminated(self.id, self._status, self._end_time)
            if self.id_file:
                self.id_file.unlink(missing_ok=True)

        with suppress(StoreError):
            self.connection.call(close)
            self._is_complete = has_no_gaps
        return self._is_complete

    def _metric_rank(self, point: Point) -> tuple[int, bool]:
        """Order metrics: the leading ones, the validation scores, the rest, and the times."""
        first = [*self.leading_metrics, *VALIDATION_METRICS]
        position = first.index(point.key) if point.key in first else len(first)
        return position, point.key.startswith("seconds.")

    def _send_all(self, queue: list[Queued]) -> bool:
        """Try each write, and leave those that fail in the queue. Return whether none failed."""
        for item in queue.copy():
            with suppress(StoreError):
                self.connection.call(item.write, self.id, extra_seconds=item.extra_seconds)
                queue.remove(item)
        return not queue

    def _open(self) -> bool:
        """Give the run its id if it has none. Return whether it has one now."""
        if self.id is None and (self.parent is None or self.parent.id):
            with suppress(StoreError):
                self.id, self._is_complete = self.connection.call(self._find_or_create)
        return self.id is not None

    def _find_or_create(self, client: Any) -> tuple[str, bool]:
        """Return the run's id, and whether it is that of a finished run with the same result."""
        experiment = self.connection.experiment_id
        tags = as_text(self.source)
        tags |= {"graphtext.version": __version__, "graphtext.format_version": str(FORMAT_VERSION)}
        if self.parent:
            tags["mlflow.parentRunId"] = str(self.parent.id)
        if self.parent and self.result:
            sibling = f"tags.`mlflow.parentRunId` = '{self.parent.id}'"
            same_result = f"tags.`{RESULT_TAG}` = '{self.result}'"
            if twin := newest_run(client, experiment, sibling, same_result, FINISHED):
                return twin.info.run_id, True

        run = None
        if self.key:
            tags[KEY_TAG] = self.key
            run = newest_run(client, experiment, f"tags.`{KEY_TAG}` = '{self.key}'")
        if run:
            client.update_run(run.info.run_id, "RUNNING")
            if "error" in run.data.tags:
                client.delete_tag(run.info.run_id, "error")
        else:
            run = client.create_run(experiment, self._start_time, tags, self.name)
        if self.id_file:
            self.id_file.write_text(run.info.run_id, encoding="utf-8")
        return run.info.run_id, False


def newest_run(client: Any, experiment_id: str, *filters: str) -> Any:
    """Return the newest run that passes all the search filters, or None."""
    found = client.search_runs([experiment_id], " AND ".join(filters), max_results=1)
    return found[0] if found else None


def _batch(parameters: dict[str, str], tags: dict[str, str], points: list[Point]) -> Queued:
    def write(client: Any, run_id: str) -> None:
        from mlflow.entities import Metric, Param, RunTag

        client.log_batch(
            run_id,
            metrics=[Metric(*point) for point in points],
            params=[Param(*pair) for pair in parameters.items()],
            tags=[RunTag(*pair) for pair in tags.items()],
        )

    return Queued(write)


_last_time = 0


def _now() -> int:
    """Return the time in milliseconds. It never repeats, because MLflow orders runs by it."""
    global _last_time
    _last_time = max(_last_time + 1, int(time.time() * 1000))
    return _last_time
