"""Upgrading a model that an earlier release saved, as it loads."""

from dataclasses import replace
from typing import Any

from ..models.abstention import Abstention
from ..text.tokens import Cleaning

# Before format version 5, these names meant rules that knew no emoji sequences.
OLD_CLEANINGS: dict[str, Cleaning] = {"unicode": "unicode-1", "pairs": "pairs-1"}


def with_old_tokens(
    settings: dict[str, Any], abstention: Abstention | None
) -> tuple[dict[str, Any], Abstention | None]:
    """Name the rules for tokens that the model was trained with, so that it predicts as it did."""
    if abstention and (scope := abstention.scope):
        cleaning = OLD_CLEANINGS.get(scope.cleaning, scope.cleaning)
        abstention = replace(abstention, scope=replace(scope, cleaning=cleaning))
    return _renamed(settings), abstention


def _renamed(value: Any, key: str = "") -> Any:
    if isinstance(value, dict):
        return {name: _renamed(inner, name) for name, inner in value.items()}
    return (
        OLD_CLEANINGS.get(value, value) if key == "cleaning" and isinstance(value, str) else value
    )
