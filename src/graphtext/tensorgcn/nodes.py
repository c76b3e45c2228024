"""The stages from the graph tensor to a model. They import torch only when they train."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..core.memory import falls_back_to_cpu
from ..models.results import Fits
from ..models.scores import Scores, rows_to_score
from ..models.targets import targets_of
from ..text.vocabulary import Tokens
from .draft import Draft
from .graphs.preprocess import read_as_new
from .graphs.tensor import GraphTensor
from .predict import WordClassifier
from .settings import ModelSettings, TrainingSettings
from .trials import TrainerFactory
from .tuning import Tuning

if TYPE_CHECKING:
    from .train import Trainer


def network_trainer() -> type["Trainer"]:
    from .train import Trainer

    return Trainer


@falls_back_to_cpu
def train(
    tensor: GraphTensor,
    tokens: Tokens,
    labels: pd.DataFrame,
    model: ModelSettings,
    training: TrainingSettings,
    device: str,
    seed: int,
    seeds: int,
    tuning: Tuning | None = None,
    draft_tensor: GraphTensor | None = None,
    draft_tokens: Tokens | None = None,
    texts: pd.DataFrame | None = None,
    *,
    trainer: TrainerFactory,
) -> Fits:
    targets, draft = targets_of(labels.iloc[tokens.rows]), None
    if draft_tensor is not None and draft_tokens is not None and texts is not None:
        draft = Draft.of(draft_tensor, draft_tokens, texts, labels)
    fitter = trainer().on_device(tensor, targets, model, training, device, draft)
    return fitter.fit_seeds(range(seed, seed + seeds), tuning.fit if tuning else None)


@falls_back_to_cpu
def refit(
    tensor: GraphTensor,
    tokens: Tokens,
    labels: pd.DataFrame,
    model: ModelSettings,
    training: TrainingSettings,
    device: str,
    scored: Fits,
    *,
    trainer: TrainerFactory,
) -> Fits:
    targets = targets_of(labels.iloc[tokens.rows])
    return trainer().on_device(tensor, targets, model, training, device).refit_first(scored)


def score_rows(
    fits: Fits,
    tokens: Tokens,
    texts: pd.DataFrame,
    labels: pd.DataFrame,
    transductive: bool,
    draft_tokens: Tokens | None = None,
) -> Scores:
    """Score the test rows from the graph if they are in it, and otherwise as any new text."""
    (validation, test), by_seed = rows_to_score(labels), {}
    for fit in fits.seeds:
        assert fit.scorer is not None
        assert fit.scores is not None
        model = WordClassifier(
            labels=fits.classes, words=tokens.words, cleaning=tokens.cleaning, scorer=fit.scorer
        )
        if transductive:
            tested = fit.scores[tokens.documents_of(test)]
        else:
            tested = model.decision_function(texts["text"].iloc[test])
        by_seed[fit.seed] = np.concatenate([fit.held_out, tested])
    notes = model.notes(texts["text"].iloc[[*validation, *test]])
    known = np.array(notes) == ""
    if draft_tokens is not None:
        known[: len(validation)] &= (
            np.diff(read_as_new(draft_tokens, texts, validation).offsets) > 0
        )
    optimism = np.array([fit.optimism or 0.0 for fit in fits.seeds])
    return replace(Scores.of(labels, by_seed, known), optimism=optimism)


def package_model(
    tokens: Tokens,
    graph_summary: dict[str, Any],
    fits: Fits,
    facts: dict[str, Any],
    *,
    classifier: type[WordClassifier],
) -> WordClassifier:
    scorer = fits.seeds[0].scorer
    assert scorer is not None
    model = classifier(words=tokens.words, cleaning=tokens.cleaning, scorer=scorer, **facts)
    return model.with_facts(graphs=list(graph_summary["edges"]), rare_words=tokens.copies is None)
