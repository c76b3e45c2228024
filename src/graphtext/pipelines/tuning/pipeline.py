from collections.abc import Sequence

from kedro.pipeline import Node, Pipeline

from graphtext.models.tensorgcn.trials import pack_tuned_tensor, tune
from graphtext.pipelines.binding import bound


def create_pipeline(kind: str, graphs: Sequence[str], vectors: bool, mined: bool) -> Pipeline:
    """`vectors` says that words have them as features, and `mined` that the threshold can move."""
    parts = {
        "tokens": "tokens",
        "labels": "training_labels",
        "tensor": "params:tensor",
        "device": "params:device",
        **{f"{name}_graph": f"{name}_graph" for name in graphs},
    }
    if vectors or mined:
        parts["vectors"] = "word_vectors"
    if mined:
        parts |= {"lstm": "lstm", "semantic": "params:semantic"}
    own = {name: f"params:{name}" for name in ("model", "training", "seed")}
    inputs = {"settings": "params:tuning", **own, **parts}
    trials = Node(bound(tune, kind=kind), inputs, "tuning", name="tune")
    chosen, packed = {"tuning": "tuning", **parts}, ["tensor", "graph_summary"]
    return Pipeline([trials, Node(pack_tuned_tensor, chosen, packed, name="pack_tensor")])
