"""Calls to MLflow, made in order by a thread, so that a failing store never stops a run."""

import logging
import os
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from threading import Condition, Event, Thread
from typing import Any

from ...core.errors import GraphtextError
from ..mlflow_store import cause_of, status_of

log = logging.getLogger(__name__)

ATTEMPTS = 3  # at a call that fails while the store answers others
PAUSE_SECONDS = 1.0
SLOWEST_UPLOAD = 1e6  # bytes a second
SLOWEST_START = 120  # seconds, to import MLflow and make a local store's tables


def patience() -> float:
    """Return the seconds for which a finished run waits on a store that takes nothing."""
    text = os.environ.get("GRAPHTEXT_MLFLOW_WAIT") or "30"
    if not (text.isdecimal() and 1 <= int(text) <= 86_400):
        raise GraphtextError(
            f"GRAPHTEXT_MLFLOW_WAIT={text} is not valid. Give whole seconds, from 1 to 86400."
        )
    return int(text)


class Outbox:
    """In an outage the calls wait, in order. One that the store refuses is left out.

    The calls use `client`, once `connect` has returned. A store that is not `remote` has no
    outages: waiting would not mend a file.
    """

    def __init__(self, client: Any, connect: Callable[[], object], name: str, remote: bool) -> None:
        self.client, self._connect, self._name, self._remote = client, connect, name, remote
        self._connected, self._starting = False, True
        self._patience = patience()
        self._calls: deque[tuple[Callable[[], object], int]] = deque()
        self._changed, self._closed = Condition(), Event()
        self._moved = time.monotonic()
        self._news: str | None = None
        self._down = self._was_down = self._warned = self._refused = False
        self.lost = ""

    def put(self, call: Callable[[], object], size: int = 0) -> None:
        """Queue a call that is safe to repeat, and that uploads `size` bytes."""
        with self._changed:
            if self._refused or self._closed.is_set():
                return
            self._calls.append((call, size))
            if len(self._calls) == 1:
                self._moved = time.monotonic()
                Thread(target=self._work, name="mlflow-outbox", daemon=True).start()

    def tell(self, news: str) -> None:
        self._news = self._news or f"The {self._name} {news}"

    def lose(self, error: Exception) -> None:
        self.lost = self.lost or cause_of(error)
        self.tell(f"did not take part of the run's record ({self.lost}). The run goes on.")

    def warn(self) -> None:
        """Give the first news, once. From the thread, it would be stored as a stage's warning."""
        if self._news and not self._warned:
            self._warned = True
            log.warning("%s", self._news)

    def flush(self, seconds: float | None = None) -> None:
        """Wait until all is sent, or the store is down, or it has taken nothing for `seconds`."""
        self._wait(lambda: False, seconds)
        self.warn()

    def wait_for(self, done: Callable[[], object]) -> None:
        """Wait until some call makes `done()` true, but only briefly for a silent server."""
        self._wait(done, 3 if self._remote else None)

    def close(self, wait: bool = True) -> None:
        """Send what is left, waiting out an outage if `wait`, and say what became of the record."""
        with suppress(KeyboardInterrupt):  # it ends the waiting, and the caller saves the model
            self.flush(min(5, self._patience))
            if wait and self._calls:
                log.info(
                    "Waiting for MLflow. %d s of silence, or Ctrl+C, ends the wait.", self._patience
                )
                with self._changed:
                    self._moved = time.monotonic()
                    while self._calls and (left := self._left(None)) > 0:
                        self._changed.wait(min(left, PAUSE_SECONDS))
        self._closed.set()
        self.client.close()
        if self._calls:
            self.tell("does not answer.")
        self.warn()
        if self._calls or self.lost:
            cause = "" if self.lost in str(self._news) else f" ({self.lost})"
            log.info(
                "MLflow's record is %s%s. Once the store works, run the same command again: "
                "it reuses the finished stages, and records them.",
                "incomplete" if self._connected else "missing",
                cause,
            )
        elif self._was_down:
            log.info("MLflow answered again, and its record is complete.")

    def _wait(self, done: Callable[[], object], seconds: float | None) -> None:
        with self._changed:
            while self._calls and not (done() or self._down or self._closed.is_set()):
                if (left := self._left(seconds)) <= 0:
                    return
                self._changed.wait(min(left, PAUSE_SECONDS))

    def _left(self, seconds: float | None) -> float:
        upload = 0 if self._down else self._calls[0][1] / SLOWEST_UPLOAD
        limit = self._patience if seconds is None else seconds
        return self._moved + limit + upload + SLOWEST_START * self._starting - time.monotonic()

    def _work(self) -> None:
        while not self._closed.is_set() and self._send(self._calls[0][0]):
            with self._changed:
                self._calls.popleft()
                self._down, self._moved = False, time.monotonic()
                self._changed.notify_all()
                if not self._calls:
                    return

    def _send(self, call: Callable[[], object]) -> bool:
        """Make the call or give it up. Return False if the outbox was closed first."""
        failures = 0
        while True:
            try:
                if not self._connected:
                    self._open()
                call()
                return True
            except Exception as error:  # MLflow passes on its drivers' errors, of any class
                if self._closed.is_set():
                    return False
                if self._is_outage(error):
                    self.tell("does not answer. The run goes on, and its record is sent later.")
                    with self._changed:
                        self._down = self._was_down = True
                        self._changed.notify_all()
                    if self._closed.wait(PAUSE_SECONDS):
                        return False
                elif (failures := failures + 1) == ATTEMPTS:
                    if not self._connected:
                        self.tell(f"cannot be opened ({cause_of(error)}). The run goes on.")
                        with self._changed:
                            self._calls = deque([self._calls[0]])
                            self._refused = True
                    self.lose(error)
                    return True

    def _open(self) -> None:
        self.client.load()
        if self._remote and self._starting:  # any further wait is for the server
            self._moved, self._starting = time.monotonic(), False
        self._connect()
        self._moved, self._starting, self._connected = time.monotonic(), False, True

    def _is_outage(self, error: Exception) -> bool:
        if not self._remote or isinstance(error, ChildProcessError):
            return False
        if not self._connected:
            return not (isinstance(error, ImportError) or is_refusal(error))
        try:  # no status tells a server that is down from one that fails on this call alone
            self.client.ping()
        except Exception as second:
            return status_of(second) not in (401, 403)
        return False


def is_refusal(error: Exception) -> bool:
    return status_of(error) in (400, 401, 403, 404)
