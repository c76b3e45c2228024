"""Nested dictionaries, such as the parameters, and their dotted names."""

from collections.abc import Iterator, Mapping
from typing import Any


def flatten(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each value under its dotted name."""
    for key, value in values.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def merge(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """Merge nested mappings key by key, later ones winning. Values are never interpolated."""
    merged: dict[str, Any] = {}
    for layer in layers:
        for key, value in layer.items():
            below = merged.get(key)
            both = isinstance(below, Mapping) and isinstance(value, Mapping)
            merged[key] = merge(below, value) if both else value  # type: ignore[arg-type]
    return merged


def nest(dotted: Mapping[str, Any]) -> dict[str, Any]:
    """Turn {"a.b": 1} into {"a": {"b": 1}}."""
    layers = []
    for name, value in dotted.items():
        for key in reversed(name.split(".")):
            value = {key: value}
        layers.append(value)
    return merge(*layers)
