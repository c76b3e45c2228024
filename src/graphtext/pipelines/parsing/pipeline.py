from kedro.pipeline import Node, Pipeline

from graphtext.pipelines.parsing.nodes import choose_parser, parse, summarise_parses


def create_pipeline() -> Pipeline:
    choice = [f"params:{name}" for name in ("parser", "parsers", "parsing", "language", "device")]
    inputs = ["texts", "parser", "params:parsing.most_failures"]
    return Pipeline(
        [
            Node(choose_parser, choice, "parser", name="choose_parser"),
            Node(parse, inputs, "dependencies", name="parse"),
        ]
    )


def create_summary_pipeline() -> Pipeline:
    inputs = ["dependencies", "params:parser"]
    return Pipeline([Node(summarise_parses, inputs, "parse_summary", name="summarise_parses")])
