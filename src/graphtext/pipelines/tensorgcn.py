"""TensorGCN's stages: those that one set of parameters needs."""

from typing import Any

from kedro.pipeline import Node, Pipeline

from graphtext.classifier.words import WordClassifier, score_rows
from graphtext.models.results import Fits
from graphtext.pipelines.graphs import pipeline as graphs
from graphtext.pipelines.kind import LABELS, ModelKind, Plan
from graphtext.pipelines.parameters import BUILT_IN_GRAPHS, Parameters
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


def stages(plan: Plan) -> Pipeline:
    package = Node(package_tensorgcn, saved_inputs(plan), "model", name="package_model")
    return network_stages(plan) + Pipeline([package])


def network_stages(plan: Plan, fits: str = "fits") -> Pipeline:
    """Everything but the saved model. `fits` names the dataset that the summary describes."""
    parameters = plan.parameters
    built = _graph_stages(parameters)
    stages = built + _summaries(built) + training.create_pipeline(parameters.tunes)
    summary = {"fits": fits, "graph": "graph_summary", "transductive": "params:transductive"}
    summary |= {name: name for name in sorted(DETAILS & stages.all_outputs())}
    if parameters.built_graphs != parameters.graphs:
        summary["unparsed_language"] = "params:language"
    scored = ["fits", "tokens", "texts", LABELS, "params:transductive"]
    pictured = ["model", "metrics", "tensor", "tokens"]
    stages += Pipeline(
        [
            Node(score_rows, scored, "scores", name="score_rows"),
            Node(summarise_training, summary, "training_summary", name="summarise_training"),
            Node(draw_neighbours, pictured, "word_neighbours", name="draw_neighbours"),
        ]
    )
    if prefix := _graphs_prefix(plan):
        stages += _again_with_all_rows(built)
    return stages + training.create_refit_pipeline(prefix) if plan.refit else stages


def saved_inputs(plan: Plan) -> list[str]:
    """Name the inputs of `package_tensorgcn`."""
    fits = f"{ALL_ROWS}.fits" if plan.refit else "fits"
    return [f"{_graphs_prefix(plan)}tokens", "params:graphs", fits, "model_facts"]


def package_tensorgcn(
    tokens: Tokens, graphs: tuple[str, ...], fits: Fits, facts: dict[str, Any]
) -> WordClassifier:
    scorer = fits.seeds[0].scorer
    assert scorer is not None
    model = WordClassifier(words=tokens.words, cleaning=tokens.cleaning, scorer=scorer, **facts)
    return model.with_facts(graphs=list(graphs))


def _graphs_prefix(plan: Plan) -> str:
    """A refit needs graphs of its own, unless the test rows are in the first ones."""
    return f"{ALL_ROWS}." if plan.refit and not plan.parameters.transductive else ""


def _graph_stages(parameters: Parameters) -> Pipeline:
    """Everything up to the tensor. The parser and the LSTM drop out if no graph needs them."""
    builders = {name: parameters.builders[name] for name in parameters.built_graphs}
    settings = {name: parameters.section_of(name) for name in parameters.built_graphs}
    vectors = parameters.uses_vectors
    packed = graphs.create_pipeline(builders, settings, vectors)
    if parameters.tunes:
        mined = builders.get("semantic") == MINED
        packed -= packed.only_nodes("pack_tensor")
        packed += tuning.create_pipeline(list(builders), vectors, mined)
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


KIND = ModelKind(
    WordClassifier,
    stages,
    settings=(
        *("transductive", "refit_on_all", "parser", "parsers", "parsing", "vectors", "lstm"),
        *("graphs", "builders", "options", *BUILT_IN_GRAPHS, "tensor", "model", "training"),
        "tuning",
    ),
    picture="word_neighbours",
)
