"""The blend's Kedro pipeline.

With many labels it is the linear model's pipeline, whose results it reuses, plus the encoder's
stages. With few labels, the single stage `cross_validate` trains and scores both models.
"""

from typing import Any

import numpy as np
import pandas as pd
from kedro.pipeline import Node, Pipeline

from ..classifier.model import Classifier
from ..linear import pipeline as linear
from ..linear.predict import LinearClassifier
from ..models.kernel_ridge import KernelHead, score_with_head
from ..models.neighbours import DocumentGraph
from ..models.results import Fits
from ..models.scores import Scores
from ..pipelines import relations
from ..pipelines.kind import ALL_LABELS, LABELS, ModelKind, Plan
from ..tensorgcn.graphs.preprocess import preprocess
from ..tensorgcn.nodes import package_model
from ..tensorgcn.parameters import WordGraphParameters
from ..tensorgcn.pipeline import saved_inputs
from ..tensorgcn.predict import WordClassifier
from ..text.encoders.pretrained import PretrainedEncoder, choose_encoder
from ..text.vocabulary import Tokens, TokenSettings
from .embedding import choose_precision, embed_corpus, freeze, known_rows, pooling_of, with_passages
from .few_labels.cross_validation import FewLabelFit, cross_validate, default_calibration
from .few_labels.report import summarise_folds
from .few_labels.train import build_document_graph, learn_head, learn_validation_head
from .messages import learn_messages
from .model import blend_scores
from .passages import PassagePooling
from .predict import BlendClassifier
from .settings import BlendSettings

SETTINGS = ["params:blend", "params:training.class_weight"]
PRECISION = "encoder_precision"
ENCODER_INPUTS = ["encoder", "params:blend", PRECISION, "passage_pooling"]
GRAPH = "knn_document_graph"  # `document_graph` would clash with a user's word graph `document`


def stages(plan: Plan[WordGraphParameters]) -> Pipeline:
    if plan.supply != "many":
        return few_label_stages(plan)
    head = "all_rows.head" if plan.refit else "head"
    package_inputs = [head, "blend_fits", *ENCODER_INPUTS, *saved_inputs(plan)]
    nodes = [Node(package_blend, package_inputs, "model", name="package_model")]
    if plan.refit:
        inputs = ["embeddings", ALL_LABELS, *SETTINGS, f"all_rows.{GRAPH}"]
        nodes.append(_graph_stage(ALL_LABELS, "all_rows"))
        nodes.append(Node(learn_head, inputs, head, name="train_head", namespace="all_rows"))
    is_related = plan.parameters.read.has_relations
    if is_related:
        nodes.append(_message_stage())
        nodes += [_message_stage("all_rows")] if plan.refit else []
    word_stages = linear.training_stages(plan, "blend_fits", is_related)
    return word_stages + blending_stages() + Pipeline(nodes)


def blending_stages() -> Pipeline:
    """Return the stages from a model's `scores` and `fits` to `blend_scores` and `blend_fits`."""
    head_inputs = ["embeddings", LABELS, *SETTINGS, GRAPH]
    blend_inputs = ["scores", "head_scores", "fits", LABELS, "params:blend"]
    return _encoder_stages() + Pipeline(
        [
            Node(learn_head, head_inputs, "head", name="train_head"),
            Node(
                score_head,
                ["head", "encoder", "texts", *head_inputs],
                "head_scores",
                name="score_head",
            ),
            Node(blend_scores, blend_inputs, ["blend_scores", "blend_fits"], name="weigh_blend"),
        ]
    )


def few_label_stages(plan: Plan[WordGraphParameters]) -> Pipeline:
    fit = "few_label_fit"
    training_inputs = [
        "embeddings",
        GRAPH,
        "encoder",
        "tokens",
        "texts",
        LABELS,
        *SETTINGS,
        "params:seed",
        "params:tokens",
    ]
    is_related = plan.parameters.read.has_relations and plan.supply != "none"
    summary_inputs = [fit, relations.SCORES if is_related else "blend_scores", GRAPH, LABELS]
    package_inputs = [fit, *ENCODER_INPUTS, "tokens", "model_facts"]
    nodes = [
        Node(count_words, ["texts", LABELS, "params:tokens"], "tokens", name="preprocess"),
        Node(
            train_and_cross_validate, training_inputs, [fit, "blend_scores"], name="cross_validate"
        ),
        Node(summarise_folds, summary_inputs, "training_summary", name="summarise_training"),
        Node(package_few_labels, package_inputs, "model", name="package_model"),
    ]
    if is_related:
        nodes.append(_message_stage())
    if plan.supply == "none":
        nodes.append(Node(default_calibration, "blend_scores", "validation", name="calibrate"))
    return _encoder_stages() + Pipeline(nodes)


