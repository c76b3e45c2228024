"""One run, whether `kedro run` or `graphtext train` started it."""

import logging
import uuid
from contextlib import ExitStack
from typing import Any

from kedro.framework.project import settings
from kedro.framework.session import KedroSession
from kedro.pipeline import Pipeline
from kedro.runner import SequentialRunner

from ...core.errors import GraphtextError
from ...core.progress import show_progress
from ...corpus.sources import as_corpus
from ...corpus.splits.folds import LabelRegime, label_regime
from ..cache.ledger import Ledger
from ..cache.runner import ReusingRunner, Stage, replaced
from ..cache.storage import Storage
from ..cache.versions import VersionedFolder, pins_of
from ..config.parameters import Parameters
from ..config.registry import AUTO, DEFAULT, model_kinds
from ..failures import one_message
from ..project import check_layout
from ..tracking.tracker import tracked
from .auto import choose
from .console import announce, conclude, name_report, warn_early
from .executor import chosen_executor
from .planning import planned, requested, with_upstream
from .runs import LAST, FinishedRun, find_run, now, recorded

log = logging.getLogger(__name__)


class Session(KedroSession):
    """Fits the pipeline to the parameters, reuses finished stages, and records the run.

    After `run`, `outputs` has each dataset, pinned to the version that this run used, and
    `seconds` what computing each stage took, in whichever run did.
    """

    outputs: dict[str, Any]
    seconds: dict[str, float]
    names_outputs = True  # off for a caller that copies them somewhere handier

    def run(  # type: ignore[override]
        self,
        pipeline_name: str | None = None,
        pipeline_names: list[str] | None = None,
        runner: Any = None,
        load_versions: dict[str, str] | None = None,
        only_missing_outputs: bool = False,
        **slicing: Any,
    ) -> dict[str, Any]:
        show_progress()
        self.outputs, self.seconds, started = {}, {}, now()
        stages: dict[str, float | None] = {}
        names = sorted([pipeline_name] if pipeline_name else pipeline_names or ["__default__"])
        with one_message():
            check_layout(self._project_path)
            _check_flags(runner, only_missing_outputs)
            chosen, corpus = self._choose(names) if AUTO in names else (None, None)
        names = [chosen or name if name == AUTO else name for name in names]
        title = "+".join(DEFAULT if name == "__default__" else name for name in names)
        storage = Storage(self._project_path / "data")
        with one_message(), ExitStack() as stack:
            loader: Any = self._get_config_loader()
            stack.enter_context(replaced(self, "_get_config_loader", lambda: loader))
            guess = loader.unchecked.test is not None  # whether the corpus has a test set
            shape: tuple[bool, LabelRegime] = guess, "many"
            ours = stack.enter_context(planned(loader.unchecked, guess))
            parameters: Parameters = loader.parameters
            models = list(model_kinds(parameters))

            # The corpus shapes the pipeline, so it is read first, from the run's own catalog.
            pipeline, context = requested(names, parameters), self.load_context()
            catalog: Any = context._get_catalog(
                settings.DATA_CATALOG_CLASS, self.session_id, load_versions
            )
            pinned = _pin_inputs(pipeline, catalog, parameters, storage, names == ["predict"])
            whole = pipeline if pinned else with_upstream(pipeline, [ours[m] for m in models])
            if corpus is None and "corpus" in whole.inputs():
                corpus = catalog.load("corpus")
            trains = "split" in {node.name for node in whole.nodes}
            if corpus is not None and trains:
                _check_training(parameters)
                read = as_corpus(corpus, parameters.read, parameters.test)
                shape = read.has_test_set, label_regime(read, parameters.split)
                if shape != (guess, "many"):
                    ours = stack.enter_context(planned(parameters, *shape))
                    pipeline = requested(names, parameters)
                    whole = with_upstream(pipeline, [ours[m] for m in models])
                warn_early(next((n for n in title.split("+") if n in models), title), loader)
            _check_slice(pipeline, whole, catalog, slicing)

            stack.enter_context(replaced(self, "load_context", lambda: context))
            stack.enter_context(replaced(context, "_get_catalog", lambda **_: catalog))
            stack.enter_context(chosen_executor(parameters))
            if trains:
                _check_device(parameters)
            tracker = stack.enter_context(tracked(storage, title, parameters))
            stack.enter_context(one_message())

            def on_stage(stage: Stage) -> None:
                self.outputs |= stage.outputs
                self.seconds[stage.name] = stage.seconds
                stages[stage.name] = None if stage.reused else stage.seconds
                if report := stage.outputs.get("report"):
                    name_report(report, tracker.run_id, parameters, title)
                tracker.record(stage)
                announce(stage)

            built_in = {node.name for name in models for node in ours[name].nodes}
            remote = parameters.intermediates
            runner = ReusingRunner(
                *(whole, storage, parameters.reuse, corpus, on_stage),
                ledger=Ledger(f"{remote}/ledger", loader.storage_options) if remote else None,
                own={node.name for node in whole.nodes} - built_in,
                is_async=getattr(runner, "_is_async", False),
            )
            result = super().run(
                pipeline_names=names, runner=runner, load_versions=load_versions, **slicing
            )
        with one_message():
            FinishedRun(
                tracker.run_id or uuid.uuid4().hex,
                (pinned.versions if pinned else {}) | pins_of(self.outputs),
                recorded(parameters, pinned, "predict" in names),
                [*names, AUTO] if chosen else names,
                *(shape, stages, started, now()),
            ).save(storage.data)
            conclude(self.outputs, tracker.run_id, self.names_outputs)
        return result

    def _choose(self, names: list[str]) -> tuple[str | None, Any]:
        """Take on the parameters that `auto` chooses. Return its model, and the corpus."""
        loader: Any = self._get_config_loader()
        with planned(loader.unchecked, loader.unchecked.test is not None) as ours:
            parameters: Parameters = loader.parameters
            requested(names, parameters)
            is_ours = requested([AUTO], parameters).nodes == ours[AUTO].nodes
            if not is_ours or AUTO in model_kinds(parameters):
                return None, None  # the project has its own of that name
            context = self.load_context()
            corpus = context._get_catalog(settings.DATA_CATALOG_CLASS).load("corpus")
            choice = choose(as_corpus(corpus, parameters.read, parameters.test), loader)
        choice.announce()
        self._store["runtime_params"] = choice.over(loader.runtime_params)
        return choice.model, corpus


