"""Tables for the user, in the format of the extension. Their text never runs as a formula."""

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

PACKERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
ALIASES = {".tab": ".tsv", ".ndjson": ".jsonl", ".pq": ".parquet"}
TEXT_FORMATS, BINARY_FORMATS = (".csv", ".tsv", ".jsonl", ".json"), (".xlsx", ".parquet")
NOT_WRITTEN = {".xls", ".xlsb", ".xlsm", ".ods", ".zip", ".zst", ".feather", ".arrow", ".pkl"}

FORMULA = re.compile(r"[\s\x00\u200b\ufeff]*[-=+@＝＋－＠]| *[\t\r]")
PLAIN_NUMBER = re.compile(r" *[-+]([0-9]+([.,][0-9]+)*\.?|\.[0-9]+)([eE][-+]?[0-9]+)?%? *")


def escape_formula(value: object) -> str:
    """Return a cell's text, after an apostrophe if a spreadsheet would run it."""
    cell = "" if value is None else str(value)
    return f"'{cell}" if FORMULA.match(cell) and not PLAIN_NUMBER.fullmatch(cell) else cell


def unescape_formula(cell: str) -> str:
    """Return a cell of our CSV or TSV as it was before `escape_formula`."""
    return cell[1:] if escape_formula(cell[1:]) == cell else cell


class SafeWriter:
    def __init__(self, handle: TextIO, delimiter: str = ",") -> None:
        self.writer = csv.writer(handle, delimiter=delimiter)

    def writerow(self, row: Iterable[object]) -> None:
        self.writer.writerow(map(escape_formula, row))

    def writerows(self, rows: Iterable[Iterable[object]]) -> None:
        for row in rows:
            self.writerow(row)


@contextmanager
def csv_writer(path: Path | None) -> Iterator[SafeWriter]:
    """Write UTF-8 to standard output, or to a file that appears only once it is whole."""
    with _text_file(path) as handle:
        yield SafeWriter(handle)


def is_standard_output(path: Path | None) -> bool:
    return path is None or str(path) == "-"


def format_of(path: Path | None) -> str:
    """Return the extension of the format that `path` gets: CSV, unless its name says otherwise."""
    if path is None:
        return ".csv"
    packed = path.suffix.lower() in PACKERS
    suffix = Path(path.stem if packed else path.name).suffix.lower()
    suffix = ALIASES.get(suffix, suffix)
    if suffix in NOT_WRITTEN or (packed and suffix in BINARY_FORMATS):
        raise GraphtextError(
            f"Cannot write {path.name} in that format. End its name with .xlsx, .csv, .tsv, "
            ".jsonl or .parquet."
        )
    return suffix if suffix in TEXT_FORMATS + BINARY_FORMATS else ".csv"


def write_rows(tables: pd.DataFrame | Iterable[pd.DataFrame], path: Path | None) -> None:
    """Write a table, or one or more with the same columns in turn, holding only one at a time.

    Strings stay text, numbers stay numbers, and the index is left out. A file appears only once it
    is whole. None or `-` is standard output. Call `check_output` first, to protect the inputs.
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
            writer = SafeWriter(handle, "," if suffix == ".csv" else "\t")
            writer.writerows(map(_cell, row) for row in chain([header], rows))
        else:
            _write_json(distinct_names(header), rows, handle, as_array=suffix == ".json")


def _values(table: pd.DataFrame) -> list[list[Any]]:
    """Return rows of plain Python values, with None for a missing one."""
    return table.astype(object).where(table.notna(), None).to_numpy().tolist()


def _cell(value: Any) -> Any:
    return value if isinstance(value, str | float) else cell_text(value)


@contextmanager
def _text_file(path: Path | None) -> Iterator[TextIO]:
    if path is None or is_standard_output(path):
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", newline="")
        yield sys.stdout
        sys.stdout.flush()
        return
    opened = PACKERS.get(path.suffix.lower(), open)
    with output_file(path) as file, opened(file, "wt", encoding="utf-8", newline="") as handle:
        yield handle


def _write_json(keys: list[str], rows: Iterable[list[Any]], handle: TextIO, as_array: bool) -> None:
    encode = json.JSONEncoder(ensure_ascii=False, default=cell_text).encode
    # Some readers end a line at these, which JSON itself leaves bare.
    breaks = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}
    handle.write("[" * as_array)
    for number, row in enumerate(rows):
        line = encode(dict(zip(keys, row, strict=True)))
        line = line if line.isascii() else line.translate(breaks)
        handle.write(f"{',' * bool(number)}\n{line}" if as_array else f"{line}\n")
    handle.write("\n]\n" * as_array)


def _of_one_type(column: pd.Series) -> pd.Series:
    is_mixed = pd.api.types.infer_dtype(column) in ("mixed", "mixed-integer")
    return column.map(cell_text, na_action="ignore") if is_mixed else column


def _write_parquet(names: list[str], tables: Iterable[pd.DataFrame], file: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    with file.open("wb") as handle, ExitStack() as stack:
        writer = None
        for table in tables:
            columns = [pa.array(_of_one_type(c), from_pandas=True) for _, c in table.items()]
            if writer is None:
                types = (pa.string() if pa.types.is_null(c.type) else c.type for c in columns)
                schema = pa.schema(zip(names, types, strict=True))
                writer = stack.enter_context(pq.ParquetWriter(handle, schema))
            writer.write_table(pa.table(columns, names=names).cast(writer.schema))
