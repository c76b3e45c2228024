"""Configuration that an earlier release stored, upgraded as it loads.

`graphtext init` copies the catalog and the parameters into a project, and each run records its
parameters. Those copies name classes that have since moved, and settings that no longer exist.
"""

from collections.abc import Mapping
from typing import Any

from graphtext.pipelines.parameters import BUDGETS

MOVED_CLASSES = {
    f"graphtext.{old}.{name}": f"graphtext.{new}.{name}"
    for old, new, name in (
        ("models.blending", "models.blend.head", "KernelHead"),
        ("models.tuning", "models.tensorgcn.tuning", "Tuning"),
        ("text.subwords", "text.encoders.subwords", "SubwordReader"),
        ("text.subwords", "text.encoders.subwords", "Subwords"),
        ("text.spacy_parser", "text.parsers.spacy_parser", "SpacyParser"),
        ("text.stanza_parser", "text.parsers.stanza_parser", "StanzaParser"),
        ("text.corenlp_parser", "text.parsers.corenlp_parser", "CoreNlpParser"),
        ("text.conllu_parser", "text.parsers.conllu_parser", "ConlluParser"),
    )
}
# Version 0.2.0's own values, which today's defaults replace. Any other value is the user's, and
# is checked like the rest of their settings.
OLD_DEFAULTS: dict[str, tuple[Any, ...]] = {
    **dict.fromkeys(BUDGETS, (None, 25000)),
    "model.shortcut": (None,),
    "training.optimizer": (None,),
    "tuning.trials": (None,),
}


def upgrade_config(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Return a catalog or parameters with today's class paths, and without the old defaults."""
    upgraded: dict[str, Any] = {}
    for key, value in values.items():
        if isinstance(value, Mapping):
            upgraded[key] = upgrade_config(value, f"{prefix}{key}.")
        elif value not in OLD_DEFAULTS.get(f"{prefix}{key}", ()):
            upgraded[key] = MOVED_CLASSES.get(value, value) if isinstance(value, str) else value
    return upgraded


def upgrade_run(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Return a finished run's parameters, less any budget or solver that it was trained with."""
    upgraded = upgrade_config(parameters)
    for name in BUDGETS:
        upgraded.get(name.partition(".")[0], {}).pop("budget", None)
    if upgraded.get("training", {}).get("optimizer") == "conjugate_gradient":
        del upgraded["training"]["optimizer"]
    return upgraded
