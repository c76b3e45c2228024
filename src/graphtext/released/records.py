"""Released readers of JSON objects. `corpus.formats.jsonl` now reads other shapes too."""

from collections.abc import Iterator
from typing import Any

from graphtext.core.errors import GraphtextError
from graphtext.corpus.cells import Grid, cell_text, quoted
from graphtext.corpus.formats.decoding import TextFile
from graphtext.corpus.formats.jsonl import SHAPE, grid_of, line_values, whole_values


def read_json(file: TextFile, is_array: bool) -> Grid:
    if is_array:
        return grid_of(file.path.name, list(array_objects(file)).__iter__, "item", False, set())
    return grid_of(file.path.name, lambda: line_objects(file), "line", False, set())


def line_objects(file: TextFile) -> Iterator[tuple[int, dict[str, Any]]]:
    return ((n, as_object(value, f"{file.path.name}, line {n}")) for n, value in line_values(file))


def array_objects(file: TextFile) -> Iterator[tuple[int, dict[str, Any]]]:
    values = enumerate((item for array in whole_values(file) for item in array), 1)
    return ((n, as_object(value, f"{file.path.name}, item {n}")) for n, value in values)


def as_object(value: Any, origin: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        found = quoted(cell_text(value))
        raise GraphtextError(f"{origin} holds {found}, which is not a JSON object. {SHAPE}")
    return value
