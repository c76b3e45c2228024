"""A saved model in MLflow's format: exporting it, serving it and fetching it back.

Logged models name this module as their loader, so it cannot move.
"""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import pandas as pd

from ..classifier.folder import libraries_of, load, relations_of, remove_text_checksums
from ..classifier.model import Classifier
from ..classifier.rows import rows_in
from ..core.errors import GraphtextError
from ..core.files import remove
from ..core.temporary import TemporaryFolder
from ..corpus.cells import cell_text

# graphtext's code is stored with the model, and needs only these libraries to predict.
REQUIREMENTS = ("mlflow", "numpy", "pandas", "psutil", "regex", "safetensors", "scipy", "tqdm")
RUN_URI = re.compile(r"runs:/(?P<run>[^/]+)/(?P<path>.+?)/?")
REGISTERED_URI = re.compile(r"models:/(?P<name>[^/]+)(/(?P<version>\d+)|@(?P<alias>[^/@]+))/?")
LOGGED_URI = re.compile(r"models:/(?P<id>m-\w+)/?")

# The type and default of each. MLflow needs a default, so a precision of 0 means none.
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
    """Takes a table with `text` and any columns of evidence, and returns `predict_table`."""

    def __init__(self, model: Classifier) -> None:
        self._model = model

    def predict(self, rows: pd.DataFrame, params: dict[str, Any] | None = None) -> pd.DataFrame:
        from mlflow import MlflowException

        if not rows["text"].dropna().map(lambda text: isinstance(text, str)).all():
            raise MlflowException.invalid_parameter_value("Each `text` must be a string.")
        options = dict(params or {})
        precision = options.pop("precision", None) or None
        try:
            table = self._model.predict_table(
                self._with_columns(rows), precision=precision, **options
            )
        except GraphtextError as error:
            raise MlflowException.invalid_parameter_value(str(error)) from None
        return table.assign(**self._model.route(precision).columns) if precision else table

    def _with_columns(self, rows: pd.DataFrame) -> Any:
        if not (relations := self._model.relations):
            return rows["text"]
        cells = rows.drop(columns="text").astype(object).fillna("").map(cell_text)
        return rows_in(relations, rows["text"].fillna(""), cells)


def _load_pyfunc(folder: str) -> ServedModel:
    """MLflow calls this to load the model, so nothing is unpickled."""
    return ServedModel(load(folder))


@contextmanager
def export_model(folder: Path, **ids: str) -> Iterator[str]:
    """Write the model in `folder` in MLflow's format, and yield the temporary folder that has it.

    `ids` are the `run_id` and `model_id` to record in its MLmodel file.
    """
    from mlflow.models import Model, ModelSignature
    from mlflow.pyfunc import save_model
    from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema
    from mlflow.types.schema import AnyType

    relations = relations_of(folder)
    headers = [name for name in relations.headers if name != "text"] if relations else []
    outputs = (OUTPUTS | OPTIONAL_OUTPUTS).items()
    signature = ModelSignature(
        Schema([ColSpec("string", "text"), *(ColSpec(AnyType(), name, False) for name in headers)]),
        Schema([ColSpec(kind, name, name in OUTPUTS) for name, kind in outputs]),
        ParamSchema([ParamSpec(name, *spec) for name, spec in PARAMETERS.items()]),
    )
    libraries = (*REQUIREMENTS, *libraries_of(folder))
    # The model has no input example, because that would be a user's text.
    warnings.filterwarnings("ignore", ".*An input example was not")
    with TemporaryFolder() as exported:
        save_model(
            str(exported),
            loader_module=__name__,
            data_path=str(folder),
            code_paths=[str(Path(__file__).parents[1])],
            mlflow_model=Model(**ids),
            signature=signature,
            pip_requirements=[f"{name}=={version(name).partition('+')[0]}" for name in libraries],
        )
        remove_text_checksums(exported / "data" / folder.name)
        yield str(exported)


def fetch_model(uri: str, data: Path, into: Path) -> Path:
    """Download a logged or registered model from MLflow.

    Unlike `mlflow.pyfunc.load_model`, this neither downloads nor imports the code that is stored
    with the model.

    Args:
        uri: `runs:/ID/model`, `models:/MODEL_ID`, `models:/NAME/VERSION` or `models:/NAME@ALIAS`.
        data: The project's `data` folder. MLFLOW_TRACKING_URI, if set, overrides its store.
        into: The folder to download into. Each call makes a new subfolder there.

    Returns:
        The model's folder, which `graphtext.load` opens.

    Examples:
        >>> folder = fetch_model("models:/tickets@best", Path("data"), into=Path("downloads"))
        >>> model = graphtext.load(folder)
    """
    # Imported here, because a served model has only REQUIREMENTS.
    from .mlflow_store import cause_of, existing_store, store_name

    if not (RUN_URI.fullmatch(uri) or REGISTERED_URI.fullmatch(uri) or LOGGED_URI.fullmatch(uri)):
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
            location = _artifact_uri(client, uri)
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


def _artifact_uri(client: Any, uri: str) -> str:
    """Return where a model's files are. MLflow's own look-up would use its global store."""
    if found := RUN_URI.fullmatch(uri):
        run = client.get_run(found["run"])
        for output in run.outputs.model_outputs if run.outputs else []:
            model = client.get_logged_model(output.model_id)
            if model.name == found["path"]:
                return str(model.artifact_location)
        return f"{run.info.artifact_uri}/{found['path']}"
    if found := LOGGED_URI.fullmatch(uri):
        return str(client.get_logged_model(found["id"]).artifact_location)
    if found := REGISTERED_URI.fullmatch(uri):
        name, alias = found["name"], found["alias"]
        number = found["version"] or client.get_model_version_by_alias(name, alias).version
        return _artifact_uri(client, client.get_model_version_download_uri(name, str(number)))
    return uri
