"""A trained linear model. It is stored and scored exactly as a TensorGCN's table of words is."""

from dataclasses import dataclass
from typing import ClassVar

from ..tensorgcn.predict import WordClassifier


@dataclass(frozen=True, eq=False, kw_only=True)
class LinearClassifier(WordClassifier):
    kind: ClassVar[str] = "linear"
    title: ClassVar[str] = "Linear model"
