"""ConTextING's stages."""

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
    read = ["texts", "encoder", "params:subwords", "params:tokens"]
    graphs, linked = ["subwords", "document_graphs"], ["subwords", "params:document_graphs"]
    counted = ["subword_reader", *graphs, "texts", LABELS, "params:tokens"]
    given = ("contexting", "finetuning", "eta", "training.class_weight", "device", "seed", "seeds")
    taught = ["encoder", "layer", *graphs, LABELS, *(f"params:{name}" for name in given)]
    learned = ["fits", "network_weights", "scores", "document_features"]
    summarised, pictured = ["fits", "graph_summary"], ["document_features", "answers"]
    saved = ["network_weights", "subword_reader", "fits", "texts", LABELS, "model_facts"]
    saved += ["params:encoder", "params:document_graphs", "params:contexting", "params:device"]
    return Pipeline(
        [
            Node(choose_encoder, "params:encoder", "encoder", name="choose_encoder"),
            Node(choose_layer, "params:contexting", "layer", name="choose_layer"),
            Node(tokenize_subwords, read, ["subword_reader", "subwords"], name="tokenize_subwords"),
            Node(build_document_graphs, linked, "document_graphs", name="build_document_graphs"),
            Node(summarise_graphs, counted, "graph_summary", name="summarise_graphs"),
            Node(fine_tune, taught, learned, name="fine_tune"),
            Node(summarise_training, summarised, "training_summary", name="summarise_training"),
            Node(package_contexting, saved, "model", name="package_model"),
            Node(draw_feature_map, pictured, "feature_map", name="draw_feature_map"),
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
    device: str = "auto",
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
    known = texts["text"][labels["label"] != ""]
    return model.with_facts(encoder=public_name(encoder)).with_top_words(known)


KIND = ModelKind(
    ContextualClassifier,
    stages,
    settings=("encoder", "eta", "subwords", "document_graphs", "contexting", "finetuning"),
    picture="feature_map",
)
