"""ConTextING's Kedro pipeline."""

from typing import Any

import pandas as pd
from kedro.pipeline import Node, Pipeline

from ..classifier.encoder_files import public_name
from ..classifier.model import Classifier
from ..models.results import Fits
from ..pipelines.kind import LABELS, ModelKind, Plan
from ..text.encoders.pretrained import choose_encoder
from ..text.encoders.subwords import SubwordReader, Subwords
from ..text.encoders.weights import Weights
from .finetuning import fine_tune
from .graph import DocumentGraphs, document_graphs
from .inputs import summarise_graphs, tokenize_subwords
from .parameters import ContextingParameters
from .predict import ContextualClassifier
from .report import draw_feature_map, summarise_training
from .settings import LAYERS, ContextingSettings, DocumentGraphSettings, Layer


def stages(plan: Plan[ContextingParameters]) -> Pipeline:
    return Pipeline(
        [
            Node(choose_encoder, "params:encoder", "encoder", name="choose_encoder"),
            Node(choose_layer, "params:contexting", "layer", name="choose_layer"),
            Node(
                tokenize_subwords,
                ["texts", "encoder", "params:subwords", "params:tokens"],
                ["subword_reader", "subwords"],
                name="tokenize_subwords",
            ),
            Node(
                build_document_graphs,
                ["subwords", "params:document_graphs"],
                "document_graphs",
                name="build_document_graphs",
            ),
            Node(
                summarise_graphs,
                ["subword_reader", "subwords", "document_graphs", "texts", LABELS, "params:tokens"],
                "graph_summary",
                name="summarise_graphs",
            ),
            Node(
                fine_tune,
                [
                    *("encoder", "layer", "subwords", "document_graphs", LABELS),
                    *("params:contexting", "params:finetuning", "params:eta"),
                    "params:training.class_weight",
                    *("params:device", "params:seed", "params:seeds"),
                ],
                ["fits", "network_weights", "scores", "document_features"],
                name="fine_tune",
            ),
            Node(
                summarise_training,
                ["fits", "graph_summary"],
                "training_summary",
                name="summarise_training",
            ),
            Node(
                package_contexting,
                [
                    *("network_weights", "subword_reader", "fits", "texts", LABELS, "model_facts"),
                    *("params:encoder", "params:document_graphs", "params:contexting"),
                    "params:device",
                ],
                "model",
                name="package_model",
            ),
            Node(
                draw_feature_map,
                ["document_features", "answers"],
                "feature_map",
                name="draw_feature_map",
            ),
        ]
    )


def choose_layer(settings: ContextingSettings) -> Layer:
    return Layer(LAYERS.get(settings.layer, settings.layer))


def build_document_graphs(subwords: Subwords, settings: DocumentGraphSettings) -> DocumentGraphs:
    return document_graphs(subwords, settings.window)


def package_contexting(
    weights: Weights,
    reader: SubwordReader,
    fits: Fits,
    texts: pd.DataFrame,
    labels: pd.DataFrame,
    facts: dict[str, Any],
    encoder: str,
    graphs: DocumentGraphSettings,
    settings: ContextingSettings,
    device: str,
) -> Classifier:
    model = ContextualClassifier(
        reader=reader,
        window=graphs.window,
        settings=settings,
        eta=fits.seeds[0].choices.eta or 0,
        weights=weights,
        device=device,
        **facts,
    )
    labelled_texts = texts["text"][labels["label"] != ""]
    return model.with_facts(encoder=public_name(encoder)).with_top_words(labelled_texts)


KIND = ModelKind(
    ContextualClassifier,
    stages,
    settings=("encoder", "eta", "subwords", "document_graphs", "contexting", "finetuning"),
    picture="feature_map",
)
