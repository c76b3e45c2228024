"""Labels spread over several columns: a 0/1 column for each label, or a column for each slot."""

from collections import Counter
from collections.abc import Iterable, Sequence

from ...core.errors import GraphtextError
from ..cells import Row, counted, quoted
from ..columns.choosing import Columns
from ..columns.layout import Table
from ..columns.names import LABEL_NAMES
from ..table import MULTI, ReadOptions
from .sets import set_cell, split_names

YES = frozenset(("1", "1.0", "1,0", "true", "yes", "y", "x"))
NO = frozenset(("0", "0.0", "0,0", "false", "no", "n"))
UNSET = frozenset(("", "-1", "-1.0"))
MARKS = YES | NO | UNSET
FEWEST_UNASKED = 3  # two columns of 0 and 1 may well be a class and a flag


def headed_together(columns: Columns, name: str) -> list[int]:
    """Return the column of this header, or else the columns of `a|b` or `a+b`, or nothing."""
    if columns.headed(name):
        return columns.all_headed([name])
    return columns.all_headed(split_names(name)) or columns.all_headed(name.split("+"))


def named_label_columns(columns: Columns, options: ReadOptions) -> list[int]:
    named = (
        headed_together(columns, name) or [columns.named(name, "--label")]
        for name in options.labels
    )
    return list(dict.fromkeys(index for found in named for index in found))


def find_label_columns(columns: Columns, taken: list[int | None], task: str | None) -> list[int]:
    """Return the 0/1 columns, if nothing else could be the labels, or else the label column."""
    choices, free = columns.label_choices(taken), columns.free(taken)
    if len(free) > 1 and not columns.known(LABEL_NAMES, choices):
        varied = [index for index in free if _varies_in_marks(columns.rows, index)]
        is_certain = len(varied) >= FEWEST_UNASKED and set(choices) <= set(varied)
        if is_certain or (task == MULTI and len(varied) > 1):
            return varied
    return [columns.label(taken)]


def marks_of(rows: Sequence[Row], index: int) -> set[str]:
    return {cell.strip().casefold() for cell in {row.cells[index] for row in rows}}


def is_indicator(marks: Iterable[str]) -> bool:
    return MARKS.issuperset(marks)


def gather_labels(
    table: Table, rows: Sequence[Row], columns: Sequence[int], notes: list[str]
) -> tuple[list[str], bool]:
    """Return a list of labels for each row, and whether some row says that none applies.

    A row with nothing in any of the columns is not labelled yet.
    """
    marks = {index: marks_of(rows, index) for index in columns}
    others = [index for index in columns if not is_indicator(marks[index])]
    marked = [index for index in columns if index not in others and marks[index] & (YES | NO)]
    mostly_marks = all(
        2 * len(marks[index] & (YES | NO)) >= len(marks[index] - UNSET) for index in others
    )
    if others and not marked and not mostly_marks:
        slots = ([row.cells[index].strip() for index in columns] for row in rows)
        return [set_cell(filter(None, names)) if any(names) else "" for names in slots], False
    for index in others:
        row = next(row for row in rows if not is_indicator(marks_of([row], index)))
        raise GraphtextError(
            f"{table.origin(row)} has {quoted(row.cells[index])} under "
            f"{quoted(_name(table, index))}, but the label columns hold 0 or 1. "
            "Correct the cell, or leave that column out of --label."
        )

    has_zeros = any(found & NO for found in marks.values())
    blank = UNSET if has_zeros else {""}  # with no 0 anywhere, -1 is the opposite of 1
    cells, gaps = [], 0
    for row in rows:
        line = [row.cells[index].strip().casefold() for index in columns]
        unset = sum(mark in blank for mark in line)
        names = (_name(table, i) for i, mark in zip(columns, line, strict=True) if mark in YES)
        cells.append("" if unset == len(line) else set_cell(names))
        gaps += has_zeros and 0 < unset < len(line)
    if gaps:
        notes.append(
            f"{table.name} has {counted(gaps, 'row')} with only some of the label columns filled "
            "in. The others were taken as 0."
        )
    return cells, set_cell([]) in cells


def _varies_in_marks(rows: Sequence[Row], index: int) -> bool:
    """A stray cell must be reported, and not lose its column's label without a word."""
    marks = Counter(row.cells[index].strip().casefold() for row in rows)
    stray = sum(count for mark, count in marks.items() if mark not in MARKS)
    clear = sum(marks[mark] for mark in YES | NO)
    return bool(marks.keys() & YES and marks.keys() - YES) and 5 * stray <= clear


def _name(table: Table, index: int) -> str:
    return table.header[index] or f"column {index + 1}"
