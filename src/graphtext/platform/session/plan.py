"""Planning a run: which model it trains, which stages it needs, and which versions it reads."""

import logging
from dataclasses import dataclass
from typing import Any

from kedro.io import AbstractDataset
from kedro.pipeline import Pipeline

from ...core.errors import GraphtextError
from ...corpus.pile import as_pile
from ...corpus.sources import as_corpus
from ...corpus.splits.folds import LabelRegime, label_regime
from ...themes.pipeline import DISCOVER, OLD_PILE, PILE
from ..cache.versions import VersionedFolder
from ..config.parameters import Parameters
from ..config.registry import AUTO, DEFAULT, model_kinds
from .auto import choose, encoder_to_compare
from .console import warn_of_settings
from .context import Context
from .registered import pipelines_for, requested, with_upstream
from .relations import require_support, with_link_types
from .runs import LAST, FinishedRun, find_run

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RunPlan:
    """What a run will do.

    Attributes:
        context: Kedro's context, with any parameters that `auto` chose.
        names: The pipelines to run. `auto` is replaced by the model that it chose.
        recorded_names: `names`, and `auto` too if it chose the model.
        shape: Whether the corpus has a test set, and its label regime. They shape the pipelines.
        whole: The nodes of those pipelines, and the stages upstream that write their inputs.
        own_nodes: The names of the nodes that the project has added.
        corpus: The corpus, if it was read to make this plan.
        pinned: The finished run whose datasets are this one's inputs, if there is one.
        load_versions: The versions that the user named with --load-versions.
    """

    context: Context
    names: list[str]
    recorded_names: list[str]
    shape: tuple[bool, LabelRegime]
    whole: Pipeline
    own_nodes: set[str]
    corpus: Any
    pinned: FinishedRun | None
    load_versions: dict[str, str]

    @property
    def parameters(self) -> Parameters:
        return self.context.config_loader.parameters

    @property
    def title(self) -> str:
        return "+".join(DEFAULT if name == "__default__" else name for name in self.names)

    @property
    def trains(self) -> bool:
        return _trains(self.whole)


def plan_run(
    context: Context, names: list[str], load_versions: dict[str, str], slicing: dict[str, Any]
) -> RunPlan:
    """Plan a run of the pipelines `names`, and raise GraphtextError if it cannot work.

    The corpus decides some of the stages. So the pipelines are first built for a typical corpus,
    to see whether they read one, and then built again for the real one.
    """
    replayed = _replaying(context, names)
    context = replayed or context
    loader, recorded_names = context.config_loader, names
    shape: tuple[bool, LabelRegime] = (loader.unchecked.test is not None, "many")
    with pipelines_for(loader.unchecked, *shape) as built_in:
        parameters: Parameters = loader.parameters
        pipeline, catalog = requested(names, parameters), context.configured_catalog()
        is_auto = AUTO in names and _is_our_auto(built_in, parameters)
        pinned = None if is_auto else _pin_inputs(pipeline, catalog, context, load_versions, names)
        whole = pipeline if pinned else _with_upstream(pipeline, built_in, parameters)

    if PILE in whole.inputs():
        texts = _read_piles(catalog, whole, parameters)
        context = context.with_loader(loader.overridden(encoder_to_compare(texts, loader)))
        parameters = context.config_loader.unchecked

    corpus = None
    if is_auto or "corpus" in whole.inputs():
        corpus = _read_corpus(catalog, load_versions.get("corpus"))
    if corpus is not None and _trains(whole):
        _check_test_fraction(parameters)
        read = as_corpus(corpus, parameters.read, parameters.test)
        if parameters.read.has_relations:
            links = catalog.load("corpus_links") if parameters.read.links else None
            context = context.with_loader(loader := with_link_types(loader, read, links))
            parameters = loader.unchecked
        if is_auto:
            choice = choose(read, loader)
            choice.announce()
            context = context.with_loader(loader.overridden(choice.overrides))
            names = [choice.model if name == AUTO else name for name in names]
            recorded_names = [*names, AUTO]
            parameters = context.config_loader.unchecked
        shape = read.has_test_set, label_regime(read, parameters.split)

    with pipelines_for(parameters, *shape) as built_in:
        parameters, pipeline = context.config_loader.parameters, requested(names, parameters)
        if is_auto:
            pinned = _pin_inputs(pipeline, catalog, context, load_versions, names)
        whole = pipeline if pinned else _with_upstream(pipeline, built_in, parameters)
    if parameters.read.has_relations and "model" in whole.all_outputs():
        require_support(whole, "+".join(names), shape[1])
    _check_slice(pipeline, whole, catalog, slicing)
    models = model_kinds(parameters)
    ours = {node.name for model in models for node in built_in[model].nodes}
    own_nodes = {node.name for node in whole.nodes} - ours
    plan = RunPlan(
        context, names, recorded_names, shape, whole, own_nodes, corpus, pinned, load_versions
    )
    if plan.trains and not replayed:
        model = next((name for name in plan.title.split("+") if name in models), plan.title)
        warn_of_settings(model, context.config_loader)
    return plan


