from typing import Any

import numpy as np
import pandas as pd

from graphtext.classifier.model import Classifier
from graphtext.corpus.table import TEST, UNLABELLED
from graphtext.graphs.tensor import GraphTensor
from graphtext.graphs.word_graph import WordGraph
from graphtext.models.contexting.results import Features
from graphtext.models.results import Fits
from graphtext.text.vocabulary import Tokens, index_words

PICTURED_WORDS, PICTURED_NEIGHBOURS = 2, 8


def list_predictions(
    model: Classifier, scored: pd.DataFrame, texts: pd.DataFrame, answers: pd.DataFrame
) -> pd.DataFrame:
    """Return the test rows as the first seed labelled them, and the unlabelled rows."""
    rows = answers.join(texts)[["origin", "split", "text", "label"]]
    first = scored[scored["seed"] == scored["seed"].min()].set_index("row")
    notes = model.notes(rows["text"][rows["split"] == TEST])
    predicted = [first[["predicted_label", "confidence"]].assign(prediction_note=notes)]
    if len(waiting := rows["text"][rows["split"] == UNLABELLED]):
        predicted.append(model.predict_table(waiting).set_axis(waiting.index))
    return rows.join(pd.concat(predicted), how="inner").sort_index().reset_index(drop=True)


def draw_plots(metrics: dict[str, Any], fits: Fits) -> list[bytes]:
    from graphtext.reports import plots

    figures = (
        plots.confusion_figure(metrics["confusion_matrix"]),
        plots.learning_figure(fits.seeds[0].history, fits.seeds[0].choices.epochs),
        plots.calibration_figure(metrics["calibration"]),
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

    labels = answers["label"].iloc[features.rows].tolist()
    return plots.render(plots.feature_figure(features.sides, labels), "svg")


def write_report(
    metrics: dict[str, Any],
    predictions: pd.DataFrame,
    model: Classifier,
    fits: Fits,
    picture: bytes,
) -> bytes:
    """`picture` is the model's own: its word neighbours, or its feature map."""
    from graphtext.reports import plots
    from graphtext.reports.page import report_page

    learning = plots.learning_figure(fits.seeds[0].history, fits.seeds[0].choices.epochs)
    scored = predictions[predictions["label"] != ""]
    return report_page(metrics, scored, model.top_words(), learning, picture).encode()
