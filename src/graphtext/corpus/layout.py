"""Find the table in a grid: its header, if it has one, under any title."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, dropwhile

from graphtext.core.errors import GraphtextError
from graphtext.corpus.cells import Grid, Row, counted, is_figure, listed, quoted, sample_of
from graphtext.corpus.names import ANY_LABEL_NAME, ANY_TEXT_NAME, TEXT_NAMES, name_key
from graphtext.corpus.profiles import Profile, value_key, word_count

SAMPLE_ROWS = 1000
MOST_TITLE_ROWS = 30


@dataclass(frozen=True)
class Table:
    """Rows of equal width. With no header in the file, every name in `header` is empty.

    Empty rows are left out, except between the rows of a single column.
    `sample` is the first rows, which `rows` also yields.
    """

    name: str
    unit: str
    header: list[str]
    sample: list[Row]
    rows: Iterator[Row]

    def origin(self, row: Row) -> str:
        return f"{self.name}, {self.unit} {row.number}"


def find_table(grid: Grid, has_header: bool | None, expected: set[str], notes: list[str]) -> Table:
    rows = grid.rows if grid.header else dropwhile(lambda row: not row.filled, grid.rows)
    sample = sample_of(rows, SAMPLE_ROWS)
    following = sample_of(rows, 1)
    if not sample and not grid.header:
        raise GraphtextError(f"{grid.name} is empty. Give a file with a row for each document.")
    if grid.header:
        return Table(grid.name, grid.unit, grid.header, sample, chain(sample, following, rows))

    filled = [row for row in sample if row.filled]
    at = None if has_header is False else find_header(grid, filled, has_header, expected, notes)
    if at is None:
        widths = [len(row.cells) for row in filled]
        header = [""] * max(set(widths), key=lambda width: (widths.count(width), width))
        if len(header) == 1:
            header *= min((width for width in widths if width > 1), default=1)
    else:
        header = [cell.strip() for cell in filled[at].cells]
        sample = [row for row in sample if row.number > filled[at].number]
        if at:
            title = " ".join(filled[0].cells).strip()
            notes.append(
                f"Skipped {counted(at, grid.unit)} above the header of {grid.name}, "
                f"starting with {quoted(title)}."
            )
    if not following:
        header = without_empty_end(header, sample)
    body = pad_rows(grid, chain(sample, following, rows), header, notes)
    sample = sample_of(body, SAMPLE_ROWS)
    return Table(grid.name, grid.unit, header, sample, chain(sample, body))


def without_empty_end(header: list[str], rows: list[Row]) -> list[str]:
    """Drop the trailing columns that have no name, and no value in a row that fits."""
    fitting = [header, *(row.cells for row in rows if len(row.cells) <= len(header))]
    used = (index for cells in fitting for index, cell in enumerate(cells) if cell.strip())
    return header[: max(used, default=0) + 1]


def pad_rows(grid: Grid, rows: Iterator[Row], header: list[str], notes: list[str]) -> Iterator[Row]:
    """Yield rows at the header's width. A longer row is an error, as its cells have slipped."""
    width, blanks, short, first_short = len(header), 0, 0, 0
    empty = 0
    for row in rows:
        written_empty = width == 1 and row.cells == [""]  # as "", unlike a blank line
        if not written_empty and not any(map(str.strip, row.cells)):
            blanks += 1
            continue
        if width == 1:
            yield from (Row(row.number - back, [""]) for back in range(blanks, 0, -1))
        else:
            empty += blanks
        blanks = 0
        if extra := [cell for cell in row.cells[width:] if cell.strip()]:
            raise GraphtextError(
                f"{grid.name}, {grid.unit} {row.number} has more cells than the table's "
                f"{counted(width, 'column')}: {quoted(extra[0])} is left over. Put quote marks "
                "around a cell that holds the separator, or name the separator with --separator."
            )
        if len(row.cells) < width:
            short, first_short = short + 1, first_short or row.number
        yield Row(row.number, row.cells[:width] + [""] * (width - len(row.cells)))
    if empty:
        notes.append(f"Passed over {counted(empty, f'empty {grid.unit}')} in {grid.name}.")
    if short:
        notes.append(
            f"{grid.name} has {counted(short, grid.unit)} with too few cells, first {grid.unit} "
            f"{first_short}. The missing cells were taken as empty."
        )


