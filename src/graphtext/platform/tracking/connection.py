"""Calls to MLflow that can neither stop a run nor delay it for long.

The calls are synchronous, each with a timeout. MLflow's asynchronous logging has no timeout: while
a store hangs, the program cannot exit until every queued request has failed in turn.
"""

import logging
import math
import os
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from threading import Thread
from typing import Any, TypeVar

from ...core.errors import GraphtextError
from ..cache.storage import Storage
from ..mlflow_store import cause_of, connect, import_mlflow, store_name

log = logging.getLogger(__name__)

T = TypeVar("T")
QUIET_SECONDS = 10  # a longer wait is announced


class StoreError(Exception):
    """A call to MLflow failed, and the user has been warned."""


class Connection:
    """The MLflow store of one run or sweep. It is opened by the first call that succeeds.

    Failed calls share a time budget of GRAPHTEXT_MLFLOW_WAIT seconds. Once that is spent, every
    call fails at once, until `reset_budget`.
    """

    def __init__(self, storage: Storage) -> None:
        self.experiment_id = ""
        self.has_failed = False
        self._storage = storage
        self._client: Any = None
        self._budget = self._seconds_left = _wait_seconds()

    def call(self, function: Callable[..., T], *arguments: Any, extra_seconds: float = 0) -> T:
        """Return `function(client, *arguments)`, or raise `StoreError`.

        The timeout is what is left of the budget, plus `extra_seconds` for a large upload.
        """
        if self._seconds_left <= 0:
            raise StoreError
        started = time.monotonic()
        try:
            import_mlflow()  # in this thread, because imports in two threads can deadlock
            timeout = self._seconds_left + extra_seconds
            return _with_timeout(lambda: function(self._open(), *arguments), timeout)
        except Exception as error:  # MLflow passes on its drivers' errors, of any class
            self._seconds_left -= time.monotonic() - started
            if not self.has_failed:
                name = store_name(self._storage.data)
                log.warning("The %s failed (%s). The run goes on.", name, cause_of(error))
            self.has_failed = True
            raise StoreError from None

    def reset_budget(self, max_seconds: float = math.inf) -> None:
        self._seconds_left = min(self._budget, max_seconds)

    def _open(self) -> Any:
        if self._client is None:
            client, self.experiment_id = connect(self._storage.data)
            for run_id in self._storage.abandoned():
                _mark_failed(client, run_id)
            self._client = client
        return self._client


def _mark_failed(client: Any, run_id: str) -> None:
    """Close a run that an earlier process left open."""
    from mlflow import MlflowException

    try:
        client.set_terminated(run_id, "FAILED")
        client.set_tag(run_id, "error", "The run was killed, or could not write to MLflow.")
    except MlflowException as error:
        if error.get_http_status_code() >= 500:  # otherwise it is deleted, or in another store
            raise


def _with_timeout(function: Callable[[], T], seconds: float) -> T:
    """Call `function` in a daemon thread, which, unlike a pool's, never holds up the exit."""
    outcome: Future[T] = Future()

    def work() -> None:
        try:
            outcome.set_result(function())
        except Exception as error:
            outcome.set_exception(error)

    deadline = time.monotonic() + seconds
    Thread(target=work, daemon=True).start()
    if seconds > QUIET_SECONDS and not wait([outcome], QUIET_SECONDS).done:
        log.info("Waiting for MLflow, for up to %.0f s.", seconds)
    if not wait([outcome], deadline - time.monotonic()).done:
        raise TimeoutError(f"no answer in {seconds:.0f} s")
    return outcome.result()


def _wait_seconds() -> float:
    text = os.environ.get("GRAPHTEXT_MLFLOW_WAIT") or "30"
    if not (text.isdecimal() and 1 <= int(text) <= 86_400):
        raise GraphtextError(
            f"GRAPHTEXT_MLFLOW_WAIT={text} is not valid. Give whole seconds, from 1 to 86400."
        )
    return float(text)
