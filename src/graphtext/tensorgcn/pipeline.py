"""TensorGCN's Kedro pipeline. The linear model runs the same stages with another trainer."""

from collections.abc import Sequence
from typing import Any

from kedro.pipeline import Node, Pipeline

from ..corpus.splits.holdout import release_test_labels
from ..pipelines import relations
from ..pipelines.binding import bound
from ..pipelines.kind import ALL_LABELS, LABELS, ModelKind, Plan
from . import nodes, related
from .departures import departures
from .graphs.pipeline import draft_prefix, graph_stages, packing_stage, prefixes, summary_stages
from .parameters import WordGraphParameters
from .predict import WordClassifier
from .report import draw_neighbours, summarise_training
from .trials import TrainerFactory, pack_tuned_tensor, tune

ALL_ROWS = "all_rows"  # the namespace of the stages that refit the model with the test rows
LSTM_BUILDER = "graphtext.tensorgcn.graphs.nodes.mine_semantic_graph"
SUMMARISED = {"lstm_history", "parse_summary", "vector_summary", "tuning"}
TRAINER_SETTINGS = ["params:model", "params:training", "params:device"]
SHARED_SETTINGS = (  # the parameters that the linear model reads too
    *("transductive", "refit_on_all", "vectors", "graphs", "builders", "options", "sequential"),
    *("tensor", "tuning"),
)


def stages(plan: Plan[WordGraphParameters]) -> Pipeline:
    parameters = plan.parameters
    lacks_parser = parameters.built_graphs != parameters.graphs
    trained = training_stages(
        plan,
        nodes.network_trainer,
        parameters.built_graphs,
        has_slices=parameters.read.has_relations,
        departures=departures(parameters),
        unparsed_language=parameters.language if lacks_parser else None,
    )
    if parameters.read.has_relations:
        trained += _slice_stages(plan)
    return trained + saving_stage(plan, WordClassifier)


def training_stages(
    plan: Plan[WordGraphParameters],
    trainer: TrainerFactory,
    names: Sequence[str],
    fits: str = "fits",
    has_slices: bool = False,
    **facts: Any,
) -> Pipeline:
    """Return every stage but the one that saves the model.

    Args:
        plan: What shapes the pipeline.
        trainer: Returns the class that trains the model.
        names: The word graphs to build.
        fits: The dataset that the training summary describes.
        has_slices: Whether `tensor` gets the user's links and columns. `word_tensor` lacks them.
        facts: Further arguments of `summarise_training`.
    """
    parameters = plan.parameters
    if parameters.tunes:
        packing = _tuning_stages(parameters, trainer, names)
    else:
        packing = Pipeline([packing_stage(parameters, names, p) for p in prefixes(parameters)])
    sliced = {"", _scored_prefix(parameters)} if has_slices else set()
    word_tensor = {p: f"{p}{'word_' * (p in sliced)}tensor" for p in prefixes(parameters)}
    packing = Pipeline(packing, outputs={f"{p}tensor": word_tensor[p] for p in sliced})
    for prefix in sliced:
        inputs = {"tensor": word_tensor[prefix], **relations.graph_inputs(parameters.read)}
        adding = Node(related.add_slices, inputs, f"{prefix}tensor", name=f"{prefix}add_slices")
        packing += Pipeline([adding])
    # The parser and the LSTM drop out if no graph needs them.
    tensors = [f"{prefix}tensor" for prefix in prefixes(parameters)]
    graphs = (graph_stages(parameters, names) + packing).to_outputs(*tensors)
    stages = graphs + summary_stages(graphs)

    trained = {"tensor": word_tensor[""], "tokens": "tokens", "labels": LABELS}
    trained |= {name: f"params:{name}" for name in ("model", "training", "device", "seed", "seeds")}
    trained |= {"tuning": "tuning"} if parameters.tunes else {}
    scored = ["fits", _scored_tokens(parameters), "texts", LABELS, "params:transductive"]
    if draft := draft_prefix(parameters):
        trained |= {name: name for name in (f"{draft}tokens", "texts")}
        trained[f"{draft}tensor"] = word_tensor[draft]
        scored += [f"{draft}tokens"] if parameters.training.refit else []
    summarised = {"fits": fits, "graph": "graph_summary", "transductive": "params:transductive"}
    summarised |= {name: name for name in sorted(SUMMARISED & stages.all_outputs())}
    summarise = bound(summarise_training, **facts)
    pictured = ["model", "metrics", "tensor", "tokens"]
    stages += Pipeline(
        [
            Node(bound(nodes.train, trainer=trainer), trained, "fits", name="train"),
            Node(nodes.score_rows, scored, "scores", name="score_rows"),
            Node(summarise, summarised, "training_summary", name="summarise_training"),
            Node(draw_neighbours, pictured, "word_neighbours", name="draw_neighbours"),
        ]
    )
    return stages + _refit_stages(plan, trainer, graphs) if plan.refit else stages


