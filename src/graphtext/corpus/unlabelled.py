"""Reading a table that has few labels or none, and may have no label column."""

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
from .columns.names import (
    ABOUT_PREDICTIONS,
    LABEL_NAMES,
    OUTPUT_NAMES,
    PREDICTED,
    name_key,
    named_columns,
)
from .columns.profiles import Profile
from .formats.registry import open_table
from .labels.columns import check_label_guess, columns_for_label, find_label_columns
from .labels.files import LabelFiles
from .labels.lists import holds_lists
from .labels.matching import ROW, LabelFile, count_labels_in
from .labels.spelling import label_key
from .table import ReadOptions, distinct_names

IGNORED_LABEL = "(no label)"  # the header of the empty column that stands in for ignored labels


def open_table_or_list(
    path: Path, options: ReadOptions, notes: list[str], headers: tuple[str, ...]
) -> Table:
    """Open a file as a labelled table, unless it is a plain list of texts that contain commas."""
    with suppress(GraphtextError):
        table = open_table(path, options, [], labelled=True, headers=headers)
        profiles = Columns(table, table.sample).profiles
        if any(p.repeats and len(p.values) > 1 and not p.is_prose for p in profiles):
            return open_table(path, options, notes, labelled=True, headers=headers)
    is_list = len(open_table(path, options, [], labelled=False, headers=headers).header) == 1
    limits.check_size(path.name, path.stat().st_size, limits.MAX_BYTES)
    return open_table(path, options, notes, labelled=not is_list, headers=headers)


def ensure_label_column(
    columns: Columns, options: ReadOptions, files: LabelFiles, notes: list[str]
) -> tuple[Table, list[Row], ReadOptions]:
    """Find the label column or add an empty one. The options that are returned name it."""
    table, rows, label = columns.table, list(columns.rows), options.label
    if files.ignores_labels:
        label = IGNORED_LABEL
    elif label is None:
        if found := _find_existing_labels(columns, options, files):
            if options.text and len(table.header) > 2:  # otherwise `read_table` adds this note
                titles = listed(map(columns.title, found))
                notes.append(f"The labels are in {titles}. Choose others with --label.")
            names = tuple(_name_or_number(columns, index) for index in found)
            return table, rows, replace(options, label=names)
        extra = _extra_label_columns(columns, files.opened)
        label = next((file.columns.table.header[index] for file, index in extra), "label")
        if columns.headed(label):  # a label file lacks this column, which is reported later
            return table, rows, replace(options, label=label)
    elif not (isinstance(label, str) and _is_new_column(label, columns, files.opened)):
        return table, rows, options
    if not (files.opened or files.ignores_labels):
        notes.append(
            f"{table.name} has no labels yet, so the column {quoted(label)} is new. If it has "
            "some, name their column with --label."
        )
    return *with_empty_columns(table, rows, [label]), replace(options, label=label)


def with_empty_columns(
    table: Table, rows: Sequence[Row], names: Sequence[str]
) -> tuple[Table, list[Row]]:
    header = [*(["text"] if table.header == [""] else table.header), *names]
    rows = [Row(row.number, row.cells + [""] * len(names)) for row in rows]
    return replace(table, header=header), rows


def _is_new_column(name: str, columns: Columns, files: Sequence[LabelFile]) -> bool:
    """Return whether --label asks for a new column. A name close to a header is taken as a typo."""
    if columns.headed(name) or columns_for_label(columns, name) or name.strip().isdecimal():
        return False
    if files:
        return any(file.columns.headed(name) for file in files)
    return not get_close_matches(name_key(name), columns.keys, n=1, cutoff=0.8)


