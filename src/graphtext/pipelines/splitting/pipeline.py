from kedro.pipeline import Node, Pipeline

from graphtext.pipelines.splitting.nodes import split_corpus


def create_pipeline() -> Pipeline:
    outputs = ["texts", "training_labels", "answers", "corpus_summary"]
    inputs = ["corpus", "params:split", "params:language"]
    return Pipeline([Node(split_corpus, inputs, outputs, name="split")])
