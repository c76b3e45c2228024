"""The pipelines that `kedro viz` draws: the stages that a run took, and the others apart."""

import warnings
from collections.abc import Callable, Collection, Mapping
from functools import wraps
from typing import Any

from kedro.pipeline import Node, Pipeline

from ..config.registry import AUTO, DEFAULT
from ..session.planning import with_upstream
from ..session.runs import FinishedRun

NOT_RUN = " (not run)"


def draw(
    run: FinishedRun,
    registered: Mapping[str, Pipeline],
    models: Collection[str],
    is_versioned: Callable[[str], bool],
) -> dict[str, Pipeline]:
    """Return the run as the default, and each registered pipeline as the run took it, or apart.

    `registered` must be shaped by the run's parameters and corpus.
    """
    asked = Pipeline([])
    for name in run.pipelines:
        made, names = asked.all_outputs(), {node.name for node in asked.nodes}
        nodes = registered[name].nodes if name in registered else []
        asked += Pipeline([n for n in nodes if n.name not in names and made.isdisjoint(n.outputs)])
    whole = with_upstream(asked, [registered[name] for name in models])
    # The blend of an earlier release also ran TensorGCN's parser and LSTM.
    made, names = whole.all_outputs(), {node.name for node in whole.nodes}
    others = (n for n in registered[DEFAULT].nodes if n.name not in names)
    whole += Pipeline([node for node in others if made.isdisjoint(node.outputs)])
    ran = _taken(run, whole, is_versioned)

    named = {*run.pipelines, *[DEFAULT] * ("__default__" in run.pipelines)}
    drawn = {"__default__": Pipeline(ran.values())}
    for name, pipeline in registered.items():
        part = [ran[node] for node in pipeline.nodes if node in ran]
        if name in named or (name != AUTO and len(part) == len(pipeline.nodes)):
            drawn.setdefault(name, drawn["__default__"] if name == AUTO else Pipeline(part))
        else:
            drawn.setdefault(name, _apart(pipeline))
    return drawn


def datasets_of(pipeline: Pipeline) -> set[str]:
    return {n for n in pipeline.datasets() if n != "parameters" and not n.startswith("params:")}


def _taken(
    run: FinishedRun, whole: Pipeline, is_versioned: Callable[[str], bool]
) -> dict[Node, Node]:
    """Map each node that ran to how it is drawn.

    An earlier release had fewer stages and datasets. Those that its run lacks are bridged.
    """
    writers = {name: node for node in whole.nodes for name in node.outputs}

    def lacks(name: str) -> bool:
        return is_versioned(name) and name not in run.versions

    def sources(names: list[str]) -> list[str]:
        found = []
        for name in names:
            bridged = lacks(name) and name in writers
            found += sources(writers[name].inputs) if bridged else [name]
        return list(dict.fromkeys(found))

    ran = {}
    for node in whole.nodes:
        if node.name not in run.stages and (
            run.stages or run.versions.keys().isdisjoint(node.outputs)
        ):
            continue
        ran[node] = node.tag("reused") if run.stages.get(node.name, 0) is None else node
        if any(map(lacks, node.inputs + node.outputs)):
            outputs = [name for name in node.outputs if not lacks(name)] or None
            ran[node] = ran[node]._copy(
                func=_of_any_inputs(node.func), inputs=sources(node.inputs), outputs=outputs
            )
    # A node that only chooses a parser or an encoder is not a stage, and so is not on record.
    read = {name for node in ran.values() for name in node.inputs if not is_versioned(name)}
    return {writers[name]: writers[name] for name in read & writers.keys()} | ran


def _of_any_inputs(function: Callable[..., Any]) -> Callable[..., Any]:
    return wraps(function)(lambda *inputs: function(*inputs))


def _apart(pipeline: Pipeline) -> Pipeline:
    """Rename its datasets, since kedro-viz shows one preview for a name in every pipeline."""
    names = {name.partition("@")[0] for name in datasets_of(pipeline)}
    inputs = names & {name.partition("@")[0] for name in pipeline.inputs()}
    with warnings.catch_warnings():  # outer nodes read the `all_rows` namespace on purpose
        warnings.filterwarnings("ignore", "One or more dataset names contain")
        return Pipeline(
            pipeline,
            inputs={name: name + NOT_RUN for name in inputs},
            outputs={name: name + NOT_RUN for name in names - inputs},
        )
