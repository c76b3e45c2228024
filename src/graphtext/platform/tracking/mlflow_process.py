"""MLflow in a process of its own.

Importing it and opening its store take seconds of pure Python, which a thread would take from the
stages. Requests and answers go over the child's standard streams, and are never stored.
"""

import atexit
import gc
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from typing import Any

from ..mlflow_store import status_of
from .mlflow_client import Client


class StoreError(Exception):
    """An error of MLflow's, whose own class this process has not imported."""

    def __str__(self) -> str:
        return str(self.args[0])

    def get_http_status_code(self) -> int:
        return int(self.args[1])


class ClientProcess:
    """Has the methods of `Client`, for one thread. If the child has ended: ChildProcessError."""

    def __init__(self) -> None:
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, map(str, sys.path)))},
        )
        atexit.register(self.close)

    def __getattr__(self, method: str) -> Any:
        return partial(self._ask, method)

    def close(self) -> None:
        self._child.kill()
        self._child.wait()
        for stream in (self._child.stdin, self._child.stdout):
            with suppress(OSError):
                stream.close()  # type: ignore[union-attr]

    def _ask(self, method: str, *arguments: Any) -> Any:
        request = pickle.dumps((method, arguments))
        requests: Any = self._child.stdin
        try:
            requests.write(request)
            requests.flush()
            result, error = pickle.load(self._child.stdout)  # type: ignore[arg-type]
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            raise ChildProcessError("the process that writes to it has ended") from None
        if error:
            raise error
        return result


@cache
def _first_process() -> list[ClientProcess]:
    """Start the process for a program's first run, unless MLflow is imported here already."""
    with suppress(OSError):
        return [] if "mlflow" in sys.modules else [ClientProcess()]
    return []


@contextmanager
def starting_early() -> Iterator[None]:
    """Let MLflow load while a command is still importing Kedro and reading the corpus."""
    waiting = _first_process()
    try:
        yield
    finally:
        while waiting:
            waiting.pop().close()


def new_client() -> Any:
    """After a program's first run, one import here costs less than one for each run elsewhere."""
    if waiting := _first_process():
        return waiting.pop()
    client = Client()
    client.load()  # now, because imports in two threads can deadlock
    return client


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the run has yet to be marked as killed
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that nothing printed is taken for an answer
    gc.disable()
    client = Client()
    client.load()
    gc.freeze()
    gc.enable()
    gc.set_threshold(50_000)
    while True:
        method, arguments = pickle.load(sys.stdin.buffer)  # which ends this process with the run's
        answer: tuple[Any, Exception | None]
        try:
            answer = getattr(client, method)(*arguments), None
        except ImportError as error:
            answer = None, ImportError(str(error))
        except Exception as error:  # MLflow passes on its drivers' errors, of any class
            answer = None, StoreError(str(error) or type(error).__name__, status_of(error))
        answers.write(pickle.dumps(answer))
        answers.flush()


if __name__ == "__main__":
    from . import mlflow_process

    mlflow_process._serve()
