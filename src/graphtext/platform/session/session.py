"""One run, whether `kedro run` or `graphtext train` started it."""

import uuid
from pathlib import Path
from typing import Any

from kedro.framework.session import KedroSession
from kedro.runner import SequentialRunner

from ...core.errors import GraphtextError
from ...core.progress import show_progress
from ...core.temporary import clear_abandoned_folders
from ..cache.ledger import Ledger
from ..cache.runner import ReusingRunner, Stage
from ..cache.storage import Storage
from ..cache.versions import pins_of
from ..failures import one_message
from ..project import check_layout
from ..tracking.tracker import tracked
from .console import announce_result, announce_stage, stamp_report
from .executor import chosen_executor
from .plan import RunPlan, plan_run
from .registered import pipelines_for
from .runs import FinishedRun, now, parameters_to_record


class Session(KedroSession):
    """Fits the pipeline to the parameters and the corpus, reuses stages, and records the run.

    Attributes:
        outputs: After `run`, each dataset that it wrote or reused, pinned to that version.
        seconds: After `run`, the time that each stage took, in whichever run computed it.
        names_outputs: Whether to print where the model and the report are.
        model_folder: Where the caller will copy the model, for the commands in the report.
    """

    outputs: dict[str, Any]
    seconds: dict[str, float]
    names_outputs = True
    model_folder: Path | None = None
    _plan: RunPlan | None = None

    def load_context(self) -> Any:
        """During a run, return the context that it was planned with."""
        return self._plan.context if self._plan else super().load_context()

    def run(  # type: ignore[override]
        self,
        pipeline_name: str | None = None,
        pipeline_names: list[str] | None = None,
        runner: Any = None,
        load_versions: dict[str, str] | None = None,
        only_missing_outputs: bool = False,
        **slicing: Any,
    ) -> dict[str, Any]:
        """Run pipelines, with the arguments of `KedroSession.run`."""
        show_progress()
        clear_abandoned_folders()
        self.outputs, self.seconds = {}, {}
        names = sorted([pipeline_name] if pipeline_name else pipeline_names or ["__default__"])
        with one_message():
            _check_flags(runner, only_missing_outputs)
            started, context = now(), self.load_context()
            check_layout(context.project_path)
            self._plan = plan = plan_run(context, names, load_versions or {}, slicing)
            try:
                with pipelines_for(plan.parameters, *plan.shape), chosen_executor(plan.parameters):
                    return self._run_plan(plan, runner or SequentialRunner(), slicing, started)
            finally:
                self._plan = None

    def _run_plan(
        self, plan: RunPlan, runner: SequentialRunner, slicing: dict[str, Any], started: str
    ) -> dict[str, Any]:
        parameters, storage = plan.parameters, Storage(plan.context.project_path / "data")
        stages: dict[str, float | None] = {}
        if plan.trains:
            _check_device(parameters.device)

        def on_stage(stage: Stage) -> None:
            self.outputs |= stage.outputs
            self.seconds[stage.name] = stage.seconds
            stages[stage.name] = None if stage.reused else stage.seconds
            if report := stage.outputs.get("report"):
                folder = self.model_folder or getattr(self.outputs.get("model"), "folder", None)
                stamp_report(report, tracker.run_id, parameters, plan.title, folder)
            tracker.record(stage)
            announce_stage(stage)

        remote, credentials = parameters.intermediates, plan.context.config_loader.storage_options
        reusing = ReusingRunner(
            runner,
            whole=plan.whole,
            storage=storage,
            ledger=Ledger(f"{remote}/ledger" if remote else str(storage.ledger), credentials),
            reuse=parameters.reuse,
            own_nodes=plan.own_nodes,
            loaded={} if plan.corpus is None else {"corpus": plan.corpus},
            pinned=plan.pinned.versions if plan.pinned else {},
            on_stage=on_stage,
        )
        # The inner `one_message` gives MLflow the same message as the user.
        with tracked(storage, plan.title, parameters) as tracker, one_message():
            result = super().run(
                pipeline_names=plan.names,
                runner=reusing,
                load_versions=plan.load_versions,
                **slicing,
            )
        run = FinishedRun(
            id=tracker.run_id or uuid.uuid4().hex,
            versions=(plan.pinned.versions if plan.pinned else {}) | pins_of(self.outputs),
            parameters=parameters_to_record(parameters, plan.pinned, "predict" in plan.names),
            pipelines=plan.recorded_names,
            shape=plan.shape,
            stages=stages,
            started=started,
            finished=now(),
        )
        run.save(storage.data)
        announce_result(run, self.outputs, tracker.run_id, self.names_outputs)
        return result


def _check_flags(runner: Any, only_missing_outputs: bool) -> None:
    if runner is not None and type(runner) is not SequentialRunner:
        raise GraphtextError(
            f"{type(runner).__name__} cannot reuse or track stages. Drop --runner: each stage "
            "uses every core by itself."
        )
    if only_missing_outputs:
        raise GraphtextError(
            "--only-missing-outputs would accept outputs that came from other parameters or data. "
            "Drop it: every run already computes only what is missing or out of date."
        )


def _check_device(device: str) -> None:
    """Refuse a GPU that is not there before the first stage, and not when training starts."""
    if device.startswith("cuda"):
        from ...core.devices import resolve_device

        resolve_device(device)
