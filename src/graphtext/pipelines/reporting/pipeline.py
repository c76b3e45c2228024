from kedro.pipeline import Node, Pipeline

from graphtext.pipelines.reporting.nodes import (
    draw_feature_map,
    draw_neighbours,
    draw_plots,
    list_predictions,
    write_report,
)


def create_tensorgcn_pipeline() -> Pipeline:
    inputs = ["model", "metrics", "tensor", "tokens"]
    return _around(Node(draw_neighbours, inputs, "word_neighbours", name="draw_neighbours"))


def create_contexting_pipeline() -> Pipeline:
    inputs = ["document_features", "answers"]
    return _around(Node(draw_feature_map, inputs, "feature_map", name="draw_feature_map"))


def _around(picture: Node) -> Pipeline:
    return Pipeline(
        [
            picture,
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
                ["metrics", "predictions", "model", "fits", *picture.outputs],
                "report",
                name="write_report",
            ),
        ]
    )
