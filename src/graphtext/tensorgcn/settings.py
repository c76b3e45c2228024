"""Settings of TensorGCN's network and its training. The files in `conf/base` explain each."""

from dataclasses import dataclass
from typing import Literal

from ..core.settings import within
from ..text.term_weights import Layout


@dataclass(frozen=True)
class ModelSettings:
    exchange: bool
    shared_weights: bool
    merge: Literal["attention", "max", "mean"] | None
    last_activation: bool
    hidden: int = within(ge=1, le=4096)
    dropout: float = within(ge=0, lt=1)
    hidden_dropout: float = within(ge=0, lt=1)
    normalise: bool = True
    initial_score_std: float | None = within(None, gt=0)
    exchange_start: Literal["xavier", "identity"] = "xavier"
    dropout_per_graph: bool = False
    shortcut: bool = False
    document_attention: bool = True

    def has_nbsvm(self, layout: Layout) -> bool:
        """Say whether NB-SVM weights are added. They need a network that folds into one table."""
        return self.shortcut and layout == "words" and not self.last_activation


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
