"""The metrics, tags, artifacts and nested runs that a stage's outputs add to a run."""

import logging
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ...core.files import files_under
from ...models.tasks import task_of_metrics
from ...relations.reading import COLUMN_GRAPH, LINK_GRAPH
from ...reports.summary import recipe_line
from ..cache.versions import pins_of
from ..datasets import FileDataset, ModelDataset, PageDataset
from ..mlflow_store import cause_of
from .connection import StoreError
from .limits import as_text, valid_name
from .logged_model import log_model
from .metric_names import MetricNames
from .privacy import WITHHELD, files_may_quote, without_quotes
from .provenance import describe_data
from .run import FINISHED, VALIDATION_SCORES, Run, Write, newest_run
from .run_identity import DATA_TAG, Identity, PreviousRun, format_settings

log = logging.getLogger(__name__)

# Keys of metrics.json that are no metrics, or that their own stages have logged.
SKIPPED_KEYS = ("format_version", "per_class", "unseen_labels", "departures", "graph", "tuning")
SCORES = ("accuracy", "micro_f1", "macro_f1")
MODEL_CODE_SECONDS = 30  # allowed for uploading the many small files of a model's code
MIN_BYTES_PER_SECOND = 1e6  # of an upload

Curves = dict[str, list[float]]


class OutputLogger:
    """Logs each dataset that it knows by name or by type to `run`, and ignores the others."""

    def __init__(self, run: Run, identity: Identity, parameters: Mapping[str, Any]) -> None:
        self._run, self._identity, self._parameters = run, identity, parameters
        self._curves_by_seed: dict[int, Curves] = {}
        self._is_refit = False
        self._saved_seed = run  # the run with the saved model's own scores

    def log(self, outputs: Mapping[str, Any]) -> None:
        for name in outputs:
            try:
                self._log_output(name, outputs)
            except Exception as error:  # a user's own dataset may have one of our names
                log.warning("MLflow's record leaves out the dataset %s: %s.", name, cause_of(error))

    def _log_output(self, name: str, outputs: Mapping[str, Any]) -> None:
        run, dataset = self._run, outputs[name]
        if isinstance(dataset, PageDataset):
            folder = str(dataset.folder)
            run.originals.append(dataset.folder)
            self._send_page(name, lambda client, run_id: client.log_artifacts(run_id, folder))
        elif isinstance(dataset, FileDataset):
            folder = str(dataset.folder)
            run.send(lambda client, run_id: client.log_artifacts(run_id, folder, "plots"))
        elif name == "model" and isinstance(dataset, ModelDataset):
            self._log_model(dataset.folder)
        elif name == "corpus_summary" and {"texts", "answers"} <= pins_of(outputs).keys():
            self._log_corpus(outputs)
        elif name == "report" and isinstance(page := dataset.load(), str | bytes):
            text = page if isinstance(page, str) else page.decode(errors="replace")
            file = "report.html" if text.lstrip().startswith("<") else "report.txt"
            self._send_page(name, lambda client, run_id: client.log_text(run_id, text, file))
        elif name == "training_labels":
            run.names = MetricNames.of(dataset.load())
            if run.parent:  # a sweep, which logs its best point's scores
                run.parent.names = run.names
        elif name == "lstm_history":
            history = {k: v for k, v in dataset.load().items() if k != "fair_accuracy"}
            accuracies = history.get("validation_accuracy", [])
            best_epoch = accuracies.index(max(accuracies)) + 1 if accuracies else 0
            run.log(curves=_prefixed("lstm.epoch", _ending_on_epoch(history, best_epoch)))
        elif name == "graph_summary":
            run.log({"graph": dataset.load()})
        elif name.startswith((LINK_GRAPH, COLUMN_GRAPH)):
            run.log({name: dataset.load().summary()})
        elif name == "fits" and (fits := getattr(dataset.load(), "seeds", None)):
            for fit in fits:
                self._curves_by_seed[fit.seed] = _ending_on_epoch(fit.history, fit.choices.epochs)
            run.log(curves=self._curves_by_seed[fits[0].seed])
        elif name == "validation" and isinstance(scores := dataset.load(), Mapping):
            self._log_validation(scores)
        elif name == "tuning" and hasattr(tuning := dataset.load(), "trials"):
            self._log_trials(tuning)
        elif name == "metrics" and isinstance(metrics := dataset.load(), Mapping):
            self._log_metrics(metrics)

    def _send_page(self, name: str, upload: Write) -> None:
        """Queue the upload of a page that may quote rows. A remote store gets a tag instead."""

        def send(client: Any, run_id: str) -> None:
            if files_may_quote(client, run_id):
                upload(client, run_id)
            else:
                client.set_tag(run_id, valid_name(name), WITHHELD)

        self._run.send(send)

    def _log_corpus(self, outputs: Mapping[str, Any]) -> None:
        """Log the corpus as the run's dataset, and name the run, which needs the data's digest."""
        run, identity = self._run, self._identity
        dataset, identity.data_tags = describe_data(identity.corpus, outputs)
        run.log_dataset(dataset)
        if run.parent is None:
            run.log(tags=identity.data_tags)
            with suppress(StoreError):
                run.rename(identity.name(run.connection.call(self._previous_run)))
        elif run.parent.dataset is None:
            run.parent.log_dataset(dataset)

    def _previous_run(self, client: Any) -> PreviousRun | None:
        """Return the last finished run that read a corpus."""
        has_data = f"tags.`{DATA_TAG}` LIKE '%'"
        found = newest_run(client, self._run.connection.experiment_id, FINISHED, has_data)
        return (
            PreviousRun(found.info.run_name, found.data.params, found.data.tags) if found else None
        )

    def _log_validation(self, scores: Mapping[str, Any]) -> None:
        self._run.log({"validation": {key: scores.get(key) for key in ("accuracy", "log_loss")}})
        if seeds := scores.get("seeds"):
            curves = self._curves_by_seed.get(seeds[0]["seed"], {})
            curve = _ending_on_accuracy(curves, seeds[0]["accuracy"])["validation_accuracy"]
            if curve != curves.get("validation_accuracy"):
                self._run.log({"validation_accuracy": curve[-1]}, step=len(curve))

    def _log_model(self, folder: Path) -> None:
        run, identity = self._run, self._identity

        def upload(client: Any, run_id: str) -> None:
            scored = self._saved_seed
            latest = {point.key: point for point in scored.points}
            names = (*run.leading_metrics, *VALIDATION_SCORES)
            scores = [latest[name] for name in names if name in latest and scored.id]
            tags = {**run.source, **identity.tags, "run": run.name}
            if self._is_refit:
                tags["scores"] = "from before the refit"
            model = (folder, identity.parameters, as_text(tags))
            log_model(client, run_id, *model, scores, scored.id or run_id)

        size = sum(file.stat().st_size for file in files_under(folder))
        run.send(upload, extra_seconds=MODEL_CODE_SECONDS + size / MIN_BYTES_PER_SECOND)

    def _log_trials(self, tuning: Any) -> None:
        self._run.log(_prefixed("chosen", asdict(tuning.chosen), without=["graph_weight"]))
        first = asdict(tuning.trials[0].candidate) if tuning.trials else {}
        for number, trial in enumerate(tuning.trials, 1):
            scores = asdict(trial)
            settings = scores.pop("candidate")
            is_chosen = trial.candidate == tuning.chosen
            differing = {name: value for name, value in settings.items() if value != first[name]}
            words = [f"trial {number}", format_settings(differing), "(chosen)" if is_chosen else ""]
            child = self._nested_run(" ".join(filter(None, words)))
            child.log(scores, tags={"chosen": is_chosen}, parameters={"trial": settings})

    def _log_metrics(self, metrics: Mapping[str, Any]) -> None:
        run = self._run
        run.log({name: value for name, value in metrics.items() if name not in SKIPPED_KEYS})
        if "setting" in metrics:
            run.log(tags={"setting": metrics["setting"]})
        if line := recipe_line(metrics):  # MLflow shows the note as the run's description
            run.log(tags={"recipe": line, "mlflow.note.content": line})

        def upload(client: Any, run_id: str) -> None:
            sent = metrics if files_may_quote(client, run_id) else without_quotes(metrics)
            client.log_dict(run_id, sent, "metrics.json")

        run.send(upload)

        seeds = metrics.get("seeds")
        if not (seeds and isinstance(seeds, list) and isinstance(seeds[0], Mapping)):
            return  # these are a user's own metrics
        headline = list(task_of_metrics(metrics).headline)
        run.leading_metrics = [*headline, f"baseline.{headline[0]}"]
        self._is_refit = bool(metrics.get("refit_on_all"))
        run.log(_prefixed("chosen", seeds[0], without=("seed", *SCORES)))
        if len(seeds) > 1:
            children = [self._log_seed(result, metrics.get("baseline", {})) for result in seeds]
            self._saved_seed = children[0]

    def _log_seed(self, result: Mapping[str, Any], baseline: Mapping[str, Any]) -> Run:
        seed = result["seed"]
        scores = {name: result.get(name) for name in SCORES}
        scores["baseline"] = {name: baseline.get(name) for name in SCORES}
        scores["validation.accuracy"] = result.get("validation_accuracy")
        scores["validation.log_loss"] = result.get("validation_loss")
        curves = self._curves_by_seed.get(seed, {})
        child = self._nested_run(f"seed {seed}")
        child.leading_metrics = self._run.leading_metrics
        child.log(
            scores | _prefixed("chosen", result, without=("seed", *SCORES)),
            curves=_ending_on_accuracy(curves, result.get("validation_accuracy")),
            parameters={**self._parameters, "seed": seed, "seeds": 1},
        )
        return child

    def _nested_run(self, name: str) -> Run:
        """Return a new nested run, which is sent when its parent ends."""
        parent = self._run
        child = Run(parent.connection, f"{name} · {parent.name}", parent.source, parent)
        if parent.dataset:
            child.log_dataset(parent.dataset)
        return child


def _ending_on_epoch(history: Mapping[str, Sequence[float]], epoch: int) -> Curves:
    """Repeat the chosen `epoch` at the end of each curve, because MLflow lists the last point."""
    return {name: [*curve, *curve[:epoch][-1:]] for name, curve in history.items()}


def _ending_on_accuracy(curves: Curves, accuracy: Any) -> Curves:
    """End the validation curve on the model's own accuracy, which in a blend is no epoch's."""
    curve = curves.get("validation_accuracy", [])
    if curve[-1:] != [accuracy]:
        curve = [*curve, accuracy]
    return {**curves, "validation_accuracy": curve}


def _prefixed(
    prefix: str, values: Mapping[str, Any], without: Collection[str] = ()
) -> dict[str, Any]:
    return {f"{prefix}.{name}": value for name, value in values.items() if name not in without}
