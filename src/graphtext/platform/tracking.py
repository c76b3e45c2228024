"""A run's record in MLflow. A reused stage is recorded as fully as a computed one."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from graphtext.models.results import Fits
from graphtext.models.tuning import Tuning
from graphtext.pipelines.parameters import Parameters, flatten
from graphtext.platform.datasets import FileDataset, PageDataset
from graphtext.platform.mlflow_store import open_store
from graphtext.platform.reuse import Stage
from graphtext.platform.serving import log_model
from graphtext.platform.storage import Storage

FORMAT_VERSION = 1
NOT_METRICS = ("format_version", "per_class", "unseen_labels")


@contextmanager
def tracked(storage: Storage, model: str, parameters: Parameters) -> Iterator["Tracker"]:
    """Open a run, and close it as finished, failed or killed."""
    with storage.running() as note:
        client, experiment = open_store(storage.data)
        for run_id in storage.abandoned():
            with suppress(Exception):  # it may be in another store, or deleted
                client.set_terminated(run_id, "FAILED")
                client.set_tag(run_id, "error", "The run was killed, or could not write.")
        tracker = Tracker(client, experiment, model, parameters)
        try:
            note.write_text(tracker.run_id, encoding="utf-8")
            yield tracker
        except BaseException as error:
            with suppress(Exception):  # the first error is the one to show
                status = "FAILED" if isinstance(error, Exception) else "KILLED"
                client.set_terminated(tracker.run_id, status)
                note.unlink()
                client.set_tag(tracker.run_id, "error", str(error)[:1000])
            raise
        client.set_terminated(tracker.run_id)
        note.unlink()


class Tracker:
    def __init__(self, client: Any, experiment: str, model: str, parameters: Parameters) -> None:
        self._client, self._experiment = client, experiment
        self._name = f"{Path(parameters.corpus).name} {model} {parameters.recipe}"
        self._parameters = {
            name: "+".join(map(str, value)) if isinstance(value, tuple) else str(value)
            for name, value in flatten({"pipeline": model, **parameters.used_by(model)})
        }
        self._fits: Fits | None = None
        self.run_id = self._start(self._name, {}, self._parameters)

    def record(self, stage: Stage) -> None:
        tags = {f"version.{name}": str(dataset.pinned) for name, dataset in stage.outputs.items()}
        tags[f"stage.{stage.name}"] = "reused" if stage.reused else "computed"
        self._log(self.run_id, {f"seconds.{stage.name}": stage.seconds}, tags=tags)
        for name, dataset in stage.outputs.items():
            if isinstance(dataset, FileDataset):
                place = None if isinstance(dataset, PageDataset) else "plots"
                self._client.log_artifacts(self.run_id, str(dataset.folder), place)
            elif name == "lstm_history":
                self._log(self.run_id, {}, curves=_prefixed("lstm.epoch", dataset.load()))
            elif name == "graph_summary":
                self._log(self.run_id, _prefixed("graph", dataset.load()))
            elif name == "fits":
                self._fits = dataset.load()
                self._log(self.run_id, {}, curves=self._fits.seeds[0].history)
            elif name == "blend_fits":
                self._fits = dataset.load()
            elif name == "tuning":
                self._record_trials(dataset.load())
            elif name == "metrics":
                self._record_metrics(dataset.load())
            elif name == "model":
                log_model(dataset.folder, self._client, self._experiment, self.run_id)

    def _record_trials(self, tuning: Tuning) -> None:
        self._log(self.run_id, _prefixed("chosen", asdict(tuning.chosen), ["graph_weight"]))
        for number, trial in enumerate(tuning.trials, 1):
            scores = asdict(trial)
            child = self._start(
                f"{self._name} trial {number}",
                {
                    "mlflow.parentRunId": self.run_id,
                    "chosen": str(trial.candidate == tuning.chosen),
                },
                {f"trial.{name}": str(value) for name, value in scores.pop("candidate").items()},
            )
            self._log(child, scores)
            self._client.set_terminated(child)

    def _record_metrics(self, metrics: dict[str, Any]) -> None:
        scores = {k: v for k, v in metrics.items() if k not in (*NOT_METRICS, "graph", "tuning")}
        chosen = _prefixed("chosen", metrics["seeds"][0], without=("seed", "accuracy", "macro_f1"))
        self._log(self.run_id, scores | chosen, tags={"setting": metrics["setting"]})
        self._client.log_dict(self.run_id, metrics, "metrics.json")
        if self._fits is None or len(self._fits.seeds) == 1:
            return
        for fit, result in zip(self._fits.seeds, metrics["seeds"], strict=True):
            child = self._start(
                f"{self._name} seed {fit.seed}",
                {"mlflow.parentRunId": self.run_id},
                self._parameters | {"seed": str(fit.seed), "seeds": "1"},
            )
            scores = {name: result[name] for name in ("accuracy", "macro_f1")}
            self._log(child, scores | _prefixed("chosen", fit.choices.made()), curves=fit.history)
            self._client.set_terminated(child)

    def _start(self, name: str, tags: dict[str, str], parameters: Mapping[str, str]) -> str:
        from mlflow.entities import Param

        tags = tags | {
            "graphtext.version": version("graphtext"),
            "graphtext.format_version": str(FORMAT_VERSION),
        }
        run_id: str = self._client.create_run(
            self._experiment, tags=tags, run_name=name
        ).info.run_id
        self._client.log_batch(run_id, params=[Param(*item) for item in parameters.items()])
        return run_id

    def _log(
        self,
        run_id: str,
        values: Mapping[str, Any],
        curves: Mapping[str, Sequence[float]] | None = None,
        tags: Mapping[str, str] | None = None,
    ) -> None:
        """Log the numbers among the nested `values`, and each curve with its epoch as the step."""
        from mlflow.entities import Metric, RunTag

        now = int(time.time() * 1000)
        points = [
            (name, value, 0) for name, value in flatten(values) if type(value) in (int, float)
        ]
        for name, curve in (curves or {}).items():
            points += [(name, value, epoch) for epoch, value in enumerate(curve, 1)]
        self._client.log_batch(
            run_id,
            metrics=[Metric(name, value, now, step) for name, value, step in points],
            tags=[RunTag(*item) for item in (tags or {}).items()],
        )


def _prefixed(
    prefix: str, values: Mapping[str, Any], without: Sequence[str] = ()
) -> dict[str, Any]:
    return {f"{prefix}.{name}": value for name, value in values.items() if name not in without}
