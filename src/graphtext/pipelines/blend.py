"""The blend's stages: TensorGCN's own, so that they are reused, and then an encoder's."""

from typing import Any

import numpy as np
import pandas as pd
from kedro.pipeline import Node, Pipeline

from graphtext.classifier.blended import BlendClassifier
from graphtext.classifier.model import Classifier
from graphtext.models.blend.embedding import embed_texts, frozen_copy, known_rows, pooling_of
from graphtext.models.blend.head import BlendSettings, KernelHead, score_with_head, train_head
from graphtext.models.blend.mixing import blend_scores
from graphtext.models.results import Fits
from graphtext.models.scores import Scores
from graphtext.pipelines import tensorgcn
from graphtext.pipelines.contexting import choose_encoder
from graphtext.pipelines.kind import ALL_LABELS, LABELS, ModelKind, Plan
from graphtext.text.encoders.pretrained import PretrainedEncoder

SETTINGS = ["params:blend", "params:training.class_weight"]


def stages(plan: Plan) -> Pipeline:
    head = "all_rows.head" if plan.refit else "head"
    saved = [head, "blend_fits", "encoder", "params:blend", *tensorgcn.saved_inputs(plan)]
    nodes = [Node(package_blend, saved, "model", name="package_model")]
    if plan.refit:
        inputs = ["embeddings", ALL_LABELS, *SETTINGS]
        nodes.append(Node(train_head, inputs, head, name="train_head", namespace="all_rows"))
    return tensorgcn.network_stages(plan, "blend_fits") + blending_stages() + Pipeline(nodes)


def blending_stages() -> Pipeline:
    """From any model's `scores` and `fits` to `blend_scores` and `blend_fits`."""
    embed = ["params:blend.longest", "params:blend.precision", "params:device"]
    head = ["embeddings", LABELS, *SETTINGS]
    return Pipeline(
        [
            Node(choose_encoder, "params:blend.encoder", "encoder", name="choose_encoder"),
            Node(embed_texts, ["texts", "encoder", *embed], "embeddings", name="embed_texts"),
            Node(train_head, head, "head", name="train_head"),
            Node(score_head, ["head", "encoder", "texts", *head], "head_scores", name="score_head"),
            Node(
                blend_scores,
                ["scores", "head_scores", "fits", LABELS, "params:blend"],
                ["blend_scores", "blend_fits"],
                name="weigh_blend",
            ),
        ]
    )


def score_head(
    head: KernelHead,
    encoder: PretrainedEncoder,
    texts: pd.DataFrame,
    embeddings: np.ndarray,
    labels: pd.DataFrame,
    settings: BlendSettings,
    class_weight: str | None,
) -> Scores:
    known = known_rows(texts, labels, encoder, settings.longest)
    return score_with_head(head, embeddings, known, labels, settings, class_weight)


def package_blend(
    head: KernelHead, blend: Fits, encoder: PretrainedEncoder, settings: BlendSettings, *words: Any
) -> Classifier:
    reader, weights = frozen_copy(encoder, settings.longest)
    return BlendClassifier.around(
        tensorgcn.package_tensorgcn(*words),
        encoder.name,
        reader,
        weights,
        head,
        blend.seeds[0].choices.encoder_weight or 0,
        pooling_of(encoder, reader),
    )


KIND = ModelKind(
    BlendClassifier,
    stages,
    settings=(*tensorgcn.KIND.settings, "blend"),
    scores="blend_scores",
    picture=tensorgcn.KIND.picture,
)
