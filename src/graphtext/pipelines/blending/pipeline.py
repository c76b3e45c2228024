from kedro.pipeline import Node, Pipeline

from graphtext.pipelines.blending.nodes import predict_with_blend, train_head, weigh_blend

SETTINGS = ["params:blend", "params:training.class_weight"]


def create_pipeline() -> Pipeline:
    inputs = ["embeddings", "training_labels", *SETTINGS]
    return Pipeline(
        [
            Node(train_head, inputs, "head", name="train_head"),
            Node(weigh_blend, ["fits", *inputs], "blend_fits", name="weigh_blend"),
        ]
    )


def create_refit_pipeline() -> Pipeline:
    inputs = ["embeddings", "all_rows.training_labels", *SETTINGS]
    node = Node(train_head, inputs, "all_rows.head", name="train_head", namespace="all_rows")
    return Pipeline([node])


def create_prediction_pipeline() -> Pipeline:
    inputs = [
        *("blend_fits", "head", "embeddings"),
        *("fits", "tokens", "texts", "training_labels", "params:transductive"),
    ]
    node = Node(predict_with_blend, inputs, "test_predictions", name="predict_test_rows")
    return Pipeline([node])
