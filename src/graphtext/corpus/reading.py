"""Reading a user's labelled file, folder or DataFrame, and any test file, into a `Corpus`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from ..core.errors import GraphtextError
from .cells import cell_text, quoted
from .columns.choosing import Columns
from .columns.layout import Table
from .columns.names import named_columns
from .formats.archives import plain_name
from .formats.decoding import explain_os_errors
from .formats.folders import read_folder
from .formats.frame import frame_table
from .formats.registry import open_table
from .formats.textgcn import find_texts_file, read_textgcn
from .formats.workbook import has_sheet
from .labelled import LabelledRows, read_table
from .labels.cells import read_labels
from .labels.columns import columns_for_label
from .labels.files import LabelFiles
from .labels.sets import split_names
from .output.own_columns import OwnColumns
from .table import TEST, Corpus, ReadOptions
from .unlabelled import open_table_or_list


class ModelColumns(NamedTuple):
    """The columns and classes that a saved model was trained on, which are the defaults."""

    text: tuple[str, ...] = ()
    label: str | None = None
    classes: Sequence[str] = ()


DEFAULTS, UNKNOWN = ReadOptions(), ModelColumns()


def read_corpus(
    path: Path,
    options: ReadOptions = DEFAULTS,
    test: Path | None = None,
    known: ModelColumns = UNKNOWN,
    labels: LabelFiles | None = None,
) -> Corpus:
    """Read a labelled file or folder. The other arguments are those of `read_frame`."""
    notes: list[str] = []
    labels = labels or LabelFiles.from_options(options, test)
    training = _read_path(path, options, notes, known=known, files=labels)
    name = cell_text(path.resolve().name if path.is_dir() else Path(plain_name(path)).stem)
    return _build_corpus(name, training, options, test, notes, known.classes, labels)


def read_frame(
    frame: pd.DataFrame,
    name: str,
    options: ReadOptions = DEFAULTS,
    test: Path | None = None,
    known: ModelColumns = UNKNOWN,
    labels: LabelFiles | None = None,
) -> Corpus:
    """Read a DataFrame of texts and labels, as the same table would be read from Parquet.

    Args:
        frame: A row for each document. Its column names are the header: no row is taken for a
            title or a header. A named index counts as a column.
        name: The corpus's name, used in messages and reports.
        options: The columns of the text, label, split, date and group. Those left unset are
            found by their names or their content.
        test: A file or folder whose rows are added as the test set.
        known: The columns and classes of a saved model, which are used where `options` name none.
        labels: Labels to add or correct, in place of `options.label_files`. With either, the
            frame needs no label column.

    Returns:
        The corpus. Its `rows` have the columns `text`, `label`, `split` and `origin`, and its
        `notes` say what was decided while reading.

    Raises:
        GraphtextError: If the frame is empty, or the text or label column is missing or unclear.

    Examples:
        >>> import pandas as pd
        >>> from graphtext.corpus.reading import read_frame
        >>> frame = pd.DataFrame(
        ...     {"body": ["I was charged twice", "I cannot log in"], "label": ["billing", "tech"]}
        ... )
        >>> corpus = read_frame(frame, "tickets")
        >>> corpus.text_columns, corpus.rows["label"].tolist()
        (('body',), ['billing', 'tech'])
    """
    notes: list[str] = []
    table = frame_table(frame, name)
    labels = labels or LabelFiles.from_options(options, test)
    training = read_table(table, _default_to_known(options, known, table), notes, None, labels)
    return _build_corpus(name, training, options, test, notes, known.classes, labels)


def _build_corpus(
    name: str,
    training: LabelledRows,
    options: ReadOptions,
    test: Path | None,
    notes: list[str],
    classes: Sequence[str],
    files: LabelFiles | None,
) -> Corpus:
    """Append the test file's rows, and then parse the labels of both together."""
    rows, own = training.rows, training.own
    if test is not None:
        with explain_os_errors(test):
            keeps_sheet = options.sheet and not test.is_dir() and has_sheet(test, options.sheet)
        options = replace(options, split=None, sheet=options.sheet if keeps_sheet else None)
        held_out = _read_path(test, options, notes, training=training, files=files)
        rows = pd.concat([rows, held_out.rows.assign(split=TEST)], ignore_index=True)
        if own or held_out.own:
            own = own or OwnColumns.from_documents(training.rows)
            own = own.with_test_rows(held_out.own or OwnColumns.from_documents(held_out.rows))
    if files:
        files.report(notes)
    cells, origins = rows["label"].tolist(), rows["origin"].tolist()
    task = options.task or training.task
    labels, label_notes = read_labels(cells, origins, task, options.label_separator, classes)
    return Corpus(
        name,
        rows.assign(label=labels),
        training.text_names,
        training.label_name or None,
        notes + label_notes,
        cells=own.cells if own else None,
        other_columns=own.others if own else (),
    )


def _read_path(
    path: Path,
    options: ReadOptions,
    notes: list[str],
    training: LabelledRows | None = None,
    known: ModelColumns = UNKNOWN,
    files: LabelFiles | None = None,
) -> LabelledRows:
    """Read one table, folder or TextGCN index. `training` is given when it is the test set."""
    with explain_os_errors(path):
        is_folder, texts_file = path.is_dir(), find_texts_file(path)
    if not is_folder and texts_file is None:
        text, label = (training.text_names, training.label_name) if training else known[:2]
        headers = tuple(filter(None, (*text, label, *split_names(label or ""))))
        if files and not training:
            table = open_table_or_list(path, options, notes, headers)
        else:
            table = open_table(path, options, notes, labelled=True, headers=headers)
        return read_table(table, _default_to_known(options, known, table), notes, training, files)
    if options.date or options.group or (training is None and named_columns(options)):
        raise GraphtextError(
            f"{path} is {'a folder' if is_folder else 'in the TextGCN layout'}, so it has no "
            f"column {quoted(named_columns(options)[-1])}. "
            "Drop --text, --label, --split, --date and --group."
        )
    if texts_file is None:
        rows = read_folder(path, options.encoding, notes, needs_labels=not files)
    else:
        rows = read_textgcn(path, texts_file, options.encoding, notes)
    return LabelledRows(files.fill_documents(path.name, rows) if files else rows)


def _default_to_known(options: ReadOptions, known: ModelColumns, table: Table) -> ReadOptions:
    columns = Columns(table, table.sample)
    if known.text and not options.text and columns.find_all(known.text):
        options = replace(options, text=known.text)
    if known.label and not options.label and columns_for_label(columns, known.label):
        options = replace(options, label=known.label)
    return options
