"""Taking the text, label, split, group and date of each row from a labelled table."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from ..core.errors import GraphtextError
from .cells import Row, counted, listed, listed_rows, quoted
from .columns.choosing import Columns, joined_text
from .columns.dates import parse_dates
from .columns.header import repeats_header
from .columns.layout import Table
from .columns.names import ANY_LABEL_NAME, LABEL_NAMES, name_key, split_of
from .labels.columns import find_label_columns, gather_labels, named_label_columns
from .labels.files import LabelFiles
from .labels.matching import Target
from .labels.sets import join_names
from .output.own_columns import OwnColumns
from .table import BY_MODEL, BY_PERSON, CHOSEN_BY, MULTI, RANDOM, ReadOptions
from .unlabelled import ensure_label_column, with_empty_columns


@dataclass(frozen=True)
class LabelledRows:
    """The rows of one file or folder, with labels as written, and the columns they came from."""

    rows: pd.DataFrame
    header: Sequence[str] = ()
    text: Sequence[int] = ()
    labels: Sequence[int] = ()
    own: OwnColumns | None = None
    task: str | None = None  # set if the label columns decide it

    @property
    def text_names(self) -> tuple[str, ...]:
        names = tuple(self.header[index] for index in self.text)
        return names if all(names) else ()

    @property
    def label_name(self) -> str:
        names = [self.header[index] for index in self.labels]
        return join_names(names) if len(names) > 1 and all(names) else next(iter(names), "")


def read_table(
    table: Table,
    options: ReadOptions,
    notes: list[str],
    training: LabelledRows | None,
    files: LabelFiles | None,
    is_test: bool = False,
) -> LabelledRows:
    """Read a whole table. After the first file, `training`, it uses that file's columns."""
    rows = _document_rows(table, notes)
    if files and not training:
        table, rows, options = ensure_label_column(Columns(table, rows), options, files, notes)
    elif files and training and not is_test:
        is_named = bool(options.label) or files.ignores_labels
        table, rows = _with_label_columns(Columns(table, rows), training, is_named, notes)
    columns = Columns(table, rows)
    origins = [table.origin(row) for row in rows]

    def values(index: int) -> list[str]:
        return [row.cells[index] for row in rows]

    date = columns.named(options.date, "--date") if options.date else None
    group = columns.named(options.group, "--group") if options.group else None
    split = columns.named(options.split, "--split") if options.split else None
    evidence = [
        at for name in (options.id, *options.columns) if name for at in columns.headed(name)
    ]
    taken = [split, date, group, *evidence]
    text, labels = _choose_columns(columns, options, taken, notes, training)
    if split is None and not is_test and date is None and group is None:
        split = _find_split_column(columns, [*text, *labels], notes)
    header, chosen_by = table.header, next(iter(columns.headed(CHOSEN_BY)), None)
    if files and files.say_how_chosen and chosen_by is None:
        chosen_by, (table, rows) = len(header), with_empty_columns(table, rows, [CHOSEN_BY])
    if files:
        files.fill(Target(table, rows, text, labels, chosen_by))

    label_cells, has_empty_set = values(labels[0]), False
    if len(labels) > 1:
        label_cells, has_empty_set = gather_labels(table, rows, labels, notes)
    frame = pd.DataFrame(
        {
            "text": [joined_text(table, row, text) for row in rows],
            "label": label_cells,
            "split": "" if split is None else _parse_splits(values(split), origins),
            "origin": origins,
        }
    )
    if not frame["text"].any():
        raise GraphtextError(
            f"{table.name} has no text in {listed(map(columns.title, text))}. {columns.menu()} "
            "Fill it in, or name another column with --text."
        )
    if group is not None:
        frame["group"] = [cell.strip() for cell in values(group)]
    if date is not None:
        frame["date"] = parse_dates(values(date), origins, options.date_format)
    if chosen_by is not None:
        marks = (cell.strip().casefold() for cell in values(chosen_by))
        frame[CHOSEN_BY] = [mark if mark in (RANDOM, BY_MODEL, BY_PERSON) else "" for mark in marks]
    own = OwnColumns.from_rows(table.header, rows, [*text, *labels], split)
    return LabelledRows(frame, header, text, labels, own, MULTI if has_empty_set else None)


