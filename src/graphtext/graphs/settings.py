"""Settings of the graph builders. `docs/configuration.md` explains each."""

from dataclasses import dataclass
from typing import Literal

from graphtext.core.settings import within

Weighting = Literal["ratio", "ppmi", "count"]
Layout = Literal["joint", "words"]


@dataclass(frozen=True)
class WindowSettings:
    window: int = within(ge=2, le=1000)


@dataclass(frozen=True)
class SyntacticSettings:
    weighting: Weighting
    pmi_window: int | None = within(None, ge=2, le=1000)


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
    pivoted: bool | None = None
