"""The parameters that every model reads. Each model adds its own in its `parameters.py`."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from ..classifier.label_file import PredictSettings
from ..classifier.overwriting import check_target
from ..core.ray_cluster import RaySettings
from ..corpus.language import language_code
from ..corpus.splits.split import SplitSettings
from ..corpus.table import LIST_OPTIONS, ReadOptions
from ..text.vocabulary import TokenSettings


class CommonParameters(BaseModel):
    """`conf/base/parameters.yml` holds the defaults, and says what each parameter does."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True
    )

    corpus: str = Field(min_length=1)
    test: str | None
    out_of_scope: str | None = None
    recipe: str
    language: str = "en"
    seed: int = Field(ge=0, lt=2**31)
    seeds: int = Field(ge=1, le=1000)
    device: str = Field(pattern=r"^(auto|cpu|cuda(:\d+)?)$")
    executor: Literal["local", "ray"] = "local"
    ray: RaySettings = RaySettings()
    refit_on_all: bool
    reuse: bool
    read: ReadOptions
    split: SplitSettings
    tokens: TokenSettings
    model_kinds: dict[str, str] = {}
    predict: PredictSettings = PredictSettings()
    intermediates: str | None = None
    from_run: str | None = None
    _own: dict[str, Any] = {}

    @property
    def own(self) -> dict[str, Any]:
        """The parameters that the project itself has added, by their top-level names."""
        return self._own

    @field_validator("read", mode="before")
    @classmethod
    def _read_lists(cls, section: Any) -> Any:
        if isinstance(section, dict) and not section.get("label_files", True):
            section = section | {"label_files": ()}
        return with_lists(section, "text", *LIST_OPTIONS)

    @field_validator("language", mode="before")
    @classmethod
    def _language_code(cls, value: Any) -> str:
        return language_code("no" if value is False else str(value))  # YAML reads `no` as false

    @model_validator(mode="after")
    def _check_predict_output(self) -> Self:
        if self.predict.output:
            for source in (self.predict.input or "", *filter(None, [self.predict.links])):
                check_target(Path(source).expanduser(), Path(self.predict.output).expanduser())
        return self


def as_list(value: Any) -> Any:
    """Read a+b as a list, since `--params` cannot carry one."""
    return str(value).split("+") if isinstance(value, str | int | float) else value


def with_lists(section: Any, *keys: str) -> Any:
    """Return a group of parameters with the values of these `keys` as lists."""
    if not isinstance(section, dict):
        return section  # pydantic reports it
    return section | {key: as_list(section[key]) for key in keys if key in section}