def _encoder_stages() -> Pipeline:
    inputs = ["texts", "encoder", "params:blend.longest"]
    precision_inputs = [*inputs, "params:blend.precision", "params:device"]
    embedding_inputs = [*inputs, PRECISION, "params:device"]
    return Pipeline(
        [
            Node(choose_encoder, "params:blend.encoder", "encoder", name="choose_encoder"),
            Node(choose_precision, precision_inputs, PRECISION, name="choose_precision"),
            Node(
                embed_corpus,
                embedding_inputs,
                ["embeddings", "passage_pooling"],
                name="embed_texts",
            ),
            _graph_stage(LABELS),
        ]
    )


def _graph_stage(labels: str, namespace: str | None = None) -> Node:
    inputs = ["embeddings", labels, "params:blend.neighbours", "texts"]
    output = f"{namespace}.{GRAPH}" if namespace else GRAPH
    return Node(build_document_graph, inputs, output, name=f"build_{GRAPH}", namespace=namespace)


def _message_stage(namespace: str | None = None) -> Node:
    prefix = f"{namespace}." if namespace else ""
    inputs, output = ["embeddings", prefix + LABELS], prefix + relations.TABLES
    return Node(learn_messages, inputs, output, name="learn_messages", namespace=namespace)


def score_head(
    head: KernelHead,
    encoder: PretrainedEncoder,
    texts: pd.DataFrame,
    embeddings: np.ndarray,
    labels: pd.DataFrame,
    settings: BlendSettings,
    class_weight: str | None,
    graph: DocumentGraph,
) -> Scores:
    known = known_rows(texts, labels, encoder, settings.longest)
    validation_head = learn_validation_head(embeddings, labels, settings, class_weight, graph)
    return score_with_head(
        head, embeddings, known, labels, settings.landmarks, class_weight, validation_head
    )


def count_words(texts: pd.DataFrame, labels: pd.DataFrame, settings: TokenSettings) -> Tokens:
    return preprocess(texts, labels, settings, transductive=False)


def train_and_cross_validate(
    embeddings: np.ndarray,
    graph: DocumentGraph,
    encoder: PretrainedEncoder,
    tokens: Tokens,
    texts: pd.DataFrame,
    labels: pd.DataFrame,
    settings: BlendSettings,
    class_weight: str | None,
    seed: int,
    token_settings: TokenSettings,
) -> tuple[FewLabelFit, Scores]:
    known = known_rows(texts, labels, encoder, settings.longest)
    return cross_validate(
        embeddings,
        graph,
        known,
        tokens,
        texts,
        labels,
        settings,
        class_weight,
        seed,
        token_settings,
    )


def package_blend(
    head: KernelHead,
    fits: Fits,
    encoder: PretrainedEncoder,
    settings: BlendSettings,
    precision: str,
    passages: PassagePooling,
    *linear_parts: Any,
) -> Classifier:
    weight = fits.seeds[0].choices.encoder_weight or 0
    word_model = package_model(*linear_parts, classifier=LinearClassifier)
    return _with_head(word_model, head, weight, encoder, settings, precision, passages)


def package_few_labels(
    fit: FewLabelFit,
    encoder: PretrainedEncoder,
    settings: BlendSettings,
    precision: str,
    passages: PassagePooling,
    tokens: Tokens,
    facts: dict[str, Any],
) -> Classifier:
    word_model = LinearClassifier(
        words=tokens.words, cleaning=tokens.cleaning, scorer=fit.scorer, **facts
    )
    word_model = word_model.with_facts(
        graphs=["document" if fit.trust.graph else "none"], rare_words=tokens.copies is None
    )
    return _with_head(
        word_model, fit.head, fit.encoder_weight, encoder, settings, precision, passages
    )


def _with_head(
    word_model: WordClassifier,
    head: KernelHead,
    weight: float,
    encoder: PretrainedEncoder,
    settings: BlendSettings,
    precision: str,
    passages: PassagePooling,
) -> Classifier:
    reader, weights, graph = freeze(encoder, settings.longest, precision)
    reader, pooling = with_passages(reader, passages.by_sentence), pooling_of(encoder, reader)
    return BlendClassifier.from_parts(
        word_model, encoder.name, reader, weights, head, weight, pooling, graph, passages
    )


KIND = ModelKind(
    BlendClassifier,
    stages,
    settings=(*linear.KIND.settings, "blend"),
    scores="blend_scores",
    picture=linear.KIND.picture,
    cross_validates=True,
)
