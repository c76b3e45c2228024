"""The released `create_*pipeline` functions of the stages that are now a model's, or shared."""

from collections.abc import Mapping
from typing import Any

from kedro.pipeline import Node, Pipeline

from graphtext.models.blend.embedding import choose_precision
from graphtext.models.blend.head import train_head
from graphtext.pipelines import blend, contexting, tensorgcn
from graphtext.released import nodes
from graphtext.reports import drawing, predictions

MODELS = {"tensorgcn": tensorgcn, "contexting": contexting, "blend": blend}
OWN = {name: module.KIND.settings for name, module in MODELS.items()}
SCORED = ["fits", "tokens", "texts", "training_labels", "params:transductive"]


def _one(function: Any, inputs: Any, outputs: Any, name: str = "", **more: Any) -> Pipeline:
    return Pipeline([Node(function, inputs, outputs, name=name or function.__name__, **more)])


def _of_contexting(*names: str) -> Pipeline:
    return contexting.stages(None).only_nodes(*names)  # type: ignore[arg-type]


def embedding() -> Pipeline:
    return blend.blending_stages().to_outputs("embeddings")


def blending() -> Pipeline:
    head = _one(train_head, ["embeddings", "training_labels", *blend.SETTINGS], "head")
    return head + _one(nodes.weigh_blend, ["fits", *head.nodes[0].inputs], "blend_fits")


def blending_refit() -> Pipeline:
    inputs = ["embeddings", "all_rows.training_labels", *blend.SETTINGS]
    return _one(train_head, inputs, "all_rows.head", namespace="all_rows")


def blending_prediction() -> Pipeline:
    inputs = ["blend_fits", "head", "embeddings", *SCORED]
    return _one(nodes.predict_with_blend, inputs, "test_predictions", "predict_test_rows")


def subwords() -> Pipeline:
    graphs = ("build_document_graphs", "summarise_graphs")
    return _of_contexting("choose_encoder", "tokenize_subwords", *graphs)


def finetuning() -> Pipeline:
    (node,) = _of_contexting("fine_tune").nodes
    outputs = ["fits", "network_weights", "test_predictions", "document_features"]
    return _of_contexting("choose_layer") + _one(nodes.fine_tune, node.inputs, outputs)


def evaluation_prediction() -> Pipeline:
    return _one(nodes.predict_test_rows, SCORED, "test_predictions")


def evaluation(extra: Mapping[str, str]) -> Pipeline:
    inputs = {"predictions": "test_predictions", "baseline": "baseline_predictions"}
    inputs |= {"answers": "answers", "fits": "fits", "recipe": "params:recipe"}
    inputs |= {"corpus": "corpus_summary", "graph": "graph_summary", **extra}
    known = ["texts", "training_labels", "params:training.class_weight"]
    baseline = _one(predictions.run_baseline, known, "baseline_predictions")
    return baseline + _one(nodes.evaluate, inputs, "metrics")


def packaging_tensorgcn(fits: str, graphs: str, scored: bool) -> Pipeline:
    inputs = [f"{graphs}tokens", "params:graphs", *_common(fits, scored)]
    return _one(nodes.package_tensorgcn, inputs, "model", "package_model")


def packaging_blend(head: str, tensorgcn: list[str]) -> Pipeline:
    inputs = ["texts", "params:device", head, "blend_fits", "encoder", "params:blend", *tensorgcn]
    return _one(_package_as_embedded, inputs, "model", "package_model")


def _package_as_embedded(texts: Any, device: str, *inputs: Any) -> Any:
    encoder, settings = inputs[2:4]
    precision = choose_precision(texts, encoder, settings.longest, settings.precision, device)
    return nodes.package_blend(*inputs, precision=precision)


def packaging_contexting(scored: bool) -> Pipeline:
    own = ["params:encoder", "params:document_graphs", "params:contexting"]
    inputs = ["network_weights", "subword_reader", "texts", *own, *_common("", scored)]
    return _one(nodes.package_contexting, inputs, "model", "package_model")


def _common(prefix: str, scored: bool) -> list[str]:
    inputs = [f"{prefix}fits", f"{prefix}training_labels", "corpus_summary", "params:recipe"]
    return inputs + ["metrics"] * scored


def reporting_tensorgcn() -> Pipeline:
    inputs = ["model", "metrics", "tensor", "tokens"]
    return _around(_one(drawing.draw_neighbours, inputs, "word_neighbours"))


def reporting_contexting() -> Pipeline:
    return _around(_of_contexting("draw_feature_map"))


def _around(picture: Pipeline) -> Pipeline:
    rows = ["model", "test_predictions", "texts", "answers"]
    plots = ["confusion_matrix", "learning_curves", "calibration"]
    page = ["metrics", "predictions", "model", "fits", *picture.outputs()]
    return (
        picture
        + _one(predictions.list_predictions, rows, "predictions")
        + _one(nodes.draw_plots, ["metrics", "fits"], plots)
        + _one(nodes.write_report, page, "report")
    )
