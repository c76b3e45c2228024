"""Every parameter of a run, checked before any stage starts."""

from collections.abc import Collection, Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, NoReturn, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from graphtext.classifier.label_file import PredictSettings, check_target
from graphtext.core.errors import GraphtextError, suggest
from graphtext.core.ray_cluster import RaySettings
from graphtext.core.remote import redacted
from graphtext.corpus.language import language_code
from graphtext.corpus.split import SplitSettings
from graphtext.corpus.table import ReadOptions
from graphtext.graphs.settings import (
    SemanticSettings,
    SyntacticSettings,
    TensorSettings,
    WindowSettings,
)
from graphtext.models.blend.head import BlendSettings
from graphtext.models.contexting.settings import LAYERS, ContextingSettings, FineTuningSettings
from graphtext.models.tensorgcn.settings import LstmSettings, ModelSettings, TrainingSettings
from graphtext.models.tensorgcn.tuning import TuningSettings
from graphtext.pipelines.graphs.pipeline import required_arguments
from graphtext.text.encoders.subwords import SubwordSettings
from graphtext.text.parsers.base import ParserSettings
from graphtext.text.vocabulary import TokenSettings

BUILT_IN_GRAPHS = ("sequential", "syntactic", "semantic")
BUDGETS = ("parsing.budget", "lstm.budget", "semantic.budget")  # of version 0.2.0
SHARE = "a number from 0 to 1, or auto"
ADVICE = {
    "device": "auto, cpu, cuda or cuda:N",
    "eta": SHARE,
    "blend.weight": SHARE,
    "split.cross_validate": "true, false or auto",
}
PARSERS_OWN = {"folder": "stanza", "server": "corenlp", "conllu": "conllu"}
LISTS = {"read": ("text",), "training": ("graph_weights", "penalties")}
TUNED = {  # each setting, and the key under `tuning` that lists the values to try for it
    "training.graph_weights": "graph_weights",
    "tensor.vector_weight": "vector_weights",
    "tensor.neighbours": "neighbours",
    "semantic.threshold": "thresholds",
}


