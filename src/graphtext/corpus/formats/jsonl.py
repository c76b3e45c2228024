"""JSON Lines, or one JSON array of objects."""

import json
import re
from collections.abc import Iterator
from typing import Any

from graphtext.core.errors import GraphtextError
from graphtext.corpus import limits
from graphtext.corpus.cells import Grid, Row, cell_text, quoted
from graphtext.corpus.formats.base import InputFile
from graphtext.corpus.formats.decoding import TextFile

SUFFIXES = (".jsonl", ".ndjson", ".json")
JSON_ARRAY = re.compile(r'\[\s*(\{\s*"|\]$)')
JSON_OBJECT = re.compile(r'\{\s*"[^"]*"\s*:')


def read(file: InputFile) -> Grid | None:
    start = "\n".join(file.first_lines)
    is_array = bool(JSON_ARRAY.match(start))
    is_json = is_array or JSON_OBJECT.match(start) or file.path.suffix.lower() in SUFFIXES
    return read_json(file.text, is_array) if is_json and not file.options.separator else None


def read_json(file: TextFile, is_array: bool) -> Grid:
    """Read an object per line, or one array of objects. A first pass collects the keys."""
    array = list(array_objects(file)) if is_array else None

    def objects() -> Iterator[tuple[int, dict[str, Any]]]:
        return line_objects(file) if array is None else iter(array)

    header: list[str] = []
    columns: dict[str, int] = {}
    folded: dict[str, str] = {}
    for _, record in objects():
        for key in (key for key in record if key not in columns):
            twin = folded.setdefault(key.strip().casefold(), key)
            if twin in record:
                columns[key] = len(header)
                header.append(cell_text(key))
            else:
                columns[key] = columns[twin]
        if len(columns) > limits.MAX_COLUMNS:
            raise GraphtextError(
                f"{file.path.name} has over {limits.MAX_COLUMNS:,} different keys. Give every "
                'line the same ones, as in {"text": "...", "label": "..."}.'
            )

    def rows() -> Iterator[Row]:
        for number, record in objects():
            cells = [""] * len(header)
            for key, value in record.items():
                cells[columns[key]] = cell_text(value)
            yield Row(number, cells)

    return Grid(file.path.name, rows(), header, "item" if is_array else "line")


def line_objects(file: TextFile) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in enumerate(file.lines(), 1):
        if line.strip():
            origin = f"{file.path.name}, line {number}"
            yield number, as_object(parse_json(line.strip().removesuffix(","), origin), origin)


def array_objects(file: TextFile) -> Iterator[tuple[int, dict[str, Any]]]:
    name = file.path.name
    limits.check_size(name, file.path.stat().st_size, limits.MAX_BYTES)
    for number, value in enumerate(parse_json(file.read(), name), 1):
        yield number, as_object(value, f"{name}, item {number}")


def parse_json(text: str, origin: str) -> Any:
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError) as error:
        raise GraphtextError(
            f"{origin} is not valid JSON ({error}): {quoted(text)}. "
            "JSON Lines has one whole object on each line."
        ) from error


def as_object(value: Any, origin: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise GraphtextError(
            f"{origin} holds {quoted(cell_text(value))}, which is not a JSON object. "
            'Write each document as in {"text": "...", "label": "..."}.'
        )
    return value
