"""The blend's settings. `conf/base/parameters.yml` explains each."""

from dataclasses import dataclass
from typing import Literal

from ..core.settings import within


@dataclass(frozen=True)
class BlendSettings:
    encoder: str = "sentence-transformers/all-mpnet-base-v2"
    weight: float | Literal["auto"] = "auto"
    precision: Literal["auto", "float32", "int8"] = "auto"
    longest: int = within(256, ge=4)
    landmarks: int = within(8192, ge=1)
    neighbours: int = within(10, ge=0, le=100)
