from dataclasses import replace

import pandas as pd

from graphtext.graphs.tensor import GraphTensor
from graphtext.models.results import Fits
from graphtext.models.settings import ModelSettings, TrainingSettings
from graphtext.pipelines.preprocessing.nodes import targets_of
from graphtext.text.vocabulary import Tokens


def train(
    tensor: GraphTensor,
    tokens: Tokens,
    labels: pd.DataFrame,
    model: ModelSettings,
    training: TrainingSettings,
    device: str,
    seed: int,
    seeds: int,
) -> Fits:
    from graphtext.core.devices import resolve_device
    from graphtext.models.training import Trainer

    trainer = Trainer(
        tensor, targets_of(labels.iloc[tokens.rows]), model, training, resolve_device(device)
    )
    fits = [trainer.fit(each) for each in range(seed, seed + seeds)]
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
    from graphtext.core.devices import resolve_device
    from graphtext.models.training import Trainer

    trainer = Trainer(
        tensor, targets_of(labels.iloc[tokens.rows]), model, training, resolve_device(device)
    )
    first = scored.seeds[0]
    scorer, scores = trainer.refit(first.choices, first.seed)
    fit = replace(first, scorer=scorer, scores=scores)
    return Fits("tensorgcn", trainer.targets.classes, trainer.device.type, [fit])
