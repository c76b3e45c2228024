"""What a run asks of MLflow. Arguments and results are plain data, so another process can do it."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from ..mlflow_store import connect, import_mlflow, status_of

Point = tuple[str, float, int, int]  # a metric's name, value, time and step


@dataclass(frozen=True)
class Recorded:
    """A run that the store already has."""

    id: str
    name: str
    parameters: dict[str, str]
    tags: dict[str, str]


class Client:
    """Any method that this lacks is `MlflowClient`'s. Every call is safe to repeat."""

    def __init__(self, client: Any = None, experiment: str = "") -> None:
        self._client, self._experiment = client, experiment
        self._models: dict[str, Any] = {}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._client, name)

    def load(self) -> None:
        """Do the slow imports."""
        if self._client is None:
            import_mlflow()
            with warnings.catch_warnings(action="ignore"):
                import_module("mlflow.pyfunc")
            import_module("graphtext.platform.serving")

    def connect(self, data: Path, uri: str) -> None:
        self._client, self._experiment = connect(data, uri)

    def close(self) -> None:
        """There is nothing to end in this process."""

    def ping(self) -> None:
        self._client.get_experiment(self._experiment)

    def find(self, terms: Sequence[str]) -> Recorded | None:
        """Return the newest run that meets every term of a search."""
        for run in self._client.search_runs([self._experiment], " AND ".join(terms), max_results=1):
            return Recorded(run.info.run_id, run.info.run_name, run.data.params, run.data.tags)
        return None

    def create(self, name: str, started: int, tags: Mapping[str, str]) -> str:
        return str(self._client.create_run(self._experiment, started, tags, name).info.run_id)

    def log(
        self,
        run_id: str,
        parameters: Sequence[tuple[str, str]],
        tags: Mapping[str, str],
        points: Sequence[Point],
    ) -> None:
        """Limits differ between servers, and one item over a limit has the whole batch refused."""
        from mlflow.entities import Metric, Param, RunTag

        batch: dict[str, list[Any]] = {
            "params": [Param(*pair) for pair in parameters],
            "tags": [RunTag(*pair) for pair in tags.items()],
            "metrics": [Metric(*point) for point in points],
        }
        try:
            self._client.log_batch(run_id, **batch)
        except Exception as error:
            items = [(kind, item) for kind, some in batch.items() for item in some]
            if status_of(error) != 400 or len(items) == 1:
                raise
            if self._client.get_run(run_id).info.lifecycle_stage == "deleted":
                raise
            self._log_each(run_id, items)

    def log_dataset(self, run_id: str, fields: Mapping[str, str]) -> None:
        from mlflow.entities import Dataset, DatasetInput, InputTag

        role = InputTag("mlflow.data.context", "training")
        self._client.log_inputs(run_id, [DatasetInput(Dataset(**fields), [role])])

    def log_model(
        self,
        run_id: str,
        folder: Path,
        name: str,
        parameters: Mapping[str, str],
        tags: Mapping[str, str],
        points: Sequence[Point],
    ) -> bool:
        """Return False if the server has no logged models, as before MLflow 3.

        `points` are the run's own: MLflow links a repeated one to the model, and keeps it once.
        """
        from mlflow.entities import Metric

        from ..serving import create_model, upload_model

        if run_id not in self._models:
            self._models[run_id] = create_model(
                self._client, self._experiment, run_id, name, params=parameters, tags=tags
            )
        if model := self._models[run_id]:
            upload_model(folder, self._client, run_id, model)
            self._client.log_batch(run_id, [Metric(*point, model.model_id) for point in points])
        return model is not None

    def add_model_to_run(self, run_id: str, folder: Path) -> None:
        from ..serving import add_to_run

        add_to_run(folder, self._client, run_id, self._models.get(run_id))

    def _log_each(self, run_id: str, items: Sequence[tuple[str, Any]]) -> None:
        refusal = None
        for kind, item in items:
            try:
                self._client.log_batch(run_id, **{kind: [item]})
            except Exception as error:
                if status_of(error) != 400:
                    raise
                refusal = error
        if refusal:
            raise refusal from None
