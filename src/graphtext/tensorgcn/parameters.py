"""The parameters of TensorGCN and its graphs. The linear model and the blend read some too."""

from pathlib import Path
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from ..core.errors import suggest
from ..pipelines.parameters import CommonParameters, as_list, with_lists
from ..text.parsers.base import ParserSettings
from .graphs.nodes import required_arguments
from .graphs.settings import (
    LstmSettings,
    SemanticSettings,
    SyntacticSettings,
    TensorSettings,
    WindowSettings,
)
from .settings import ModelSettings, TrainingSettings
from .tuning import TuningSettings

BUILT_IN_GRAPHS = ("sequential", "syntactic", "semantic")
PARSER_OF_SETTING = {"folder": "stanza", "server": "corenlp", "conllu": "conllu"}
TUNED = {  # each setting, and the key under `tuning` that lists the values to try for it
    "training.graph_weights": "graph_weights",
    "tensor.vector_weight": "vector_weights",
    "tensor.neighbours": "neighbours",
    "semantic.threshold": "thresholds",
}


class WordGraphParameters(CommonParameters):
    transductive: bool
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
    tuning: TuningSettings = TuningSettings()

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
        """`graphs`, without the syntactic one if the language has no parser model."""
        unparsed = self.parser == "spacy" and self.parsing.model is None
        others = tuple(name for name in self.graphs if name != "syntactic")
        return others if unparsed and others else self.graphs

    @property
    def linear_graphs(self) -> tuple[str, ...]:
        """Those of `graphs` that need no parser and no LSTM, or else the sequential one."""
        needs = {name: required_arguments(name, self.builders[name]) for name in self.graphs}
        light = (name for name in needs if {"dependencies", "lstm"}.isdisjoint(needs[name]))
        return tuple(light) or ("sequential",)

    def section_of(self, graph: str) -> str:
        """Return the name of the parameters that a graph's builder gets as `settings`."""
        return graph if graph in BUILT_IN_GRAPHS else f"options.{graph}"

    @field_validator("graphs", mode="before")
    @classmethod
    def _graphs_list(cls, value: Any) -> Any:
        return as_list(value)

    @field_validator("training", mode="before")
    @classmethod
    def _training_lists(cls, section: Any) -> Any:
        return with_lists(section, "graph_weights")

    @field_validator("tuning", mode="before")
    @classmethod
    def _tuning_lists(cls, section: Any) -> Any:
        if not isinstance(section, dict):
            return section
        lists = {key: as_list(section[key]) or () for key in TUNED.values() if key in section}
        return section | {
            key: [None if value == "null" else value for value in values]
            for key, values in lists.items()
        }

    @field_validator("parsing", mode="before")
    @classmethod
    def _conllu_list(cls, section: Any) -> Any:
        if isinstance(section, dict) and isinstance(section.get("conllu"), str):
            return {**section, "conllu": [section["conllu"]]}
        return section

    @model_validator(mode="after")
    def _check_parser(self) -> Self:
        """Refuse a setting of another parser, which would be ignored without the user knowing."""
        if self.parser not in self.parsers and "." not in self.parser:
            raise ValueError(
                f"Unknown parser '{self.parser}'. {suggest(self.parser, self.parsers)}"
            )
        if self.parser not in ("spacy", *PARSER_OF_SETTING.values()):
            return self
        for name, parser in PARSER_OF_SETTING.items():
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
    def _check_graphs(self) -> Self:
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
        return self

    @model_validator(mode="after")
    def _check_lists(self) -> Self:
        tuning, weights = self.tuning, self.training.graph_weights
        if weights is not None and min(weights, default=-1) < 0:
            raise ValueError("training.graph_weights needs one or more numbers, none below 0.")
        if min((0, *tuning.graph_weights, *tuning.vector_weights)) < 0:
            raise ValueError("tuning.graph_weights and .vector_weights take no number below 0.")
        if any(count is not None and count < 1 for count in tuning.neighbours):
            raise ValueError("tuning.neighbours takes numbers from 1, or null for no pruning.")
        if not all(-1 <= threshold < 1 for threshold in tuning.thresholds):
            raise ValueError("tuning.thresholds are cosines. Use numbers from -1 to below 1.")
        return self
