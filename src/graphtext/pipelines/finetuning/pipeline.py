from kedro.pipeline import Node, Pipeline

from graphtext.pipelines.finetuning.nodes import choose_layer, fine_tune


def create_pipeline() -> Pipeline:
    inputs = [
        *("encoder", "layer", "subwords", "document_graphs", "training_labels"),
        *("params:contexting", "params:finetuning", "params:eta", "params:training.class_weight"),
        *("params:device", "params:seed", "params:seeds"),
    ]
    outputs = ["fits", "network_weights", "test_predictions", "document_features"]
    return Pipeline(
        [
            Node(choose_layer, "params:contexting", "layer", name="choose_layer"),
            Node(fine_tune, inputs, outputs, name="fine_tune"),
        ]
    )
