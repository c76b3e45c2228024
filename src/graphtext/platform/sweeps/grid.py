"""A sweep's grid: reading it from the command line, and listing its points."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from math import prod
from typing import Any

from ...core.errors import GraphtextError
from ...core.nested import merge, nest
from ...core.remote import is_address, redacted
from .points import Point

MAX_POINTS = 500
EXAMPLE = "--grid sequential.window=5,10,20"


def parse_grid(options: Iterable[str]) -> dict[str, list[str]]:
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
    return grid


def grid_points(
    grid: Mapping[str, Sequence[Any]], model: str, common: Mapping[str, Any]
) -> list[Point]:
    """Return a point for every combination of values, which override the `common` parameters."""
    _check_grid(grid)
    points = []
    for combination in product(*grid.values()):
        values = dict(zip(grid, combination, strict=True))
        name = " ".join(f"{key}={display_value(value)}" for key, value in values.items())
        points.append(Point(name, model, values, merge(common, nest(values))))
    return points


def _check_grid(grid: Mapping[str, Sequence[Any]]) -> None:
    if not grid:
        raise GraphtextError(f"The grid is empty. Name a parameter and its values: {EXAMPLE}")
    for name, values in grid.items():
        if isinstance(values, str) or not (isinstance(values, Sequence) and len(values)):
            raise GraphtextError(f"The grid needs a list of values for {name}, not {values!r}.")
    if (size := prod(map(len, grid.values()))) > MAX_POINTS:
        raise GraphtextError(
            f"The grid has {size:,} points, and a sweep takes up to {MAX_POINTS}. Try fewer "
            "values, or fewer parameters at a time."
        )


def display_value(value: Any) -> str:
    """Return a value as `--params` takes it, with any credentials in an address hidden."""
    if isinstance(value, list | tuple):
        return "+".join(map(display_value, value)) or "[]"
    if value is None:
        return "null"
    if isinstance(value, bool):
        return str(value).lower()
    return redacted(value) if is_address(value) else str(value)
