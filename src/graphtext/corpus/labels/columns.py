"""Labels spread over several columns: a 0/1 column for each label, or columns of names."""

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
INDICATOR_VALUES = YES | NO | UNSET
MIN_DETECTED_COLUMNS = 3  # two columns of 0 and 1 may well be a class and a flag


def columns_for_label(columns: Columns, name: str) -> list[int]:
    """Return the column of this header, or else the columns of `a|b` or `a+b`, or nothing."""
    if columns.headed(name):
        return columns.find_all([name])
    return columns.find_all(split_names(name)) or columns.find_all(name.split("+"))


def named_label_columns(columns: Columns, options: ReadOptions) -> list[int]:
    named = (
        columns_for_label(columns, name) or [columns.named(name, "--label")]
        for name in options.labels
    )
    return list(dict.fromkeys(index for found in named for index in found))


def find_label_columns(columns: Columns, taken: list[int | None], task: str | None) -> list[int]:
    """Return the 0/1 columns, if nothing else could be the labels, or else the label column."""
    choices, free = columns.label_choices(taken), columns.available(taken)
    if len(free) > 1 and not columns.with_known_name(LABEL_NAMES, choices):
        indicators = [index for index in free if _is_varied_indicator(columns.rows, index)]
        is_certain = len(indicators) >= MIN_DETECTED_COLUMNS and set(choices) <= set(indicators)
        if is_certain or (task == MULTI and len(indicators) > 1):
            return indicators
    return [columns.label(taken)]


def _distinct_values(rows: Sequence[Row], index: int) -> set[str]:
    return {cell.strip().casefold() for cell in {row.cells[index] for row in rows}}


def _is_indicator(values: Iterable[str]) -> bool:
    return INDICATOR_VALUES.issuperset(values)


def gather_labels(
    table: Table, rows: Sequence[Row], columns: Sequence[int], notes: list[str]
) -> tuple[list[str], bool]:
    """Return each row's set of labels, and whether any row has the empty set.

    A row with nothing in any of the columns is not labelled yet.
    """
    values = {index: _distinct_values(rows, index) for index in columns}
    others = [index for index in columns if not _is_indicator(values[index])]
    indicator_columns = [
        index for index in columns if index not in others and values[index] & (YES | NO)
    ]
    mostly_indicators = all(
        2 * len(values[index] & (YES | NO)) >= len(values[index] - UNSET) for index in others
    )
    if others and not indicator_columns and not mostly_indicators:
        by_row = ([row.cells[index].strip() for index in columns] for row in rows)
        return [set_cell(filter(None, names)) if any(names) else "" for names in by_row], False
    if others:
        index = others[0]
        row = next(row for row in rows if not _is_indicator(_distinct_values([row], index)))
        raise GraphtextError(
            f"{table.origin(row)} has {quoted(row.cells[index])} under "
            f"{quoted(_name(table, index))}, but the label columns hold 0 or 1. "
            "Correct the cell, or leave that column out of --label."
        )

    has_zeros = any(found & NO for found in values.values())
    blank = UNSET if has_zeros else {""}  # with no 0 anywhere, -1 is the opposite of 1
    cells, partly_filled = [], 0
    for row in rows:
        line = [row.cells[index].strip().casefold() for index in columns]
        unset = sum(value in blank for value in line)
        names = (_name(table, i) for i, value in zip(columns, line, strict=True) if value in YES)
        cells.append("" if unset == len(line) else set_cell(names))
        partly_filled += has_zeros and 0 < unset < len(line)
    if partly_filled:
        notes.append(
            f"{table.name} has {counted(partly_filled, 'row')} with only some of the label "
            "columns filled in. The others were taken as 0."
        )
    return cells, set_cell([]) in cells


def _is_varied_indicator(rows: Sequence[Row], index: int) -> bool:
    """Return whether a column has both 1s and 0s. A few bad cells pass, to be reported later."""
    values = Counter(row.cells[index].strip().casefold() for row in rows)
    stray = sum(count for value, count in values.items() if value not in INDICATOR_VALUES)
    clear = sum(values[value] for value in YES | NO)
    return bool(values.keys() & YES and values.keys() - YES) and 5 * stray <= clear


def _name(table: Table, index: int) -> str:
    return table.header[index] or f"column {index + 1}"