def _find_existing_labels(columns: Columns, options: ReadOptions, files: LabelFiles) -> list[int]:
    """Return the table's label columns, or an empty list.

    Where unlabelled rows are expected, a column with a value in every row, such as a channel,
    counts only if it has a label's header.
    """
    excluded = _excluded_columns(columns, options, files.opened)
    candidates = [index for index in range(len(columns.keys)) if index not in excluded]
    if headed := columns.with_known_name(LABEL_NAMES, candidates):
        filled = columns.with_known_name(LABEL_NAMES, columns.available(excluded))
        return [columns.choose_one(filled or headed, "labels", "--label")]
    for file in files.opened:
        _check_shares_labels(file, columns, options)
    with suppress(GraphtextError):
        if len(indicators := find_label_columns(columns, list(excluded), options.task)) > 1:
            return indicators
    extra = _extra_label_columns(columns, files.opened)
    given = {key for file, index in extra for key in file.label_keys(index)}
    found = [index for index in candidates if _is_partly_labelled(columns, index, given)]
    if not extra and (files.opened or not files.wants_unlabelled):
        usual = [i for i in columns.label_choices(excluded) if _holds_classes(columns, i)]
        # The file that `audit` writes corrects a full column. Any other fills in gaps.
        are_audits = all("doubt" in file.columns.keys for file in files.opened)
        found = (usual or found) if are_audits else (found or usual)
    if not found:
        return []
    check_label_guess(columns, found, excluded)
    return [columns.choose_one(found, "labels", "--label")]


def _check_shares_labels(file: LabelFile, table: Columns, options: ReadOptions) -> None:
    """Refuse a label file that has no label header, but has classes in a column of its own.

    Its labels would otherwise be looked for in a column that it only copied from the table.
    """
    keys, ours = file.columns.keys, {ROW, "origin", "text", *map(name_key, options.text)}
    if file.extra_label_column(table.table.header) is not None or OUTPUT_NAMES & set(keys):
        return
    own = [i for i, key in enumerate(keys) if key and key not in (*table.keys, *ours)]
    classes = [index for index in own if _holds_classes(file.columns, index)]
    if PREDICTED in keys or classes:
        fix = f"Name it with --label. It may be {listed(map(file.columns.title, classes))}."
        raise GraphtextError(
            f"{file.name} has no label column that graphtext knows. {file.columns.menu()} "
            f"{ABOUT_PREDICTIONS if PREDICTED in keys else fix}"
        )


def _extra_label_columns(
    columns: Columns, files: Sequence[LabelFile]
) -> list[tuple[LabelFile, int]]:
    """Return each label file that has a label column which the table lacks, and that column."""
    found = ((file, file.extra_label_column(columns.table.header)) for file in files)
    return [(file, index) for file, index in found if index is not None]


def _excluded_columns(
    columns: Columns, options: ReadOptions, files: Sequence[LabelFile]
) -> set[int]:
    """Return the columns that cannot hold the labels."""
    excluded = {index for name in named_columns(options) for index in columns.headed(name)}
    excluded |= {int(name) - 1 for name in named_columns(options) if name.strip().isdecimal()}
    excluded |= {index for name in options.text for index in columns.in_range(name)}
    if not options.text:
        excluded.add(columns.text(excluded))
    excluded |= {*columns.headed("split"), *columns.outputs}
    names = distinct_names(columns.table.header)
    for file in files:
        shared = {index for index, name in enumerate(names) if file.columns.headed(name)}
        if file.extra_label_column(names) is None:  # its labels are in a column that both have
            excluded |= set(range(len(names))) - shared
        else:
            excluded |= shared
    return excluded


def _name_or_number(columns: Columns, index: int) -> str:
    header = columns.table.header[index]
    return header if header and columns.headed(header) == [index] else str(index + 1)


def _holds_classes(columns: Columns, index: int) -> bool:
    names = count_labels_in(columns.rows, [index])
    profile = Profile.of(list(islice(names.elements(), PROFILED_ROWS)))
    are_classes = profile.repeats and profile.dates < 0.5 and len(names) > 1
    return are_classes or holds_lists(profile.values)


def _is_partly_labelled(columns: Columns, index: int, given: set[str]) -> bool:
    """Return whether a column of classes has some of the `given` labels or, with none, has gaps."""
    if not _holds_classes(columns, index):
        return False
    if given:
        return not given.isdisjoint(map(label_key, count_labels_in(columns.rows, [index])))
    return not all(row.cells[index].strip() for row in columns.rows)
