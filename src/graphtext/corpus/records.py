"""JSON Lines and Parquet: the formats that name their own columns."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from graphtext.core.errors import GraphtextError
from graphtext.corpus import limits
from graphtext.corpus.cells import Grid, Row, cell_text, quoted
from graphtext.corpus.decoding import TextFile

PARQUET_SIGNATURE = b"PAR1"
PARQUET_BATCH_BYTES = 8_000_000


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
            yield number, as_object(parsed(line.strip().removesuffix(","), origin), origin)


def array_objects(file: TextFile) -> Iterator[tuple[int, dict[str, Any]]]:
    name = file.path.name
    limits.check_size(name, file.path.stat().st_size, limits.MAX_BYTES)
    for number, value in enumerate(parsed(file.read(), name), 1):
        yield number, as_object(value, f"{name}, item {number}")


def parsed(text: str, origin: str) -> Any:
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


@contextmanager
def parquet_file(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        with path.open("rb") as handle:
            yield pq.ParquetFile(handle, buffer_size=1 << 20, pre_buffer=False)
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise GraphtextError(
            f"{path.name} is not a Parquet file that can be read: {quoted(str(error), 200)}. "
            "It may be damaged or cut short; export it again."
        ) from error


def values_of(column: pa.Array) -> list[Any]:
    if pa.types.is_float32(column.type):  # widened directly, 0.1 would be 0.10000000149
        column = column.cast(pa.string()).cast(pa.float64())
    return column.to_pylist()


def read_parquet(path: Path, in_memory: bool) -> Grid:
    with parquet_file(path) as file:
        header = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
        groups = [file.metadata.row_group(index) for index in range(file.num_row_groups)]
    if in_memory:
        unpacked = sum(group.total_byte_size for group in groups)
        limits.check_size(f"{path.name}, unpacked,", unpacked, limits.MAX_BYTES)
    row_bytes = max((g.total_byte_size // max(g.num_rows, 1) for g in groups), default=0)
    batch_rows = min(PARQUET_BATCH_BYTES // (row_bytes + 1) + 1, 256)

    def rows() -> Iterator[Row]:
        number = 0
        with parquet_file(path) as file:
            for batch in file.iter_batches(batch_rows, columns=header, use_threads=False):
                for values in zip(*map(values_of, batch.columns), strict=True):
                    number += 1
                    yield Row(number, list(map(cell_text, values)))

    return Grid(path.name, rows(), header)
