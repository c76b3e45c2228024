"""A table that has few labels or none, and perhaps no column for them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from itertools import islice
from pathlib import Path

from graphtext.core.errors import GraphtextError
from graphtext.corpus import limits
from graphtext.corpus.cells import Row, listed, quoted
from graphtext.corpus.columns import PROFILED_ROWS, Columns
from graphtext.corpus.formats.registry import open_table
from graphtext.corpus.label_columns import find_label_columns, headed_together
from graphtext.corpus.label_matching import Sheet, names_in
from graphtext.corpus.labels import label_key
from graphtext.corpus.layout import Table
from graphtext.corpus.names import GUESS_NAMES, LABEL_NAMES, name_key, named_columns
from graphtext.corpus.profiles import Profile
from graphtext.corpus.table import ReadOptions


def open_texts(
    path: Path, options: ReadOptions, notes: list[str], headers: tuple[str, ...] = ()
) -> Table:
    """Open a file as a labelled one, unless it is a list of texts, whose commas part nothing."""
    with suppress(GraphtextError):
        table = open_table(path, options, [], True, headers)
        profiles = Columns(table, table.sample).profiles
        if any(p.repeats and len(p.values) > 1 and not p.is_prose for p in profiles):
            return open_table(path, options, notes, True, headers)
    is_list = len(open_table(path, options, [], False, headers).header) == 1
    limits.check_size(path.name, path.stat().st_size, limits.MAX_BYTES)
    return open_table(path, options, notes, not is_list, headers)


def with_label_column(
    columns: Columns, options: ReadOptions, sheets: Sequence[Sheet], notes: list[str]
) -> tuple[Table, list[Row], ReadOptions]:
    """Add an empty column of labels if the table has none. The options name it, or a sparse one.

    A column with a value in every row, such as a channel, is not taken for labels unless it is
    headed so, or the `sheets` have the same values.
    """
    table, rows, label = columns.table, list(columns.rows), options.label
    own = [(sheet, at) for sheet in sheets if (at := sheet.own_label(table.header)) is not None]
    if label is None:
        if found := _label_columns(columns, options, own):
            if options.text and len(table.header) > 2:  # otherwise the reader says it
                titles = listed(map(columns.title, found))
                notes.append(f"The labels are in {titles}. Choose others with --label.")
            return table, rows, replace(options, label=tuple(_name(columns, i) for i in found))
        label = own[0][0].columns.table.header[own[0][1]] if own else "label"
    elif not (isinstance(label, str) and _is_new(label, columns, sheets)):
        return table, rows, options
    if not sheets:
        notes.append(
            f"{table.name} has no labels yet, so the column {quoted(label)} is new. If it has "
            "some, name their column with --label."
        )
    header = [*(["text"] if table.header == [""] else table.header), label]
    rows = [Row(row.number, [*row.cells, ""]) for row in rows]
    return replace(table, header=header), rows, replace(options, label=label)


def _is_new(name: str, columns: Columns, sheets: Sequence[Sheet]) -> bool:
    """A name that is nearly a header is more likely a slip."""
    if columns.headed(name) or headed_together(columns, name) or name.strip().isdecimal():
        return False
    if sheets:
        return any(sheet.columns.headed(name) for sheet in sheets)
    return not get_close_matches(name_key(name), columns.keys, 1, 0.8)


def _label_columns(
    columns: Columns, options: ReadOptions, own: list[tuple[Sheet, int]]
) -> list[int]:
    """`own` are the sheets that have a column of labels which the table lacks."""
    header = columns.table.header
    taken = {index for name in named_columns(options) for index in columns.headed(name)}
    taken |= {int(name) - 1 for name in named_columns(options) if name.strip().isdecimal()}
    if not options.text:
        taken.add(columns.text(taken))
    taken |= {index for index, key in enumerate(columns.keys) if key in {"split", *GUESS_NAMES}}
    # A sheet that has a column beside its own labels shows that the column holds none.
    taken |= {i for i, name in enumerate(header) for s, _ in own if name and s.columns.headed(name)}
    free = [index for index in range(len(header)) if index not in taken]
    if not (found := columns.known(LABEL_NAMES, free)):
        with suppress(GraphtextError):
            if len(marks := find_label_columns(columns, list(taken), options.task)) > 1:
                return marks
        theirs = set().union(*(sheet.values(at) for sheet, at in own))
        found = [index for index in free if _holds_some_labels(columns, index, theirs)]
    elif len(found) > 1:
        found = columns.known(LABEL_NAMES, columns.free(taken)) or found
    return [columns.only(found, "labels", "--label")] if found else []


def _name(columns: Columns, index: int) -> str:
    header = columns.table.header[index]
    return header if header and columns.headed(header) == [index] else str(index + 1)


def _holds_some_labels(columns: Columns, index: int, theirs: set[str]) -> bool:
    filled = [cell for row in columns.rows if (cell := row.cells[index]).strip()]
    names = names_in(columns.rows, [index])
    profile = Profile.of(list(islice(names.elements(), PROFILED_ROWS)))
    if not profile.repeats or profile.dates >= 0.5 or len(names) < 2:
        return False
    ours = set(map(label_key, names))
    return not ours.isdisjoint(theirs) if theirs else len(filled) < len(columns.rows)
