"""One run, whether `kedro run` or `graphtext train` started it."""

import logging
from typing import Any

from kedro.framework.project import pipelines
from kedro.framework.session import KedroSession
from kedro.runner import SequentialRunner

from graphtext.core.errors import GraphtextError
from graphtext.core.progress import show_progress
from graphtext.pipelines.parameters import Parameters
from graphtext.pipelines.registry import create_pipelines, model_named
from graphtext.platform.executor import chosen_executor
from graphtext.platform.failures import one_message
from graphtext.platform.reuse import ReusingRunner, Stage
from graphtext.platform.storage import Storage
from graphtext.platform.tracking import tracked
from graphtext.platform.versions import VersionedFolder
from graphtext.reports.summary import findings, headline, no_parser

log = logging.getLogger(__name__)


class Session(KedroSession):
    """Fits the pipeline to the parameters, reuses finished stages, and records the run.

    After `run`, `outputs` has each dataset, pinned to the version that this run used, and
    `seconds` what computing each stage took, in whichever run did.
    """

    outputs: dict[str, VersionedFolder]
    seconds: dict[str, float]
    names_outputs = True  # off for a caller that copies them somewhere handier

    def run(  # type: ignore[override]
        self,
        pipeline_name: str | None = None,
        pipeline_names: list[str] | None = None,
        runner: Any = None,
        **slicing: Any,
    ) -> dict[str, Any]:
        show_progress()
        self.outputs, self.seconds = {}, {}
        names = [pipeline_name] if pipeline_name else pipeline_names or ["__default__"]
        with one_message():
            parameters: Parameters = self._get_config_loader().parameters  # type: ignore[attr-defined]
            _check_request(names, runner, parameters)
            model = model_named(names[0])

            # Kedro's registry knows nothing of a run. Loading the catalog checks against it too.
            pipelines.set_requested(names)
            pipelines.update(create_pipelines(parameters, test_set_given=True))
            corpus = self.load_context().catalog.load("corpus")
            pipelines.update(create_pipelines(parameters, corpus.has_test_set))
            if model != "contexting" and parameters.built_graphs != parameters.graphs:
                log.warning("%s", no_parser(parameters.language))

            storage = Storage(self._project_path / "data")
            with (
                chosen_executor(parameters),
                tracked(storage, model, parameters) as tracker,
                one_message(),
            ):

                def on_stage(stage: Stage) -> None:
                    self.outputs |= stage.outputs
                    self.seconds[stage.name] = stage.seconds
                    tracker.record(stage)
                    _announce(stage)

                runner = ReusingRunner(
                    pipelines[model], storage, parameters.reuse, corpus, on_stage
                )
                result = super().run(pipeline_names=names, runner=runner, **slicing)
        self._conclude(tracker.run_id)
        return result

    def _conclude(self, run_id: str) -> None:
        if "metrics" in self.outputs:
            metrics = self.outputs["metrics"].load()
            log.info("\n%s", "\n".join([headline(metrics), *findings(metrics)]))
        if "report" in self.outputs and self.names_outputs:
            log.info("Model:  %s", self.outputs["model"].folder)
            log.info("Report: %s", self.outputs["report"].folder / "report.html")
        log.info("MLflow run %s; `graphtext mlflow` shows it.", run_id)


def _check_request(names: list[str], runner: Any, parameters: Parameters) -> None:
    if not parameters.split.test_fraction:
        raise GraphtextError(
            "split.test_fraction=0 leaves no test set to score. Raise it: with refit_on_all=true "
            "the saved model still learns from every row, and a given test set overrides it."
        )
    if len(names) > 1:
        raise GraphtextError(f"A run trains one model. Run {' and '.join(names)} one at a time.")
    if runner is not None and type(runner) is not SequentialRunner:
        raise GraphtextError(
            f"{type(runner).__name__} cannot reuse or track stages. Drop --runner: each stage "
            "uses every core by itself."
        )
    if parameters.ray.address and parameters.executor == "local":
        log.warning("ray.address is set, but the run is local. To use it, add executor=ray.")
    if parameters.device.startswith("cuda"):
        from graphtext.core.devices import resolve_device

        resolve_device(parameters.device)


def _announce(stage: Stage) -> None:
    """Say what a stage found, whether it was computed or reused."""
    if dataset := stage.outputs.get("corpus_summary"):
        corpus = dataset.load()
        sizes = ", ".join(f"{rows:,} {name}" for name, rows in corpus["documents"].items() if rows)
        for line in (
            f"{corpus['name']}: {sizes} (test split: {corpus['split']})",
            *corpus["notes"],
        ):
            log.info("  %s", line)
    if dataset := stage.outputs.get("parse_summary"):
        parses = dataset.load()
        log.info("  %s dependencies, from %s", f"{parses['dependencies']:,}", parses["parser"])
    if dataset := stage.outputs.get("vector_summary"):
        vectors = dataset.load()
        log.info(
            "  %.1f%% of the words, and %.1f%% of the running text, have a pretrained vector",
            *(100 * vectors["word_coverage"], 100 * vectors["token_coverage"]),
        )
    if dataset := stage.outputs.get("lstm_history"):
        log.info(
            "  LSTM validation accuracy %.2f%%", 100 * max(dataset.load()["validation_accuracy"])
        )
    if dataset := stage.outputs.get("tuning"):
        log.info("  Chose %s", dataset.load().chosen)
    if dataset := stage.outputs.get("graph_summary"):
        graph = dataset.load()
        edges = ", ".join(f"{count:,} {name}" for name, count in graph["edges"].items())
        log.info("  %s words; edges: %s", f"{graph['words']:,}", edges)
        if "cut_documents" in graph:
            log.info(
                "  %s documents cut to %d tokens; %s words of the test set are not in training",
                *(
                    f"{graph['cut_documents']:,}",
                    graph["longest"],
                    f"{graph['unseen_test_words']:,}",
                ),
            )
