"""The pipelines in Kedro's registry: graphtext's, shaped for a run, and the project's own."""

import pkgutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module
from importlib.util import find_spec

from kedro.framework import project
from kedro.pipeline import Pipeline

from ...core.errors import GraphtextError, suggest
from ...corpus.splits.folds import LabelRegime
from ...themes import pipeline as themes
from ..config.loader import ConfigLoader
from ..config.parameters import Parameters
from ..config.registry import AUTO, DEFAULT, create_pipelines, model_kinds
from ..project import find_root

_built_in: ContextVar[dict[str, Pipeline] | None] = ContextVar("pipelines", default=None)


@contextmanager
def pipelines_for(
    parameters: Parameters, test_set_given: bool, regime: LabelRegime = "many"
) -> Iterator[dict[str, Pipeline]]:
    """Register the pipelines for these parameters and this corpus. Yield the built-in ones."""
    ours = _built_in_pipelines(parameters, test_set_given, regime)
    token, registry = _built_in.set(ours), f"{project.PACKAGE_NAME}.pipeline_registry"
    project.pipelines.configure(registry)
    try:
        yield ours
    finally:
        _built_in.reset(token)
        project.pipelines.configure(registry)


def _built_in_pipelines(
    parameters: Parameters, test_set_given: bool, regime: LabelRegime
) -> dict[str, Pipeline]:
    discover = themes.stages(parameters.discover, parameters.blend.encoder)
    return {themes.DISCOVER: discover} | create_pipelines(parameters, test_set_given, regime)


def is_run_going_on() -> bool:
    return _built_in.get() is not None


def registered_pipelines() -> dict[str, Pipeline]:
    """Return the built-in pipelines, and those in the project's `pipelines` folder.

    Outside `pipelines_for`, the parameters in `conf` shape the built-in ones. The default pipeline
    is TensorGCN's, with each of the project's that needs no other model.
    """
    if (ours := _built_in.get()) is None:
        parameters = ConfigLoader(find_root() / "conf").unchecked
        ours = _built_in_pipelines(parameters, parameters.test is not None, "many")
    own, default = dict(_own_pipelines()), ours[DEFAULT]
    if taken := own.keys() & ours.keys() - {AUTO, themes.DISCOVER}:  # a project's own wins
        raise GraphtextError(f"graphtext has a pipeline called {min(taken)}. Rename yours.")
    elsewhere = set().union(*(p.all_outputs() for p in ours.values())) - default.all_outputs()
    for pipeline in own.values():
        apart = pipeline.all_outputs().isdisjoint(default.all_outputs())
        if apart and pipeline.inputs().isdisjoint(elsewhere):
            default += pipeline
    return ours | own | {"__default__": default}


def _own_pipelines() -> Iterator[tuple[str, Pipeline]]:
    """Unlike Kedro's `find_pipelines`, this finds them all even when a run names only one."""
    package = f"{project.PACKAGE_NAME or 'graphtext'}.pipelines"
    places = spec.submodule_search_locations if (spec := find_spec(package)) else []
    for _, name, is_folder in pkgutil.iter_modules(places):
        if is_folder and hasattr(module := import_module(f"{package}.{name}"), "create_pipeline"):
            yield name, module.create_pipeline()


def requested(names: Collection[str], parameters: Parameters) -> Pipeline:
    """Add up the registered pipelines with these names."""
    for name in names:
        if name not in project.pipelines:
            choices = suggest(name, project.pipelines.keys() - {"__default__"})
            raise GraphtextError(f"Unknown model or pipeline '{name}'. {choices}")
    models = {DEFAULT if name == "__default__" else name for name in names}
    if len(models := models & {*model_kinds(parameters), AUTO}) > 1:
        raise GraphtextError(
            f"A run trains one model. Run {' and '.join(sorted(models))} one at a time."
        )
    return sum((project.pipelines[name] for name in names), Pipeline([]))


def with_upstream(pipeline: Pipeline, models: list[Pipeline]) -> Pipeline:
    """Add the stages that write the pipeline's inputs, from the model that writes the most."""
    model = max(models, key=lambda model: len(model.all_outputs() & pipeline.inputs()))
    made, names = pipeline.all_outputs(), {node.name for node in pipeline.nodes}
    spare = [node for node in model.nodes if made.isdisjoint(node.outputs)]
    whole = pipeline + Pipeline([node for node in spare if node.name not in names])
    return whole.to_nodes(*names) if names else pipeline
