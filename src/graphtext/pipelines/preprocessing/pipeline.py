from kedro.pipeline import Node, Pipeline

from graphtext.pipelines.preprocessing.nodes import preprocess


def create_pipeline() -> Pipeline:
    inputs = ["texts", "training_labels", "params:tokens", "params:transductive"]
    return Pipeline([Node(preprocess, inputs, "tokens", name="preprocess")])
