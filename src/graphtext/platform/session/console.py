"""What a run prints before, between and after its stages."""

import logging
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ...reports.commands import Invocation
from ...reports.stamp import RUN_PLACEHOLDER, stamped
from ...reports.summary import findings, headline, no_parser_warning, recipe_line
from ...themes.description import theme_lines
from ..cache.runner import Stage
from ..cache.versions import VersionedFolder
from ..config.changes import changed_settings
from ..config.loader import ConfigLoader
from ..config.parameters import Parameters
from ..datasets import PageDataset
from .runs import FinishedRun

log = logging.getLogger(__name__)


def warn_of_settings(model: str, loader: ConfigLoader) -> None:
    """Warn, before any stage runs, of settings that will not do what the user may expect."""
    parameters = loader.parameters
    if model == "tensorgcn" and parameters.built_graphs != parameters.graphs:
        log.warning("%s", no_parser_warning(parameters.language))
    if model in ("linear", "blend") and (unread := loader.network_settings()):
        log.warning("Only --model tensorgcn reads %s. This model is %s.", ", ".join(unread), model)
    if parameters.ray.address and parameters.executor == "local":
        log.warning("ray.address is set, but the run is local. To use it, add executor=ray.")


def announce_result(
    run: FinishedRun, outputs: Mapping[str, Any], run_id: str | None, name_outputs: bool
) -> None:
    if reused := sum(seconds is None for seconds in run.stages.values()):
        log.info("Reused %d of %d stages from earlier runs.", reused, len(run.stages))
    if "metrics" in outputs:
        metrics = outputs["metrics"].load()
        lines = [recipe_line(metrics), headline(metrics), *findings(metrics)]
        log.info("\n%s", "\n".join(filter(None, lines)))
    for name, title, file in (("model", "Model: ", ""), ("report", "Report:", "/report.html")):
        if name_outputs and isinstance(dataset := outputs.get(name), VersionedFolder):
            place = f"{dataset.location}/{dataset.pinned}/{dataset.folder.name}"
            log.info("%s %s%s", title, place, file)
    if name_outputs and "themes" in outputs and "themed_rows" in outputs:
        log.info("\n%s", "\n".join(theme_lines(outputs["themes"].load())))
        log.info("Rows with their themes: %s", getattr(outputs["themed_rows"], "location", ""))
    if location := getattr(outputs.get("labelled_texts"), "location", None):
        log.info("Labelled rows: %s", location)
    if run_id:
        log.info("MLflow run %s; `graphtext mlflow` shows it.", run_id)


def stamp_report(
    report: Any, run_id: str | None, parameters: Parameters, model: str, folder: Path | None
) -> None:
    """Save the report again with this run's id, settings and paths, even if it was reused."""
    if isinstance(report, PageDataset) and RUN_PLACEHOLDER in (page := report.load()):
        changed = changed_settings(parameters, model)
        split = [f"{name}={value}" for name, value in changed.items() if name.startswith("split.")]
        flags = {
            "test": parameters.test,
            "language": changed.get("language"),
            "out_of_scope": parameters.out_of_scope,
            "balanced": parameters.training.class_weight == "balanced" or None,
            "params": ",".join(split),
        }
        invocation = Invocation(str(folder or "MODEL"), parameters.corpus, parameters.read, flags)
        report.save(stamped(page, run_id, changed, invocation))


def announce_stage(stage: Stage) -> None:
    """Say what a stage found, whether it was computed or reused. Details need --verbose."""
    for line in _main_findings(stage.outputs):
        log.info("%s", line)
    if log.isEnabledFor(logging.DEBUG):
        for line in _details(stage.outputs):
            log.debug("  %s", line)


def _main_findings(outputs: Mapping[str, Any]) -> Iterator[str]:
    if dataset := outputs.get("corpus_summary"):
        corpus = dataset.load()
        sizes = ", ".join(f"{rows:,} {name}" for name, rows in corpus["documents"].items() if rows)
        yield f"{corpus['name']}: {sizes} (test split: {corpus['split']})"
        yield from (f"  {note}" for note in corpus["notes"])
    if dataset := outputs.get("tuning"):
        yield f"Chose {dataset.load().chosen}"
    if (dataset := outputs.get("graph_summary")) and (graph := dataset.load()).get("cut_documents"):
        yield f"{graph['cut_documents']:,} documents cut to {graph['longest']} tokens"


def _details(outputs: Mapping[str, Any]) -> Iterator[str]:
    if dataset := outputs.get("parse_summary"):
        parses = dataset.load()
        yield f"{parses['dependencies']:,} dependencies, from {parses['parser']}"
    if dataset := outputs.get("vector_summary"):
        words, text = (f"{dataset.load()[f'{unit}_coverage']:.1%}" for unit in ("word", "token"))
        yield f"{words} of the words, and {text} of the running text, have a pretrained vector"
    if (dataset := outputs.get("lstm_history")) and (fair := dataset.load().get("fair_accuracy")):
        yield f"LSTM validation accuracy {fair[-1]:.2%}"
    if (dataset := outputs.get("knn_document_graph")) and (edges := dataset.load().adjacency).nnz:
        yield f"{edges.shape[0]:,} documents, {edges.nnz // 2:,} edges"
    if dataset := outputs.get("graph_summary"):
        graph = dataset.load()
        edges = ", ".join(f"{count:,} {name}" for name, count in graph["edges"].items())
        yield f"{graph['words']:,} words; edges: {edges}"
        if "unseen_test_words" in graph:
            yield f"{graph['unseen_test_words']:,} words of the test set are not in training"
