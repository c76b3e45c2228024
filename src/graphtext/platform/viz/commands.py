"""The "Run Command" in kedro-viz's panel for a stage or a dataset.

kedro-viz writes `kedro run --to-nodes=NAME`, which would run the default pipeline on the default
corpus. It has no setting or hook for this, so this module wraps the classes that fill that panel.
"""

import os
import shlex
import subprocess
import sys
from collections.abc import Callable, Collection, Mapping
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

from ...classifier.label_file import PredictSettings
from ...core.nested import flatten
from ...themes.pipeline import DISCOVER
from ..config.parameters import Parameters
from ..config.registry import AUTO, DEFAULT, model_kinds
from ..session.runs import FinishedRun, find_run
from ..sweeps.grid import display_value

DESCRIBERS = ("TaskNodeMetadata", "DataNodeMetadata", "TranscodedDataNodeMetadata")


@dataclass(frozen=True)
class RunFlags:
    """What a command needs in order to run the pipelines that are shown.

    Attributes:
        model: The model of the run that is shown, or else the default one.
        models: The names of all models.
        parameters: The `--params` of every command.
        for_predict: Further `--params` for the pipeline `predict`.
        for_own: Likewise for the project's own pipelines.
    """

    model: str
    models: Collection[str]
    parameters: Mapping[str, Any]
    for_predict: Mapping[str, Any]
    for_own: Mapping[str, Any]

    @classmethod
    def showing(
        cls, run: FinishedRun | None, parameters: Parameters, given: Mapping[str, Any], data: Path
    ) -> Self:
        """Return the flags for a `run`, or else for a plan, of which `given` are the `--params`."""
        models = list(model_kinds(parameters))
        model = next((name for name in (run.pipelines if run else ()) if name in models), DEFAULT)
        predict = _differing(asdict(parameters.predict), asdict(PredictSettings()))
        if Path(parameters.corpus).exists():
            predict.setdefault("input", parameters.corpus)
        own = {}
        if run:  # it may have been joined with a later run, which had other parameters of its own
            given = {**given, "from_run": run.id}
            recorded = find_run(data, run.id)
            own = _differing(parameters.own, recorded.parameters if recorded else {})
        return cls(model, models, given, {"predict": predict}, own)

    def of(self, pipelines: Collection[str]) -> str:
        """Return the flags for a stage or a dataset that these `pipelines` have."""
        named = sorted({*pipelines} - {AUTO, "__default__"})
        name = next((n for n in (self.model, *self.models, *named) if n in named), "__default__")
        more: Mapping[str, Any] = {}
        if {*pipelines} == {AUTO}:  # it is drawn as the blend with few labels
            name, more = "blend", {"split.cross_validate": True}
        elif name == "predict":
            more = self.for_predict
        elif name not in (*self.models, DISCOVER):
            name, more = f"{self.model},{name}" if named else name, self.for_own
        words = [f"--pipelines={name}"]
        if parameters := dict([*flatten(self.parameters), *flatten(more)]):
            pairs = (f"{key}={display_value(value)}" for key, value in parameters.items())
            words += ["--params", ",".join(pairs)]
        return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def complete_commands(flags: RunFlags) -> None:
    """Add the `flags` to each command, if kedro-viz's server is running in this process."""
    if "kedro_viz.server" not in sys.modules:
        return
    from kedro_viz.api.rest.responses import nodes
    from kedro_viz.models.flowchart import node_metadata

    for name in DESCRIBERS:
        if describer := getattr(node_metadata, name, None):
            setattr(nodes, name, partial(_describe, describer, flags))


def _describe(describer: Callable[..., Any], flags: RunFlags, **named: Any) -> Any:
    (node,), description = named.values(), describer(**named)
    if description.run_command:
        description.run_command += f" {flags.of(node.pipelines)}"
    return description


def _differing(values: Mapping[str, Any], usual: Mapping[str, Any]) -> dict[str, Any]:
    before = dict(flatten(usual))
    return {name: value for name, value in flatten(values) if value != before.get(name)}
