"""What a run says before, between and after its stages."""

import logging
from collections.abc import Iterator, Mapping
from typing import Any

from kedro.pipeline import Pipeline

from graphtext.pipelines.parameters import Parameters
from graphtext.platform.auto import hint
from graphtext.platform.changes import changed_settings
from graphtext.platform.datasets import PageDataset
from graphtext.platform.reuse import Stage
from graphtext.platform.versions import VersionedFolder
from graphtext.reports.stamp import PLACE, stamped
from graphtext.reports.summary import findings, headline, no_parser

log = logging.getLogger(__name__)


def warn_early(model: str, parameters: Parameters, pipeline: Pipeline | None = None) -> None:
    has_word_graphs = pipeline is None or "few_label_fit" not in pipeline.all_outputs()
    lacks_parser = parameters.built_graphs != parameters.graphs
    if lacks_parser and has_word_graphs and "graphs" in parameters.used_by(model):
        log.warning("%s", no_parser(parameters.language))
    if parameters.ray.address and parameters.executor == "local":
        log.warning("ray.address is set, but the run is local. To use it, add executor=ray.")


def conclude(
    outputs: Mapping[str, Any], run_id: str | None, name_outputs: bool, hints: bool = False
) -> None:
    if "metrics" in outputs:
        metrics = outputs["metrics"].load()
        log.info("\n%s", "\n".join([headline(metrics), *findings(metrics)]))
        if hints and (advice := hint(metrics)):
            log.info("%s", advice)
    for name, title, file in (("model", "Model: ", ""), ("report", "Report:", "/report.html")):
        if name_outputs and isinstance(dataset := outputs.get(name), VersionedFolder):
            place = f"{dataset.location}/{dataset.pinned}/{dataset.folder.name}"
            log.info("%s %s%s", title, place, file)
    if location := getattr(outputs.get("labelled_texts"), "location", None):
        log.info("Labelled rows: %s", location)
    if run_id:
        log.info("MLflow run %s; `graphtext mlflow` shows it.", run_id)


def name_report(report: Any, run_id: str | None, parameters: Parameters, model: str) -> None:
    """Save the dataset `report` again as this run's own, whichever run wrote it."""
    if isinstance(report, PageDataset) and PLACE in (page := report.load()):
        report.save(stamped(page, run_id, changed_settings(parameters, model)))


def announce(stage: Stage) -> None:
    """Say what a stage found, whether it was computed or reused."""
    for line in _findings(stage.outputs):
        log.info("  %s", line)


def _findings(outputs: Mapping[str, Any]) -> Iterator[str]:
    if dataset := outputs.get("corpus_summary"):
        corpus = dataset.load()
        sizes = ", ".join(f"{rows:,} {name}" for name, rows in corpus["documents"].items() if rows)
        yield f"{corpus['name']}: {sizes} (test split: {corpus['split']})"
        yield from corpus["notes"]
    if dataset := outputs.get("parse_summary"):
        parses = dataset.load()
        yield f"{parses['dependencies']:,} dependencies, from {parses['parser']}"
        if "sampled" in parses:
            read = f"{parses['sampled']:,} of {parses['documents']:,}"
            yield f"It read a sample of {read} documents. parsing.budget=null reads all."
    if dataset := outputs.get("vector_summary"):
        words, text = (f"{dataset.load()[f'{unit}_coverage']:.1%}" for unit in ("word", "token"))
        yield f"{words} of the words, and {text} of the running text, have a pretrained vector"
    if dataset := outputs.get("lstm_history"):
        yield f"LSTM validation accuracy {max(dataset.load()['validation_accuracy']):.2%}"
    if dataset := outputs.get("tuning"):
        yield f"Chose {dataset.load().chosen}"
    if (dataset := outputs.get("knn_document_graph")) and (edges := dataset.load().adjacency).nnz:
        yield f"{edges.shape[0]:,} documents, {edges.nnz // 2:,} edges"
    if dataset := outputs.get("graph_summary"):
        graph = dataset.load()
        edges = ", ".join(f"{count:,} {name}" for name, count in graph["edges"].items())
        yield f"{graph['words']:,} words; edges: {edges}"
        if "cut_documents" in graph:
            cut = f"{graph['cut_documents']:,} documents cut to {graph['longest']} tokens"
            yield f"{cut}; {graph['unseen_test_words']:,} words of the test set are not in training"
