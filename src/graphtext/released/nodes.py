"""The released nodes that passed `Fits` where today's pass `Scores`, in terms of today's."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from pandas import DataFrame as Table

from graphtext.classifier.card import describe_model
from graphtext.classifier.model import Classifier
from graphtext.classifier.words import score_rows
from graphtext.corpus.table import TEST
from graphtext.graphs.settings import WindowSettings
from graphtext.models.blend.head import BlendSettings, score_with_head, train_head
from graphtext.models.blend.mixing import blend_scores, mix
from graphtext.models.contexting.settings import ContextingSettings, FineTuningSettings
from graphtext.models.results import Fits
from graphtext.models.scores import Scores
from graphtext.models.targets import Targets, targets_of
from graphtext.models.tasks import SINGLE_LABEL
from graphtext.pipelines import blend as blending
from graphtext.pipelines import contexting, tensorgcn
from graphtext.reports import drawing, metrics, predictions


def prediction_lines(seed: int, rows: np.ndarray, chances: np.ndarray, classes: list[str]) -> Table:
    return Table({"seed": seed, "row": rows, **SINGLE_LABEL.columns(chances, classes)})


def predict_test_rows(
    fits: Fits, tokens: Any, texts: Table, labels: Table, transductive: bool
) -> Table:
    return _lines(score_rows(fits, tokens, texts, labels, transductive), fits, labels)


def score_test_rows(
    fits: Fits, tokens: Any, texts: Table, rows: np.ndarray, transductive: bool
) -> Iterator[np.ndarray]:
    for fit in fits.seeds:
        if transductive:
            yield np.asarray(fit.scores)[tokens.documents_of(rows)]
        else:
            alone = replace(fits, seeds=[fit])
            model = tensorgcn.package_tensorgcn(tokens, (), alone, {"labels": fits.classes})
            yield model.decision_function(texts["text"].iloc[rows])


def weigh_blend(
    fits: Fits, embeddings: np.ndarray, labels: Table, settings: BlendSettings, class_weight: Any
) -> Fits:
    labels = labels.replace({"split": {TEST: "unused"}})
    known = np.ones(len(targets_of(labels).monitored), bool)
    head = train_head(embeddings, labels, settings, class_weight)
    theirs = score_with_head(head, embeddings, known, labels, settings, class_weight)
    ours = Scores.of(labels, {fit.seed: np.asarray(fit.held_out) for fit in fits.seeds}, known)
    return blend_scores(ours, theirs, fits, labels, settings)[1]


def predict_with_blend(
    blend: Fits,
    head: Any,
    embeddings: np.ndarray,
    fits: Fits,
    tokens: Any,
    texts: Table,
    labels: Table,
    transductive: bool,
) -> Table:
    graph = score_rows(fits, tokens, texts, labels, transductive)
    encoder = head.scores(embeddings[graph.rows])[None].repeat(len(graph.seeds), 0)
    weights = [fit.choices.encoder_weight or 0 for fit in blend.seeds]
    mixed = np.stack(list(map(mix, graph.values, encoder, weights)))
    parts = {"encoder": encoder, "graph": graph.values}
    return _lines(replace(graph, values=mixed, parts=parts), blend, labels)


def fine_tune(
    encoder: Any,
    layer: Any,
    subwords: Any,
    graphs: Any,
    labels: Table,
    settings: ContextingSettings,
    finetuning: FineTuningSettings,
    eta: Any,
    class_weight: Any,
    device: str,
    seed: int,
    seeds: int,
) -> tuple[Any, ...]:
    fits, weights, scores, features = contexting.fine_tune(**locals())
    return fits, weights, _lines(scores, fits, labels), features


def evaluate(
    predictions: Table,
    baseline: Table,
    answers: Table,
    fits: Fits,
    corpus: dict[str, Any],
    graph: dict[str, Any],
    recipe: str,
    transductive: bool = False,
    refit_on_all: bool = False,
    lstm_history: Any = None,
    parse_summary: Any = None,
    vector_summary: Any = None,
    unparsed_language: Any = None,
    tuning: Any = None,
) -> dict[str, Any]:
    details = (lstm_history, parse_summary, vector_summary, unparsed_language, tuning)
    training = metrics.summarise_training(fits, graph, transductive, *details)
    refit, targets = (
        refit_on_all and corpus["split"] != "given",
        Targets(fits.classes, *np.empty((3, 0))),
    )
    trained = metrics.Trained(fits.model, recipe, refit, targets, _validation(fits), training)
    return metrics.evaluate(trained, predictions, baseline, answers, corpus)


def package_tensorgcn(
    tokens: Any,
    graphs: Any,
    fits: Fits,
    labels: Table,
    corpus: Any,
    recipe: str,
    metrics: Any = None,
) -> Classifier:
    facts = _facts(fits, labels, corpus, recipe, metrics)
    return tensorgcn.package_tensorgcn(tokens, graphs, fits, facts)


def package_blend(
    head: Any,
    blend: Fits,
    encoder: Any,
    settings: BlendSettings,
    *tensorgcn: Any,
    precision: str = "float32",
) -> Classifier:
    tokens, graphs, fits, *rest = tensorgcn
    facts = _facts(blend, *rest)
    words = tokens, graphs, fits, facts
    return blending.package_blend(head, blend, encoder, settings, precision, *words)


def package_contexting(
    weights: Any,
    reader: Any,
    texts: Table,
    encoder: str,
    graphs: WindowSettings,
    settings: ContextingSettings,
    fits: Fits,
    labels: Table,
    corpus: Any,
    recipe: str,
    metrics: Any = None,
) -> Classifier:
    facts = _facts(fits, labels, corpus, recipe, metrics)
    own = (encoder, graphs, settings)
    return contexting.package_contexting(weights, reader, fits, texts, labels, facts, *own)


def draw_plots(metrics: dict[str, Any], fits: Fits) -> list[bytes]:
    confusion, calibration, curves = drawing.draw_plots(metrics, _summary(fits))
    return [confusion, curves, calibration]


def write_report(metrics: Any, predictions: Table, model: Any, fits: Fits, picture: bytes) -> bytes:
    return drawing.write_report(metrics, predictions, model, _summary(fits), picture)


def _summary(fits: Fits) -> metrics.TrainingSummary:
    return metrics.summarise_training(fits, {})


def _validation(fits: Fits) -> dict[str, Any]:
    blank = {"log_loss": None, "accuracy": None}
    return {"seeds": [{"seed": fit.seed, **blank, **fit.choices.made()} for fit in fits.seeds]}


def _facts(fits: Fits, labels: Table, corpus: Any, recipe: str, scored: Any = None) -> Any:
    facts = describe_model(labels, _validation(fits), corpus, recipe, scored)
    return facts | {"text_columns": tuple(corpus["text_columns"])}


def _lines(scores: Scores, fits: Fits, labels: Table) -> Table:
    texts = labels.assign(text="")
    lines = predictions.predict_test_rows(scores, _validation(fits), texts, labels)
    return lines.drop(columns="prediction_note")
