import inspect
from collections.abc import Mapping

from kedro.pipeline import Node, Pipeline

from graphtext.core.errors import GraphtextError
from graphtext.core.imports import import_object
from graphtext.pipelines.graphs.nodes import checked, pack_tensor

# A builder asks for its inputs by the names of its arguments.
OFFERED = {
    **{name: name for name in ("tokens", "texts", "dependencies", "word_vectors", "lstm")},
    "device": "params:device",
}


def create_pipeline(
    builders: Mapping[str, str], settings: Mapping[str, str], vectors: bool = False
) -> Pipeline:
    """The mappings take a graph's name to its builder's import path, and its parameters' name.

    With `vectors`, the tensor holds the words' pretrained vectors too.
    """
    nodes = [_graph_node(name, path, settings[name]) for name, path in builders.items()]
    inputs = {"tokens": "tokens", "settings": "params:tensor", "labels": "training_labels"}
    inputs |= {"vectors": "word_vectors"} if vectors else {}
    inputs |= {f"{name}_graph": f"{name}_graph" for name in builders}
    outputs = ["tensor", "graph_summary"]
    return Pipeline([*nodes, Node(pack_tensor, inputs, outputs, name="pack_tensor")])


def required_arguments(name: str, path: str) -> list[str]:
    """Name what the builder of the graph `name`, at the import path `path`, asks for."""
    builder = import_object(path, f"builders.{name}")
    arguments = inspect.signature(builder).parameters.values() if callable(builder) else ()
    return [argument.name for argument in arguments if argument.default is argument.empty]


def _graph_node(name: str, path: str, settings: str) -> Node:
    builder = import_object(path, f"builders.{name}")
    offered = {**OFFERED, "settings": f"params:{settings}"}
    wanted = required_arguments(name, path)
    if wanted[:1] != ["tokens"] or not set(wanted) <= set(offered):
        raise GraphtextError(
            f"builders.{name}={path} takes ({', '.join(wanted)}). A builder takes `tokens` "
            f"first, and then any of: {', '.join(list(offered)[1:])}."
        )
    inputs = [offered[argument] for argument in wanted]
    return Node(checked(name, builder), inputs, f"{name}_graph", name=f"build_{name}_graph")
