"""What the metrics and the report say about a model over word graphs."""

from dataclasses import asdict
from typing import Any

import numpy as np

from ..classifier.model import Classifier
from ..models.results import Fits
from ..reports import charts
from ..reports.metrics import TrainingSummary
from ..reports.summary import no_parser
from ..text.vocabulary import Tokens, index_words
from .graphs.tensor import GraphTensor
from .graphs.word_graph import WordGraph
from .tuning import Tuning

PICTURED_WORDS, PICTURED_NEIGHBOURS = 2, 8


def summarise_training(
    fits: Fits,
    graph: dict[str, Any],
    transductive: bool = False,
    lstm_history: dict[str, Any] | None = None,
    parse_summary: dict[str, Any] | None = None,
    vector_summary: dict[str, Any] | None = None,
    unparsed_language: str | None = None,
    tuning: Tuning | None = None,
    departures: list[str] | None = None,
) -> TrainingSummary:
    details: dict[str, Any] = {
        "graph": graph,
        "lstm": lstm_history and {"validation_accuracy": max(lstm_history["validation_accuracy"])},
        "parsing": parse_summary,
        "vectors": vector_summary,
        "tuning": tuning and {"chosen": asdict(tuning.chosen), "trials": tuning.lines()},
    }
    if departures is not None:
        details["departures"] = departures
    warnings = [no_parser(unparsed_language)] if unparsed_language else []
    return TrainingSummary.of(fits, transductive=transductive, details=details, warnings=warnings)


def draw_neighbours(
    model: Classifier, metrics: dict[str, Any], tensor: GraphTensor, tokens: Tokens
) -> bytes:
    """Draw a top word of each of the largest classes, among its neighbours in each graph."""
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
