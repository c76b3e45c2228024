"""A run's pictures and its report, as bytes. Importing this does not import matplotlib."""

from typing import Any

import numpy as np
import pandas as pd

from graphtext.classifier.model import Classifier
from graphtext.corpus.label_sets import strata
from graphtext.graphs.tensor import GraphTensor
from graphtext.graphs.word_graph import WordGraph
from graphtext.models.contexting.results import Features
from graphtext.reports.metrics import TrainingSummary
from graphtext.text.vocabulary import Tokens, index_words

PICTURED_WORDS, PICTURED_NEIGHBOURS = 2, 8


def draw_plots(metrics: dict[str, Any], training: TrainingSummary | None = None) -> list[bytes]:
    """Return the confusion matrix, the calibration and, if there was training, its curves."""
    from graphtext.reports import plots

    figures = (
        plots.confusion_figure(metrics["confusion_matrix"]),
        plots.calibration_figure(metrics["calibration"]),
        *([_learning_figure(training)] if training else []),
    )
    return [plots.render(figure, "png") for figure in figures]


def draw_neighbours(
    model: Classifier, metrics: dict[str, Any], tensor: GraphTensor, tokens: Tokens
) -> bytes:
    """Picture a top word of each of the largest classes: the first that is in the most graphs."""
    from graphtext.reports import plots

    index, classes, top_words = index_words(tokens.words), metrics["per_class"], model.top_words()
    graphs = {name: WordGraph(tokens.words, weights) for name, weights in tensor.graphs.items()}
    presence = sum(np.diff(weights.indptr) > 0 for weights in tensor.graphs.values())
    pictured: dict[str, Any] = {}
    for label in sorted(classes, key=lambda label: -classes[label]["support"]):
        words = [index[word] for word in top_words.get(label, ()) if word in index]
        if words and len(pictured) < PICTURED_WORDS:
            word = words[int(np.argmax(np.take(presence, words)))]
            pictured[tokens.words[word]] = {
                name: graph.neighbours(word, PICTURED_NEIGHBOURS) for name, graph in graphs.items()
            }
    return plots.render(plots.neighbours_figure(pictured), "svg")


def draw_feature_map(features: Features, answers: pd.DataFrame) -> bytes:
    from graphtext.reports import plots

    labels = strata(answers["label"].iloc[features.rows]).tolist()
    return plots.render(plots.feature_figure(features.sides, labels), "svg")


def write_report(
    metrics: dict[str, Any],
    predictions: pd.DataFrame,
    model: Classifier,
    training: TrainingSummary | None = None,
    picture: bytes | None = None,
) -> bytes:
    """`picture` is the model's own, which its `caption` describes."""
    from graphtext.reports.page import report_page

    learning = _learning_figure(training) if training else None
    scored = predictions["label"].fillna("") != ""
    words = model.top_words()
    return report_page(metrics, predictions[scored], words, learning, picture, type(model)).encode()


def _learning_figure(training: TrainingSummary) -> Any:
    from graphtext.reports import plots

    return plots.learning_figure(training.history, int(training.choices[0]["epochs"]))
