"""A run's pictures and its report, as bytes."""

from typing import Any

import numpy as np
import pandas as pd

from graphtext.classifier.model import Classifier
from graphtext.corpus.label_sets import strata
from graphtext.graphs.tensor import GraphTensor
from graphtext.graphs.word_graph import WordGraph
from graphtext.models.contexting.results import Features
from graphtext.reports import charts
from graphtext.reports.canvas import Canvas
from graphtext.reports.metrics import TrainingSummary
from graphtext.text.vocabulary import Tokens, index_words

PICTURED_WORDS, PICTURED_NEIGHBOURS = 2, 8
QUICK = {"max_iter": 400, "angle": 0.8}  # for t-SNE


def draw_plots(metrics: dict[str, Any], training: TrainingSummary | None = None) -> list[bytes]:
    """Return the confusion matrix, the calibration and, if there was training, its curves."""
    drawn = [
        charts.confusion_chart(metrics["confusion_matrix"]),
        charts.calibration_chart(metrics["calibration"]),
    ]
    if curves := _learning_charts(training):
        drawn.append(Canvas.grid(curves, len(curves)))
    return [canvas.png() for canvas in drawn]


def draw_neighbours(
    model: Classifier, metrics: dict[str, Any], tensor: GraphTensor, tokens: Tokens
) -> bytes:
    """Picture a top word of each of the largest classes: the first that is in the most graphs."""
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
    return charts.neighbours_chart(pictured).svg()


def draw_feature_map(features: Features, answers: pd.DataFrame) -> bytes:
    labels = strata(answers["label"].iloc[features.rows]).tolist()
    planes = {side: charts.in_plane(points, **QUICK) for side, points in features.sides.items()}
    return charts.feature_chart(planes, labels).svg()


def write_report(
    metrics: dict[str, Any],
    predictions: pd.DataFrame,
    model: Classifier,
    training: TrainingSummary | None = None,
    picture: bytes | None = None,
    review: dict[str, Any] | None = None,
) -> bytes:
    """`picture` is the model's own, which its `caption` describes."""
    from graphtext.reports.page import report_page

    rows = predictions[predictions["label"].fillna("") != ""]
    learning = _learning_charts(training) if training and training.history else None
    words = model.top_words()
    return report_page(metrics, rows, words, learning, picture, model=model, review=review).encode()


def _learning_charts(training: TrainingSummary | None) -> list[Canvas]:
    if training is None:
        return []
    chosen = training.choices[0].get("epochs") if training.choices else None
    return charts.learning_charts(training.history, chosen)
