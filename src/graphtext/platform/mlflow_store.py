"""Where MLflow keeps runs, and opening that store safely."""

import logging
import os
from pathlib import Path
from typing import Any

from filelock import FileLock

from graphtext.core.errors import GraphtextError
from graphtext.core.files import atomic

ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_DISABLE_AGENT_HINT": "1",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",  # the default waits minutes for a server that is down
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
}
KIND = {"mlflow.experimentKind": "custom_model_development"}  # else the UI opens on LLM traces


def open_store(data: Path) -> tuple[Any, str]:
    """Return a client of MLFLOW_TRACKING_URI or else of `data`'s store, and the experiment's id."""
    for name, value in ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    from mlflow import MlflowClient

    logging.getLogger("mlflow").setLevel(logging.CRITICAL)  # it logs the errors that it raises
    folder = data / "mlflow"
    folder.mkdir(parents=True, exist_ok=True)
    database, chosen = folder / "mlflow.db", os.environ.get("MLFLOW_TRACKING_URI")
    uri = chosen or f"sqlite:///{database}"
    name = os.environ.get("MLFLOW_EXPERIMENT_NAME", "graphtext")
    try:
        with FileLock(folder / "creating.lock"):
            if not chosen and not database.exists():
                with atomic(database) as partial:  # a half-made schema would never open again
                    MlflowClient(f"sqlite:///{partial}").search_experiments()
            client = MlflowClient(uri)
            experiment = client.get_experiment_by_name(name)
            if experiment is None:
                served = uri.startswith(("http", "databricks"))
                artifacts = None if served else (folder / "artifacts").as_uri()
                return client, client.create_experiment(name, artifacts, KIND)
            if experiment.lifecycle_stage == "deleted":
                client.restore_experiment(experiment.experiment_id)
            return client, experiment.experiment_id
    except Exception as error:  # MLflow passes on its drivers' errors, which share no base class
        where = "at MLFLOW_TRACKING_URI" if chosen else f"in {folder}"
        fix = "Correct or unset that variable." if chosen else "Check that the disk is not full."
        cause = str(error).partition("\n")[0][:200]
        raise GraphtextError(
            f"The MLflow store {where} cannot be opened: {cause}. {fix}"
        ) from error
