"""Recognising a file's format from its content, and opening it as a table."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from ...core.errors import GraphtextError
from .. import limits
from ..cells import Grid, Row
from ..columns.layout import Table, find_table
from ..columns.names import expected_names
from ..table import ReadOptions
from . import (
    arff,
    conllu,
    delimited,
    docbin,
    fasttext,
    jsonl,
    lines,
    markup,
    parquet,
    rasa,
    workbook,
)
from .archives import decompressed
from .base import InputFile
from .decoding import TextFile, explain_os_errors
from .exports import unwrap_choices

# Tried in order. Binary formats come first, because a text format refuses a binary file.
READERS = (workbook, parquet, docbin, conllu, jsonl, arff, rasa, markup, fasttext, delimited, lines)
READERS_WITH_SHEETS = (workbook, jsonl)  # those that take --sheet


def open_table(
    path: Path,
    options: ReadOptions,
    notes: list[str],
    labelled: bool,
    headers: tuple[str, ...] = (),
) -> Table:
    """Open a file in any format. Its rows are read lazily.

    Args:
        path: The file, which may be compressed.
        options: The user's options for reading it.
        notes: Receives a sentence on each decision.
        labelled: Whether the file must have labels, and will be held in memory.
        headers: Headers that it probably has, besides those that `options` name.
    """
    expected = expected_names(options, headers)
    with explain_os_errors(path):
        grid = _open_grid(path, options, expected, notes, labelled)
    table = find_table(grid, options.header, expected, notes)
    return unwrap_choices(table) if labelled else table


def side_encoding(path: Path, encoding: str | None) -> str | None:
    """Return the `--encoding` for a file that goes with the corpus, such as a file of labels.

    One in Unicode is read as it is, since graphtext writes UTF-8 whatever the corpus is in.
    """
    with explain_os_errors(path):
        if encoding is None or not path.is_file():
            return encoding
        with decompressed(path, []) as plain:
            detected = TextFile.at(plain, None, []).encoding
    return None if detected.lower().startswith("utf") else encoding


def _open_grid(
    path: Path, options: ReadOptions, expected: set[str], notes: list[str], labelled: bool
) -> Grid:
    size = path.stat().st_size
    if not path.is_file():
        raise GraphtextError(
            f"{path} is a pipe or a device. Save its output to a file first. "
            "`graphtext predict MODEL -` reads standard input."
        )
    if labelled:
        limits.check_size(path.name, size, limits.MAX_BYTES)
    with ExitStack() as stack:
        path = stack.enter_context(decompressed(path, notes))
        with path.open("rb") as handle:
            file = InputFile(path, handle.read(16), options, expected, notes, labelled)
        reader, grid = next((reader, grid) for reader in READERS if (grid := reader.read(file)))
        if options.sheet is not None and reader not in READERS_WITH_SHEETS:
            raise GraphtextError(
                f"{path.name} is not a workbook, so it has no sheets. Drop --sheet."
            )
        rows = _within_limit(grid, size) if labelled else grid.rows
        return replace(grid, rows=_then_close(rows, stack.pop_all()))


def _within_limit(grid: Grid, file_bytes: int) -> Iterator[Row]:
    """Yield the rows until they hold too much. Many formats store a repeated value only once."""
    size, limit = 0, limits.expansion_limit(file_bytes)
    for row in grid.rows:
        size += max(sum(map(len, row.cells)) + len(row.cells), limits.MIN_ROW_BYTES)
        if size > limit:
            limits.check_expansion(grid.name, size, file_bytes)
        yield row


def _then_close(rows: Iterator[Row], stack: ExitStack) -> Iterator[Row]:
    with stack:
        yield from rows
