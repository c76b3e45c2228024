"""The blend's stages: the linear model's own, so that they are reused, and then an encoder's.

With few labels, one stage learns both halves through the document graph, and cross-validates them.
"""

from typing import Any

import numpy as np
import pandas as pd
from kedro.pipeline import Node, Pipeline

from ..classifier.model import Classifier
from ..linear import pipeline as linear
from ..linear.predict import LinearClassifier
from ..models.kernel_ridge import BlendSettings, KernelHead, score_with_head
from ..models.neighbours import DocumentGraph
from ..models.results import Fits
from ..models.scores import Scores
from ..pipelines.kind import ALL_LABELS, LABELS, ModelKind, Plan
from ..tensorgcn.graphs.preprocess import preprocess
from ..tensorgcn.nodes import package_model
from ..tensorgcn.parameters import WordGraphParameters
from ..tensorgcn.pipeline import saved_inputs
from ..tensorgcn.predict import WordClassifier
from ..text.encoders.pretrained import PretrainedEncoder, choose_encoder
from ..text.vocabulary import Tokens, TokenSettings
from .embedding import choose_precision, embed_texts, freeze, known_rows, pooling_of
from .few_labels.cross_validation import FewLabelFit, assume_calibration, cross_validate
from .few_labels.report import summarise_folds
from .few_labels.train import learn_blind_head, learn_head, link_documents
from .model import blend_scores
from .predict import BlendClassifier

SETTINGS = ["params:blend", "params:training.class_weight"]
PRECISION = "encoder_precision"
FROZEN = ["encoder", "params:blend", PRECISION]
GRAPH = "knn_document_graph"  # `document_graph` would be a user's word graph called `document`


def stages(plan: Plan[WordGraphParameters]) -> Pipeline:
    if plan.supply != "many":
        return few_label_stages(plan)
    head = "all_rows.head" if plan.refit else "head"
    saved = [head, "blend_fits", *FROZEN, *saved_inputs(plan)]
    nodes = [Node(package_blend, saved, "model", name="package_model")]
    if plan.refit:
        inputs = ["embeddings", ALL_LABELS, *SETTINGS, f"all_rows.{GRAPH}"]
        nodes.append(_graph_stage(ALL_LABELS, "all_rows"))
        nodes.append(Node(learn_head, inputs, head, name="train_head", namespace="all_rows"))
    return linear.training_stages(plan, "blend_fits") + blending_stages() + Pipeline(nodes)


def blending_stages() -> Pipeline:
    """From any model's `scores` and `fits` to `blend_scores` and `blend_fits`."""
    head = ["embeddings", LABELS, *SETTINGS, GRAPH]
    sides = ["scores", "head_scores", "fits", LABELS, "params:blend"]
    return _encoder_stages() + Pipeline(
        [
            Node(learn_head, head, "head", name="train_head"),
            Node(score_head, ["head", "encoder", "texts", *head], "head_scores", name="score_head"),
            Node(blend_scores, sides, ["blend_scores", "blend_fits"], name="weigh_blend"),
        ]
    )


def few_label_stages(plan: Plan[WordGraphParameters]) -> Pipeline:
    fit = "few_label_fit"
    taught = ["embeddings", GRAPH, "encoder", "tokens", "texts", LABELS, *SETTINGS, "params:seed"]
    summarised = [fit, "blend_scores", GRAPH, LABELS]
    saved = [fit, *FROZEN, "tokens", "model_facts"]
    nodes = [
        Node(count_words, ["texts", LABELS, "params:tokens"], "tokens", name="preprocess"),
        Node(learn_from_few, taught, [fit, "blend_scores"], name="cross_validate"),
        Node(summarise_folds, summarised, "training_summary", name="summarise_training"),
        Node(package_few_labels, saved, "model", name="package_model"),
    ]
    if plan.supply == "none":
        nodes.append(Node(assume_calibration, "blend_scores", "validation", name="calibrate"))
    return _encoder_stages() + Pipeline(nodes)


def _encoder_stages() -> Pipeline:
    read = ["texts", "encoder", "params:blend.longest"]
    choose, embed = ([*read, how, "params:device"] for how in ("params:blend.precision", PRECISION))
    return Pipeline(
        [
            Node(choose_encoder, "params:blend.encoder", "encoder", name="choose_encoder"),
            Node(choose_precision, choose, PRECISION, name="choose_precision"),
            Node(embed_texts, embed, "embeddings", name="embed_texts"),
            _graph_stage(LABELS),
        ]
    )


def _graph_stage(labels: str, namespace: str | None = None) -> Node:
    inputs = ["embeddings", labels, "params:blend.neighbours"]
    output = f"{namespace}.{GRAPH}" if namespace else GRAPH
    return Node(link_documents, inputs, output, name=f"build_{GRAPH}", namespace=namespace)


def score_head(
    head: KernelHead,
    encoder: PretrainedEncoder,
    texts: pd.DataFrame,
    embeddings: np.ndarray,
    labels: pd.DataFrame,
    settings: BlendSettings,
    class_weight: str | None,
    graph: DocumentGraph | None = None,
) -> Scores:
    known = known_rows(texts, labels, encoder, settings.longest)
    blind = learn_blind_head(embeddings, labels, settings, class_weight, graph) if graph else None
    return score_with_head(head, embeddings, known, labels, settings, class_weight, blind)


def count_words(texts: pd.DataFrame, labels: pd.DataFrame, settings: TokenSettings) -> Tokens:
    return preprocess(texts, labels, settings, transductive=False)


def learn_from_few(
    embeddings: np.ndarray,
    graph: DocumentGraph,
    encoder: PretrainedEncoder,
    tokens: Tokens,
    texts: pd.DataFrame,
    labels: pd.DataFrame,
    settings: BlendSettings,
    class_weight: str | None,
    seed: int,
) -> tuple[FewLabelFit, Scores]:
    known = known_rows(texts, labels, encoder, settings.longest)
    return cross_validate(
        embeddings, graph, known, tokens, texts, labels, settings, class_weight, seed
    )


def package_blend(
    head: KernelHead,
    blend: Fits,
    encoder: PretrainedEncoder,
    settings: BlendSettings,
    precision: str,
    *linear_parts: Any,
) -> Classifier:
    weight = blend.seeds[0].choices.encoder_weight or 0
    half = package_model(*linear_parts, classifier=LinearClassifier)
    return _around(half, head, weight, encoder, settings, precision)


def package_few_labels(
    fit: FewLabelFit,
    encoder: PretrainedEncoder,
    settings: BlendSettings,
    precision: str,
    tokens: Tokens,
    facts: dict[str, Any],
) -> Classifier:
    half = LinearClassifier(
        words=tokens.words, cleaning=tokens.cleaning, scorer=fit.scorer, **facts
    )
    half = half.with_facts(graphs=["document" if fit.trust.graph else "none"])
    return _around(half, fit.head, fit.encoder_weight, encoder, settings, precision)


def _around(
    half: WordClassifier,
    head: KernelHead,
    weight: float,
    encoder: PretrainedEncoder,
    settings: BlendSettings,
    precision: str,
) -> Classifier:
    reader, weights, graph = freeze(encoder, settings.longest, precision)
    pooling = pooling_of(encoder, reader)
    return BlendClassifier.around(half, encoder.name, reader, weights, head, weight, pooling, graph)


KIND = ModelKind(
    BlendClassifier,
    stages,
    settings=(*linear.KIND.settings, "blend"),
    scores="blend_scores",
    picture=linear.KIND.picture,
    cross_validates=True,
)