class Parameters(BaseModel):
    """Ours, and beside them any that a project's own pipelines read."""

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
    transductive: bool
    refit_on_all: bool
    reuse: bool
    read: ReadOptions
    split: SplitSettings
    tokens: TokenSettings
    parser: str
    parsers: dict[str, str]
    parsing: ParserSettings
    vectors: str | None
    lstm: LstmSettings
    graphs: tuple[str, ...] = Field(min_length=1)
    builders: dict[str, str]
    options: dict[str, dict[str, Any]]
    sequential: WindowSettings
    syntactic: SyntacticSettings
    semantic: SemanticSettings
    tensor: TensorSettings
    model: ModelSettings
    training: TrainingSettings
    encoder: str = Field(min_length=1)
    eta: Annotated[float, Field(ge=0, le=1)] | Literal["auto"]
    subwords: SubwordSettings
    document_graphs: WindowSettings
    contexting: ContextingSettings
    finetuning: FineTuningSettings
    tuning: TuningSettings = TuningSettings()
    blend: BlendSettings = BlendSettings()
    model_kinds: dict[str, str] = {}
    predict: PredictSettings = PredictSettings()
    intermediates: str | None = None
    from_run: str | None = None
    _own: dict[str, Any] = {}

    @property
    def own(self) -> dict[str, Any]:
        """The project's, by their top-level names."""
        return self._own

    @property
    def tunes(self) -> bool:
        return self.tuning.trials > 0

    @property
    def uses_vectors(self) -> bool:
        """Whether the words' pretrained vectors may be among their features."""
        tried = self.tuning.vector_weights if self.tunes else ()
        return self.vectors is not None and any((self.tensor.vector_weight, *tried))

    @property
    def built_graphs(self) -> tuple[str, ...]:
        """`graphs`, less the syntactic one if the language has no parser model."""
        unparsed = self.parser == "spacy" and self.parsing.model is None
        others = tuple(name for name in self.graphs if name != "syntactic")
        return others if unparsed and others else self.graphs

    @property
    def linear_graphs(self) -> tuple[str, ...]:
        """Those of `graphs` that need no parser and no LSTM, or else the sequential one."""
        needs = {name: required_arguments(name, self.builders[name]) for name in self.graphs}
        light = (name for name in needs if {"dependencies", "lstm"}.isdisjoint(needs[name]))
        return tuple(light) or ("sequential",)

    def for_nodes(self) -> dict[str, Any]:
        return self._own | self.model_dump() | {"graphs": self.built_graphs}

    def for_record(self) -> dict[str, Any]:
        """Return ours as JSON, less those that say what to do with a finished run."""
        return _redacted(self.model_dump(mode="json", exclude={"from_run", "predict"}))

    def section_of(self, graph: str) -> str:
        """Name the parameters that a graph's builder gets as `settings`."""
        return graph if graph in BUILT_IN_GRAPHS else f"options.{graph}"

    def used_by(self, model: str) -> dict[str, Any]:
        """Return the parameters, less those that only another model reads."""
        from graphtext.pipelines.registry import model_kinds

        kinds, values = model_kinds(self), self.for_nodes()
        if model not in kinds:
            return _redacted(values)
        own = {*kinds[model].settings, "training.class_weight"}
        listed = (name for kind in kinds.values() for name in kind.settings)
        for group in {"predict", *(name.partition(".")[0] for name in listed)} - own:
            members = [n.partition(".")[2] for n in sorted(own) if n.startswith(f"{group}.")]
            if members:
                values[group] = {name: values[group][name] for name in members}
            else:
                values.pop(group, None)
        if "graphs" in values and "parser" not in values:
            values["graphs"] = self.linear_graphs
        return _redacted(values)

    @field_validator("graphs", mode="before")
    @classmethod
    def _list(cls, value: Any) -> Any:
        """`--params` cannot carry a list, so a+b stands for one."""
        return str(value).split("+") if isinstance(value, str | int | float) else value

    @field_validator(*LISTS, mode="before")
    @classmethod
    def _inner_list(cls, section: Any, info: Any) -> Any:
        if not isinstance(section, dict):
            return section
        keys = LISTS[info.field_name]
        return section | {key: cls._list(section[key]) for key in keys if key in section}

    @field_validator("read", mode="before")
    @classmethod
    def _label_files(cls, section: Any) -> Any:
        if isinstance(section, dict) and "label_files" in section:
            return {**section, "label_files": cls._list(section["label_files"] or ())}
        return section

    @field_validator("tuning", mode="before")
    @classmethod
    def _values(cls, section: Any) -> Any:
        if not isinstance(section, dict):
            return section
        lists = {key: cls._list(section[key]) or () for key in TUNED.values() if key in section}
        return section | {
            key: [None if value == "null" else value for value in values]
            for key, values in lists.items()
        }

    @field_validator("language", mode="before")
    @classmethod
    def _code(cls, value: Any) -> str:
        return language_code("no" if value is False else str(value))  # YAML reads `no` as false

    @field_validator("parsing", mode="before")
    @classmethod
    def _paths(cls, section: Any) -> Any:
        if isinstance(section, dict) and isinstance(section.get("conllu"), str):
            return {**section, "conllu": [section["conllu"]]}
        return section

    @model_validator(mode="after")
    def _parser_agrees(self) -> Self:
        """A setting of another parser would be ignored, and the user would not know."""
        if self.parser not in ("spacy", *PARSERS_OWN.values()):
            return self
        for name, parser in PARSERS_OWN.items():
            if getattr(self.parsing, name) and self.parser != parser:
                raise ValueError(
                    f"parsing.{name} is for parser={parser}, but the parser is {self.parser}. "
                    f"Add parser={parser}, or drop parsing.{name}."
                )
        model = self.parsing.model
        if self.parser == "stanza" and model and (Path(model) / "resources.json").is_file():
            raise ValueError(f"parsing.model is spaCy's. For Stanza, write parsing.folder={model}")
        return self

    @model_validator(mode="after")
    def _agree(self) -> Self:
        for name in self.graphs:
            if name not in self.builders:
                raise ValueError(
                    f"Unknown graph '{name}' in graphs. {suggest(name, self.builders)}"
                )
            if not name.isidentifier() or self.graphs.count(name) > 1:
                raise ValueError(f"Name the graph '{name}' once, with letters, digits and _.")
            if name not in BUILT_IN_GRAPHS:
                self.options.setdefault(name, {})
        for name in self.options.keys() - (self.builders.keys() - set(BUILT_IN_GRAPHS)):
            raise ValueError(f"options.{name} belongs to no graph of yours in builders.")
        if self.parser not in self.parsers and "." not in self.parser:
            raise ValueError(
                f"Unknown parser '{self.parser}'. {suggest(self.parser, self.parsers)}"
            )
        if (layer := self.contexting.layer) not in LAYERS and "." not in layer:
            raise ValueError(f"Unknown contexting.layer '{layer}'. {suggest(layer, LAYERS)}")
        weights = self.training.graph_weights
        if weights is not None and min(weights, default=-1) < 0:
            raise ValueError("training.graph_weights needs one or more numbers, none below 0.")
        if min(self.training.penalties, default=0) <= 0:
            raise ValueError("training.penalties needs one or more numbers, all above 0.")
        return self

    @model_validator(mode="after")
    def _in_range(self) -> Self:
        tuning, weight = self.tuning, self.blend.weight
        if min((0, *tuning.graph_weights, *tuning.vector_weights)) < 0:
            raise ValueError("tuning.graph_weights and .vector_weights take no number below 0.")
        if any(count is not None and count < 1 for count in tuning.neighbours):
            raise ValueError("tuning.neighbours takes numbers from 1, or null for no pruning.")
        if not all(-1 <= threshold < 1 for threshold in tuning.thresholds):
            raise ValueError("tuning.thresholds are cosines. Use numbers from -1 to below 1.")
        if weight != "auto" and not 0 <= weight <= 1:
            raise ValueError(f"blend.weight={weight} is not valid. Use {SHARE}.")
        if self.predict.output:
            source, target = (
                Path(p or "").expanduser() for p in (self.predict.input, self.predict.output)
            )
            check_target(source, target)
        return self


