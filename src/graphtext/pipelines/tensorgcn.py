"""The `tensorgcn` pipeline: the stages that one set of parameters needs."""

from kedro.pipeline import Pipeline

from graphtext.pipelines.evaluation import pipeline as evaluation
from graphtext.pipelines.graphs import pipeline as graphs
from graphtext.pipelines.packaging import pipeline as packaging
from graphtext.pipelines.parameters import Parameters
from graphtext.pipelines.parsing import pipeline as parsing
from graphtext.pipelines.preprocessing import pipeline as preprocessing
from graphtext.pipelines.reporting import pipeline as reporting
from graphtext.pipelines.semantic import pipeline as semantic
from graphtext.pipelines.splitting import pipeline as splitting
from graphtext.pipelines.training import pipeline as training
from graphtext.pipelines.tuning import pipeline as tuning

ALL_ROWS = "all_rows"
MINED = "graphtext.pipelines.semantic.nodes.mine_semantic_graph"


def create_pipeline(parameters: Parameters, test_set_given: bool) -> Pipeline:
    """From the corpus to a scored model and its report."""
    stages = _graph_stages(parameters)
    summaries = _summaries(stages)
    extra = {name: f"params:{name}" for name in ("transductive", "refit_on_all")}
    extra |= {name: name for name in summaries.all_outputs()}
    extra |= {name: name for name in ("lstm_history", "tuning") if name in stages.all_outputs()}
    if parameters.built_graphs != parameters.graphs:
        extra["unparsed_language"] = "params:language"
    pipeline = (
        stages
        + summaries
        + training.create_pipeline(parameters.tunes)
        + evaluation.create_prediction_pipeline()
        + evaluation.create_pipeline(extra)
        + reporting.create_tensorgcn_pipeline()
    )
    if test_set_given or not parameters.refit_on_all:
        return pipeline + packaging.create_tensorgcn_pipeline("", "", scored=True)
    prefix = ""
    if not parameters.transductive:
        prefix = f"{ALL_ROWS}."
        pipeline += _again_with_all_rows(stages)
    return (
        pipeline
        + training.create_refit_pipeline(prefix)
        + packaging.create_tensorgcn_pipeline(f"{ALL_ROWS}.", prefix, scored=True)
    )


def create_fit_pipeline(parameters: Parameters) -> Pipeline:
    """From the corpus to a model, with no test set."""
    stages = _graph_stages(parameters)
    return (
        stages
        + _summaries(stages)
        + training.create_pipeline(parameters.tunes)
        + packaging.create_tensorgcn_pipeline("", "", scored=False)
    )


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
        splitting.create_pipeline()
        + preprocessing.create_pipeline()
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
