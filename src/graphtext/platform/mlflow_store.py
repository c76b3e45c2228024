"""Finding, opening and reading the MLflow store.

The store is the one at MLFLOW_TRACKING_URI, or else the SQLite database in `data/mlflow`.
"""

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
# Without this tag, the UI opens the experiment on its page of LLM traces.
EXPERIMENT_TAGS = {"mlflow.experimentKind": "custom_model_development"}
FOLDER = "mlflow"


def open_store(data: Path) -> tuple[Any, str]:
    """Return a client and the experiment's id, or raise a `GraphtextError` that gives the fix."""
    with _explaining_errors(data):
        import_mlflow()
        return connect(data)


def import_mlflow() -> None:
    """Import MLflow, with `ENVIRONMENT` as the defaults of its settings."""
    for name, value in ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    import mlflow

    logging.getLogger(mlflow.__name__).setLevel(logging.CRITICAL)  # it logs the errors it raises
    logging.getLogger("urllib3.connectionpool").setLevel(logging.ERROR)  # it warns at each retry


def store_uri(data: Path) -> str:
    return _configured_uri() or f"sqlite:///{_database(data)}"


def connect(data: Path) -> tuple[Any, str]:
    """Return a client and the experiment's id, creating the database and experiment if needed.

    Errors are those of MLflow and its drivers.
    """
    from mlflow import MlflowClient

    uri = store_uri(data)
    if is_server(uri):
        client = MlflowClient(uri)
        return client, _experiment_id(client, None)
    database = _database(data)
    artifacts = (database.parent / "artifacts").absolute().as_uri()
    database.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(database.parent / "creating.lock"):
        if uri == f"sqlite:///{database}" and not database.exists():
            _create_database(database)
        client = MlflowClient(uri)
        _follow_move(data, uri)
        return client, _experiment_id(client, artifacts)


@contextmanager
def existing_store(data: Path) -> Iterator[Any]:
    """Yield a client of the store, or None if it is a SQLite file that does not exist."""
    import_mlflow()
    uri = store_uri(data)
    from mlflow import MlflowClient

    is_plain_file = uri.startswith("sqlite:///") and "?" not in uri
    is_missing = is_plain_file and not Path(uri.removeprefix("sqlite:///")).exists()
    with _explaining_errors(data):
        client = None if is_missing else MlflowClient(uri)
        with suppress(OSError, sqlite3.OperationalError):  # the store may be read-only
            _follow_move(data, uri)
        yield client


def finished_runs(data: Path) -> Iterator[tuple[str, dict[str, str], dict[str, str]]]:
    """List the finished runs that MLflow has recorded, the newest first.

    Args:
        data: The project's `data` folder. MLFLOW_TRACKING_URI, if set, overrides its store.

    Returns:
        An iterator with a tuple for each run: its id, the version of each dataset that it wrote
        or reused, and its parameters as text under dotted names.

    Examples:
        >>> run_id, versions, parameters = next(finished_runs(Path("data")))
        >>> parameters["seed"]
        '0'
    """
    for run, versions in finished_records(data):
        yield run.info.run_id, versions, dict(run.data.params)


def finished_records(data: Path) -> Iterator[tuple[Any, dict[str, str]]]:
    """Yield each finished run as MLflow's `Run`, with its datasets' versions, the newest first."""
    if not (_configured_uri() or _database(data).exists()):
        return  # early, because importing MLflow takes seconds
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


def has_own_store(data: Path) -> bool:
    """Say whether the project's database exists, and is the store and the registry in use."""
    uris = filter(None, (store_uri(data), os.environ.get("MLFLOW_REGISTRY_URI")))
    return all(_is_own_database(data, uri) for uri in uris)


def is_server(uri: str) -> bool:
    return uri.startswith(("http", "databricks"))


def store_name(data: Path) -> str:
    """Name the store for a message, without its address, which may hold a password."""
    if _configured_uri():
        return "MLflow store at MLFLOW_TRACKING_URI"
    return f"MLflow store in {data / FOLDER}"


def cause_of(error: BaseException) -> str:
    """Return an error's first line, without any part of the credentials in MLFLOW_TRACKING_URI."""
    text = without_credentials(str(error))
    address = _configured_uri().partition("://")[2]
    user_and_password = re.split("[:/@?#]", address.rpartition("@")[0])
    query_values = re.findall("=([^&]+)", address)
    secrets = {*user_and_password, *query_values} - {""}
    for secret in sorted({*secrets, *map(unquote, secrets)}, key=len, reverse=True):
        as_whole_word = rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])"
        text = re.sub(as_whole_word, "***", text, flags=re.IGNORECASE)
    return text.partition("\n")[0][:200].rstrip(". ") or type(error).__name__


def without_credentials(text: str) -> str:
    return re.sub(r"(?<=://)[^\s/]*@", "***@", text)


def _configured_uri() -> str:
    return os.environ.get("MLFLOW_TRACKING_URI", "")


def _database(data: Path) -> Path:
    return data / FOLDER / "mlflow.db"


def _experiment_name() -> str:
    return os.environ.get("MLFLOW_EXPERIMENT_NAME", "graphtext")


def _follow_move(data: Path, uri: str) -> None:
    """Repair only the project's own database. Any other may be shared by several projects."""
    if _is_own_database(data, uri):
        follow_move(_database(data))


def _is_own_database(data: Path, uri: str) -> bool:
    database, named = _database(data), Path(uri.removeprefix("sqlite:///"))
    return database.exists() and named.resolve() == database.resolve()


def _create_database(database: Path) -> None:
    """Create the tables under another name first, because a half-made schema never opens again."""
    from mlflow import MlflowClient

    # Windows cannot rename an open file. With no pool, MLflow closes the file after each call.
    variable = "MLFLOW_SQLALCHEMYSTORE_POOLCLASS"
    configured = os.environ.get(variable)
    os.environ[variable] = "NullPool"
    try:
        with atomic(database) as partial:
            MlflowClient(f"sqlite:///{partial}")
    finally:
        del os.environ[variable]
        if configured:
            os.environ[variable] = configured


def _experiment_id(client: Any, artifacts: str | None) -> str:
    from mlflow import MlflowException

    name = _experiment_name()
    if client.get_experiment_by_name(name) is None:
        try:
            client.create_experiment(name, artifacts, EXPERIMENT_TAGS)
        except MlflowException as error:
            if error.error_code != "RESOURCE_ALREADY_EXISTS":  # another run has just made it
                raise
    experiment = client.get_experiment_by_name(name)
    if experiment.lifecycle_stage == "deleted":
        client.restore_experiment(experiment.experiment_id)
    return str(experiment.experiment_id)


@contextmanager
def _explaining_errors(data: Path) -> Iterator[None]:
    try:
        yield
    except GraphtextError:
        raise
    except Exception as error:  # MLflow passes on its drivers' errors, which share no base class
        if _configured_uri():
            fix = "Correct or unset that variable."
        else:
            fix = "Check that the disk is not full, or move that folder aside."
        raise GraphtextError(
            f"The {store_name(data)} cannot be opened: {cause_of(error)}. {fix}"
        ) from None  # a traceback would show the address
