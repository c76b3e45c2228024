"""ConTextING's settings. The files in `conf/base` explain each."""

from dataclasses import dataclass
from typing import Any, Literal

from ..core.imports import import_object
from ..core.settings import within

Variant = Literal["joint", "concat", "graph_only", "frozen", "frozen_tuned", "encoder_only"]

LAYERS = {
    "gated": "graphtext.contexting.layers.Gated",
    "gat": "graphtext.contexting.layers.Attention",
    "gcn": "graphtext.contexting.layers.Convolution",
    "sage": "graphtext.contexting.layers.Sage",
}


@dataclass(frozen=True)
class Layer:
    """The chosen message-passing layer. The stage cache adds its `code` to the reuse key."""

    path: str

    @property
    def code(self) -> Any:
        return import_object(self.path, "contexting.layer")

    def identity(self) -> object:
        return self.path


@dataclass(frozen=True)
class DocumentGraphSettings:
    """The `document_graphs` group of parameters."""

    window: int = within(ge=2, le=1000)


@dataclass(frozen=True)
class ContextingSettings:
    """The `contexting` group of parameters, which shape the network."""

    variant: Variant
    layer: str
    steps: int = within(ge=1, le=16)
    hidden: int | None = within(ge=1, le=4096)
    dropout: float = within(ge=0, lt=1)

    @property
    def frozen(self) -> bool:
        return self.variant in ("frozen", "frozen_tuned")


@dataclass(frozen=True)
class FineTuningSettings:
    """The `finetuning` group of parameters."""

    precision: Literal["auto", "float32", "bfloat16"]
    group_by_length: bool
    decay: bool
    epochs: int = within(ge=1)
    fewest_steps: int = within(ge=0)
    patience: int | None = within(ge=1)
    batch_size: int = within(ge=1)
    batch_tokens: int = within(ge=1)
    learning_rate: float | None = within(gt=0)
    new_learning_rate: float = within(gt=0)
    warmup: float = within(ge=0, lt=1)
    weight_decay: float = within(ge=0)
    checkpoint_seconds: float = within(ge=0)
    loss: Literal["mixed", "separate"] = "mixed"
    identity_start: bool = False
    freeze_embeddings: bool = False