def find_header(
    grid: Grid, rows: list[Row], has_header: bool | None, expected: set[str], notes: list[str]
) -> int | None:
    """Return the header's place among `rows`, none of which is empty."""
    if (at := named_header(rows, expected, titled=grid.unit != "line")) is not None:
        doubtful = grid.unit == "line" or any(word_count(cell) > 3 for cell in rows[at].cells)
        if doubtful and not has_header:
            notes.append(header_note(grid, rows[at], is_header=True))
        return at
    if all(row.filled == 1 for row in rows):
        return 0 if has_header else None
    at = title_length(rows)
    if has_header:
        return at
    verdict = is_header(rows[at], rows[at + 1 :])
    if verdict is None:
        raise GraphtextError(
            f"Cannot tell whether {describe_row(grid, rows[at])} is a header or a document. "
            "Say which with --header or --no-header."
        )
    notes.append(header_note(grid, rows[at], verdict))
    if at and not verdict:
        first = describe_row(grid, rows[0])
        notes.append(f"Kept {first} as a document. If it is a title, delete it.")
    return at if verdict else None


def describe_row(grid: Grid, row: Row) -> str:
    cells = listed(quoted(cell) for cell in row.cells if cell.strip())
    return f"{grid.unit} {row.number} of {grid.name} ({cells})"


def header_note(grid: Grid, row: Row, is_header: bool) -> str:
    if is_header:
        return f"Took {describe_row(grid, row)} as the header. If it is data, use --no-header."
    return f"Took {describe_row(grid, row)} as data. If it is a header, use --header."


def title_length(rows: list[Row]) -> int:
    """Count the leading rows that fill one cell, or under half as many as the table does."""
    typical = sorted(row.filled for row in rows)[len(rows) * 3 // 4]
    wide = (at for at, row in enumerate(rows[:MOST_TITLE_ROWS]) if row.filled > max(1, typical / 2))
    return next(wide, 0)


def column_of(rows: list[Row], index: int) -> Profile:
    return Profile.of([row.cells[index] for row in rows if index < len(row.cells)])


def named_header(rows: list[Row], expected: set[str], titled: bool) -> int | None:
    """Find the row that holds known headers. `titled` allows a title above a single column."""
    found = {}
    for at in range(min(len(rows), MOST_TITLE_ROWS)):
        if names := header_names(rows, at, expected):
            found[at] = names
        if len(names) > 1:
            return at
    plain = {"text", *expected}
    several_columns = 2 * sum(row.filled > 1 for row in rows) > len(rows)
    for at, names in found.items():
        is_plain = at <= 4 and names <= plain
        if rows[at].filled > 1 and (is_plain or is_set_apart(rows, at)):
            return at
    for at, names in found.items():
        under_title = titled and at <= 4 and (names <= plain or is_set_apart(rows, at))
        if not several_columns and (at == 0 or under_title):
            return at
    return None


def header_names(rows: list[Row], at: int, expected: set[str]) -> set[str]:
    """Return the known headers in a row. 'question' and 'topic' may be classes instead."""
    row, names = rows[at], set()
    for index, key in enumerate(map(name_key, row.cells)):
        if key in expected or key in ANY_TEXT_NAME or key in ANY_LABEL_NAME:
            column = column_of(
                [other for other in rows[at + 1 :] if other.cells != row.cells], index
            )
            is_class = value_key(row.cells[index]) in column.values
            if key in TEXT_NAMES[1] - expected:
                is_class |= column.repeats and not column.is_prose
            if row.filled == 1 or not is_class:
                names.add(key)
    return names


def is_set_apart(rows: list[Row], at: int) -> bool:
    """Say whether all above a row is a title: narrower than it, or ended by an empty row."""
    gap = at > 0 and rows[at].number > rows[at - 1].number + 1
    return gap or all(row.filled < rows[at].filled for row in rows[:at])


def is_header(row: Row, below: list[Row]) -> bool | None:
    """Judge a row with unknown names by whether it fits its columns. None if it is unclear."""
    fits = misfits = odd_class = 0
    sentence = short_name = False
    for index, cell in enumerate(map(str.strip, row.cells)):
        column = column_of(below, index)
        if not cell or not column.values:
            continue
        if value_key(cell) in column.values or (is_figure(cell) and column.figures > 0.9):
            fits += 1
        elif column.figures == 1 or (column.codes == 1 and not Profile.of([cell]).codes):
            misfits += 1
        elif column.repeats and not column.is_prose:
            # A class of its own is more suspect where many rows show no other like it.
            odd_class += 2 if len(below) >= 20 and min(column.values.values()) > 1 else 1
        elif column.is_prose:
            sentence |= word_count(cell) >= 3
            short_name |= word_count(cell) <= 2 and cell[-1] not in ".!?。！？"
    if fits != misfits:
        return misfits > fits
    if not below:
        return False
    if short_name and not sentence:
        return True
    return False if sentence and odd_class < 2 else None
