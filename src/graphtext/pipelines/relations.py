"""The stages that add a user's links and columns to a model's text scores."""

from kedro.pipeline import Node, Pipeline

from ..corpus.table import ReadOptions
from ..models.scores import calibrate
from ..relations import reading
from ..relations.packing import pack_relations
from ..relations.summary import summarise_graphs
from ..relations.viewing import view_held_out_rows
from ..relations.weighing import weigh_graphs
from .binding import bound

SCORES = "related_scores"  # the text's scores, with the graphs' evidence
INPUTS, TABLES = "message_inputs", "message_tables"


def graph_inputs(options: ReadOptions) -> dict[str, str]:
    """Return the graphs' datasets, as the keyword inputs of a node."""
    return {dataset: dataset for dataset in reading.graph_datasets(options)}


def create_pipeline(options: ReadOptions, scores: str, outputs: set[str]) -> Pipeline:
    """Return the stages that write `related_scores`, `validation` and `model_relations`.

    Args:
        options: They name the links and the columns.
        scores: The dataset of the model's text scores.
        outputs: The datasets of the model's own stages. They include `message_tables`, and either
            `message_inputs` or `embeddings`. A refit has its own, under `all_rows`.
    """
    inputs = INPUTS if INPUTS in outputs else "embeddings"
    graphs, labels = graph_inputs(options), "training_labels"
    viewed = {"inputs": inputs, "tables": TABLES, "labels": labels, "cells": "row_cells", **graphs}
    weighed = [scores, "text_validation", "relation_views", labels, "params:training.class_weight"]
    weigh = bound(weigh_graphs, names=list(graphs))
    packed = {
        key: f"all_rows.{n}" if f"all_rows.{n}" in outputs else n for key, n in viewed.items()
    }
    packed |= {"texts": "texts", "weights": "relation_weights"}
    summarised = {"weights": "relation_weights", "labels": labels, **graphs}
    summarised |= {"link_summary": "link_summary"} if options.links else {}
    return _graph_stages(options) + Pipeline(
        [
            Node(calibrate, [scores, labels], "text_validation", name="calibrate"),
            Node(view_held_out_rows, viewed, "relation_views", name="view_held_out_rows"),
            Node(weigh, weighed, [SCORES, "validation", "relation_weights"], name="weigh_graphs"),
            Node(pack_relations, packed, "model_relations", name="pack_relations"),
            Node(summarise_graphs, summarised, "relation_summary", name="summarise_graphs"),
        ]
    )


def _graph_stages(options: ReadOptions) -> Pipeline:
    selected = ["corpus", "params:read", "params:test"]
    nodes = [Node(reading.select_cells, selected, "row_cells", name="select_cells")]
    if options.links:
        inputs = ["corpus_links", "row_cells", "params:read.encoding"]
        outputs = ["matched_links", "link_summary"]
        nodes.append(Node(reading.match_links, inputs, outputs, name="match_links"))
    for dataset, name in reading.graph_datasets(options).items():
        if dataset.startswith(reading.LINK_GRAPH):
            build, source = bound(reading.build_link_graph, name=name), "matched_links"
        else:
            build, source = bound(reading.build_column_graph, name=name), "row_cells"
        nodes.append(Node(build, source, dataset, name=f"build_{dataset}"))
    return Pipeline(nodes)
