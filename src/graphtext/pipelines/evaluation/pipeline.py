from kedro.pipeline import Node, Pipeline

from graphtext.pipelines.evaluation.nodes import evaluate, predict_test_rows, run_baseline


def create_pipeline(with_lstm: bool) -> Pipeline:
    return Pipeline(
        [
            Node(
                predict_test_rows,
                ["fits", "tokens", "texts", "training_labels", "params:transductive"],
                "test_predictions",
                name="predict_test_rows",
            ),
            Node(
                run_baseline,
                ["texts", "training_labels", "params:training.class_weight"],
                "baseline_predictions",
                name="run_baseline",
            ),
            Node(
                evaluate,
                [
                    *("test_predictions", "baseline_predictions", "answers", "fits"),
                    *("corpus_summary", "graph_summary"),
                    *("params:recipe", "params:transductive", "params:refit_on_all"),
                    *(["lstm_history"] if with_lstm else []),
                ],
                "metrics",
                name="evaluate",
            ),
        ]
    )
