import inspect
from collections.abc import Mapping

from kedro.pipeline import Node, Pipeline

from graphtext.core.errors import GraphtextError
from graphtext.core.imports import import_object
from graphtext.pipelines.graphs.nodes import checked, pack_tensor, pack_with_vectors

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
    pack, extra = (pack_with_vectors, ["word_vectors"]) if vectors else (pack_tensor, [])
    inputs = ["tokens", "params:tensor", "params:graphs", *extra, *(f"{n}_graph" for n in builders)]
    inputs.append("training_labels")
    return Pipeline([*nodes, Node(pack, inputs, ["tensor", "graph_summary"], name="pack_tensor")])


def _graph_node(name: str, path: str, settings: str) -> Node:
    builder = import_object(path, f"builders.{name}")
    offered = {**OFFERED, "settings": f"params:{settings}"}
    arguments = inspect.signature(builder).parameters.values() if callable(builder) else ()
    wanted = [argument.name for argument in arguments if argument.default is argument.empty]
    if wanted[:1] != ["tokens"] or not set(wanted) <= set(offered):
        raise GraphtextError(
            f"builders.{name}={path} takes ({', '.join(wanted)}). A builder takes `tokens` "
            f"first, and then any of: {', '.join(list(offered)[1:])}."
        )
    inputs = [offered[argument] for argument in wanted]
    return Node(checked(name, builder), inputs, f"{name}_graph", name=f"build_{name}_graph")
