"""The saved model as an MLflow model: a `text` column in, labels and confidences out."""

import warnings
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from graphtext.classifier.folder import kind_in, load
from graphtext.classifier.model import Classifier

# The package's own code is stored with the model, and this is all that it needs to predict.
REQUIREMENTS = ("mlflow", "numpy", "pandas", "regex", "safetensors", "scipy", "tqdm")


class ServedModel:
    def __init__(self, model: Classifier) -> None:
        self._model = model

    def predict(self, rows: pd.DataFrame, params: dict[str, Any] | None = None) -> pd.DataFrame:
        from mlflow import MlflowException

        if not rows["text"].dropna().map(lambda text: isinstance(text, str)).all():
            raise MlflowException.invalid_parameter_value("Each `text` must be a string.")
        return self._model.predict_table(rows["text"])


def _load_pyfunc(folder: str) -> ServedModel:
    """MLflow calls this, so it has no object of ours to unpickle."""
    return ServedModel(load(folder))


def log_model(folder: Path, client: Any, experiment: str, run_id: str) -> None:
    """Log the model in `folder` as runs:/RUN_ID/model, leaving MLflow's global state alone."""
    from mlflow.entities import LoggedModelOutput
    from mlflow.models import Model, ModelSignature
    from mlflow.pyfunc import save_model
    from mlflow.types import ColSpec, Schema

    outputs = {"predicted_label": "string", "confidence": "double", "prediction_note": "string"}
    signature = ModelSignature(
        Schema([ColSpec("string", "text")]),
        Schema([ColSpec(kind, name) for name, kind in outputs.items()]),
    )
    libraries = (*REQUIREMENTS, *kind_in(folder).libraries)
    model_id = client.create_logged_model(experiment, "model", source_run_id=run_id).model_id
    with TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        save_model(
            scratch,
            loader_module=__name__,
            data_path=str(folder),
            code_paths=[str(Path(__file__).parents[1])],
            mlflow_model=Model(run_id=run_id, model_id=model_id),
            signature=signature,
            pip_requirements=[f"{name}=={version(name).partition('+')[0]}" for name in libraries],
        )
        client.log_model_artifacts(model_id, scratch)
    client.finalize_logged_model(model_id, "READY")
    client.log_outputs(run_id, [LoggedModelOutput(model_id, step=0)])
