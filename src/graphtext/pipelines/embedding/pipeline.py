from kedro.pipeline import Node, Pipeline

from graphtext.pipelines.embedding.nodes import embed_texts
from graphtext.pipelines.subwords.nodes import choose_encoder


def create_pipeline() -> Pipeline:
    inputs = ["texts", "encoder", "params:blend.longest", "params:blend.precision", "params:device"]
    return Pipeline(
        [
            Node(choose_encoder, "params:blend.encoder", "encoder", name="choose_encoder"),
            Node(embed_texts, inputs, "embeddings", name="embed_texts"),
        ]
    )
