"""Finding the header row of a CSV file or a sheet, below any title.

The header is an early row with known column names, such as `text`. Failing that, it is the first
full row, if that row is unlike the rows below it. A row like the table's is never a title.
"""

from itertools import zip_longest

from ...core.errors import GraphtextError
from ..cells import Grid, Row, is_number_or_date, listed, quoted
from .names import ANY_LABEL_NAME, ANY_TEXT_NAME, TEXT_NAMES, name_key
from .profiles import Profile, value_key, word_count

MAX_TITLE_ROWS = 30
SHORT_TITLE_ROWS = 4  # the most above a header that is in doubt


def find_header(
    grid: Grid, rows: list[Row], has_header: bool | None, expected: set[str], notes: list[str]
) -> int | None:
    """Return the header's index in `rows`, none of which is empty, or None if there is none."""
    is_table = grid.unit != "line"  # as opposed to a text file with a document on each line
    known = _find_known_header(rows, expected, allow_title=is_table)
    index = _first_full_row(rows) if known is None else known
    has_short_cells = all(word_count(cell) <= 3 for cell in rows[index].cells)
    if has_header or (known is not None and is_table and has_short_cells):
        return index
    if known is None and all(row.filled == 1 for row in rows):
        return None

    is_header = known is not None or _looks_like_header(rows[index], rows[index + 1 :])
    cells = listed(quoted(cell) for cell in rows[index].cells if cell.strip())
    row = f"{grid.unit} {rows[index].number} of {grid.name} ({cells})"
    if is_header is None:
        raise GraphtextError(
            f"Cannot tell whether {row} is a header or a document. "
            "Say which with --header or --no-header."
        )
    if is_header:
        notes.append(f"Took {row} as the header. If it is data, use --no-header.")
        return index
    about_title = " If the rows above it are a title, delete them." if index else ""
    notes.append(f"Took {row} as data. If it is a header, use --header.{about_title}")
    return None


def repeats_header(cells: list[str], keys: list[str]) -> bool:
    """Return whether a row is a copy of the header, given the `name_key` of each column."""
    return any(keys) and all(name_key(a) == b for a, b in zip_longest(cells, keys, fillvalue=""))


def _first_full_row(rows: list[Row]) -> int:
    """Skip the rows that fill one cell, or at most half as many as the table's rows do."""
    typical = sorted(row.filled for row in rows)[len(rows) * 3 // 4]
    early = enumerate(rows[:MAX_TITLE_ROWS])
    return next((index for index, row in early if row.filled > max(1, typical / 2)), 0)


def _find_known_header(rows: list[Row], expected: set[str], allow_title: bool) -> int | None:
    """Return the first row with two known names, or else the first that stands out with one."""
    known = ANY_TEXT_NAME | ANY_LABEL_NAME | expected
    is_one_column = 2 * sum(row.filled > 1 for row in rows) <= len(rows)
    max_title = SHORT_TITLE_ROWS if allow_title else 0
    candidates = []
    for index, row in enumerate(rows[:MAX_TITLE_ROWS]):
        keys = list(map(name_key, row.cells))
        if known.isdisjoint(keys):
            continue
        title = rows[:index]
        body = [other for other in rows[index + 1 :] if not repeats_header(other.cells, keys)]
        if any(above.filled > 1 and _looks_like_data(above, body) for above in title):
            break
        names = _header_names(row, body, expected)
        if len(names) > 1:
            return index
        fits = row.filled > 1 or (is_one_column and index <= max_title)
        if names and fits and _stands_out(row, title, names <= {"text", *expected}):
            candidates.append(index)
    return min(candidates, default=None)


def _stands_out(row: Row, title: list[Row], has_sure_name: bool) -> bool:
    """Return whether a row with one known name is set apart from the rows above it."""
    if all(above.filled < row.filled for above in title):
        return True
    follows_empty_row = row.number > title[-1].number + 1
    is_distinct = row.filled > 1 or all(above.cells[0].startswith("#") for above in title)
    return follows_empty_row or (has_sure_name and is_distinct and len(title) <= SHORT_TITLE_ROWS)


def _header_names(row: Row, body: list[Row], expected: set[str]) -> set[str]:
    """Return the known names in a row, except those that may be classes, such as 'question'."""
    keys, names = list(map(name_key, row.cells)), set()
    is_certain = row.filled == 1 or {"text", "label"} <= set(keys)
    for index, key in enumerate(keys):
        if key in expected:
            names.add(key)
        elif key in ANY_TEXT_NAME or key in ANY_LABEL_NAME:
            column = _profile(body, index)
            may_be_class = key in TEXT_NAMES[1] or value_key(row.cells[index]) in column.values
            if is_certain or column.is_prose or not (may_be_class and column.repeats):
                names.add(key)
    return names


def _looks_like_data(row: Row, body: list[Row]) -> bool:
    """Return whether a row is clearly like those below. A number is no proof: 'Version, 2'."""
    pairs = _cells_and_columns(row, body)
    for cell, column in pairs:
        if value_key(cell) in column.values and not is_number_or_date(cell):
            return True
    has_sentences = all(word_count(cell) > 2 for cell, column in pairs if column.is_prose)
    return _fit(pairs) > 0 and has_sentences


def _looks_like_header(row: Row, body: list[Row]) -> bool | None:
    """Judge a row with no known name by how it fits its columns. Return None if it is unclear."""
    pairs = _cells_and_columns(row, body)
    if (fit := _fit(pairs)) or not body:
        return fit < 0
    above_prose = [cell for cell, column in pairs if column.is_prose]
    if all(word_count(cell) < 3 for cell in above_prose):
        return any(cell[-1] not in ".!?。！？" for cell in above_prose) or None
    # It has a sentence. It may still be a header if its "class" is in no other row.
    unseen = [
        column
        for cell, column in pairs
        if column.repeats and not column.is_prose and value_key(cell) not in column.values
    ]
    is_only_rare_class = len(body) >= 20 and any(min(c.values.values()) > 1 for c in unseen)
    return None if len(unseen) > 1 or is_only_rare_class else False


def _fit(pairs: list[tuple[str, Profile]]) -> int:
    """Count the cells that clearly belong to their columns, minus those that clearly do not."""
    total = 0
    for cell, column in pairs:
        if value_key(cell) in column.values or (is_number_or_date(cell) and column.numeric > 0.9):
            total += 1
        elif column.numeric == 1 or (column.codes == 1 and not Profile.of([cell]).codes):
            total -= 1
    return total


def _cells_and_columns(row: Row, body: list[Row]) -> list[tuple[str, Profile]]:
    """Pair each filled cell with the profile of the column below it, unless that is empty."""
    cells = enumerate(map(str.strip, row.cells))
    pairs = ((cell, _profile(body, index)) for index, cell in cells if cell)
    return [(cell, column) for cell, column in pairs if column.values]


def _profile(rows: list[Row], index: int) -> Profile:
    return Profile.of([row.cells[index] for row in rows if index < len(row.cells)])
