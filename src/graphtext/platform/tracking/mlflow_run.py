"""One MLflow run, written through an outbox. Every call here is safe to repeat."""

import hashlib
import posixpath
import re
import secrets
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from threading import Lock
from typing import Any

from ...core.nested import flatten
from ...core.version import __version__
from ..mlflow_store import without_credentials
from .mlflow_client import Point, Recorded
from .outbox import Outbox

FORMAT_VERSION = 1
LONGEST_NAME, LONGEST_VALUE = 250, 5000
TOKEN = "graphtext.token"
FINISHED = "attributes.status = 'FINISHED'"
VALIDATION = ("validation.accuracy", "validation_accuracy", "validation.log_loss")


@dataclass
class _Batch:
    parameters: list[tuple[str, str]] = field(default_factory=list)
    tags: dict[str, str] = field(default_factory=dict)
    points: list[Point] = field(default_factory=list)


class Run:
    """`id` is None until the store has opened the run. Nothing is sent before `start`.

    MLflow lists a run's metrics in the order of their arrival, and its comparison opens on the
    first. So they are held until `lead_with`, or the end.
    """

    def __init__(
        self,
        outbox: Outbox,
        name: str,
        parent: "Run | None" = None,
        source: Mapping[str, str] | None = None,
    ) -> None:
        self.outbox, self.name, self.parent = outbox, name, parent
        self.source: Mapping[str, str] = parent.source if parent else source or {}
        self.id: str | None = None
        self.dataset: Mapping[str, str] | None = None
        self.points: dict[str, Point] = {}  # each metric's latest
        self._started = _now()
        self.ended = self._exists = False
        self._held: list[Point] | None = []
        self._unsent: _Batch | None = None
        self._lock = Lock()

    def start(self, same_as: Mapping[str, str] | None = None, resume: bool = False) -> None:
        """Open the run, unless one has the tags `same_as` already.

        With `resume` that run is written to. Without, it must have finished, and is left as it is.
        """
        # A request whose answer was lost may have made the run. The token finds it again.
        own, asked = {TOKEN: secrets.token_hex(8)}, False

        def open_run() -> None:
            nonlocal asked
            client, parent = self.outbox.client, self.parent and self.parent.id
            if self.parent and self.parent._exists:
                return
            family = {"mlflow.parentRunId": parent} if parent else {}
            if same_as and (earlier := self._find({**same_as, **family}, finished=not resume)):
                if resume:
                    client.update_run(earlier.id, "RUNNING")
                    if "error" in earlier.tags:
                        client.delete_tag(earlier.id, "error")
                self.id, self._exists = earlier.id, not resume
                return
            run, asked = self._find(own, finished=False) if asked else None, True
            tags = {
                **own,
                **family,
                **(same_as or {}),
                **{name: _value(value) for name, value in self.source.items()},
                "graphtext.version": __version__,
                "graphtext.format_version": str(FORMAT_VERSION),
            }
            self.id = run.id if run else client.create(_title(self.name), self._started, tags)

        self.outbox.put(open_run)

    def send(self, call: Callable[[Any, str], object], size: int = 0) -> None:
        """Queue `call(client, run_id)`, which uploads `size` bytes."""
        self.outbox.put(
            lambda: self.id and not self._exists and call(self.outbox.client, self.id), size
        )

    def rename(self, name_of: Callable[[Any], str]) -> None:
        """Queue a change of name to `name_of(client)`."""

        def rename(client: Any, run_id: str) -> None:
            self.name = _title(name_of(client))
            client.update_run(run_id, None, self.name)

        self.send(rename)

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
        points = [
            (_name(name), float(value), now, at)
            for name, value, at in numbers
            if isinstance(value, Real) and not isinstance(value, bool)
        ]
        self.points |= {point[0]: point for point in points}
        if self._held is not None:
            self._held += points
            points = []
        self._add(_Batch(list(as_text(parameters or {}).items()), as_text(tags or {}), points))

    def lead_with(self, names: Sequence[str] = ()) -> None:
        """Send the metrics that are held: `names`, the validation scores, the rest, the times."""
        first = [*names, *VALIDATION]

        def place(point: Point) -> tuple[int, bool]:
            name = point[0]
            return first.index(name) if name in first else len(first), name.startswith("seconds.")

        held, self._held = self._held or [], None
        self._add(_Batch(points=sorted(held, key=place)))

    def log_dataset(self, fields: Mapping[str, str]) -> None:
        """`fields` are those of MLflow's `Dataset`."""
        self.dataset = fields
        self.send(lambda client, run_id: client.log_dataset(run_id, fields))

    def log_child(
        self, name: str, values: Mapping[str, Any], leading: Sequence[str] = (), **more: Any
    ) -> None:
        """Log a whole nested run, called `name` and then as this one. `more` is as for `log`."""
        child = Run(self.outbox, name, self)
        self.outbox.put(lambda: setattr(child, "name", f"{name} · {self.name}"))  # once it is final
        child.start()
        child.log(values, **more)
        child.lead_with(leading)
        if self.dataset:
            child.log_dataset(self.dataset)
        child.end()

    def end(self, status: str = "FINISHED") -> None:
        self.lead_with()
        now = _now()

        def terminate(client: Any, run_id: str) -> None:
            client.set_terminated(run_id, status, now)
            self.ended = True

        self.send(terminate)

    def _add(self, more: _Batch) -> None:
        """Join the batch that is waiting in the outbox, or queue a new one."""
        with self._lock:
            if batch := self._unsent:
                batch.parameters += more.parameters
                batch.tags |= more.tags
                batch.points += more.points
            if batch or more == _Batch():
                return
            self._unsent = more

        def write(client: Any, run_id: str) -> None:
            with self._lock:
                self._unsent = None if self._unsent is more else self._unsent
            client.log(run_id, more.parameters, more.tags, more.points)

        self.send(write)

    def _find(self, tags: Mapping[str, str], finished: bool) -> Recorded | None:
        terms = [f"tags.`{name}` = '{value}'" for name, value in tags.items()]
        found: Recorded | None = self.outbox.client.find(terms + [FINISHED] * finished)
        return found


def as_text(values: Mapping[str, Any]) -> dict[str, str]:
    """Return nested values under dotted names, as MLflow stores them."""
    return {_name(name): _value(value) for name, value in flatten(values)}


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


def _title(name: str) -> str:
    return _value(name)[:LONGEST_NAME]


_last = 0


def _now() -> int:
    """Return milliseconds that never repeat, because MLflow orders runs and values by them."""
    global _last
    _last = max(_last + 1, int(time.time() * 1000))
    return _last
