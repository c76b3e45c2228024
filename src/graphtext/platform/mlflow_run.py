"""One MLflow run, written through an outbox. Every call here is safe to repeat."""

import hashlib
import posixpath
import re
import secrets
import time
from collections.abc import Callable, Mapping, Sequence
from importlib.metadata import version
from numbers import Real
from typing import Any

from graphtext.pipelines.parameters import flatten
from graphtext.platform.mlflow_store import without_credentials
from graphtext.platform.outbox import Outbox, status_of

FORMAT_VERSION = 1
LONGEST_NAME, LONGEST_VALUE = 250, 5000
TOKEN = "graphtext.token"


class Run:
    """`id` is None until the store has opened the run. Nothing is sent before `start`."""

    def __init__(self, outbox: Outbox, name: str, parent: "Run | None" = None) -> None:
        self.outbox, self.name, self._parent = outbox, name, parent
        self.id: str | None = None
        self._started = _now()
        self.ended = self._exists = False

    def start(self, same_as: Mapping[str, str] | None = None, resume: bool = False) -> None:
        """Open the run, unless one has the tags `same_as` already.

        With `resume` that run is written to. Without, it must have finished, and is left as it is.
        """
        # A request whose answer was lost may have made the run. The token finds it again.
        own, asked = {TOKEN: secrets.token_hex(8)}, False

        def open_run() -> None:
            nonlocal asked
            client, parent = self.outbox.client, self._parent and self._parent.id
            if self._parent and self._parent._exists:
                return
            family = {"mlflow.parentRunId": parent} if parent else {}
            if same_as and (earlier := self._find({**same_as, **family}, finished=not resume)):
                if resume:
                    client.update_run(earlier.info.run_id, "RUNNING")
                    if "error" in earlier.data.tags:
                        client.delete_tag(earlier.info.run_id, "error")
                self.id, self._exists = earlier.info.run_id, not resume
                return
            run, asked = asked and self._find(own, finished=False), True
            tags = {
                **own,
                **family,
                **(same_as or {}),
                "graphtext.version": version("graphtext"),
                "graphtext.format_version": str(FORMAT_VERSION),
            }
            name = _value(self.name)[:LONGEST_NAME]
            run = run or client.create_run(self.outbox.experiment, self._started, tags, name)
            self.id = run.info.run_id

        self.outbox.put(open_run)

    def send(self, call: Callable[[Any, str], object], size: int = 0) -> None:
        """Queue `call(client, run_id)`, which uploads `size` bytes."""
        self.outbox.put(
            lambda: self.id and not self._exists and call(self.outbox.client, self.id), size
        )

    def log(
        self,
        values: Mapping[str, Any] | None = None,
        curves: Mapping[str, Sequence[float]] | None = None,
        tags: Mapping[str, Any] | None = None,
        parameters: Mapping[str, Any] | None = None,
    ) -> None:
        """Log the numbers among the nested `values`, and each curve with its epoch as the step."""
        from mlflow.entities import Metric, Param, RunTag

        points = [(name, value, 0) for name, value in flatten(values or {})]
        for name, curve in (curves or {}).items():
            points += [(name, value, epoch) for epoch, value in enumerate(curve, 1)]
        now = _now()
        batch: dict[str, list[Any]] = {
            "params": [Param(_name(k), _value(v)) for k, v in flatten(parameters or {})],
            "tags": [RunTag(_name(k), _value(v)) for k, v in (tags or {}).items()],
            "metrics": [
                Metric(_name(name), float(value), now, step)
                for name, value, step in points
                if isinstance(value, Real) and not isinstance(value, bool)
            ],
        }
        if any(batch.values()):
            self.send(lambda client, run_id: _log_batch(client, run_id, batch))

    def log_child(self, name: str, values: Mapping[str, Any], **more: Any) -> None:
        """Log a whole nested run. The other arguments are those of `log`."""
        child = Run(self.outbox, f"{self.name} {name}", self)
        child.start()
        child.log(values, **more)
        child.end()

    def end(self, status: str = "FINISHED") -> None:
        now = _now()

        def terminate(client: Any, run_id: str) -> None:
            client.set_terminated(run_id, status, now)
            self.ended = True

        self.send(terminate)

    def _find(self, tags: Mapping[str, str], finished: bool) -> Any:
        terms = [f"tags.`{name}` = '{value}'" for name, value in tags.items()]
        query = " AND ".join(terms + ["attributes.status = 'FINISHED'"] * finished)
        found = self.outbox.client.search_runs([self.outbox.experiment], query, max_results=1)
        return found[0] if found else None


def _log_batch(client: Any, run_id: str, batch: dict[str, list[Any]]) -> None:
    """Limits differ between servers, and one item over a limit has the whole batch refused."""
    try:
        client.log_batch(run_id, **batch)
    except Exception as error:
        items = [(kind, item) for kind, some in batch.items() for item in some]
        if status_of(error) != 400 or len(items) == 1:
            raise
        if client.get_run(run_id).info.lifecycle_stage == "deleted":
            raise
        refusal = None
        for kind, item in items:
            try:
                client.log_batch(run_id, **{kind: [item]})
            except Exception as again:
                if status_of(again) != 400:
                    raise
                refusal = again
        if refusal:
            raise refusal from None


def _name(name: str) -> str:
    """Return a name that MLflow takes. A changed one ends in a hash, so that no two collide."""
    is_path = posixpath.normpath(name) == name and not name.startswith((".", "/"))
    if is_path and re.fullmatch(rf"[\w.\- /]{{1,{LONGEST_NAME}}}", name):
        return name
    mark = hashlib.sha256(ascii(name).encode()).hexdigest()[:6]
    return re.sub(r"^\.|[^\w.\- ]", "_", name)[: LONGEST_NAME - 7] + f"-{mark}"


def _value(value: Any) -> str:
    text = "+".join(map(str, value)) if isinstance(value, tuple | list) else str(value)
    text = text.replace("\0", " ").encode(errors="backslashreplace").decode()
    return without_credentials(text)[:LONGEST_VALUE]


_last = 0


def _now() -> int:
    """Return milliseconds that never repeat, because MLflow orders runs and values by them."""
    global _last
    _last = max(_last + 1, int(time.time() * 1000))
    return _last
