from kedro.pipeline import Node, Pipeline

from graphtext.pipelines.reporting.nodes import (
    draw_plots,
    list_predictions,
    package_model,
    write_report,
)


def create_model_pipeline(fits: str, graphs: str, scored: bool) -> Pipeline:
    """`fits` and `graphs` are the prefixes of the datasets that the saved model comes from."""
    inputs = [
        *(f"{fits}fits", f"{graphs}tokens", f"{fits}training_labels", "corpus_summary"),
        *("params:recipe", "params:graphs"),
        *(["metrics"] if scored else []),
    ]
    return Pipeline([Node(package_model, inputs, "model", name="package_model")])


def create_pipeline() -> Pipeline:
    return Pipeline(
        [
            Node(
                list_predictions,
                ["model", "test_predictions", "texts", "answers"],
                "predictions",
                name="list_predictions",
            ),
            Node(
                draw_plots,
                ["metrics", "fits"],
                ["confusion_matrix", "learning_curves", "calibration"],
                name="draw_plots",
            ),
            Node(
                write_report,
                ["metrics", "predictions", "model", "fits", "tensor", "tokens"],
                "report",
                name="write_report",
            ),
        ]
    )
