from dataclasses import replace

import numpy as np
import pandas as pd

from graphtext.corpus.table import TEST
from graphtext.models.blending import (
    EVEN,
    WEIGHTS,
    BlendSettings,
    KernelHead,
    choose_mix,
    fit_head,
    mix,
)
from graphtext.models.calibration import prediction_lines, probabilities
from graphtext.models.results import Fit, Fits
from graphtext.pipelines.evaluation.nodes import score_test_rows
from graphtext.pipelines.preprocessing.nodes import targets_of
from graphtext.text.vocabulary import Tokens


def train_head(
    embeddings: np.ndarray, labels: pd.DataFrame, settings: BlendSettings, class_weight: str | None
) -> KernelHead:
    targets = targets_of(labels)
    rows, classes = targets.labelled, len(targets.classes)
    return fit_head(embeddings[rows], targets.y[rows], classes, settings, bool(class_weight))


def weigh_blend(
    fits: Fits,
    embeddings: np.ndarray,
    labels: pd.DataFrame,
    settings: BlendSettings,
    class_weight: str | None,
) -> Fits:
    """Choose each seed's weight from scores of two models that never saw the validation labels."""
    targets = targets_of(labels)
    train, watched, classes = targets.train, targets.watched, len(targets.classes)
    head = fit_head(embeddings[train], targets.y[train], classes, settings, bool(class_weight))
    theirs, y = head.scores(embeddings[watched]), targets.y[watched]
    weights = WEIGHTS if len(targets.validation) else (EVEN,)
    if settings.weight != "auto":
        weights = (settings.weight,)
    seeds = []
    for fit in fits.seeds:
        assert fit.held_out is not None
        choices = choose_mix(fit.choices, fit.held_out, theirs, y, weights)
        seeds.append(Fit(fit.seed, choices, fit.history))
    return replace(fits, model="blend", seeds=seeds)


def predict_with_blend(
    blend: Fits,
    head: KernelHead,
    embeddings: np.ndarray,
    fits: Fits,
    tokens: Tokens,
    texts: pd.DataFrame,
    labels: pd.DataFrame,
    transductive: bool,
) -> pd.DataFrame:
    rows, classes = np.flatnonzero(labels["split"] == TEST), np.array(fits.classes, dtype=object)
    encoder, tables = head.scores(embeddings[rows]), []
    by_seed = score_test_rows(fits, tokens, texts, rows, transductive)
    for fit, graph in zip(blend.seeds, by_seed, strict=True):
        scores = mix(graph, encoder, fit.choices.encoder_weight or 0)
        chances = probabilities(scores, fit.choices.temperature)
        tables.append(
            prediction_lines(fit.seed, rows, chances, fits.classes).assign(
                label_by_encoder=classes[encoder.argmax(axis=1)],
                label_by_graph=classes[graph.argmax(axis=1)],
            )
        )
    return pd.concat(tables, ignore_index=True)
