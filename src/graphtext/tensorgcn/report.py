"""The training summary and the picture for the report, for TensorGCN and the linear model."""

from dataclasses import asdict
from typing import Any

import numpy as np

from ..classifier.model import Classifier
from ..models.results import Fits
from ..reports.metrics import TrainingSummary
from ..reports.summary import no_parser_warning
from ..text.vocabulary import Tokens, index_words
from .graphs.tensor import GraphTensor
from .graphs.word_graph import WordGraph
from .tuning import Tuning

MAX_WORDS, MAX_NEIGHBOURS = 2, 8  # in the picture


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
    lstm_accuracy = (lstm_history or {}).get("fair_accuracy")
    details: dict[str, Any] = {
        "graph": graph,
        "lstm": lstm_accuracy and {"validation_accuracy": lstm_accuracy[-1]},
        "parsing": parse_summary,
        "vectors": vector_summary,
        "tuning": tuning and {"chosen": asdict(tuning.chosen), "trials": tuning.lines()},
    }
    if departures is not None:
        details["departures"] = departures
    warnings = [no_parser_warning(unparsed_language)] if unparsed_language else []
    return TrainingSummary.of(fits, transductive=transductive, details=details, warnings=warnings)


def draw_neighbours(
    model: Classifier, metrics: dict[str, Any], tensor: GraphTensor, tokens: Tokens
) -> bytes:
    """Return an SVG of a top word of each of the largest classes, with its neighbours.

    Of a class's top words, it takes the first that has edges in the most graphs.
    """
    from ..reports import charts

    word_ids, per_class = index_words(tokens.words), metrics["per_class"]
    top_words = model.top_words()
    graphs = {name: WordGraph(tokens.words, weights) for name, weights in tensor.graphs.items()}
    graphs_per_word = sum(np.diff(weights.indptr) > 0 for weights in tensor.graphs.values())
    neighbours: dict[str, Any] = {}
    for label in sorted(per_class, key=lambda label: -per_class[label]["support"]):
        candidates = [word_ids[word] for word in top_words.get(label, ()) if word in word_ids]
        if candidates and len(neighbours) < MAX_WORDS:
            word_id = candidates[int(np.argmax(np.take(graphs_per_word, candidates)))]
            neighbours[tokens.words[word_id]] = {
                name: graph.neighbours(word_id, MAX_NEIGHBOURS) for name, graph in graphs.items()
            }
    return charts.svg(charts.word_neighbours, neighbours)
