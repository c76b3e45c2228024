from kedro.pipeline import Node, Pipeline

from graphtext.pipelines.packaging.nodes import package_blend, package_contexting, package_tensorgcn


def create_tensorgcn_pipeline(fits: str, graphs: str, scored: bool) -> Pipeline:
    """`fits` and `graphs` are the prefixes of the datasets that the saved model comes from."""
    inputs = [f"{graphs}tokens", "params:graphs", *_common(fits, scored)]
    return Pipeline([Node(package_tensorgcn, inputs, "model", name="package_model")])


def create_blend_pipeline(head: str, tensorgcn: list[str]) -> Pipeline:
    """`tensorgcn` names the inputs of that model's own packaging."""
    inputs = [head, "blend_fits", "encoder", "params:blend", *tensorgcn]
    return Pipeline([Node(package_blend, inputs, "model", name="package_model")])


def create_contexting_pipeline(scored: bool) -> Pipeline:
    inputs = [
        *("network_weights", "subword_reader", "texts"),
        *("params:encoder", "params:document_graphs", "params:contexting"),
        *_common("", scored),
    ]
    return Pipeline([Node(package_contexting, inputs, "model", name="package_model")])


def _common(prefix: str, scored: bool) -> list[str]:
    inputs = [f"{prefix}fits", f"{prefix}training_labels", "corpus_summary", "params:recipe"]
    return [*inputs, "metrics"] if scored else inputs