def saving_stage(plan: Plan[WordGraphParameters], classifier: type[WordClassifier]) -> Pipeline:
    package = bound(nodes.package_model, classifier=classifier)
    return Pipeline([Node(package, saved_inputs(plan), "model", name="package_model")])


def saved_inputs(plan: Plan[WordGraphParameters]) -> list[str]:
    """Return the names of the inputs of `package_model`."""
    if plan.refit:
        return [f"{_graphs_prefix(plan)}tokens", "graph_summary", f"{ALL_ROWS}.fits", "model_facts"]
    return [_scored_tokens(plan.parameters), "graph_summary", "fits", "model_facts"]


def _scored_tokens(parameters: WordGraphParameters) -> str:
    return f"{_scored_prefix(parameters)}tokens"


def _scored_prefix(parameters: WordGraphParameters) -> str:
    """Without a refit on the validation rows, the draft is the model that is scored."""
    return "" if parameters.training.refit else draft_prefix(parameters)


def _slice_stages(plan: Plan[WordGraphParameters]) -> Pipeline:
    """Train the network that has a further slice for each graph of links and each column."""
    graphs_of = {"": _scored_prefix(plan.parameters)}
    graphs_of |= {f"{ALL_ROWS}.": _graphs_prefix(plan)} if plan.refit else {}
    stages = []
    for prefix, graphs in graphs_of.items():
        namespace, inputs = prefix[:-1] or None, prefix + relations.INPUTS
        weighed = [f"{graphs}tensor", f"{graphs}tokens", "texts"]
        trained = [f"{graphs}tensor", inputs, prefix + LABELS, "fits", *TRAINER_SETTINGS]
        train = bound(related.train_slices, is_refit=bool(prefix))
        tables = prefix + relations.TABLES
        stages += [
            Node(related.weigh_words, weighed, inputs, name="weigh_words", namespace=namespace),
            Node(train, trained, tables, name="train_slices", namespace=namespace),
        ]
    return Pipeline(stages)


def _tuning_stages(
    parameters: WordGraphParameters, trainer: TrainerFactory, names: Sequence[str]
) -> Pipeline:
    """Search for the best settings, and pack the tensor with them."""
    mined = "semantic" in names and parameters.builders["semantic"] == LSTM_BUILDER

    def parts(prefix: str) -> dict[str, str]:
        inputs = {
            "tokens": f"{prefix}tokens",
            "labels": LABELS,
            "tensor": "params:tensor",
            "device": "params:device",
            **{f"{name}_graph": f"{prefix}{name}_graph" for name in names},
        }
        if parameters.uses_vectors or mined:
            inputs["vectors"] = f"{prefix}word_vectors"
        if mined:  # the semantic graph can be built again with another threshold
            inputs |= {"lstm": "lstm", "semantic": "params:semantic"}
        return inputs

    draft = draft_prefix(parameters)
    searched = {name: f"params:{name}" for name in ("model", "training", "seed")}
    searched |= {"settings": "params:tuning", **parts(draft)}
    searched |= {"texts": "texts"} if draft else {}
    stages = [Node(bound(tune, trainer=trainer), searched, "tuning", name="tune")]
    for prefix in prefixes(parameters):
        chosen = {"tuning": "tuning", **parts(prefix)}
        outputs = [f"{prefix}tensor", f"{prefix}graph_summary"]
        stages.append(Node(pack_tuned_tensor, chosen, outputs, name=f"{prefix}pack_tensor"))
    return Pipeline(stages)


def _refit_stages(
    plan: Plan[WordGraphParameters], trainer: TrainerFactory, graphs: Pipeline
) -> Pipeline:
    """Train again with the test rows. The parses, the LSTM and the tuned settings are kept."""
    prefix, refit = _graphs_prefix(plan), bound(nodes.refit, trainer=trainer)
    inputs = [f"{prefix}tensor", f"{prefix}tokens", ALL_LABELS, *TRAINER_SETTINGS, "fits"]
    stages = Pipeline(
        [
            Node(release_test_labels, "answers", ALL_LABELS, name="label", namespace=ALL_ROWS),
            Node(refit, inputs, f"{ALL_ROWS}.fits", name="refit", namespace=ALL_ROWS),
        ]
    )
    if not prefix:
        return stages
    again = graphs.from_nodes("preprocess")
    shared = again.inputs() - {LABELS}
    parameters = {name for name in shared if name.startswith("params:")}
    return stages + Pipeline(
        again, namespace=ALL_ROWS, inputs=shared - parameters, parameters=parameters
    )


def _graphs_prefix(plan: Plan[WordGraphParameters]) -> str:
    """A refit needs graphs of its own, unless the test rows are already in the first ones."""
    return f"{ALL_ROWS}." if plan.refit and not plan.parameters.transductive else ""


KIND = ModelKind(
    WordClassifier,
    stages,
    settings=(
        *SHARED_SETTINGS,
        *("parser", "parsers", "parsing", "syntactic", "lstm", "semantic", "model", "training"),
    ),
    picture="word_neighbours",
)
