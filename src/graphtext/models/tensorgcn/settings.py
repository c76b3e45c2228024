"""Settings of TensorGCN and its LSTM. `docs/configuration.md` explains each."""

from dataclasses import dataclass
from typing import Literal

from graphtext.core.settings import seed_field, within


@dataclass(frozen=True)
class LstmSettings:
    seed: int = seed_field()
    hidden: int = within(ge=1, le=4096)
    dropout: float = within(ge=0, lt=1)
    learning_rate: float = within(gt=0)
    epochs: int = within(ge=1)
    patience: int = within(ge=1)
    batch_size: int = within(ge=1)
    longest: int = within(ge=1)
    enough_steps: int | None = within(None, ge=1)
    precision: Literal["auto", "float32"] = "float32"


@dataclass(frozen=True)
class ModelSettings:
    exchange: bool
    shared_weights: bool
    merge: Literal["attention", "max", "mean"] | None
    last_activation: bool
    hidden: int = within(ge=1, le=4096)
    dropout: float = within(ge=0, lt=1)
    hidden_dropout: float = within(ge=0, lt=1)
    slope: float = within(ge=0, le=1)
    normalise: bool = True
    initial_score_std: float | None = within(None, gt=0)
    exchange_start: Literal["xavier", "identity"] = "xavier"
    dropout_per_graph: bool = False
    shortcut: bool = False
    document_attention: bool = True


@dataclass(frozen=True)
class TrainingSettings:
    loss: Literal["squared_hinge", "cross_entropy"]
    optimizer: Literal["nesterov", "adam"]
    class_weight: Literal["balanced"] | None
    refit: bool
    graph_weights: tuple[float, ...] | None
    learning_rate: float = within(gt=0)
    weight_decay: float = within(ge=0)
    epochs: int = within(ge=1)
    patience: int = within(ge=1)
    monitor: Literal["loss", "accuracy"] = "loss"
    min_epochs: int = within(1, ge=1)
    exchange_rate: float = within(1, ge=0)
    decay_last_layer: bool = True
    averaging: float = within(0.0, ge=0, lt=1)
    penalties: tuple[float, ...] = (256, 64, 16, 8, 4, 2, 1)
