from kedro.pipeline import Node, Pipeline

from graphtext.pipelines.subwords.nodes import (
    build_document_graphs,
    choose_encoder,
    summarise_graphs,
    tokenize_subwords,
)


def create_pipeline() -> Pipeline:
    return Pipeline(
        [
            Node(choose_encoder, "params:encoder", "encoder", name="choose_encoder"),
            Node(
                tokenize_subwords,
                ["texts", "encoder", "params:subwords", "params:tokens"],
                ["subword_reader", "subwords"],
                name="tokenize_subwords",
            ),
            Node(
                build_document_graphs,
                ["subwords", "params:document_graphs"],
                "document_graphs",
                name="build_document_graphs",
            ),
            Node(
                summarise_graphs,
                [
                    *("subword_reader", "subwords", "document_graphs"),
                    *("texts", "training_labels", "params:tokens"),
                ],
                "graph_summary",
                name="summarise_graphs",
            ),
        ]
    )
