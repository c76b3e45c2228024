"""The saved model as an MLflow model: a `text` column in, labels and confidences out."""

import os
import re
import shutil
import warnings
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any
from unittest.mock import patch

import pandas as pd

from ..classifier.folder import libraries_of, load
from ..classifier.model import Classifier
from ..core.errors import GraphtextError
from ..core.files import remove

# The package's own code is stored with the model, and this is all that it needs to predict.
REQUIREMENTS = ("mlflow", "numpy", "pandas", "psutil", "regex", "safetensors", "scipy", "tqdm")
PATH = "model"  # in runs:/ID/model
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
    model = create_model(client, experiment, run_id, PATH)
    (upload_model if model else add_to_run)(folder, client, run_id, model)


def export_model(folder: Path, **ids: str | None) -> TemporaryDirectory[str]:
    """Write the model in `folder` as an MLflow model, in a temporary folder."""
    exported = TemporaryDirectory()
    _write(folder, Path(exported.name), **ids)
    return exported


def create_model(client: Any, experiment: str, run_id: str, name: str, **details: Any) -> Any:
    """Return a new logged model, or None if the server has none, as before MLflow 3."""
    from mlflow import MlflowException

    try:
        return client.create_logged_model(experiment, name, run_id, **details)
    except MlflowException as error:
        if error.error_code != "ENDPOINT_NOT_FOUND":
            raise
    return None


def upload_model(folder: Path, client: Any, run_id: str, model: Any) -> None:
    """Give the logged `model` its files. After a failure, calling this again is safe."""
    from mlflow.entities import LoggedModelOutput

    if str(client.get_logged_model(model.model_id).status) != "READY":
        if place := _on_disk(model.artifact_location):
            remove(place)
            _write(folder, place, run_id=run_id, model_id=model.model_id)
        else:
            with export_model(folder, run_id=run_id, model_id=model.model_id) as exported:
                client.log_model_artifacts(model.model_id, exported)
        client.finalize_logged_model(model.model_id, "READY")
    if not _logged_models(client.get_run(run_id)):
        client.log_outputs(run_id, [LoggedModelOutput(model.model_id, step=0)])


def add_to_run(folder: Path, client: Any, run_id: str, model: Any) -> None:
    """Make runs:/RUN_ID/model, which finds a logged model only if that is called "model".

    On a disk its files are hard links to those of `model`, if that is not None.
    """
    place = _on_disk(client.get_run(run_id).info.artifact_uri)
    logged = model and _on_disk(model.artifact_location)
    if place and logged:
        remove(place / PATH)
        shutil.copytree(logged, place / PATH, copy_function=_link)
    else:
        with export_model(folder, run_id=run_id, model_id=model and model.model_id) as exported:
            client.log_artifacts(run_id, exported, PATH)


def _on_disk(address: str) -> Path | None:
    from mlflow.utils.file_utils import local_file_uri_to_path

    return Path(local_file_uri_to_path(address)) if address.startswith("file:") else None


def _link(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:  # FAT and some network drives have no links
        shutil.copy(source, target)


def _write(folder: Path, target: Path, **ids: str | None) -> None:
    from mlflow.models import Model, ModelSignature
    from mlflow.pyfunc import save_model
    from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema

    outputs = (OUTPUTS | OPTIONAL_OUTPUTS).items()
    signature = ModelSignature(
        Schema([ColSpec("string", "text")]),
        Schema([ColSpec(kind, name, name in OUTPUTS) for name, kind in outputs]),
        ParamSchema([ParamSpec(name, *spec) for name, spec in PARAMETERS.items()]),
    )
    libraries = (*REQUIREMENTS, *libraries_of(folder))
    warnings.filterwarnings("ignore", ".*An input example was not")  # it would be a user's text
    # MLflow would list every installed file, for a second, to check pins that were just read there.
    with patch("mlflow.utils.environment.warn_dependency_requirement_mismatches", create=True):
        save_model(
            str(target),
            loader_module=__name__,
            data_path=str(folder),
            code_paths=[str(Path(__file__).parents[1])],
            mlflow_model=Model(**ids),
            signature=signature,
            pip_requirements=[f"{name}=={version(name).partition('+')[0]}" for name in libraries],
        )


def fetch_model(uri: str, data: Path, into: Path) -> Path:
    """Download a logged or registered model under `into`, and return the folder that `load` takes.

    `uri` is runs:/ID/model, models:/NAME/VERSION or models:/NAME@ALIAS, in the store that
    `open_store(data)` opens. The code stored with the model is not even downloaded.
    """
    # Imported here, because a served model has only REQUIREMENTS.
    from .mlflow_store import cause_of, existing_store, store_name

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
