"""The schema of the blend's parameters: the linear model's, and the group `blend`."""

from typing import Self

from pydantic import model_validator

from ..tensorgcn.parameters import WordGraphParameters
from .settings import BlendSettings


class BlendParameters(WordGraphParameters):
    blend: BlendSettings = BlendSettings()

    @model_validator(mode="after")
    def _check_blend_weight(self) -> Self:
        if (weight := self.blend.weight) != "auto" and not 0 <= weight <= 1:
            raise ValueError(
                f"blend.weight={weight} is not valid. Use a number from 0 to 1, or auto."
            )
        return self
