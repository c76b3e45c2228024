"""Logging a saved model to a run, as runs:/RUN_ID/model and models:/MODEL_ID."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..serving import export_model
from .run import Point

NAME = "model"  # MLflow resolves runs:/RUN_ID/NAME to the run's logged model of that name


def log_model(
    client: Any,
    run_id: str,
    folder: Path,
    parameters: Mapping[str, str],
    tags: Mapping[str, str],
    scores: Sequence[Point],
    scored_run_id: str,
) -> None:
    """Log the model in `folder`. `mlflow.pyfunc.log_model` would need MLflow's global state.

    `scores` are points that the run `scored_run_id` has already. MLflow links them to the model,
    and does not store them twice.
    """
    from mlflow import MlflowException
    from mlflow.entities import LoggedModelOutput, Metric

    experiment_id = client.get_run(run_id).info.experiment_id
    try:
        model = client.create_logged_model(experiment_id, NAME, run_id, tags, parameters)
    except MlflowException as error:
        if error.error_code != "ENDPOINT_NOT_FOUND":
            raise
        # A server older than MLflow 3 has no logged models, and keeps a model among the artifacts.
        with export_model(folder, run_id=run_id) as exported:
            client.log_artifacts(run_id, exported, NAME)
        return

    try:
        with export_model(folder, run_id=run_id, model_id=model.model_id) as exported:
            client.log_model_artifacts(model.model_id, exported)
    except Exception:
        client.finalize_logged_model(model.model_id, "FAILED")
        raise
    client.finalize_logged_model(model.model_id, "READY")
    client.log_outputs(run_id, [LoggedModelOutput(model.model_id, step=0)])
    client.log_batch(scored_run_id, [Metric(*point, model_id=model.model_id) for point in scores])