def check_parameters(values: dict[str, Any], own: Collection[str] = ()) -> Parameters:
    """`own` names the top-level parameters that are the project's, which pass unchecked."""
    theirs = {k: v for k, v in values.items() if k in own and k not in Parameters.model_fields}
    try:
        checked = Parameters.model_validate({k: v for k, v in values.items() if k not in theirs})
    except ValidationError as failure:
        raise GraphtextError(_explain(failure.errors()[0])) from None
    checked.own.update(theirs)
    return checked


def refuse_unknown(name: str, value: Any) -> NoReturn:
    raise GraphtextError(_unknown(name, value))


def flatten(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each value under its dotted name."""
    for key, value in values.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _explain(error: Any) -> str:
    name = ".".join(part for part in error["loc"] if isinstance(part, str))
    if name in BUDGETS or (name, error["input"]) == ("training.optimizer", "conjugate_gradient"):
        return (
            f"{name}={error['input']} is no longer a setting: TensorGCN trains its network on "
            "every document. Remove it. For a fast model, use --model linear or --pipelines=linear."
        )
    if error["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        return _unknown(name, error["input"])
    if error["type"] == "value_error":
        return str(error["ctx"]["error"])
    if error["type"] == "missing":
        return f"The parameter {name} is missing. Set it, or start your recipe with `extends`."
    if error["type"] == "dataclass_type":
        keys = [key for key in _names() if key.startswith(f"{name}.")]
        return f"{name} is a group of parameters. Set one of: {', '.join(keys)}."
    if top := next((key for key in ADVICE if f"{name}.".startswith(f"{key}.")), None):
        return f"{top}={error['input']} is not valid. Use {ADVICE[top]}."
    return f"{name}={error['input']} is not valid: {error['msg'].replace('Input', 'it', 1)}."


def resembles_ours(name: str) -> bool:
    """Say whether an unknown top-level name may be one of ours, misspelt or out of its group."""
    close = get_close_matches(name.lower(), [*Parameters.model_fields, *_names()], 1, 0.8)
    return bool(close) or any(known.endswith(f".{name}") for known in _names())


def _redacted(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _redacted(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(_redacted, value))
    return redacted(value) if isinstance(value, str) else value


def _unknown(name: str, value: Any) -> str:
    name = next(iter(dict(flatten({name: value}))), name)
    return f"Unknown parameter '{name}'. {_nearest(name)}"


def _names() -> list[str]:
    names = []
    for name, field in Parameters.model_fields.items():
        inner = getattr(field.annotation, "__dataclass_fields__", None)
        names += [f"{name}.{key}" for key in inner] if inner else [name]
    return names


def _nearest(name: str) -> str:
    last = name.rpartition(".")[2]
    close = [known for known in _names() if known.endswith(f".{last}")]
    close = close or get_close_matches(name, _names(), n=1)
    if not close:
        return "Ours are in conf/base/parameters.yml and conf/base/recipes/. Declare your own too."
    return f"Did you mean {' or '.join(repr(known) for known in close)}?"
