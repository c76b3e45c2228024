"""Settings of the graph builders. The files in `conf/base` explain each."""

from dataclasses import dataclass
from typing import Literal

from ...core.settings import within
from ...text.term_weights import Layout

Weighting = Literal["ratio", "ppmi", "count"]


@dataclass(frozen=True)
class WindowSettings:
    window: int = within(ge=2, le=1000)


@dataclass(frozen=True)
class SyntacticSettings:
    weighting: Weighting
    pmi_window: int | None = within(None, ge=2, le=1000)


@dataclass(frozen=True)
class LstmSettings:
    hidden: int = within(ge=1, le=4096)
    epochs: int = within(ge=1)
    enough_steps: int | None = within(None, ge=1)
    precision: Literal["auto", "float32"] = "float32"


@dataclass(frozen=True)
class SemanticSettings:
    weighting: Weighting
    threshold: float = within(ge=-1, lt=1)
    segment: int = within(ge=2, le=4096)
    centre: bool = False
    quantile: float | None = within(None, ge=0, lt=1)
    pmi_window: int | None = within(None, ge=2, le=1000)


@dataclass(frozen=True)
class TensorSettings:
    layout: Layout
    neighbours: int | None = within(ge=1)
    vector_weight: float = within(0, ge=0, le=100)
    pair_weight: float = within(0, ge=0, le=100)
