from kedro.pipeline import Node, Pipeline

from graphtext.pipelines.semantic.nodes import choose_vectors, fit_lstm, look_up_vectors
from graphtext.text.vectors.sources import summarise_vectors


def create_pipeline() -> Pipeline:
    """The mining itself is a graph builder, which the `graphs` stage wires."""
    return Pipeline(
        [
            Node(
                choose_vectors,
                ["params:vectors", "params:language"],
                "vectors",
                name="choose_vectors",
            ),
            Node(look_up_vectors, ["tokens", "vectors"], "word_vectors", name="look_up_vectors"),
            Node(
                fit_lstm,
                ["tokens", "word_vectors", "training_labels", "params:lstm", "params:device"],
                ["lstm", "lstm_history"],
                name="train_lstm",
            ),
        ]
    )


def create_summary_pipeline() -> Pipeline:
    inputs = ["tokens", "word_vectors", "params:vectors"]
    return Pipeline([Node(summarise_vectors, inputs, "vector_summary", name="summarise_vectors")])