def _with_label_columns(
    columns: Columns, first: LabelledRows, is_named: bool, notes: list[str]
) -> tuple[Table, list[Row]]:
    """Give a further file the label columns of the `first`, empty, if it has none of its own.

    `is_named` says that no other header may hold the labels.
    """
    table, rows = columns.table, list(columns.rows)
    names = [first.header[index] or "label" for index in first.labels] or ["label"]
    if any(map(columns.headed, names)):
        return table, rows
    if not is_named and len(table.header) > 1 and not any(table.header):
        return table, rows
    if not is_named and (own := columns.with_known_name(LABEL_NAMES, columns.available(()))):
        if name_key(names[0]) in ANY_LABEL_NAME:
            return table, rows
        raise GraphtextError(
            f"The labels seem to be in {quoted(names[0])} in the first file, but in "
            f"{columns.title(own[0])} in {table.name}. Name the right column with --label."
        )
    if first.rows["label"].any():
        notes.append(f"{table.name} has no column {quoted(names[0])}, so its rows have no label.")
    return with_empty_columns(table, rows, names)


def _document_rows(table: Table, notes: list[str]) -> list[Row]:
    """Drop empty rows, and the copies of the header that concatenated files have."""
    filled = [row for row in table.rows if any(map(str.strip, row.cells))]
    keys = list(map(name_key, table.header))
    rows = [row for row in filled if not repeats_header(row.cells, keys)]
    if not rows:
        raise GraphtextError(
            f"{table.name} is empty but for its header. Add a row for each document."
        )
    if repeats := len(filled) - len(rows):
        notes.append(f"Skipped {counted(repeats, 'repeat')} of the header in {table.name}.")
    return rows


def _choose_columns(
    columns: Columns,
    options: ReadOptions,
    taken: list[int | None],
    notes: list[str],
    training: LabelledRows | None,
) -> tuple[list[int], list[int]]:
    """Return the text columns and the label columns."""
    name, header = columns.table.name, columns.table.header
    if training and training.labels:
        text, labels = _match_training_columns(training, columns)
    else:
        text = columns.all_named(options.text, "--text")
        labels = named_label_columns(columns, options)
    is_inferred = not (text and labels)
    text = text or [columns.text([*taken, *labels])]
    labels = labels or find_label_columns(columns, [*taken, *text], options.task)
    if both := {*labels} & {*text}:
        raise GraphtextError(
            f"In {name}, {columns.title(min(both))} cannot be both the text and the "
            f"label. {columns.menu()} Give --text and --label different columns."
        )
    if is_inferred and (len(header) > 2 or not any(header) or training is not None):
        notes.append(
            f"In {name} the text is {listed(map(columns.title, text))} and the "
            f"{'labels are' if labels[1:] else 'label is'} {listed(map(columns.title, labels))}. "
            "Choose others with --text and --label."
        )
    return text, labels


def _match_training_columns(training: LabelledRows, test: Columns) -> tuple[list[int], list[int]]:
    """Return the test file's text and label columns. A list is empty where none matches."""
    header = test.table.header
    by_position = not any(header) and len(header) == len(training.header)
    # If only the training file has a header, two columns are safer told apart by their content.
    if by_position and (len(header) > 2 or not any(training.header)):
        return list(training.text), list(training.labels)
    label_names = [training.header[index] for index in training.labels]
    return test.find_all(training.text_names), test.find_all(label_names)


def _find_split_column(columns: Columns, taken: list[int], notes: list[str]) -> int | None:
    """Return the column headed 'split', if it names any split. A stray cell is an error later."""
    for index in set(columns.find_all(["split"])) - set(taken):
        words = {row.cells[index].strip() for row in columns.rows} - {""}
        if any(map(split_of, words)):
            notes.append(f"Used the column {columns.title(index)} to split the rows.")
            return index
        if words:
            notes.append(
                f"Did not use the column {columns.title(index)} to split the rows, as "
                f"{quoted(min(words))} is not train, validation or test."
            )
    return None


def _parse_splits(cells: list[str], origins: list[str]) -> list[str]:
    splits = {cell: split_of(cell) or "" for cell in dict.fromkeys(cells)}
    if strays := [at for at, cell in enumerate(cells) if cell.strip() and not splits[cell]]:
        first, *others = (origins[at] for at in strays)
        also = f" Others are unknown too: {listed_rows(others)}." if others else ""
        raise GraphtextError(
            f"{first} has the split {quoted(cells[strays[0]])}.{also} "
            "Write train, validation or test, or name another column with --split."
        )
    return [splits[cell] for cell in cells]
