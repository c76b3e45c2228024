"""Opening and closing the MLflow run of a pipeline or a sweep."""

import logging
import secrets
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from ...core.scoped import holding
from ..cache.runner import Stage
from ..cache.storage import Storage
from ..cache.versions import digest, pins_of
from ..config.changes import changed_settings
from ..config.parameters import Parameters
from .connection import Connection
from .limits import as_text
from .privacy import WITHHELD, tags_may_quote
from .provenance import describe_source
from .run import Run
from .run_identity import Identity, format_settings
from .stage_outputs import OutputLogger

log = logging.getLogger(__name__)

SECONDS_AFTER_INTERRUPT = 5  # the longest wait for a failing store after Ctrl+C


@dataclass
class Nesting:
    """The parent of the next tracked run, and the settings that name that run.

    `run` is the nested run, once it has begun.
    """

    parent: Run
    settings: Mapping[str, str]
    run: Run | None = None


_nesting: ContextVar[Nesting | None] = ContextVar("nesting", default=None)
_checking = ContextVar("checking", default=False)


class _ChecksPassed(BaseException):
    """Stops a run for `checked`. It is no `Exception`, so that nothing reports it as a failure."""


class Tracker:
    """Records a pipeline's stages in `run`, a reused stage as fully as a computed one."""

    def __init__(self, run: Run, identity: Identity, parameters: Mapping[str, Any]) -> None:
        self.run = run
        self._parameters = parameters
        self._outputs = OutputLogger(run, identity, parameters)
        self._versions: dict[str, str] = {}
        run.log(parameters=parameters, tags=identity.tags)

    @property
    def run_id(self) -> str | None:
        """None while the store has not opened the run."""
        return self.run.id

    def record(self, stage: Stage) -> None:
        versions = {f"version.{name}": str(pin) for name, pin in pins_of(stage.outputs).items()}
        self._versions |= versions
        tags = {f"stage.{stage.name}": "reused" if stage.reused else "computed", **versions}
        self.run.log({f"seconds.{stage.name}": stage.seconds}, tags=tags)
        self.run.log(stage.numbers)
        self._outputs.log(stage.outputs)
        # A nested run that has only reused stages may turn out to be on record already.
        if self.run.id or not stage.reused:
            self.run.flush()

    def result(self) -> str:
        """Return a digest of the run's parameters and of the versions of its outputs."""
        versions = self._versions.copy()
        versions.pop("version.report", None)  # a report names its run, so no two are the same
        return digest([repr(self._parameters), versions])


@contextmanager
def tracked(storage: Storage, model: str, parameters: Parameters) -> Iterator[Tracker]:
    """Open a run of the pipeline `model`, and close it as finished, failed or killed.

    A store that fails gives one warning, and never an error.
    """
    if _checking.get():
        raise _ChecksPassed(parameters)
    used = {"pipeline": model, **parameters.used_by(model)}
    identity = Identity(as_text(used), parameters.corpus, changed_settings(parameters, model))
    if nesting := _nesting.get():
        parent = nesting.parent
        run = Run(parent.connection, format_settings(nesting.settings), parent.source, parent)
        nesting.run = run
    else:  # with a key, a run whose creation timed out is found again and not made twice
        run = _top_level_run(storage, identity.name(), key=secrets.token_hex(8))
    tracker = Tracker(run, identity, used)
    with _running(storage, run):
        yield tracker
        run.result = tracker.result()


@contextmanager
def parent_run(storage: Storage, name: str, key: str) -> Iterator[Run]:
    """Open a run to nest others under, or reopen the one that has the same `key`."""
    run = _top_level_run(storage, name, key)
    with _running(storage, run):
        yield run


def nested_under(parent: Run, settings: Mapping[str, str]) -> AbstractContextManager[Nesting]:
    """Make a run that starts in this block a child of `parent`, named after `settings`.

    If a finished child has the same parameters and outputs, no new run is recorded.
    """
    return holding(_nesting, Nesting(parent, settings))


def checked(run: Callable[..., object], *arguments: Any) -> Parameters:
    """Call `run`, but stop it after its checks and before its first stage.

    Return the parameters that it would have used.
    """
    try:
        with holding(_checking, True):
            run(*arguments)
    except _ChecksPassed as stop:
        parameters: Parameters = stop.args[0]
        return parameters
    raise RuntimeError(f"{run} opened no run.")


def _top_level_run(storage: Storage, name: str, key: str) -> Run:
    return Run(Connection(storage), name, describe_source(storage.data.parent), key=key)


@contextmanager
def _running(storage: Storage, run: Run) -> Iterator[None]:
    """Keep `run` open during the block, and end it as finished, failed or killed."""
    with storage.running() as id_file:
        run.id_file = id_file
        status = "FINISHED"
        try:
            if run.parent is None:
                run.flush()
            yield
        except BaseException as error:
            status = "FAILED" if isinstance(error, Exception) else "KILLED"
            message = str(error) if tags_may_quote() else f"{type(error).__name__}: {WITHHELD}"
            run.log(tags={"error": message[:1000]})
            raise
        finally:
            if status == "KILLED":
                run.connection.reset_budget(SECONDS_AFTER_INTERRUPT)
            elif run.parent is None:  # a store that failed earlier may work again
                run.connection.reset_budget()
            if run.parent is None:
                _end_top_level(run, status)
            else:
                run.end(status)


def _end_top_level(run: Run, status: str) -> None:
    """End the run, and say what became of its record if the store failed."""
    is_complete = False
    with suppress(KeyboardInterrupt):  # Ctrl+C ends only the wait, so the model is still saved
        is_complete = run.end(status)
    if not is_complete:
        log.info(
            "MLflow's record is %s. Once the store works, run the same command again: it reuses "
            "the finished stages, and records them.",
            "incomplete" if run.id else "missing",
        )
    elif run.connection.has_failed:
        log.info("MLflow answered again, and its record is complete.")
