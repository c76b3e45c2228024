"""What a run says before, between and after its stages."""

import logging
from collections.abc import Mapping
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
    if (
        has_word_graphs
        and "graphs" in parameters.used_by(model)
        and parameters.built_graphs != parameters.graphs
    ):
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
        if "sampled" in parses:
            read = f"{parses['sampled']:,} of {parses['documents']:,}"
            log.info("  It read a sample of %s documents. parsing.budget=null reads all.", read)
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
    if (dataset := stage.outputs.get("knn_document_graph")) and (
        edges := dataset.load().adjacency
    ).nnz:
        log.info("  %s documents, %s edges", f"{edges.shape[0]:,}", f"{edges.nnz // 2:,}")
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
