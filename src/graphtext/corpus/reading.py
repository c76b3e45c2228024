"""A user's labelled file, folder or DataFrame, as a corpus."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from ..core.errors import GraphtextError
from .cells import Row, cell_text, counted, listed, quoted
from .columns.choosing import Columns, joined_text
from .columns.dates import parse_dates
from .columns.layout import Table, find_table, is_repeat
from .columns.names import name_key, named_columns, split_of
from .formats.archives import plain_name
from .formats.decoding import explain_os_errors
from .formats.folders import read_folder
from .formats.frame import frame_grid
from .formats.registry import open_table
from .formats.textgcn import read_textgcn, texts_beside
from .formats.workbook import has_sheet
from .labels.cells import read_labels
from .labels.columns import find_label_columns, gather_labels, headed_together, named_label_columns
from .labels.files import LabelFiles
from .labels.matching import Target
from .labels.sets import join_names, split_names
from .output.own_columns import OwnColumns
from .table import MULTI, TEST, Corpus, ReadOptions
from .unlabelled import open_texts, with_label_column


class Known(NamedTuple):
    """What a model was trained from. A file that has its headers needs no flags."""

    text: tuple[str, ...] = ()
    label: str | None = None
    classes: Sequence[str] = ()


DEFAULTS, UNKNOWN = ReadOptions(), Known()


@dataclass(frozen=True)
class Source:
    """The rows of one file or folder, and which of its columns they came from."""

    rows: pd.DataFrame
    header: Sequence[str] = ()
    text: Sequence[int] = ()
    label: int | None = None
    own: OwnColumns | None = None
    more_labels: Sequence[int] = ()  # the label columns after the first
    task: str | None = None  # where those columns settle it

    @property
    def labels(self) -> list[int]:
        return [] if self.label is None else [self.label, *self.more_labels]

    @property
    def text_names(self) -> tuple[str, ...]:
        names = tuple(self.header[index] for index in self.text)
        return names if all(names) else ()

    @property
    def label_name(self) -> str:
        names = [self.header[index] for index in self.labels]
        return join_names(names) if self.more_labels and all(names) else next(iter(names), "")


def read_corpus(
    path: Path,
    options: ReadOptions = DEFAULTS,
    test: Path | None = None,
    known: Known = UNKNOWN,
    labels: LabelFiles | None = None,
) -> Corpus:
    """Read a labelled file or folder. The rows of `test` follow, as the test set.

    `labels` stands in for `options.label_files`. With either, the file needs no labels of its own.
    """
    notes: list[str] = []
    labels = labels or LabelFiles.named_in(options, test)
    source = read_source(path, options, notes, known=known, files=labels)
    name = cell_text(path.resolve().name if path.is_dir() else Path(plain_name(path)).stem)
    return _corpus(name, source, options, test, notes, known.classes, labels)


def read_frame(
    frame: pd.DataFrame,
    name: str,
    options: ReadOptions = DEFAULTS,
    test: Path | None = None,
    known: Known = UNKNOWN,
    labels: LabelFiles | None = None,
) -> Corpus:
    """Read a table in memory as `read_corpus` would read it from a file called `name`."""
    notes: list[str] = []
    table = find_table(frame_grid(frame, name), options.header, set(), notes)
    labels = labels or LabelFiles.named_in(options, test)
    source = read_table(table, _with_known(options, known, table), notes, None, labels)
    return _corpus(name, source, options, test, notes, known.classes, labels)


def _corpus(
    name: str,
    source: Source,
    options: ReadOptions,
    test: Path | None,
    notes: list[str],
    classes: Sequence[str] = (),
    files: LabelFiles | None = None,
) -> Corpus:
    rows, own = source.rows, source.own
    if test is not None:
        with explain_os_errors(test):
            keeps_sheet = options.sheet and not test.is_dir() and has_sheet(test, options.sheet)
        options = replace(options, split=None, sheet=options.sheet if keeps_sheet else None)
        held_out = read_source(test, options, notes, training=source, files=files)
        rows = pd.concat([rows, held_out.rows.assign(split=TEST)], ignore_index=True)
        if own or held_out.own:
            own = (own or OwnColumns.lacking(source.rows)).followed_by(
                held_out.own or OwnColumns.lacking(held_out.rows)
            )
    if files:
        files.report(notes)
    cells, task = rows["label"].tolist(), options.task or source.task
    labels, merged = read_labels(cells, [*rows["origin"]], task, options.label_separator, classes)
    rows = rows.assign(label=labels)
    corpus = Corpus(name, rows, source.text_names, source.label_name or None, notes + merged)
    return replace(corpus, cells=own.cells, other_columns=own.others) if own else corpus


def read_source(
    path: Path,
    options: ReadOptions,
    notes: list[str],
    training: Source | None = None,
    known: Known = UNKNOWN,
    files: LabelFiles | None = None,
) -> Source:
    with explain_os_errors(path):
        is_folder, texts = path.is_dir(), texts_beside(path)
    if not is_folder and texts is None:
        text, label = (training.text_names, training.label_name) if training else known[:2]
        expected = filter(None, (*text, label, *split_names(label or "")))
        if files and not training:
            table = open_texts(path, options, notes, tuple(expected))
        else:
            table = open_table(path, options, notes, True, tuple(expected))
        return read_table(table, _with_known(options, known, table), notes, training, files)
    if options.date or options.group or (training is None and named_columns(options)):
        raise GraphtextError(
            f"{path} is {'a folder' if is_folder else 'in the TextGCN layout'}, so it has no "
            f"column {quoted(named_columns(options)[-1])}. "
            "Drop --text, --label, --split, --date and --group."
        )
    if texts is None:
        rows = read_folder(path, options.encoding, notes, needs_labels=not files)
    else:
        rows = read_textgcn(path, texts, options.encoding, notes)
    return Source(files.fill_documents(path.name, rows) if files else rows)


def _with_known(options: ReadOptions, known: Known, table: Table) -> ReadOptions:
    present = Columns(table, table.sample)
    if known.text and not options.text and present.all_headed(known.text):
        options = replace(options, text=known.text)
    if known.label and not options.label and headed_together(present, known.label):
        options = replace(options, label=known.label)
    return options


def read_table(
    table: Table,
    options: ReadOptions,
    notes: list[str],
    training: Source | None,
    files: LabelFiles | None = None,
) -> Source:
    rows = documents_of(table, notes)
    if files and not training:
        table, rows, options = with_label_column(Columns(table, rows), options, files, notes)
    columns = Columns(table, rows)
    origins = [table.origin(row) for row in rows]

    def values(index: int) -> list[str]:
        return [row.cells[index] for row in rows]

    date = columns.named(options.date, "--date") if options.date else None
    group = columns.named(options.group, "--group") if options.group else None
    split = columns.named(options.split, "--split") if options.split else None
    text, labels = text_and_labels(columns, options, [split, date, group], notes, training)
    if split is None and training is None and date is None and group is None:
        split = find_split_column(columns, [*text, *labels], notes)
    if files:
        files.fill(Target(table, rows, text, labels))

    cells, says_none = values(labels[0]), False
    if len(labels) > 1:
        cells, says_none = gather_labels(table, rows, labels, notes)
    frame = pd.DataFrame(
        {
            "text": [joined_text(table, row, text) for row in rows],
            "label": cells,
            "split": "" if split is None else splits_of(values(split), origins),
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
    own = OwnColumns.of(table.header, rows, [*text, *labels], split)
    task = MULTI if says_none else None
    return Source(frame, table.header, text, labels[0], own, labels[1:], task)


def documents_of(table: Table, notes: list[str]) -> list[Row]:
    """Return the rows, less the empty ones and the headers that joining files leaves behind."""
    filled = [row for row in table.rows if any(map(str.strip, row.cells))]
    keys = list(map(name_key, table.header))
    rows = [row for row in filled if not is_repeat(row.cells, keys)]
    if not rows:
        raise GraphtextError(
            f"{table.name} is empty but for its header. Add a row for each document."
        )
    if repeats := len(filled) - len(rows):
        notes.append(f"Skipped {counted(repeats, 'repeat')} of the header in {table.name}.")
    return rows


def text_and_labels(
    columns: Columns,
    options: ReadOptions,
    taken: list[int | None],
    notes: list[str],
    training: Source | None,
) -> tuple[list[int], list[int]]:
    header = columns.table.header
    if training is None or training.label is None:
        text = [columns.named(name, "--text") for name in options.text]
        labels = named_label_columns(columns, options)
    else:
        text, labels = matching_columns(training, columns)
    found = not (text and labels)
    text = text or [columns.text([*taken, *labels])]
    labels = labels or find_label_columns(columns, [*taken, *text], options.task)
    for label in sorted({*labels} & {*text}):
        raise GraphtextError(
            f"In {columns.table.name}, {columns.title(label)} cannot be both the text and the "
            f"label. {columns.menu()} Give --text and --label different columns."
        )
    if found and (len(header) > 2 or not any(header) or training is not None):
        notes.append(
            f"In {columns.table.name} the text is {listed(map(columns.title, text))} and the "
            f"{'labels are' if labels[1:] else 'label is'} {listed(map(columns.title, labels))}. "
            "Choose others with --text and --label."
        )
    return text, labels


def matching_columns(training: Source, columns: Columns) -> tuple[list[int], list[int]]:
    """Return the test file's match for the training file's columns, as far as it has one."""
    ours, theirs = columns.table.header, training.header
    # Against a headed file, two bare columns are told apart more safely by content.
    if not any(ours) and len(ours) == len(theirs) and (len(ours) > 2 or not any(theirs)):
        return list(training.text), training.labels
    labels = columns.all_headed([theirs[index] for index in training.labels])
    return columns.all_headed(training.text_names), labels


def find_split_column(columns: Columns, taken: list[int], notes: list[str]) -> int | None:
    """Return the column headed 'split', if it holds nothing but the names of splits."""
    for index in set(columns.all_headed(["split"])) - set(taken):
        words = {row.cells[index].strip() for row in columns.rows} - {""}
        if unknown := sorted(word for word in words if not split_of(word)):
            notes.append(
                f"Did not use the column {columns.title(index)} to split the rows, as "
                f"{quoted(unknown[0])} is not train, validation or test."
            )
        elif words:
            notes.append(f"Used the column {columns.title(index)} to split the rows.")
            return index
    return None


def splits_of(cells: list[str], origins: list[str]) -> list[str]:
    splits = {cell: split_of(cell) or "" for cell in dict.fromkeys(cells)}
    for cell, split in splits.items():
        if cell.strip() and not split:
            raise GraphtextError(
                f"{origins[cells.index(cell)]} has the split {quoted(cell)}. "
                "Write train, validation or test, or name another column with --split."
            )
    return [splits[cell] for cell in cells]
