"""The stages that TensorGCN and the linear model share: from texts, through graphs, to scores."""

from collections.abc import Sequence
from typing import Any

from kedro.pipeline import Node, Pipeline

from graphtext.classifier.words import WordClassifier, score_rows
from graphtext.models.results import Fits
from graphtext.pipelines.binding import bound
from graphtext.pipelines.graphs import pipeline as graphs
from graphtext.pipelines.kind import LABELS, Plan
from graphtext.pipelines.parameters import Parameters
from graphtext.pipelines.parsing import pipeline as parsing
from graphtext.pipelines.preprocessing import pipeline as preprocessing
from graphtext.pipelines.semantic import pipeline as semantic
from graphtext.pipelines.training import pipeline as training
from graphtext.pipelines.tuning import pipeline as tuning
from graphtext.reports.drawing import draw_neighbours
from graphtext.reports.metrics import summarise_training
from graphtext.text.vocabulary import Tokens

ALL_ROWS = "all_rows"
MINED = "graphtext.pipelines.semantic.nodes.mine_semantic_graph"
DETAILS = {"lstm_history", "parse_summary", "vector_summary", "tuning"}
# The parameters that both models read.
SETTINGS = (
    *("transductive", "refit_on_all", "vectors", "graphs", "builders", "options", "sequential"),
    *("tensor", "tuning"),
)


def training_stages(
    plan: Plan, kind: str, names: Sequence[str], fits: str = "fits", **facts: Any
) -> Pipeline:
    """Return every stage but the one that saves the model.

    Args:
        plan: What shapes the pipeline.
        kind: `tensorgcn` or `linear`.
        names: The word graphs to build.
        fits: The dataset that the training summary describes.
        facts: Further arguments of `summarise_training`.
    """
    built = _graph_stages(plan.parameters, kind, names)
    stages = built + _summaries(built) + training.create_pipeline(kind, plan.parameters.tunes)
    summary = {"fits": fits, "graph": "graph_summary", "transductive": "params:transductive"}
    summary |= {name: name for name in sorted(DETAILS & stages.all_outputs())}
    summarise = bound(summarise_training, **facts)
    scored = ["fits", "tokens", "texts", LABELS, "params:transductive"]
    pictured = ["model", "metrics", "tensor", "tokens"]
    stages += Pipeline(
        [
            Node(score_rows, scored, "scores", name="score_rows"),
            Node(summarise, summary, "training_summary", name="summarise_training"),
            Node(draw_neighbours, pictured, "word_neighbours", name="draw_neighbours"),
        ]
    )
    if prefix := _graphs_prefix(plan):
        stages += _again_with_all_rows(built)
    return stages + training.create_refit_pipeline(kind, prefix) if plan.refit else stages


def saving_stage(plan: Plan, classifier: type[WordClassifier]) -> Pipeline:
    package = bound(package_model, classifier=classifier)
    return Pipeline([Node(package, saved_inputs(plan), "model", name="package_model")])


def saved_inputs(plan: Plan) -> list[str]:
    """Name the inputs of `package_model`."""
    fits = f"{ALL_ROWS}.fits" if plan.refit else "fits"
    return [f"{_graphs_prefix(plan)}tokens", "graph_summary", fits, "model_facts"]


def package_model(
    tokens: Tokens,
    graph_summary: dict[str, Any],
    fits: Fits,
    facts: dict[str, Any],
    *,
    classifier: type[WordClassifier],
) -> WordClassifier:
    scorer = fits.seeds[0].scorer
    assert scorer is not None
    model = classifier(words=tokens.words, cleaning=tokens.cleaning, scorer=scorer, **facts)
    return model.with_facts(graphs=list(graph_summary["edges"]))


def _graphs_prefix(plan: Plan) -> str:
    """A refit needs graphs of its own, unless the test rows are in the first ones."""
    return f"{ALL_ROWS}." if plan.refit and not plan.parameters.transductive else ""


def _graph_stages(parameters: Parameters, kind: str, names: Sequence[str]) -> Pipeline:
    """Everything up to the tensor. The parser and the LSTM drop out if no graph needs them."""
    builders = {name: parameters.builders[name] for name in names}
    settings = {name: parameters.section_of(name) for name in names}
    vectors = parameters.uses_vectors
    packed = graphs.create_pipeline(builders, settings, vectors)
    if parameters.tunes:
        mined = builders.get("semantic") == MINED
        packed -= packed.only_nodes("pack_tensor")
        packed += tuning.create_pipeline(kind, names, vectors, mined)
    return (
        preprocessing.create_pipeline()
        + parsing.create_pipeline()
        + semantic.create_pipeline()
        + packed
    ).to_outputs("tensor")


def _summaries(stages: Pipeline) -> Pipeline:
    """Describe the parses and the word vectors, if `stages` make them."""
    nodes = (parsing.create_summary_pipeline() + semantic.create_summary_pipeline()).nodes
    made = stages.all_outputs() | stages.inputs()
    return Pipeline([node for node in nodes if made.issuperset(node.inputs)])


def _again_with_all_rows(stages: Pipeline) -> Pipeline:
    """Build the vocabulary and graphs again with the test rows in.

    The parses, the LSTM and the tuned settings stay.
    """
    nodes = stages.from_nodes("preprocess").nodes
    again = Pipeline([node for node in nodes if node.name not in ("train_lstm", "tune")])
    shared = again.inputs() - {"training_labels"}
    parameters = {name for name in shared if name.startswith("params:")}
    return Pipeline(again, namespace=ALL_ROWS, inputs=shared - parameters, parameters=parameters)
