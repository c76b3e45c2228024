"""Writing a table in the format of its file's extension. No text can run as a formula."""

import bz2
import csv
import gzip
import io
import json
import lzma
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

import pandas as pd

from ...core.errors import GraphtextError
from ...core.outputs import output_file
from ..cells import cell_text
from ..table import distinct_names

COMPRESSORS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
ALIASES = {".tab": ".tsv", ".ndjson": ".jsonl", ".pq": ".parquet"}
TEXT_FORMATS, BINARY_FORMATS = (".csv", ".tsv", ".jsonl", ".json"), (".xlsx", ".parquet")
UNSUPPORTED = {".xls", ".xlsb", ".xlsm", ".ods", ".zip", ".zst", ".feather", ".arrow", ".pkl"}

FORMULA = re.compile(r"[\s\x00\u200b\ufeff]*[-=+@＝＋－＠]| *[\t\r]")
PLAIN_NUMBER = re.compile(r" *[-+]([0-9]+([.,][0-9]+)*\.?|\.[0-9]+)([eE][-+]?[0-9]+)?%? *")


def escape_formula(cell: str) -> str:
    """Put an apostrophe before a cell that a spreadsheet would run as a formula."""
    return f"'{cell}" if FORMULA.match(cell) and not PLAIN_NUMBER.fullmatch(cell) else cell


def unescape_formula(cell: str) -> str:
    """Undo `escape_formula`."""
    return cell[1:] if escape_formula(cell[1:]) == cell else cell


def is_standard_output(path: Path | None) -> bool:
    return path is None or str(path) == "-"


def format_of(path: Path | None) -> str:
    """Return the extension of the format that `path` gets: CSV, unless its name says otherwise."""
    if path is None:
        return ".csv"
    is_compressed = path.suffix.lower() in COMPRESSORS
    suffix = Path(path.stem if is_compressed else path.name).suffix.lower()
    suffix = ALIASES.get(suffix, suffix)
    if suffix in UNSUPPORTED or (is_compressed and suffix in BINARY_FORMATS):
        raise GraphtextError(
            f"Cannot write {path.name} in that format. End its name with .xlsx, .csv, .tsv, "
            ".jsonl or .parquet."
        )
    return suffix if suffix in TEXT_FORMATS + BINARY_FORMATS else ".csv"


def write_rows(tables: pd.DataFrame | Iterable[pd.DataFrame], path: Path | None) -> None:
    """Write a table, or batches of one, holding only one batch in memory.

    Strings stay text, numbers stay numbers, and the index is left out. The file appears only once
    it is complete. A `path` of None or `-` is standard output. The caller must check that `path`
    is not one of its inputs.
    """
    suffix = format_of(path)
    tables = iter([tables] if isinstance(tables, pd.DataFrame) else tables)
    first = next(tables)
    header, tables = list(map(str, first.columns)), chain([first], tables)
    rows = chain.from_iterable(map(_values, tables))
    if path is not None and suffix in BINARY_FORMATS:
        with output_file(path) as file:
            if suffix == ".parquet":
                _write_parquet(distinct_names(header), tables, file)
            else:
                from .excel import write_workbook

                write_workbook(header, rows, file, path.name)
        return
    with _text_file(path) as handle:
        if suffix in (".csv", ".tsv"):
            writer = csv.writer(handle, delimiter="," if suffix == ".csv" else "\t")
            writer.writerows(map(_csv_cell, row) for row in chain([header], rows))
        else:
            _write_json(distinct_names(header), rows, handle, as_array=suffix == ".json")


def _values(table: pd.DataFrame) -> list[list[Any]]:
    """Return rows of plain Python values, with None for a missing one."""
    return table.astype(object).where(table.notna(), None).to_numpy().tolist()


def _csv_cell(value: Any) -> str:
    return escape_formula(str(value) if isinstance(value, str | float) else cell_text(value))


@contextmanager
def _text_file(path: Path | None) -> Iterator[TextIO]:
    if path is None or is_standard_output(path):
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", newline="")
        yield sys.stdout
        sys.stdout.flush()
        return
    opened = COMPRESSORS.get(path.suffix.lower(), open)
    # Without a byte-order mark, Excel on Windows reads a file in the machine's own code page.
    encoding = "utf-8-sig" if path.suffix.lower() in (".csv", ".tsv", ".tab") else "utf-8"
    with output_file(path) as file, opened(file, "wt", encoding=encoding, newline="") as handle:
        yield handle


def _write_json(keys: list[str], rows: Iterable[list[Any]], handle: TextIO, as_array: bool) -> None:
    encode = json.JSONEncoder(ensure_ascii=False, default=cell_text).encode
    # Some readers end a line at these, which JSON itself leaves bare.
    breaks = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}
    if as_array:
        handle.write("[")
    for number, row in enumerate(rows):
        line = encode(dict(zip(keys, row, strict=True)))
        line = line if line.isascii() else line.translate(breaks)
        comma = "," if number else ""
        handle.write(f"{comma}\n{line}" if as_array else f"{line}\n")
    if as_array:
        handle.write("\n]\n")


def _with_one_type(column: pd.Series) -> pd.Series:
    is_mixed = pd.api.types.infer_dtype(column) in ("mixed", "mixed-integer")
    return column.map(cell_text, na_action="ignore") if is_mixed else column


def _write_parquet(names: list[str], tables: Iterable[pd.DataFrame], file: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    with file.open("wb") as handle, ExitStack() as stack:
        writer = None
        for table in tables:
            columns = [pa.array(_with_one_type(c), from_pandas=True) for _, c in table.items()]
            if writer is None:
                types = (pa.string() if pa.types.is_null(c.type) else c.type for c in columns)
                schema = pa.schema(zip(names, types, strict=True))
                writer = stack.enter_context(pq.ParquetWriter(handle, schema))
            writer.write_table(pa.table(columns, names=names).cast(writer.schema))
