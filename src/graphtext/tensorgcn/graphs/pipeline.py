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
from .preprocess import preprocess, preprocess_draft

DRAFT = "draft_"  # starts the names of the draft's stages and datasets. See `draft.py`

# A builder asks for its inputs by the names of its arguments.
BUILDER_INPUTS = {
    **{name: name for name in ("tokens", "texts", "dependencies", "word_vectors", "lstm")},
    "device": "params:device",
}


def graph_stages(parameters: WordGraphParameters, names: Sequence[str]) -> Pipeline:
    """Return the stages that build the word graphs `names`, and all that a builder may read."""
    documents, draft = ["texts", LABELS, "params:tokens"], draft_prefix(parameters)
    parser = [f"params:{name}" for name in ("parser", "parsers", "parsing", "language", "device")]
    parsed = ["texts", "parser", "params:parsing.most_failures"]
    vectors = ["params:vectors", "params:language"]
    lstm = [f"{draft}tokens", f"{draft}word_vectors", "texts", LABELS]
    lstm += ["params:lstm", "params:device"]
    nodes = [
        Node(preprocess, [*documents, "params:transductive"], "tokens", name="preprocess"),
        Node(preprocess_draft, documents, f"{DRAFT}tokens", name=f"{DRAFT}preprocess"),
        Node(choose_parser, parser, "parser", name="choose_parser"),
        Node(parse, parsed, "dependencies", name="parse"),
        Node(open_vectors, vectors, "vectors", name="choose_vectors"),
        Node(fit_lstm, lstm, ["lstm", "lstm_history"], name="train_lstm"),
    ]
    for prefix in prefixes(parameters):
        inputs, output = [f"{prefix}tokens", "vectors"], f"{prefix}word_vectors"
        nodes.append(Node(look_up_vectors, inputs, output, name=f"{prefix}look_up_vectors"))
        nodes += [_builder_node(parameters, name, prefix) for name in names]
    return Pipeline(nodes)


def draft_prefix(parameters: WordGraphParameters) -> str:
    """Return the prefix of the datasets that validation scores come from."""
    return "" if parameters.transductive else DRAFT


def prefixes(parameters: WordGraphParameters) -> set[str]:
    """Return a prefix for each set of graphs: the model's own, and any draft's."""
    return {"", draft_prefix(parameters)}


def packing_stage(parameters: WordGraphParameters, names: Sequence[str], prefix: str) -> Node:
    inputs = {"tokens": f"{prefix}tokens", "settings": "params:tensor", "labels": LABELS}
    inputs |= {"vectors": f"{prefix}word_vectors"} if parameters.uses_vectors else {}
    inputs |= {f"{name}_graph": f"{prefix}{name}_graph" for name in names}
    outputs = [f"{prefix}tensor", f"{prefix}graph_summary"]
    return Node(pack_tensor, inputs, outputs, name=f"{prefix}pack_tensor")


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


def _builder_node(parameters: WordGraphParameters, name: str, prefix: str) -> Node:
    path = parameters.builders[name]
    offered = {**BUILDER_INPUTS, "settings": f"params:{parameters.section_of(name)}"}
    offered |= {argument: f"{prefix}{argument}" for argument in ("tokens", "word_vectors")}
    wanted = required_arguments(name, path)
    if wanted[:1] != ["tokens"] or not set(wanted) <= set(offered):
        raise GraphtextError(
            f"builders.{name}={path} takes ({', '.join(wanted)}). A builder takes `tokens` "
            f"first, and then any of: {', '.join(list(offered)[1:])}."
        )
    builder = checked(name, import_object(path, f"builders.{name}"))
    inputs = [offered[argument] for argument in wanted]
    return Node(builder, inputs, f"{prefix}{name}_graph", name=f"{prefix}build_{name}_graph")
