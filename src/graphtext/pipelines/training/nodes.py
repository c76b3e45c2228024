import pandas as pd

from graphtext.graphs.tensor import GraphTensor
from graphtext.models.results import Fits
from graphtext.models.targets import targets_of
from graphtext.models.tensorgcn.settings import ModelSettings, TrainingSettings
from graphtext.models.tensorgcn.tuning import Tuning
from graphtext.models.trainers import make_trainer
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
    tuning: Tuning | None = None,
    *,
    kind: str,
) -> Fits:
    targets = targets_of(labels.iloc[tokens.rows])
    trainer = make_trainer(kind, tensor, targets, model, training, device)
    return trainer.fit_seeds(range(seed, seed + seeds), tuning.fit if tuning else None)


def refit(
    tensor: GraphTensor,
    tokens: Tokens,
    labels: pd.DataFrame,
    model: ModelSettings,
    training: TrainingSettings,
    device: str,
    scored: Fits,
    *,
    kind: str,
) -> Fits:
    targets = targets_of(labels.iloc[tokens.rows])
    return make_trainer(kind, tensor, targets, model, training, device).refit_first(scored)
