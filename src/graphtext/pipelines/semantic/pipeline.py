from kedro.pipeline import Node, Pipeline

from graphtext.pipelines.semantic.nodes import choose_vectors, fit_lstm, look_up_vectors
from graphtext.text.vectors.sources import summarise_vectors


def create_pipeline() -> Pipeline:
    """The mining itself is a graph builder, which the `graphs` stage wires."""
    choice = ["params:vectors", "params:language"]
    taught = ["tokens", "word_vectors", "training_labels", "params:lstm", "params:device"]
    return Pipeline(
        [
            Node(choose_vectors, choice, "vectors", name="choose_vectors"),
            Node(look_up_vectors, ["tokens", "vectors"], "word_vectors", name="look_up_vectors"),
            Node(fit_lstm, taught, ["lstm", "lstm_history"], name="train_lstm"),
        ]
    )


def create_summary_pipeline() -> Pipeline:
    inputs = ["tokens", "word_vectors", "params:vectors"]
    return Pipeline([Node(summarise_vectors, inputs, "vector_summary", name="summarise_vectors")])
