"""Parquet, read a batch of rows at a time, with the class names that Hugging Face stores."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ...core.errors import GraphtextError
from .. import limits
from ..cells import Grid, Row, cell_text, quoted
from .base import InputFile

SIGNATURE = b"PAR1\x15"
BATCH_BYTES, MAX_BATCH_BYTES = 8_000_000, 100_000_000


def read(file: InputFile) -> Grid | None:
    is_parquet = file.signature.startswith(SIGNATURE) or file.suffix == ".parquet"
    return _read_grid(file.path, in_memory=file.labelled) if is_parquet else None


@contextmanager
def _open(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        with path.open("rb") as handle:
            yield pq.ParquetFile(handle, buffer_size=1 << 20, pre_buffer=False)
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise GraphtextError(
            f"{path.name} is not a Parquet file that can be read: {quoted(str(error), 200)}. "
            "It may be damaged or cut short; export it again."
        ) from error


def _python_values(column: pa.Array) -> list[Any]:
    if pa.types.is_float32(column.type):  # widened directly, 0.1 would be 0.10000000149
        column = column.cast(pa.string()).cast(pa.float64())
    return column.to_pylist()


def _class_names(schema: pa.Schema) -> dict[str, list[str]]:
    """Return the class names of each column that Hugging Face stores as class numbers."""
    try:
        features = json.loads((schema.metadata or {})[b"huggingface"])["info"]["features"].items()
        inner = {k: f[0] if isinstance(f, list) else f.get("feature", f) for k, f in features}
        classes = {k: f for k, f in inner.items() if "_type" in f and f["_type"] == "ClassLabel"}
        return {column: list(feature["names"]) for column, feature in classes.items()}
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError):
        return {}


def _with_class_names(value: Any, names: list[str]) -> Any:
    """Replace class numbers by their names. A negative number means no label."""
    if isinstance(value, list):
        found = [name for item in value if (name := _with_class_names(item, names)) is not None]
        return found if found or not value else None
    if not isinstance(value, int) or value >= len(names):
        return value
    return names[value] if value >= 0 else None


def _read_grid(path: Path, in_memory: bool) -> Grid:
    with _open(path) as file:
        header = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
        groups = [file.metadata.row_group(index) for index in range(file.num_row_groups)]
        classes = _class_names(file.schema_arrow)
    if in_memory:
        unpacked = sum(group.total_byte_size for group in groups)
        limits.check_size(f"{path.name}, unpacked,", unpacked, limits.MAX_BYTES)
    row_bytes = max((g.total_byte_size // max(g.num_rows, 1) for g in groups), default=0)
    # A dictionary stores a repeated value once, so every row may be as large as its whole group.
    group_bytes = max((group.total_byte_size for group in groups), default=0)
    safe_rows = max(MAX_BATCH_BYTES // (group_bytes + 1), 16)
    batch_rows = min(BATCH_BYTES // (row_bytes + 1) + 1, safe_rows, 256)

    def rows() -> Iterator[list[str]]:
        with _open(path) as file:
            for batch in file.iter_batches(batch_rows, columns=header, use_threads=False):
                columns = list(map(_python_values, batch.columns))
                for index, name in enumerate(header):
                    if name in classes:
                        columns[index] = [
                            _with_class_names(value, classes[name]) for value in columns[index]
                        ]
                yield from (list(map(cell_text, row)) for row in zip(*columns, strict=True))

    return Grid(path.name, (Row(*row) for row in enumerate(rows(), 1)), header)
