"""The settings in which a run differs from the defaults. They name it in MLflow and the report."""

from contextlib import suppress
from numbers import Number
from typing import Any

from ...core.errors import GraphtextError
from ...core.nested import flatten
from ..project import packaged_conf
from .loader import ConfigLoader
from .parameters import Parameters

PRESETS = ("recipe", "language")  # each stands for many settings
# These change no result.
NOT_LISTED = ("corpus", "reuse", "from_run", "predict", "intermediates", "ray", "parsers")
HIDDEN = "(hidden)"


def changed_settings(parameters: Parameters, model: str) -> dict[str, str]:
    """Return the settings that `model` reads and that differ from this corpus's defaults.

    Values are written as for `--params`. Addresses lose their passwords. Text under a name that the
    project or one of its graph builders declares is hidden, as it may be a secret.
    """
    now = dict(flatten(parameters.used_by(model)))
    plain = _defaults({"corpus": parameters.corpus})
    changed = {name: now[name] for name in PRESETS if now[name] != getattr(plain, name)}
    if changed:
        presets = {"corpus": parameters.corpus, "language": parameters.language}
        plain = _defaults(presets)
        with suppress(GraphtextError):  # the recipe may be the project's own
            plain = _defaults(presets | {"recipe": parameters.recipe})
    usual = dict(flatten(plain.used_by(model)))
    changed |= {name: value for name, value in now.items() if value != usual.get(name)}

    def is_private(name: str) -> bool:
        is_theirs = name.partition(".")[0] in (*parameters.own, "options")
        return is_theirs and not isinstance(changed[name], Number)

    return {
        name: HIDDEN if is_private(name) else _as_text(value)
        for name, value in changed.items()
        if name.partition(".")[0] not in NOT_LISTED
        and not (name.startswith("tuning.") and value == ())
    }


def _defaults(given: dict[str, Any]) -> Parameters:
    return ConfigLoader(str(packaged_conf()), env="base", runtime_params=given).unchecked


def _as_text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return "+".join(map(_as_text, value))
    if isinstance(value, float):
        return f"{value:g}"
    return (
        "null" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
    )
