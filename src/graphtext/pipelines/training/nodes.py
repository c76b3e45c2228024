from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from graphtext.core.executors import spread
from graphtext.graphs.tensor import GraphTensor
from graphtext.models.results import Fit, Fits
from graphtext.models.settings import ModelSettings, TrainingSettings
from graphtext.models.targets import Targets
from graphtext.models.tuning import Tuning
from graphtext.pipelines.preprocessing.nodes import targets_of
from graphtext.text.vocabulary import Tokens

if TYPE_CHECKING:
    from graphtext.models.training import Trainer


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
) -> Fits:
    """The first seed goes on from `tuning`'s chosen trial, which was its own."""
    if tuning:
        training = replace(training, graph_weights=(tuning.chosen.graph_weight,))
    trainer = make_trainer(tensor, targets_of(labels.iloc[tokens.rows]), model, training, device)
    begun = {tuning.fit.seed: tuning.fit} if tuning else {}
    fits = list(spread(partial(_fit, trainer, begun), range(seed, seed + seeds), on_device=True))
    return Fits("tensorgcn", trainer.targets.classes, trainer.device.type, fits)


def refit(
    tensor: GraphTensor,
    tokens: Tokens,
    labels: pd.DataFrame,
    model: ModelSettings,
    training: TrainingSettings,
    device: str,
    scored: Fits,
) -> Fits:
    """Train the first seed again on more labels, with the choices that it has already made."""
    trainer = make_trainer(tensor, targets_of(labels.iloc[tokens.rows]), model, training, device)
    first = scored.seeds[0]
    scorer, scores = trainer.refit(first.choices, first.seed)
    fit = replace(first, scorer=scorer, scores=scores)
    return Fits("tensorgcn", trainer.targets.classes, trainer.device.type, [fit])


def _fit(trainer: "Trainer", begun: dict[int, Fit], seed: int) -> Fit:
    return trainer.complete(begun[seed]) if seed in begun else trainer.fit(seed)


def make_trainer(
    tensor: GraphTensor,
    targets: Targets,
    model: ModelSettings,
    training: TrainingSettings,
    device: str,
) -> "Trainer":
    from graphtext.core.devices import resolve_device
    from graphtext.models.training import Trainer

    return Trainer(tensor, targets, model, training, resolve_device(device))
