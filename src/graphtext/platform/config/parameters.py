"""Every parameter of a run, checked before any stage starts."""

from collections.abc import Collection
from difflib import get_close_matches
from typing import Any, NoReturn

from pydantic import ValidationError

from ...blend.parameters import BlendParameters
from ...contexting.parameters import ContextingParameters
from ...core.errors import GraphtextError
from ...core.nested import flatten
from ...core.remote import redacted
from ...themes.settings import DiscoverSettings
from .registry import model_kinds
from .upgrades import explain_removed

SHARE = "a number from 0 to 1, or auto"
ADVICE = {
    "device": "auto, cpu, cuda or cuda:N",
    "eta": SHARE,
    "blend.weight": SHARE,
    "split.cross_validate": "true, false or auto",
}


class Parameters(ContextingParameters, BlendParameters):
    """The parameters of all the built-in models, and any that the project has added."""

    discover: DiscoverSettings = DiscoverSettings()

    def for_nodes(self) -> dict[str, Any]:
        values: dict[str, Any] = self._own | self.model_dump() | {"graphs": self.built_graphs}
        values["tokens"]["language"] = self.tokens.language or self.language
        return values

    def for_record(self) -> dict[str, Any]:
        """Return graphtext's parameters as JSON, without those that only use a finished run."""
        return _redacted(self.model_dump(mode="json", exclude={"from_run", "predict"}))

    def used_by(self, model: str) -> dict[str, Any]:
        """Return the parameters, without those that only another model reads."""
        kinds, values = model_kinds(self), self.for_nodes()
        if model not in kinds:
            return _redacted(values)
        own = {*kinds[model].settings, "training.class_weight"}
        listed = (name for kind in kinds.values() for name in kind.settings)
        for group in {"predict", "discover", *(name.partition(".")[0] for name in listed)} - own:
            members = [n.partition(".")[2] for n in sorted(own) if n.startswith(f"{group}.")]
            if members:
                values[group] = {name: values[group][name] for name in members}
            else:
                values.pop(group, None)
        if "graphs" in values and "parser" not in values:
            values["graphs"] = self.linear_graphs
        return _redacted(values)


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


def _explain(error: Any) -> str:
    name = ".".join(part for part in error["loc"] if isinstance(part, str))
    if removed := explain_removed(name, error["input"]):
        return removed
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
        nearest = get_close_matches(name, _names(), n=1, cutoff=0)[0]
        return (
            f"The nearest is '{nearest}', and conf/base lists them all. Declare a parameter of "
            "your own in a file such as conf/base/parameters_mine.yml."
        )
    return f"Did you mean {' or '.join(repr(known) for known in close)}?"
