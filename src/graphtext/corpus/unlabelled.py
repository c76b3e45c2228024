"""A table that has few labels or none, and perhaps no column for them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from itertools import islice
from pathlib import Path

from ..core.errors import GraphtextError
from . import limits
from .cells import Row, listed, quoted
from .columns.choosing import PROFILED_ROWS, Columns
from .columns.layout import Table
from .columns.names import GUESS_NAMES, LABEL_NAMES, name_key, named_columns
from .columns.profiles import Profile
from .formats.registry import open_table
from .labels.columns import find_label_columns, headed_together
from .labels.files import LabelFiles
from .labels.lists import holds_lists
from .labels.matching import Sheet, names_in
from .labels.spelling import label_key
from .table import ReadOptions, distinct_names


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
    columns: Columns, options: ReadOptions, files: LabelFiles, notes: list[str]
) -> tuple[Table, list[Row], ReadOptions]:
    """Add an empty column of labels if the table has none. The options name it, or a sparse one.

    Where unlabelled rows are wanted, a column with a value in every row, such as a channel, is
    taken for labels only if it is headed so.
    """
    table, rows, label = columns.table, list(columns.rows), options.label
    sheets, own = files.sheets, _own_labels(columns, files.sheets)
    if label is None:
        if found := _label_columns(columns, options, files):
            if options.text and len(table.header) > 2:  # otherwise the reader says it
                titles = listed(map(columns.title, found))
                notes.append(f"The labels are in {titles}. Choose others with --label.")
            return table, rows, replace(options, label=tuple(_name(columns, i) for i in found))
        label = own[0][0].columns.table.header[own[0][1]] if own else "label"
        if columns.headed(label):  # which a sheet lacks, and will be told so
            return table, rows, replace(options, label=label)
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


def _label_columns(columns: Columns, options: ReadOptions, files: LabelFiles) -> list[int]:
    taken = _not_labels(columns, options, files.sheets)
    free = [index for index in range(len(columns.keys)) if index not in taken]
    if headed := columns.known(LABEL_NAMES, free):
        filled = columns.known(LABEL_NAMES, columns.free(taken))
        return [columns.only(filled or headed, "labels", "--label")]
    with suppress(GraphtextError):
        if len(marks := find_label_columns(columns, list(taken), options.task)) > 1:
            return marks
    own = _own_labels(columns, files.sheets)
    theirs = set().union(*(sheet.values(at) for sheet, at in own))
    found = [index for index in free if _holds_some_labels(columns, index, theirs)]
    if not own and (files.sheets or not files.wants_unlabelled):
        usual = [index for index in columns.label_choices(taken) if _is_classes(columns, index)]
        fills_gaps = any("doubt" not in sheet.columns.keys for sheet in files.sheets)
        found = (found or usual) if fills_gaps else (usual or found)
    return [columns.only(found, "labels", "--label")] if found else []


def _own_labels(columns: Columns, sheets: Sequence[Sheet]) -> list[tuple[Sheet, int]]:
    """Return the sheets that have a column of labels which the table lacks, with that column."""
    found = ((sheet, sheet.own_label(columns.table.header)) for sheet in sheets)
    return [(sheet, index) for sheet, index in found if index is not None]


def _not_labels(columns: Columns, options: ReadOptions, sheets: Sequence[Sheet]) -> set[int]:
    taken = {index for name in named_columns(options) for index in columns.headed(name)}
    taken |= {int(name) - 1 for name in named_columns(options) if name.strip().isdecimal()}
    if not options.text:
        taken.add(columns.text(taken))
    taken |= {index for index, key in enumerate(columns.keys) if key in {"split", *GUESS_NAMES}}
    names = distinct_names(columns.table.header)
    for sheet in sheets:  # its labels are either in a column of its own, or in one of the table's
        has_own = sheet.own_label(names) is not None
        taken |= {i for i, name in enumerate(names) if bool(sheet.columns.headed(name)) == has_own}
    return taken


def _name(columns: Columns, index: int) -> str:
    header = columns.table.header[index]
    return header if header and columns.headed(header) == [index] else str(index + 1)


def _is_classes(columns: Columns, index: int) -> bool:
    names = names_in(columns.rows, [index])
    profile = Profile.of(list(islice(names.elements(), PROFILED_ROWS)))
    are_classes = profile.repeats and profile.dates < 0.5 and len(names) > 1
    return are_classes or holds_lists(profile.values)


def _holds_some_labels(columns: Columns, index: int, theirs: set[str]) -> bool:
    """Say whether a column of classes has some of `theirs`, or with none given, has gaps."""
    if not _is_classes(columns, index):
        return False
    if theirs:
        return not theirs.isdisjoint(map(label_key, names_in(columns.rows, [index])))
    return not all(row.cells[index].strip() for row in columns.rows)
