from kedro.pipeline import Node, Pipeline

from graphtext.pipelines.parsing.nodes import choose_parser, parse


def create_pipeline() -> Pipeline:
    choice = ["params:parser", "params:parsers", "params:parsing"]
    return Pipeline(
        [
            Node(choose_parser, choice, "parser", name="choose_parser"),
            Node(parse, ["texts", "parser"], "dependencies", name="parse"),
        ]
    )
