from collections.abc import Mapping

from kedro.pipeline import Node, Pipeline

from graphtext.pipelines.evaluation.nodes import evaluate, predict_test_rows, run_baseline


def create_prediction_pipeline() -> Pipeline:
    """TensorGCN's. ConTextING labels the test rows as it trains."""
    inputs = ["fits", "tokens", "texts", "training_labels", "params:transductive"]
    return Pipeline([Node(predict_test_rows, inputs, "test_predictions", name="predict_test_rows")])


def create_pipeline(extra: Mapping[str, str]) -> Pipeline:
    """`extra` wires those of `evaluate`'s optional arguments that the model has."""
    inputs = {
        "predictions": "test_predictions",
        "baseline": "baseline_predictions",
        "answers": "answers",
        "fits": "fits",
        "corpus": "corpus_summary",
        "graph": "graph_summary",
        "recipe": "params:recipe",
    }
    return Pipeline(
        [
            Node(
                run_baseline,
                ["texts", "training_labels", "params:training.class_weight"],
                "baseline_predictions",
                name="run_baseline",
            ),
            Node(evaluate, {**inputs, **extra}, "metrics", name="evaluate"),
        ]
    )
