"""The points of a grid."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from math import prod
from typing import Any

from ...core.errors import GraphtextError

MOST_POINTS = 500
EXAMPLE = "--grid sequential.window=5,10,20"


def split_grid(options: Iterable[str]) -> dict[str, list[str]]:
    """Read each NAME=VALUE,VALUE of the command line. The values stay text."""
    grid: dict[str, list[str]] = {}
    for option in options:
        name, _, text = (part.strip() for part in option.partition("="))
        values = [value.strip() for value in text.split(",")]
        if not name or not all(values) or "=" in text:
            raise GraphtextError(
                f"--grid {option} cannot be read. Give each parameter its own option, as in "
                f"{EXAMPLE}, and write a list as a+b."
            )
        if name in grid:
            raise GraphtextError(f"--grid names {name} twice. List its values in one option.")
        grid[name] = values
    check_grid(grid)
    return grid


def check_grid(grid: Mapping[str, Sequence[Any]]) -> None:
    if not grid:
        raise GraphtextError(f"The grid is empty. Name a parameter and its values: {EXAMPLE}")
    for name, values in grid.items():
        if isinstance(values, str) or not (isinstance(values, Sequence) and len(values)):
            raise GraphtextError(f"The grid needs a list of values for {name}, not {values!r}.")
    if (size := prod(map(len, grid.values()))) > MOST_POINTS:
        raise GraphtextError(
            f"The grid has {size:,} points, and a sweep takes up to {MOST_POINTS}. Try fewer "
            "values, or fewer parameters at a time."
        )


def points_of(grid: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    """Return every combination, with the last parameter changing fastest."""
    check_grid(grid)
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def written(value: Any) -> str:
    """Return a value as `--params` takes it."""
    if isinstance(value, list | tuple):
        return "+".join(map(written, value)) or "[]"
    if value is None:
        return "null"
    return str(value).lower() if isinstance(value, bool) else str(value)
