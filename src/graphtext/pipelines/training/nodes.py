from typing import TYPE_CHECKING

import pandas as pd

from graphtext.graphs.tensor import GraphTensor
from graphtext.models.results import Fits
from graphtext.models.targets import Targets, targets_of
from graphtext.models.tensorgcn.settings import ModelSettings, TrainingSettings
from graphtext.models.tensorgcn.tuning import Tuning
from graphtext.text.vocabulary import Tokens

if TYPE_CHECKING:
    from graphtext.models.tensorgcn.training import Trainer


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
    trainer = make_trainer(tensor, targets_of(labels.iloc[tokens.rows]), model, training, device)
    return trainer.fit_seeds(range(seed, seed + seeds), tuning.fit if tuning else None)


def refit(
    tensor: GraphTensor,
    tokens: Tokens,
    labels: pd.DataFrame,
    model: ModelSettings,
    training: TrainingSettings,
    device: str,
    scored: Fits,
) -> Fits:
    trainer = make_trainer(tensor, targets_of(labels.iloc[tokens.rows]), model, training, device)
    return trainer.refit_first(scored)


def make_trainer(
    tensor: GraphTensor,
    targets: Targets,
    model: ModelSettings,
    training: TrainingSettings,
    device: str,
) -> "Trainer":
    from graphtext.core.devices import resolve_device
    from graphtext.models.tensorgcn.training import Trainer

    return Trainer(tensor, targets, model, training, resolve_device(device))
