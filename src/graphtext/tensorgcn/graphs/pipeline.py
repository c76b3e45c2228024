"""The stages from texts to the graph tensor. The linear model and the blend use them too."""

from collections.abc import Sequence

from kedro.pipeline import Node, Pipeline

from ...core.errors import GraphtextError
from ...core.imports import import_object
from ...pipelines.kind import LABELS
from ...text.parsers.nodes import choose_parser, parse, summarise_parses
from ...text.vectors.sources import look_up_vectors, open_vectors, summarise_vectors
from ..parameters import WordGraphParameters
from .nodes import checked, fit_lstm, pack_tensor, required_arguments
from .preprocess import preprocess

# A builder asks for its inputs by the names of its arguments.
BUILDER_INPUTS = {
    **{name: name for name in ("tokens", "texts", "dependencies", "word_vectors", "lstm")},
    "device": "params:device",
}


def graph_stages(parameters: WordGraphParameters, names: Sequence[str]) -> Pipeline:
    """Return the stages that build the word graphs `names`, and all that a builder may read."""
    documents = ["texts", LABELS, "params:tokens", "params:transductive"]
    parser = [f"params:{name}" for name in ("parser", "parsers", "parsing", "language", "device")]
    parsed = ["texts", "parser", "params:parsing.most_failures"]
    vectors = ["params:vectors", "params:language"]
    lstm = ["tokens", "word_vectors", LABELS, "params:lstm", "params:device"]
    return Pipeline(
        [
            Node(preprocess, documents, "tokens", name="preprocess"),
            Node(choose_parser, parser, "parser", name="choose_parser"),
            Node(parse, parsed, "dependencies", name="parse"),
            Node(open_vectors, vectors, "vectors", name="choose_vectors"),
            Node(look_up_vectors, ["tokens", "vectors"], "word_vectors", name="look_up_vectors"),
            Node(fit_lstm, lstm, ["lstm", "lstm_history"], name="train_lstm"),
            *(_builder_node(parameters, name) for name in names),
        ]
    )


def packing_stage(parameters: WordGraphParameters, names: Sequence[str]) -> Pipeline:
    inputs = {"tokens": "tokens", "settings": "params:tensor", "labels": LABELS}
    inputs |= {"vectors": "word_vectors"} if parameters.uses_vectors else {}
    inputs |= {f"{name}_graph": f"{name}_graph" for name in names}
    return Pipeline([Node(pack_tensor, inputs, ["tensor", "graph_summary"], name="pack_tensor")])


def summary_stages(stages: Pipeline) -> Pipeline:
    """Return the stages that describe the parses and the word vectors, if `stages` make them."""
    parses = ["dependencies", "params:parser"]
    vectors = ["tokens", "word_vectors", "params:vectors"]
    nodes = [
        Node(summarise_parses, parses, "parse_summary", name="summarise_parses"),
        Node(summarise_vectors, vectors, "vector_summary", name="summarise_vectors"),
    ]
    available = stages.all_outputs() | stages.inputs()
    return Pipeline([node for node in nodes if available.issuperset(node.inputs)])


def _builder_node(parameters: WordGraphParameters, name: str) -> Node:
    path = parameters.builders[name]
    offered = {**BUILDER_INPUTS, "settings": f"params:{parameters.section_of(name)}"}
    wanted = required_arguments(name, path)
    if wanted[:1] != ["tokens"] or not set(wanted) <= set(offered):
        raise GraphtextError(
            f"builders.{name}={path} takes ({', '.join(wanted)}). A builder takes `tokens` "
            f"first, and then any of: {', '.join(list(offered)[1:])}."
        )
    builder = checked(name, import_object(path, f"builders.{name}"))
    inputs = [offered[argument] for argument in wanted]
    return Node(builder, inputs, f"{name}_graph", name=f"build_{name}_graph")
