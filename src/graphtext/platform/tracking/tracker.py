"""A run's record in MLflow. A reused stage is recorded as fully as a computed one."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ...core.files import files_under
from ...core.scoped import holding
from ...models.tasks import task_of_metrics
from ...reports.summary import recipe_line
from ..cache.runner import Stage
from ..cache.storage import Storage
from ..cache.versions import digest, pins_of
from ..config.changes import changed_settings
from ..config.parameters import Parameters
from ..datasets import FileDataset, ModelDataset, PageDataset
from ..mlflow_store import status_of, store_name, store_uri
from .mlflow_client import Client
from .mlflow_process import new_client
from .mlflow_run import FINISHED, VALIDATION, Run, as_text
from .mlflow_run import FORMAT_VERSION as FORMAT_VERSION
from .outbox import Outbox, patience
from .run_identity import DATA, Identity, describe_data, describe_source, model_name, shown

NOT_METRICS = ("format_version", "per_class", "unseen_labels", "departures")
CODE_SIZE = 30_000_000  # bytes that take as long to upload as the many files of a model's code
RESULT = "graphtext.result"
SCORES = ("accuracy", "micro_f1", "macro_f1")


@dataclass
class Nesting:
    """Where the next tracked run goes, and what sets it apart there. `run` is it, once begun."""

    parent: Run
    settings: Mapping[str, str]
    run: Run | None = None


_nesting: ContextVar[Nesting | None] = ContextVar("nesting", default=None)
_checking = ContextVar("checking", default=False)


class _Checked(BaseException):
    """Not an `Exception`, so that nothing on its way takes it for a failure."""


@contextmanager
def tracked(storage: Storage, model: str, parameters: Parameters) -> Iterator["Tracker"]:
    """Open a run of the pipeline `model`, and close it as finished, failed or killed.

    A store that fails gives a warning, never an error.
    """
    if _checking.get():
        raise _Checked(parameters)
    nesting = _nesting.get()
    outbox = nesting.parent.outbox if nesting else _outbox(storage)
    with storage.running() as note:
        tracker = Tracker(outbox, None, model, parameters, note, storage.data.parent)
        with _ending(tracker.run, note, closes=not nesting):
            try:
                yield tracker
            except BaseException:
                tracker.release(finished=False)
                raise
            tracker.release(finished=True)


def checked(run: Callable[..., object], *arguments: Any) -> Parameters:
    """Call `run`, and stop it where its record would begin: after its checks, before any stage.

    Return the parameters that it would have used.
    """
    try:
        with holding(_checking, True):
            run(*arguments)
    except _Checked as stop:
        parameters: Parameters = stop.args[0]
        return parameters
    raise RuntimeError(f"{run} opened no run.")


@contextmanager
def parent_run(storage: Storage, name: str, key: str) -> Iterator[Run]:
    """Open a run to nest others under, or open again the one that had the same `key`."""
    run = Run(_outbox(storage), name, source=describe_source(storage.data.parent))
    with storage.running() as note, _ending(run, note, closes=True):
        run.start({"graphtext.key": key}, resume=True)
        run.send(lambda _, run_id: note.write_text(run_id, encoding="utf-8"))
        yield run


def nested_under(parent: Run, settings: Mapping[str, str]) -> AbstractContextManager[Nesting]:
    """Make a run that starts in this block a child of `parent`, named after `settings`.

    If it reuses every stage of a finished child with the same parameters, that child stands for it.
    """
    return holding(_nesting, Nesting(parent, settings))


def _outbox(storage: Storage) -> Outbox:
    patience()  # a wrong value stops the run before anything is started
    data, uri, client = storage.data, store_uri(storage.data), new_client()
    remote = not uri.startswith(("sqlite:", "file:")) and ("://" in uri or uri == "databricks")
    outbox = Outbox(client, lambda: client.connect(data, uri), store_name(data), remote)
    killed: list[str] = []

    def fail_killed_runs() -> None:
        killed.extend(storage.abandoned())
        for run_id in killed:
            try:
                client.set_terminated(run_id, "FAILED")
                client.set_tag(run_id, "error", "The run was killed, or could not write.")
            except Exception as error:
                if status_of(error) not in (400, 404):  # it may be in another store, or deleted
                    raise

    outbox.put(fail_killed_runs)
    return outbox


@contextmanager
def _ending(run: Run, note: Path, closes: bool) -> Iterator[None]:
    status = "FINISHED"
    try:
        yield
    except BaseException as error:
        status = "FAILED" if isinstance(error, Exception) else "KILLED"
        run.log(tags={"error": str(error)[:1000]})
        raise
    finally:
        run.end(status)
        run.send(lambda *_: note.unlink(missing_ok=True) if run.ended else None)
        if closes:
            run.outbox.close(wait=status != "KILLED")
        elif status != "KILLED":
            run.outbox.flush()


class Tracker:
    """Records stages in a new run. `note` is a file that receives the run's id.

    `client` is an `Outbox`, or an MLflow client and its `experiment`, for which each call waits.
    """

    def __init__(
        self,
        client: Any,
        experiment: str | None,
        model: str,
        parameters: Parameters,
        note: Path | None = None,
        project: Path = Path(),
    ) -> None:
        self._waits, self._note = not isinstance(client, Outbox), note
        outbox = client
        if self._waits:
            outbox = Outbox(Client(client, str(experiment)), bool, "MLflow store", remote=True)
        self._parameters = {"pipeline": model, **parameters.used_by(model)}
        changed = changed_settings(parameters, model)
        self._identity = Identity(as_text(self._parameters), parameters.corpus, changed)
        self._curves: dict[int, dict[str, list[float]]] = {}  # by seed
        self._leading: list[str] = []
        self._refitted = False
        self._versions: dict[str, str] = {}
        # The reused stages of a nested run, which may yet prove to be on record.
        self._held: list[Stage] | None = None
        if nesting := _nesting.get():
            self.run = nesting.run = Run(outbox, shown(nesting.settings), nesting.parent)
            self._held = []
        else:
            self.run = Run(outbox, self._identity.name(), source=describe_source(project))
            self._start()
        if self._waits:  # nothing will say when the last stage is over
            self.run.lead_with()
            outbox.flush()

    @property
    def run_id(self) -> str | None:
        """Wait for the store to open the run. None if it does not."""
        self.run.outbox.wait_for(lambda: self.run.id)
        return self.run.id

    def record(self, stage: Stage) -> None:
        self._versions |= _versions(stage)
        if self._held is None:
            self._record(stage)
        else:
            self._held.append(stage)
            if not stage.reused:
                self._stop_holding(None)
        if self._waits:
            self.run.outbox.flush()
        self.run.outbox.warn()

    def release(self, finished: bool) -> None:
        """Send what is held, after the last stage."""
        self._versions.pop("version.report", None)  # it names its run, so no two are the same
        result = digest([repr(self._parameters), self._versions])
        if self._held is not None:
            self._stop_holding({RESULT: result} if finished else None)
        self.run.lead_with()
        if finished:  # a record with gaps must not stand for a later run
            outbox = self.run.outbox
            self.run.send(
                lambda client, run_id: outbox.lost or client.set_tag(run_id, RESULT, result)
            )

    def _stop_holding(self, same_as: Mapping[str, str] | None) -> None:
        held, self._held = self._held or [], None
        self._start(same_as)
        for stage in held:
            self._record(stage)

    def _start(self, same_as: Mapping[str, str] | None = None) -> None:
        self.run.start(same_as)
        if note := self._note:
            self.run.send(lambda _, run_id: note.write_text(run_id, encoding="utf-8"))
        self.run.log(parameters=self._parameters, tags=self._identity.tags)

    def _record(self, stage: Stage) -> None:
        tags = {f"stage.{stage.name}": "reused" if stage.reused else "computed"}
        self.run.log({f"seconds.{stage.name}": stage.seconds}, tags=tags | _versions(stage))
        self.run.log(stage.numbers)
        for name, dataset in stage.outputs.items():
            try:
                self._record_output(name, dataset, stage.outputs)
            except Exception as error:  # such as a user's own data under one of our names
                self.run.outbox.lose(error)

    def _record_output(self, name: str, dataset: Any, beside: Mapping[str, Any]) -> None:
        run = self.run
        if isinstance(dataset, FileDataset):
            folder, place = dataset.folder, None if isinstance(dataset, PageDataset) else "plots"
            run.send(lambda client, run_id: client.log_artifacts(run_id, str(folder), place))
        elif name == "model" and isinstance(dataset, ModelDataset):
            self._record_model(dataset)
        elif name == "corpus_summary" and {"texts", "answers"} <= pins_of(beside).keys():
            self._record_data(beside)
        elif name == "report" and isinstance(page := dataset.load(), str | bytes):
            text = page if isinstance(page, str) else page.decode(errors="replace")
            file = "report.html" if text.lstrip().startswith("<") else "report.txt"
            run.send(lambda client, run_id: client.log_text(run_id, text, file))
        elif name == "lstm_history":
            scores = (history := dataset.load())["validation_accuracy"]
            run.log(curves=_prefixed("lstm.epoch", _closed(history, scores.index(max(scores)) + 1)))
        elif name == "graph_summary":
            run.log({"graph": dataset.load()})
        elif name == "validation" and isinstance(scores := dataset.load(), Mapping):
            self._record_validation(scores)
        elif name == "fits" and (fits := getattr(dataset.load(), "seeds", None)):
            self._curves = {fit.seed: _closed(fit.history, fit.choices.epochs) for fit in fits}
            run.log(curves=self._curves[fits[0].seed])
        elif name == "tuning" and hasattr(tuning := dataset.load(), "trials"):
            self._record_trials(tuning)
        elif name == "metrics" and isinstance(metrics := dataset.load(), Mapping):
            self._record_metrics(metrics)

    def _record_data(self, outputs: Mapping[str, Any]) -> None:
        run, identity = self.run, self._identity
        dataset, identity.data = describe_data(identity.corpus, outputs)
        run.log_dataset(dataset)
        if run.parent is None:
            run.log(tags=identity.data)
            last = [FINISHED, f"tags.`{DATA}` LIKE '%'"]
            run.rename(lambda client: identity.name(client.find(last)))
        elif run.parent.dataset is None:
            run.parent.log_dataset(dataset)

    def _record_validation(self, scores: Mapping[str, Any]) -> None:
        self.run.log({"validation": {key: scores.get(key) for key in ("accuracy", "log_loss")}})
        if seeds := scores.get("seeds"):
            curves = self._curves.get(seeds[0]["seed"], {})
            curve = _ending_on(curves, seeds[0]["accuracy"])["validation_accuracy"]
            if curve != curves.get("validation_accuracy"):
                self.run.log({"validation_accuracy": curve[-1]}, step=len(curve))

    def _record_model(self, dataset: ModelDataset) -> None:
        run, identity = self.run, self._identity
        run.lead_with()
        scores = [run.points[n] for n in (*self._leading, VALIDATION[0]) if n in run.points]
        tags = {**run.source, **identity.tags}
        tags |= {"scores": "from before the refit"} if self._refitted else {}
        details = identity.parameters, as_text(tags), scores

        def upload(client: Any, run_id: str) -> None:
            if not client.log_model(run_id, dataset.folder, model_name(run.name), *details):
                run.outbox.tell(
                    "is older than MLflow 3, so the model is among the run's artifacts."
                )

        size = CODE_SIZE + sum(file.stat().st_size for file in files_under(dataset.folder))
        run.send(upload, size)
        run.send(lambda client, run_id: client.add_model_to_run(run_id, dataset.folder), size)

    def _record_trials(self, tuning: Any) -> None:
        self.run.log(_prefixed("chosen", asdict(tuning.chosen), ["graph_weight"]))
        first = asdict(tuning.trials[0].candidate) if tuning.trials else {}
        for number, trial in enumerate(tuning.trials, 1):
            scores = asdict(trial)
            tried, chosen = scores.pop("candidate"), trial.candidate == tuning.chosen
            differs = shown({name: value for name, value in tried.items() if value != first[name]})
            name = " ".join(filter(None, [f"trial {number}", differs, "(chosen)" * chosen]))
            self.run.log_child(name, scores, tags={"chosen": chosen}, parameters={"trial": tried})

    def _record_metrics(self, metrics: Mapping[str, Any]) -> None:
        scores = {k: v for k, v in metrics.items() if k not in (*NOT_METRICS, "graph", "tuning")}
        self.run.log(scores, tags={"setting": metrics["setting"]} if "setting" in metrics else {})
        if line := recipe_line(metrics):  # MLflow shows the note as the run's description
            self.run.log(tags={"recipe": line, "mlflow.note.content": line})
        self.run.send(lambda client, run_id: client.log_dict(run_id, metrics, "metrics.json"))
        seeds = metrics.get("seeds")
        if not (seeds and isinstance(seeds, list) and isinstance(seeds[0], Mapping)):
            return
        headline = list(task_of_metrics(metrics).headline)
        self._leading = [*headline, f"baseline.{headline[0]}"]
        self._refitted = bool(metrics.get("refit_on_all"))
        self.run.log(_prefixed("chosen", seeds[0], without=("seed", *SCORES)))
        self.run.lead_with(self._leading)
        for result in seeds if len(seeds) > 1 else ():
            chosen = _prefixed("chosen", result, without=("seed", *SCORES))
            curves = self._curves.get(result["seed"], {})
            self.run.log_child(
                f"seed {result['seed']}",
                {name: result.get(name) for name in SCORES} | chosen,
                self._leading,
                curves=_ending_on(curves, result.get("validation_accuracy")),
                parameters=self._parameters | {"seed": result["seed"], "seeds": 1},
            )


def _versions(stage: Stage) -> dict[str, str]:
    return {f"version.{name}": str(pin) for name, pin in pins_of(stage.outputs).items()}


def _closed(history: Mapping[str, Sequence[float]], epoch: int) -> dict[str, list[float]]:
    """MLflow lists a curve's last point, so each curve ends by repeating the chosen `epoch`."""
    return {name: [*curve, *curve[:epoch][-1:]] for name, curve in history.items()}


def _ending_on(curves: Mapping[str, list[float]], accuracy: Any) -> dict[str, list[float]]:
    """A blend's accuracy is not that of its network's best epoch, and a model may have none."""
    curve = curves.get("validation_accuracy", [])
    return {**curves, "validation_accuracy": curve + [accuracy] * (curve[-1:] != [accuracy])}


def _prefixed(
    prefix: str, values: Mapping[str, Any], without: Sequence[str] = ()
) -> dict[str, Any]:
    return {f"{prefix}.{name}": value for name, value in values.items() if name not in without}
