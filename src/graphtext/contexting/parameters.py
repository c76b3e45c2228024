"""The schema of ConTextING's parameters."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ..core.errors import suggest
from ..pipelines.parameters import CommonParameters
from ..text.encoders.subwords import SubwordSettings
from .settings import LAYERS, ContextingSettings, DocumentGraphSettings, FineTuningSettings


class ContextingParameters(CommonParameters):
    encoder: str = Field(min_length=1)
    eta: Annotated[float, Field(ge=0, le=1)] | Literal["auto"]
    subwords: SubwordSettings
    document_graphs: DocumentGraphSettings
    contexting: ContextingSettings
    finetuning: FineTuningSettings

    @model_validator(mode="after")
    def _check_layer(self) -> Self:
        if (layer := self.contexting.layer) not in LAYERS and "." not in layer:
            raise ValueError(f"Unknown contexting.layer '{layer}'. {suggest(layer, LAYERS)}")
        return self
