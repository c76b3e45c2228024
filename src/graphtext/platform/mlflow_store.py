"""Where MLflow keeps runs, and opening that store safely."""

import logging
import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from filelock import FileLock

from ..core.errors import GraphtextError
from ..core.files import atomic
from .tracking.mlflow_moving import follow_move

ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_DISABLE_AGENT_HINT": "1",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",  # the defaults wait minutes for a server that is down
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "20",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",  # it would print a password in the address
}
KIND = {"mlflow.experimentKind": "custom_model_development"}  # else the UI opens on LLM traces
FOLDER = "mlflow"


def open_store(data: Path) -> tuple[Any, str]:
    """Return a client of MLFLOW_TRACKING_URI or else of `data`'s store, and the experiment's id."""
    with _explained(data):
        import_mlflow()
        return connect(data, store_uri(data))


def import_mlflow() -> None:
    """Import MLflow with our settings."""
    for name, value in ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    import mlflow

    logging.getLogger(mlflow.__name__).setLevel(logging.CRITICAL)  # it logs the errors it raises


def store_uri(data: Path) -> str:
    return _chosen() or f"sqlite:///{_database(data)}"


def connect(data: Path, uri: str) -> tuple[Any, str]:
    """Open the store at `uri`, making what it lacks. Errors are MLflow's and its drivers' own."""
    from mlflow import MlflowClient

    if is_served(uri):
        client = MlflowClient(uri)
        return client, _experiment(client, None)
    database = _database(data)
    artifacts = (database.parent / "artifacts").absolute().as_uri()
    database.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(database.parent / "creating.lock"):
        if uri == f"sqlite:///{database}" and not database.exists():
            _create(database, artifacts)
        client = MlflowClient(uri)
        _follow_move(data, uri)
        return client, _experiment(client, artifacts)


@contextmanager
def existing_store(data: Path) -> Iterator[Any]:
    """Yield a client of the store that `open_store` opens, or None rather than create it."""
    import_mlflow()
    uri = store_uri(data)
    from mlflow import MlflowClient

    absent = uri.startswith("sqlite:///") and not Path(uri.removeprefix("sqlite:///")).exists()
    with _explained(data):
        client = None if absent and "?" not in uri else MlflowClient(uri)
        with suppress(OSError, sqlite3.OperationalError):  # it may be there only to be read
            _follow_move(data, uri)
        yield client


def finished_runs(data: Path) -> Iterator[tuple[str, dict[str, str], dict[str, str]]]:
    """Yield each finished run's id, its datasets' versions and its parameters, the newest first."""
    for run, versions in finished_records(data):
        yield run.info.run_id, versions, dict(run.data.params)


def finished_records(data: Path) -> Iterator[tuple[Any, dict[str, str]]]:
    """Yield each finished run as MLflow has it, and its datasets' versions, the newest first."""
    if not (_chosen() or _database(data).exists()):
        return  # without the seconds that importing MLflow takes
    with existing_store(data) as client:
        experiment = client and client.get_experiment_by_name(_experiment_name())
        token = None
        while experiment:
            page = client.search_runs(
                [experiment.experiment_id],
                "attributes.status = 'FINISHED' AND tags.`graphtext.version` LIKE '%'",
                max_results=100,
                order_by=["attributes.start_time DESC"],
                page_token=token,
            )
            for run in page:
                versions = {
                    name.removeprefix("version."): value
                    for name, value in run.data.tags.items()
                    if name.startswith("version.")
                }
                if versions:
                    yield run, versions
            if not (token := page.token):
                return


def is_served(uri: str) -> bool:
    return uri.startswith(("http", "databricks"))


def store_name(data: Path) -> str:
    """Name the store in a message. Its address may hold a password."""
    return f"MLflow store {'at MLFLOW_TRACKING_URI' if _chosen() else f'in {data / FOLDER}'}"


def cause_of(error: BaseException) -> str:
    """Return an error's first line, less any part of the credentials in MLFLOW_TRACKING_URI."""
    text = without_credentials(str(error))
    address = _chosen().partition("://")[2]
    secrets = re.split("[:/@?#]", address.rpartition("@")[0]) + re.findall("=([^&]+)", address)
    for secret in sorted({*secrets, *map(unquote, secrets)} - {""}, key=len, reverse=True):
        text = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", "***", text, flags=re.I)
    return text.partition("\n")[0][:200].rstrip(". ") or type(error).__name__


def status_of(error: Exception) -> int:
    """Return the HTTP status that MLflow gives an error, whichever kind of store raised it."""
    return int(getattr(error, "get_http_status_code", lambda: 500)())


def without_credentials(text: str) -> str:
    return re.sub(r"(?<=://)[^\s/]*@", "***@", text)


def _chosen() -> str:
    return os.environ.get("MLFLOW_TRACKING_URI", "")


def _database(data: Path) -> Path:
    return data / FOLDER / "mlflow.db"


def _experiment_name() -> str:
    return os.environ.get("MLFLOW_EXPERIMENT_NAME", "graphtext")


def _follow_move(data: Path, uri: str) -> None:
    """A database elsewhere may serve several projects, each with its own artifacts."""
    database = _database(data)
    if database.exists() and Path(uri.removeprefix("sqlite:///")).resolve() == database.resolve():
        follow_move(database)


def _create(database: Path, artifacts: str) -> None:
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    with atomic(database) as partial:  # a half-made schema would never open again
        # Windows cannot rename an open file, and a client has no way to close its database.
        SqlAlchemyStore(f"sqlite:///{partial}", artifacts).engine.dispose()


def _experiment(client: Any, artifacts: str | None) -> str:
    experiment = client.get_experiment_by_name(_experiment_name())
    if experiment is None:
        return str(client.create_experiment(_experiment_name(), artifacts, KIND))
    if experiment.lifecycle_stage == "deleted":
        client.restore_experiment(experiment.experiment_id)
    return str(experiment.experiment_id)


@contextmanager
def _explained(data: Path) -> Iterator[None]:
    try:
        yield
    except GraphtextError:
        raise
    except Exception as error:  # MLflow passes on its drivers' errors, which share no base class
        fix = "Check that the disk is not full, or move that folder aside."
        fix = "Correct or unset that variable." if _chosen() else fix
        raise GraphtextError(
            f"The {store_name(data)} cannot be opened: {cause_of(error)}. {fix}"
        ) from None  # a traceback would show the address