def _replaying(context: Context, names: list[str]) -> Context | None:
    """Return a context with the parameters of `--params from_run=ID`, if `names` need them all."""
    loader = context.config_loader
    if not (loader.runtime_params or {}).get("from_run"):
        return None
    parameters = loader.parameters
    if {*model_kinds(parameters), "__default__", DISCOVER}.isdisjoint(names):
        return None
    run = find_run(context.project_path / "data", str(parameters.from_run))
    if run is None:
        return None
    known = {*Parameters.model_fields, *parameters.own}
    recorded = {name: value for name, value in run.parameters.items() if name in known}
    return context.with_loader(loader.replaying(recorded))


def _read_piles(catalog: Any, pipeline: Pipeline, parameters: Parameters) -> list[str]:
    names = sorted(pipeline.inputs() & {PILE, OLD_PILE}, reverse=True)
    piles = [as_pile(catalog.load(name), parameters.read) for name in names]
    for note in dict.fromkeys(note for pile in piles for note in pile.notes):
        log.info("%s", note)
    return [text for pile in piles for text in pile.rows["text"]]


def _read_corpus(catalog: Any, version: str | None) -> Any:
    if version is None:
        return catalog.load("corpus")
    entry = catalog.config_resolver.resolve_pattern("corpus")
    return AbstractDataset.from_config("corpus", entry, version).load()


def _trains(pipeline: Pipeline) -> bool:
    return any(node.name == "split" for node in pipeline.nodes)


def _with_upstream(
    pipeline: Pipeline, built_in: dict[str, Pipeline], parameters: Parameters
) -> Pipeline:
    return with_upstream(pipeline, [built_in[model] for model in model_kinds(parameters)])


def _is_our_auto(built_in: dict[str, Pipeline], parameters: Parameters) -> bool:
    """A project may have a pipeline or a model of its own that is called `auto`."""
    is_unchanged = requested([AUTO], parameters).nodes == built_in[AUTO].nodes
    return is_unchanged and AUTO not in model_kinds(parameters)


def _pin_inputs(
    pipeline: Pipeline,
    catalog: Any,
    context: Context,
    load_versions: dict[str, str],
    names: list[str],
) -> FinishedRun | None:
    """Return the versions of the pipeline's inputs, if they are to come from a finished run."""
    wanted, predicts = context.config_loader.parameters.from_run, names == ["predict"]
    inputs = [name for name in pipeline.inputs() if isinstance(catalog.get(name), VersionedFolder)]
    if not (inputs and (wanted or predicts)):
        return None
    run = find_run(context.project_path / "data", wanted or LAST, trained=predicts)
    known = (run.versions if run else {}) | load_versions
    if missing := sorted(set(inputs) - known.keys()):
        fix = "name a model with predict.model" if predicts else "drop from_run"
        cause = f"The run {run.id} did not write" if run else "No finished run has written"
        raise GraphtextError(f"{cause} `{missing[0]}`. Train a model first, or {fix}.")
    return FinishedRun("", {name: known[name] for name in inputs}, run.parameters if run else {})


def _check_test_fraction(parameters: Parameters) -> None:
    if not parameters.split.test_fraction:
        raise GraphtextError(
            "split.test_fraction=0 leaves no test set to score. Raise it: with refit_on_all=true "
            "the saved model still learns from every row, and a given test set overrides it."
        )


def _check_slice(pipeline: Pipeline, whole: Pipeline, catalog: Any, flags: dict[str, Any]) -> None:
    """Check that flags such as --to-nodes name real nodes, and that those have their inputs."""
    if not pipeline.nodes:
        raise GraphtextError("The pipeline has no nodes. Add some to its create_pipeline.")
    flags = {"node_namespaces" if k == "namespaces" else k: value for k, value in flags.items()}
    try:
        needed = whole.to_nodes(*(node.name for node in pipeline.filter(**flags).nodes))
    except ValueError as error:
        raise GraphtextError(
            f"{str(error).rstrip('.')}. `kedro registry describe NAME` lists a pipeline's nodes."
        ) from None
    if missing := sorted(name for name in needed.inputs() if name not in catalog):
        raise GraphtextError(
            f"No node writes {', '.join(missing)}. Add each to conf/base/catalog.yml or to the "
            "parameters, or run it with the pipeline that writes it: --pipelines=A,B."
        )