def _pin_inputs(
    pipeline: Pipeline, catalog: Any, parameters: Parameters, storage: Storage, predicts: bool
) -> FinishedRun | None:
    """Hold the pipeline's inputs to a finished run's versions, if that is asked for."""
    inputs = [name for name in pipeline.inputs() if isinstance(catalog.get(name), VersionedFolder)]
    if not (inputs and (parameters.from_run or predicts)):
        return None
    run = find_run(storage.data, parameters.from_run or LAST, trained=predicts)
    versions = {}
    for name in inputs:
        if version := catalog[name].pinned or (run and run.versions.get(name)):
            catalog[name].hold(version)
            versions[name] = version
        else:
            fix = "name a model with predict.model" if predicts else "drop from_run"
            cause = f"The run {run.id} did not write" if run else "No finished run has written"
            raise GraphtextError(f"{cause} `{name}`. Train a model first, or {fix}.")
    return FinishedRun("", versions, run.parameters if run else {})


def _check_flags(runner: Any, only_missing_outputs: bool) -> None:
    if runner is not None and type(runner) is not SequentialRunner:
        raise GraphtextError(
            f"{type(runner).__name__} cannot reuse or track stages. Drop --runner: each stage "
            "uses every core by itself."
        )
    if only_missing_outputs:
        raise GraphtextError(
            "--only-missing-outputs would take outputs of other parameters or data as done. "
            "Drop it: every run already computes only what is missing or out of date."
        )


def _check_training(parameters: Parameters) -> None:
    if not parameters.split.test_fraction:
        raise GraphtextError(
            "split.test_fraction=0 leaves no test set to score. Raise it: with refit_on_all=true "
            "the saved model still learns from every row, and a given test set overrides it."
        )


def _check_device(parameters: Parameters) -> None:
    if parameters.device.startswith("cuda"):
        from ...core.devices import resolve_device

        resolve_device(parameters.device)


def _check_slice(pipeline: Pipeline, whole: Pipeline, catalog: Any, flags: dict[str, Any]) -> None:
    if not pipeline.nodes:
        raise GraphtextError("The pipeline has no nodes. Add some to its create_pipeline.")
    flags = {"node_namespaces" if k == "namespaces" else k: value for k, value in flags.items()}
    try:
        needed = whole.to_nodes(*(node.name for node in pipeline.filter(**flags).nodes))
    except ValueError as error:
        raise GraphtextError(
            f"{str(error).rstrip('.')}. `kedro registry describe NAME` lists a pipeline's nodes."
        ) from None
    if missing := sorted(name for name in needed.inputs() if name not in catalog):
        raise GraphtextError(
            f"No node writes {', '.join(missing)}. Add each to conf/base/catalog.yml or to the "
            "parameters, or run it with the pipeline that writes it: --pipelines=A,B."
        )
