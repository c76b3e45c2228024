"""Turning a grid of cells into a table: a header, and rows of equal width."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, dropwhile
from statistics import multimode

from ...core.errors import GraphtextError
from ..cells import Grid, Row, counted, quoted
from .header import find_header

SAMPLE_ROWS, SAMPLE_CHARACTERS = 1000, 1_000_000


@dataclass(frozen=True)
class Table:
    """Rows of equal width. If the file has no header, every name in `header` is empty.

    `rows` can be read once. `sample` holds the first rows, which `rows` also yields.
    """

    name: str
    unit: str
    header: list[str]
    sample: list[Row]
    rows: Iterator[Row]

    def origin(self, row: Row) -> str:
        """Return where a person finds the row, such as "tickets.csv, row 12"."""
        return f"{self.name}, {self.unit} {row.number}"


def find_table(grid: Grid, has_header: bool | None, expected: set[str], notes: list[str]) -> Table:
    """Return the table in a grid.

    A grid that names its columns, such as a DataFrame's, is taken as it is. Any other is searched
    for a header row, and a title above that row is skipped.

    Args:
        grid: The cells.
        has_header: Whether there is a header row, or None to work it out.
        expected: The `name_key` of each header that the user or a saved model expects.
        notes: Receives a sentence on each decision.
    """
    rows = grid.rows if grid.header else dropwhile(lambda row: not row.filled, grid.rows)
    sample = _take_sample(rows)
    if grid.header:
        return Table(grid.name, grid.unit, grid.header, sample, chain(sample, rows))
    if not sample:
        raise GraphtextError(f"{grid.name} is empty. Give a file with a row for each document.")

    filled = [row for row in sample if row.filled]
    index = None if has_header is False else find_header(grid, filled, has_header, expected, notes)
    if index is None:
        header = [""] * _usual_width(filled)
    else:
        header = [cell.strip() for cell in filled[index].cells]
        sample = [row for row in sample if row.number > filled[index].number]
    if index:
        notes.append(
            f"Skipped {counted(index, grid.unit)} above the header of {grid.name}, "
            f"starting with {quoted(' '.join(filled[0].cells).strip())}."
        )
    if next_row := next(rows, None):
        sample.append(next_row)
    else:  # the sample is the whole file
        header = _drop_trailing_columns(header, sample)
    body = _pad_rows(grid, chain(sample, rows), len(header), notes)
    sample = _take_sample(body)
    return Table(grid.name, grid.unit, header, sample, chain(sample, body))


def _take_sample(rows: Iterable[Row]) -> list[Row]:
    sample, size = [], 0
    for row in rows:
        sample.append(row)
        size += sum(map(len, row.cells)) + len(row.cells)
        if len(sample) >= (5 if size >= SAMPLE_CHARACTERS else SAMPLE_ROWS):
            break
    return sample


def _usual_width(rows: list[Row]) -> int:
    """Return the commonest width. If that is 1, prefer a wider row's: the rest lack a label."""
    widths = [len(row.cells) for row in rows]
    commonest = max(multimode(widths))
    return commonest if commonest > 1 else min(set(widths) - {1}, default=1)


def _drop_trailing_columns(header: list[str], rows: list[Row]) -> list[str]:
    """Drop the last columns if they have no name and no values."""
    lines = [header, *(row.cells for row in rows if len(row.cells) <= len(header))]
    used = (index for cells in lines for index, cell in enumerate(cells) if cell.strip())
    return header[: max(used, default=0) + 1]


def _pad_rows(grid: Grid, rows: Iterator[Row], width: int, notes: list[str]) -> Iterator[Row]:
    """Yield rows of `width` cells. Empty rows are dropped, except inside a single column."""
    pending_empty = empty_rows = short_rows = first_short = 0
    for row in rows:
        is_empty_text = width == 1 and row.cells == [""]  # written as "", unlike a blank line
        is_code_fence = width > 1 and row.cells == ["```"]  # ends a table pasted from Markdown
        if is_code_fence or not (is_empty_text or any(map(str.strip, row.cells))):
            pending_empty += 1
            continue
        if width == 1:
            yield from (Row(n, [""]) for n in range(row.number - pending_empty, row.number))
        else:
            empty_rows += pending_empty
        pending_empty = 0
        if len(row.cells) == width:
            yield row
            continue
        if extra := [cell for cell in row.cells[width:] if cell.strip()]:
            raise GraphtextError(
                f"{grid.name}, {grid.unit} {row.number} has more cells than the table's "
                f"{counted(width, 'column')}: {quoted(extra[0])} is left over. Put quote marks "
                "around a cell that holds the separator, or name the separator with --separator."
            )
        if len(row.cells) < width:
            short_rows += 1
            first_short = first_short or row.number
        yield Row(row.number, row.cells[:width] + [""] * (width - len(row.cells)))
    if empty_rows:
        notes.append(f"Skipped {counted(empty_rows, f'empty {grid.unit}')} in {grid.name}.")
    if short_rows:
        notes.append(
            f"{grid.name} has {counted(short_rows, grid.unit)} with too few cells, first "
            f"{grid.unit} {first_short}. The missing cells were taken as empty."
        )
