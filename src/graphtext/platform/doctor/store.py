"""A trial run in the MLflow store, in an experiment of its own that is then deleted."""

from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ...core.errors import GraphtextError
from ..mlflow_store import cause_of, open_store, store_name

EXPERIMENT = "graphtext-doctor"


def check_store(data: Path) -> str:
    client, users = open_store(data)
    try:
        _write_and_read(client, client.get_experiment(users).artifact_location)
    except Exception as error:  # MLflow passes on its drivers' errors, which share no base class
        raise GraphtextError(
            f"The {store_name(data)} opens, but does not keep a run: {cause_of(error)}. Check "
            "that you may write to it and to its artifacts, and that its disk is not full."
        ) from None
    return f"wrote, read and deleted a run in the {store_name(data)}"


def _write_and_read(client: Any, artifacts: str) -> None:
    """`artifacts` is where the user's runs keep their files, so that is the place to try."""
    from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

    earlier = client.get_experiment_by_name(EXPERIMENT)
    experiment = (
        earlier.experiment_id if earlier else client.create_experiment(EXPERIMENT, artifacts)
    )
    if earlier and earlier.lifecycle_stage == "deleted":  # MLflow keeps its name taken
        client.restore_experiment(experiment)
    with TemporaryDirectory() as scratch, ExitStack() as leaving:
        leaving.callback(_if_allowed, client.delete_experiment, experiment)
        run = client.create_run(experiment).info
        leaving.callback(_if_allowed, client.set_terminated, run.run_id)
        files = get_artifact_repository(run.artifact_uri, client.tracking_uri)
        leaving.callback(_if_allowed, files.delete_artifacts)
        client.log_metric(run.run_id, "trial", 0.5)
        client.log_text(run.run_id, "trial", "trial.txt")
        text = Path(client.download_artifacts(run.run_id, "trial.txt", scratch)).read_text("utf-8")
        if (text, client.get_run(run.run_id).data.metrics) != ("trial", {"trial": 0.5}):
            raise ValueError("it gave back other values")


def _if_allowed(tidy: Any, *arguments: str) -> None:
    """A run needs no right to delete, so the lack of it is no failure."""
    with suppress(Exception):
        tidy(*arguments)
