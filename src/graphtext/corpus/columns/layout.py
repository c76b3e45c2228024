"""Find the table in a grid: its header, if it has one, under any title."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, dropwhile, zip_longest

from ...core.errors import GraphtextError
from ..cells import Grid, Row, counted, is_figure, listed, quoted, sample_of
from .names import ANY_LABEL_NAME, ANY_TEXT_NAME, TEXT_NAMES, name_key
from .profiles import Profile, value_key, word_count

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
    width, blanks, empty, short, first_short = len(header), 0, 0, 0, 0
    for row in rows:
        written_empty = width == 1 and row.cells == [""]  # as "", unlike a blank line
        is_fence = width > 1 and row.cells == ["```"]  # the end of a table pasted from Markdown
        if is_fence or not (written_empty or any(map(str.strip, row.cells))):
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
    named = named_header(rows, expected, titled=grid.unit != "line")
    at = title_length(rows) if named is None else named
    is_plain = grid.unit != "line" and all(word_count(cell) <= 3 for cell in rows[at].cells)
    if has_header or (named is not None and is_plain):
        return at
    if named is None and all(row.filled == 1 for row in rows):
        return None
    cells = listed(quoted(cell) for cell in rows[at].cells if cell.strip())
    row = f"{grid.unit} {rows[at].number} of {grid.name} ({cells})"
    if (verdict := named is not None or is_header(rows[at], rows[at + 1 :])) is None:
        raise GraphtextError(
            f"Cannot tell whether {row} is a header or a document. "
            "Say which with --header or --no-header."
        )
    if verdict:
        notes.append(f"Took {row} as the header. If it is data, use --no-header.")
        return at
    above = " If the rows above it are a title, delete them." if at else ""
    notes.append(f"Took {row} as data. If it is a header, use --header.{above}")
    return None


def title_length(rows: list[Row]) -> int:
    """Count the leading rows that fill one cell, or under half as many as the table does."""
    typical = sorted(row.filled for row in rows)[len(rows) * 3 // 4]
    wide = (at for at, row in enumerate(rows[:MOST_TITLE_ROWS]) if row.filled > max(1, typical / 2))
    return next(wide, 0)


def column_of(rows: list[Row], index: int) -> Profile:
    return Profile.of([row.cells[index] for row in rows if index < len(row.cells)])


def named_header(rows: list[Row], expected: set[str], titled: bool) -> int | None:
    """Find the row that holds known headers. No row above it may be like the table's.

    `titled` allows a title above a single column, where a gap or a `#` tells it from a document.
    """
    is_wide, first = 2 * sum(row.filled > 1 for row in rows) > len(rows), None
    for at, row in enumerate(rows[:MOST_TITLE_ROWS]):
        keys = list(map(name_key, row.cells))
        if (ANY_TEXT_NAME | ANY_LABEL_NAME | expected).isdisjoint(keys):
            continue
        below = [other for other in rows[at + 1 :] if not is_repeat(other.cells, keys)]
        if any(above.filled > 1 and is_document(above, below) for above in rows[:at]):
            break
        if len(names := header_names([row, *below], 0, expected)) > 1:
            return at
        gap = at > 0 and row.number > rows[at - 1].number + 1
        stands_out = gap or all(above.filled < row.filled for above in rows[:at])
        if row.filled > 1 or all(above.cells[0].startswith("#") for above in rows[:at]):
            stands_out |= at <= 4 and names <= {"text", *expected}
        if names and first is None and stands_out:
            first = at if row.filled > 1 or (not is_wide and at <= 4 * titled) else None
    return first


def header_names(rows: list[Row], at: int, expected: set[str]) -> set[str]:
    """Return the known headers in a row. 'question' and 'topic' may be classes instead."""
    keys, names = list(map(name_key, rows[at].cells)), set()
    certain = rows[at].filled == 1 or {"text", "label"} <= set(keys)
    for index, key in enumerate(keys):
        if key in expected or key in ANY_TEXT_NAME or key in ANY_LABEL_NAME:
            column = column_of(rows[at + 1 :], index)
            is_class = key in TEXT_NAMES[1] or value_key(rows[at].cells[index]) in column.values
            if certain or key in expected or column.is_prose or not (is_class and column.repeats):
                names.add(key)
    return names


def is_repeat(cells: list[str], keys: list[str]) -> bool:
    """Say whether a row is the header again, which has these `name_key`s."""
    return any(keys) and all(name_key(a) == b for a, b in zip_longest(cells, keys, fillvalue=""))


def filled_columns(row: Row, below: list[Row]) -> list[tuple[str, Profile]]:
    pairs = ((c.strip(), column_of(below, index)) for index, c in enumerate(row.cells) if c.strip())
    return [(cell, column) for cell, column in pairs if column.values]


def likeness(row: Row, below: list[Row]) -> int:
    """Count the cells that plainly belong to their columns, less those that plainly do not."""
    total = 0
    for cell, column in filled_columns(row, below):
        if value_key(cell) in column.values or (is_figure(cell) and column.figures > 0.9):
            total += 1
        elif column.figures == 1 or (column.codes == 1 and not Profile.of([cell]).codes):
            total -= 1
    return total


def is_document(row: Row, below: list[Row]) -> bool:
    """Say whether a row is plainly like those below. A number is no proof, as in 'Version, 2'."""
    pairs = filled_columns(row, below)
    if any(value_key(cell) in column.values and not is_figure(cell) for cell, column in pairs):
        return True
    return likeness(row, below) > 0 and all(word_count(c) > 2 for c, of in pairs if of.is_prose)


def is_header(row: Row, below: list[Row]) -> bool | None:
    """Judge a row with unknown names by whether it fits its columns. None if it is unclear."""
    if (alike := likeness(row, below)) or not below:
        return alike < 0
    pairs = filled_columns(row, below)
    prose = [cell for cell, column in pairs if column.is_prose]
    if all(word_count(cell) < 3 for cell in prose):
        return any(cell[-1] not in ".!?。！？" for cell in prose) or None
    # A class of its own is more suspect where many rows show no other like it.
    odd = [
        c for cell, c in pairs if c.repeats and not c.is_prose and value_key(cell) not in c.values
    ]
    suspect = len(odd) > 1 or (odd and len(below) >= 20 and min(odd[0].values.values()) > 1)
    return None if suspect else False
