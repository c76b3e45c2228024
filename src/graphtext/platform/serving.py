"""The saved model as an MLflow model: a `text` column in, labels and confidences out."""

import re
import warnings
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

import pandas as pd

from graphtext.classifier.folder import libraries_of, load
from graphtext.classifier.model import Classifier
from graphtext.core.errors import GraphtextError
from graphtext.core.files import remove

# The package's own code is stored with the model, and this is all that it needs to predict.
REQUIREMENTS = ("mlflow", "numpy", "pandas", "psutil", "regex", "safetensors", "scipy", "tqdm")
RUN = re.compile(r"runs:/(?P<run>[^/]+)/(?P<path>.+?)/?")
REGISTERED = re.compile(r"models:/(?P<name>[^/]+)(/(?P<version>\d+)|@(?P<alias>[^/@]+))/?")
LOGGED = re.compile(r"models:/(?P<id>m-\w+)/?")

# MLflow has no optional parameter, so a precision of 0 stands for none.
PARAMETERS = {
    "top_k": ("long", 1),
    "min_confidence": ("double", 0.0),
    "precision": ("double", 0.0),
    "reject_unknown": ("boolean", False),
    "probabilities": ("boolean", False),
}
OUTPUTS = {"predicted_label": "string", "confidence": "double", "prediction_note": "string"}
OPTIONAL_OUTPUTS = {
    "label_confidences": "string",
    "in_scope": "double",
    "best_guess": "string",
    "expected_coverage": "double",
    "precision_promised": "boolean",
}


class ServedModel:
    def __init__(self, model: Classifier) -> None:
        self._model = model

    def predict(self, rows: pd.DataFrame, params: dict[str, Any] | None = None) -> pd.DataFrame:
        from mlflow import MlflowException

        if not rows["text"].dropna().map(lambda text: isinstance(text, str)).all():
            raise MlflowException.invalid_parameter_value("Each `text` must be a string.")
        options = dict(params or {})
        precision = options.pop("precision", None) or None
        try:
            table = self._model.predict_table(rows["text"], precision=precision, **options)
        except GraphtextError as error:
            raise MlflowException.invalid_parameter_value(str(error)) from None
        return table.assign(**self._model.route(precision).columns) if precision else table


def _load_pyfunc(folder: str) -> ServedModel:
    """MLflow calls this, so it has no object of ours to unpickle."""
    return ServedModel(load(folder))


def log_model(folder: Path, client: Any, experiment: str, run_id: str) -> None:
    """Log the model in `folder` as runs:/RUN_ID/model, leaving MLflow's global state alone."""
    with export_model(folder) as exported:
        upload_model(Path(exported), client, experiment, run_id)


def export_model(folder: Path) -> TemporaryDirectory[str]:
    """Write the model in `folder` as an MLflow model, in a temporary folder."""
    from mlflow.models import ModelSignature
    from mlflow.pyfunc import save_model
    from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema

    outputs = (OUTPUTS | OPTIONAL_OUTPUTS).items()
    signature = ModelSignature(
        Schema([ColSpec("string", "text")]),
        Schema([ColSpec(kind, name, name in OUTPUTS) for name, kind in outputs]),
        ParamSchema([ParamSpec(name, *spec) for name, spec in PARAMETERS.items()]),
    )
    libraries = (*REQUIREMENTS, *libraries_of(folder))
    exported = TemporaryDirectory()
    with warnings.catch_warnings(action="ignore"):
        save_model(
            exported.name,
            loader_module=__name__,
            data_path=str(folder),
            code_paths=[str(Path(__file__).parents[1])],
            signature=signature,
            pip_requirements=[f"{name}=={version(name).partition('+')[0]}" for name in libraries],
        )
    return exported


def upload_model(exported: Path, client: Any, experiment: str, run_id: str) -> bool:
    """Make an exported model runs:/RUN_ID/model. After a failure, calling this again is safe.

    Return False if the server has no logged models, as before MLflow 3, and took it as artifacts.
    """
    from mlflow import MlflowException
    from mlflow.entities import LoggedModelOutput
    from mlflow.models import Model

    model = Model.load(str(exported))
    model.run_id = run_id
    try:
        model.model_id = (
            model.model_id
            or client.create_logged_model(experiment, "model", source_run_id=run_id).model_id
        )
    except MlflowException as error:
        if error.error_code != "ENDPOINT_NOT_FOUND":
            raise
    model.save(str(exported / "MLmodel"))
    if model.model_id is None:
        client.log_artifacts(run_id, str(exported), "model")
        return False
    client.log_model_artifacts(model.model_id, str(exported))
    client.finalize_logged_model(model.model_id, "READY")
    if not _logged_models(client.get_run(run_id)):
        client.log_outputs(run_id, [LoggedModelOutput(model.model_id, step=0)])
    return True


def fetch_model(uri: str, data: Path, into: Path) -> Path:
    """Download a logged or registered model under `into`, and return the folder that `load` takes.

    `uri` is runs:/ID/model, models:/NAME/VERSION or models:/NAME@ALIAS, in the store that
    `open_store(data)` opens. The code stored with the model is not even downloaded.
    """
    # Imported here, because a served model has only REQUIREMENTS.
    from graphtext.platform.mlflow_store import cause_of, existing_store, store_name

    if not (RUN.fullmatch(uri) or REGISTERED.fullmatch(uri) or LOGGED.fullmatch(uri)):
        raise GraphtextError(
            f"{uri} names no model. Write runs:/ID/model, models:/NAME/VERSION or "
            "models:/NAME@ALIAS."
        )
    into.mkdir(parents=True, exist_ok=True)
    fix = "Check the name in `graphtext mlflow`, and MLFLOW_TRACKING_URI."
    with existing_store(data) as client:
        from mlflow import MlflowException
        from mlflow.artifacts import download_artifacts, list_artifacts

        if client is None:
            raise GraphtextError(f"{uri} cannot be found: there is no {store_name(data)}. {fix}")
        try:
            location = _location(client, uri)
        except MlflowException as error:
            if error.get_http_status_code() not in (400, 404):
                raise
            raise GraphtextError(
                f"{uri} is not in the {store_name(data)}: {cause_of(error)}. {fix}"
            ) from None
        target = Path(mkdtemp(dir=into))  # so that two models never mix
        if list_artifacts(f"{location}/data", tracking_uri=client.tracking_uri):
            download_artifacts(
                f"{location}/data", dst_path=str(target), tracking_uri=client.tracking_uri
            )
    for manifest in target.glob("data/*/model.json"):
        return manifest.parent
    remove(target)
    raise GraphtextError(
        f"{uri} holds no graphtext model. Name a run that finished training, or a model "
        "registered from one."
    )


def _location(client: Any, uri: str) -> str:
    """Find a model's files. MLflow's own look-up would ask the process's global store."""
    if found := RUN.fullmatch(uri):
        run = client.get_run(found["run"])
        for model in map(client.get_logged_model, _logged_models(run)):
            if model.name == found["path"]:
                return str(model.artifact_location)
        return f"{run.info.artifact_uri}/{found['path']}"
    if found := LOGGED.fullmatch(uri):
        return str(client.get_logged_model(found["id"]).artifact_location)
    if found := REGISTERED.fullmatch(uri):
        name, alias = found["name"], found["alias"]
        number = found["version"] or client.get_model_version_by_alias(name, alias).version
        return _location(client, client.get_model_version_download_uri(name, str(number)))
    return uri


def _logged_models(run: Any) -> list[str]:
    return [output.model_id for output in run.outputs.model_outputs] if run.outputs else []
