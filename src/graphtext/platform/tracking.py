"""A run's record in MLflow. A reused stage is recorded as fully as a computed one."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from graphtext.core.files import files_under
from graphtext.pipelines.parameters import Parameters
from graphtext.platform.datasets import FileDataset, ModelDataset, PageDataset
from graphtext.platform.mlflow_run import FORMAT_VERSION as FORMAT_VERSION
from graphtext.platform.mlflow_run import Run
from graphtext.platform.mlflow_store import connect, import_mlflow, store_name
from graphtext.platform.outbox import Outbox, status_of
from graphtext.platform.reuse import Stage
from graphtext.platform.serving import export_model, upload_model
from graphtext.platform.storage import Storage
from graphtext.platform.versions import VersionedFolder, digest

NOT_METRICS = ("format_version", "per_class", "unseen_labels")
RESULT = "graphtext.result"
SCORES = ("accuracy", "micro_f1", "macro_f1")


@dataclass
class Nesting:
    """Where the next tracked run goes. `run` is that run, once it has begun."""

    parent: Run
    name: str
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
        tracker = Tracker(outbox, None, model, parameters, note)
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
    token = _checking.set(True)
    try:
        run(*arguments)
    except _Checked as stop:
        parameters: Parameters = stop.args[0]
        return parameters
    finally:
        _checking.reset(token)
    raise RuntimeError(f"{run} opened no run.")


@contextmanager
def parent_run(storage: Storage, name: str, key: str) -> Iterator[Run]:
    """Open a run to nest others under, or open again the one that had the same `key`."""
    run = Run(_outbox(storage), name)
    with storage.running() as note, _ending(run, note, closes=True):
        run.start({"graphtext.key": key}, resume=True)
        run.send(lambda _, run_id: note.write_text(run_id, encoding="utf-8"))
        yield run


@contextmanager
def nested_under(parent: Run, name: str) -> Iterator[Nesting]:
    """Make a run that starts in this block a child of `parent`, called `name`.

    If it reuses every stage of a finished child with the same parameters, that child stands for it.
    """
    nesting = Nesting(parent, name)
    token = _nesting.set(nesting)
    try:
        yield nesting
    finally:
        _nesting.reset(token)


def _outbox(storage: Storage) -> Outbox:
    uri = import_mlflow(storage.data)
    remote = not uri.startswith(("sqlite:", "file:")) and ("://" in uri or uri == "databricks")
    outbox = Outbox(lambda: connect(storage.data, uri), store_name(storage.data), remote)
    killed: list[str] = []

    def fail_killed_runs() -> None:
        killed.extend(storage.abandoned())
        for run_id in killed:
            try:
                outbox.client.set_terminated(run_id, "FAILED")
                outbox.client.set_tag(run_id, "error", "The run was killed, or could not write.")
            except Exception as error:
                if status_of(error) not in (400, 404):  # it may be in another store, or deleted
                    raise

    outbox.put(fail_killed_runs)
    outbox.flush(3 if remote else 120)  # a new local store takes a while to make its tables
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
    ) -> None:
        self._waits, self._note = not isinstance(client, Outbox), note
        if self._waits:
            outbox = Outbox(lambda: (client, str(experiment)), "MLflow store", remote=True)
        else:
            outbox = client
        self._parameters = {"pipeline": model, **parameters.used_by(model)}
        self._histories: dict[int, Mapping[str, Sequence[float]]] = {}
        self._versions: dict[str, str] = {}
        # The reused stages of a nested run, which may yet prove to be on record.
        self._held: list[Stage] | None = None
        if nesting := _nesting.get():
            self.run = nesting.run = Run(outbox, nesting.name, nesting.parent)
            self._held = []
        else:
            self.run = Run(outbox, f"{Path(parameters.corpus).name} {model} {parameters.recipe}")
            self._start()
            outbox.flush(None if self._waits else 3)

    @property
    def run_id(self) -> str | None:
        """None if no run could be opened."""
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
        result = digest([repr(self._parameters), self._versions])
        if self._held is not None:
            self._stop_holding({RESULT: result} if finished else None)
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
        self.run.log(parameters=self._parameters)

    def _record(self, stage: Stage) -> None:
        tags = {f"stage.{stage.name}": "reused" if stage.reused else "computed"}
        self.run.log({f"seconds.{stage.name}": stage.seconds}, tags=tags | _versions(stage))
        self.run.log(stage.numbers)
        for name, dataset in stage.outputs.items():
            try:
                self._record_output(name, dataset)
            except Exception as error:  # such as a user's own data under one of our names
                self.run.outbox.lose(error)

    def _record_output(self, name: str, dataset: Any) -> None:
        run = self.run
        if isinstance(dataset, FileDataset):
            folder, place = dataset.folder, None if isinstance(dataset, PageDataset) else "plots"
            run.send(lambda client, run_id: client.log_artifacts(run_id, str(folder), place))
        elif name == "model" and isinstance(dataset, ModelDataset):
            self._record_model(dataset.folder)
        elif name == "report" and isinstance(page := dataset.load(), str | bytes):
            text = page if isinstance(page, str) else page.decode(errors="replace")
            file = "report.html" if text.lstrip().startswith("<") else "report.txt"
            run.send(lambda client, run_id: client.log_text(run_id, text, file))
        elif name == "lstm_history":
            run.log(curves=_prefixed("lstm.epoch", dataset.load()))
        elif name == "graph_summary":
            run.log({"graph": dataset.load()})
        elif name == "validation" and isinstance(scores := dataset.load(), Mapping):
            run.log({"validation": {key: scores.get(key) for key in ("accuracy", "log_loss")}})
        elif name == "fits" and (fits := getattr(dataset.load(), "seeds", None)):
            self._histories = {fit.seed: fit.history for fit in fits}
            run.log(curves=fits[0].history)
        elif name == "tuning" and hasattr(tuning := dataset.load(), "trials"):
            self._record_trials(tuning)
        elif name == "metrics" and isinstance(metrics := dataset.load(), Mapping):
            self._record_metrics(metrics)

    def _record_model(self, folder: Path) -> None:
        exported, outbox = export_model(folder), self.run.outbox

        def upload(client: Any, run_id: str) -> None:
            if not upload_model(Path(exported.name), client, outbox.experiment, run_id):
                outbox.tell("is older than MLflow 3, so the model is among the run's artifacts.")

        self.run.send(upload, sum(file.stat().st_size for file in files_under(folder)))
        outbox.put(exported.cleanup)

    def _record_trials(self, tuning: Any) -> None:
        self.run.log(_prefixed("chosen", asdict(tuning.chosen), ["graph_weight"]))
        for number, trial in enumerate(tuning.trials, 1):
            scores = asdict(trial)
            parameters = {"trial": scores.pop("candidate")}
            tags = {"chosen": trial.candidate == tuning.chosen}
            self.run.log_child(f"trial {number}", scores, tags=tags, parameters=parameters)

    def _record_metrics(self, metrics: Mapping[str, Any]) -> None:
        scores = {k: v for k, v in metrics.items() if k not in (*NOT_METRICS, "graph", "tuning")}
        self.run.log(scores, tags={"setting": metrics["setting"]} if "setting" in metrics else {})
        self.run.send(lambda client, run_id: client.log_dict(run_id, metrics, "metrics.json"))
        seeds = metrics.get("seeds")
        if not (seeds and isinstance(seeds, list) and isinstance(seeds[0], Mapping)):
            return
        self.run.log(_prefixed("chosen", seeds[0], without=("seed", *SCORES)))
        for result in seeds if len(seeds) > 1 else ():
            chosen = _prefixed("chosen", result, without=("seed", *SCORES))
            self.run.log_child(
                f"seed {result['seed']}",
                {name: result.get(name) for name in SCORES} | chosen,
                curves=self._histories.get(result["seed"]),
                parameters=self._parameters | {"seed": result["seed"], "seeds": 1},
            )


def _versions(stage: Stage) -> dict[str, str]:
    return {
        f"version.{name}": str(dataset.pinned)
        for name, dataset in stage.outputs.items()
        if isinstance(dataset, VersionedFolder)
    }


def _prefixed(
    prefix: str, values: Mapping[str, Any], without: Sequence[str] = ()
) -> dict[str, Any]:
    return {f"{prefix}.{name}": value for name, value in values.items() if name not in without}
