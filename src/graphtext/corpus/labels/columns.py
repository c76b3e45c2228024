"""Labels spread over several columns: a 0/1 column for each label, or columns of names."""

from collections import Counter
from collections.abc import Iterable, Sequence

from ...core.errors import GraphtextError
from ..cells import Row, counted, listed, quoted
from ..columns.choosing import Columns
from ..columns.layout import Table
from ..columns.names import ABOUT_PREDICTIONS, LABEL_NAMES, PREDICTED
from ..table import MULTI, ReadOptions
from .sets import set_cell, split_names

YES = frozenset(("1", "1.0", "1,0", "true", "yes", "y", "x", *"✓✔☑✅√", "✔\ufe0f", "☑\ufe0f"))
NO = frozenset(("0", "0.0", "0,0", "false", "no", "n", "☐"))
UNSET = frozenset(("", "-1", "-1.0"))
INDICATOR_VALUES = YES | NO | UNSET
MIN_DETECTED_COLUMNS = 3  # two columns of 0 and 1 may well be a class and a flag


def columns_for_label(columns: Columns, name: str) -> list[int]:
    """Return the column of this header, or else the columns of `a|b`, `a+b` or a range."""
    if columns.headed(name):
        return columns.find_all([name])
    listed_columns = columns.find_all(split_names(name)) or columns.find_all(name.split("+"))
    return listed_columns or columns.in_range(name)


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
    check_label_guess(columns, choices, taken)
    flag = "--label (repeat it if each holds a label)" if choices else "--label"
    return [columns.choose_one(choices, "labels", flag)]


def check_label_guess(columns: Columns, choices: list[int], taken: Iterable[int | None]) -> None:
    """Refuse to choose labels by their content where predictions or ticks may be meant instead."""
    if columns.with_known_name(LABEL_NAMES, choices):
        return
    name = columns.table.name
    if PREDICTED in columns.keys:
        raise GraphtextError(f"{name} has no label column. {columns.menu()} {ABOUT_PREDICTIONS}")
    ticked = [i for i in columns.available(taken) if _is_varied_indicator(columns.rows, i)]
    others = [index for index in choices if index not in ticked]
    if len(ticked) >= MIN_DETECTED_COLUMNS and others:
        ticked = _with_empty_neighbours(columns, ticked)
        first, last = ticked[0] + 1, ticked[-1] + 1
        if len(ticked) == last - first + 1:
            numbers, flags = f"{first} to {last}", f"--label {first}-{last}"
        else:
            numbers = listed((str(index + 1) for index in ticked), 30)
            flags = " ".join(f"--label {index + 1}" for index in ticked[:30])
        raise GraphtextError(
            f"Several columns of {name} could be the labels: the ticks in columns {numbers} "
            f"({listed(map(columns.title, ticked), 30)}), or the classes in "
            f"{listed(map(columns.title, others), 30)}. For the ticks, add {flags}. Or name a "
            "column with --label (repeat it if each holds a label)."
        )


def _with_empty_neighbours(columns: Columns, ticked: list[int]) -> list[int]:
    """Add the columns beside these that have a header, and in which nobody has ticked a row."""
    found, indexes = set(ticked), range(len(columns.keys))
    for index in (*indexes, *reversed(indexes)):
        is_unticked = _distinct_values(columns.rows, index) <= NO | UNSET
        if columns.keys[index] and is_unticked and found & {index - 1, index + 1}:
            found.add(index)
    return sorted(found)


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
