"""Reading a user's labelled file, folder or DataFrame, and any test file, into a `Corpus`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from ..core.errors import GraphtextError
from ..core.remote import local_copy
from .cells import cell_text, listed, quoted
from .columns.choosing import Columns
from .columns.layout import Table
from .columns.names import LABEL_NAMES, name_key, named_columns
from .formats.archives import plain_name
from .formats.decoding import explain_os_errors
from .formats.folders import read_folder
from .formats.frame import frame_table
from .formats.registry import open_table, side_encoding
from .formats.textgcn import find_texts_file, read_textgcn
from .formats.workbook import has_sheet
from .labelled import LabelledRows, read_table
from .labels.cells import read_labels
from .labels.columns import columns_for_label
from .labels.files import LabelFiles
from .labels.renames import check_renames, old_names, renamed
from .labels.sets import names_by_row, split_names
from .labels.spelling import label_key
from .output.own_columns import OwnColumns
from .table import CHOSEN_BY, MULTI, TEST, Corpus, ReadOptions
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
    labels = _label_files(labels, options, test, str(path))
    training = _read_path(path, options, notes, known=known, files=labels)
    name = cell_text(path.resolve().name if path.is_dir() else Path(plain_name(path)).stem)
    name += f" and {len(options.more_files):,} more" if options.more_files else ""
    return _build_corpus(name, training, options, test, notes, known, labels)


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
    labels = _label_files(labels, options, test, name)
    training = read_table(table, _default_to_known(options, known, table), notes, None, labels)
    return _build_corpus(name, training, options, test, notes, known, labels)


def _label_files(
    files: LabelFiles | None, options: ReadOptions, test: Path | None, first: str
) -> LabelFiles | None:
    if files := files or LabelFiles.from_options(options, test):
        files.encoding = options.encoding
        files.more_files = _names_of(options.more_files, first)
        files.later |= set(files.more_files.values())
    return files


def _names_of(locations: Sequence[str], first: str) -> dict[str, str]:
    """Name each further file for its rows' `origin`, with its folder if the name is taken."""
    names, paths = {}, [Path(first)]
    for location in locations:
        path = Path(location).expanduser()
        if any(path.resolve() == other.resolve() for other in paths):
            raise GraphtextError(f"{path} is given twice. Name each file once.")
        is_taken = any(path.name == other.name for other in paths)
        names[location] = f"{path.resolve().parent.name}/{path.name}" if is_taken else path.name
        paths.append(path)
    return names


def _build_corpus(
    name: str,
    training: LabelledRows,
    options: ReadOptions,
    test: Path | None,
    notes: list[str],
    known: ModelColumns,
    files: LabelFiles | None,
) -> Corpus:
    """Append the other files' rows, and then parse the labels of all together."""
    rows, own = training.rows, training.own
    for part in _other_files(training, options, test, notes, files):
        if own or part.own:
            own = own or OwnColumns.from_documents(rows)
            own = own.followed_by(part.own or OwnColumns.from_documents(part.rows))
        rows = pd.concat([rows, part.rows], ignore_index=True)
    if CHOSEN_BY in rows:
        rows[CHOSEN_BY] = rows[CHOSEN_BY].fillna("")
    if files:
        files.report(notes)
    labels, label_notes = rows["label"].tolist(), list[str]()
    if not (files and files.ignores_labels):
        written, label_notes = _parse_labels(rows, options, training.task, known.classes, files)
        labels = _with_new_names(written, options, files)
        if own and len(training.labels) == 1 and labels != written:
            own = own.with_labels(labels, written)
    if known.classes and not options.label and _is_guessed(training.label_name, known):
        _check_holds_classes(name, training.label_name, labels, known)
    return Corpus(
        name,
        rows.assign(label=labels),
        training.text_names,
        training.label_name or None,
        notes + label_notes,
        cells=own.cells if own else None,
        other_columns=own.others if own else (),
    )


def _other_files(
    first: LabelledRows,
    options: ReadOptions,
    test: Path | None,
    notes: list[str],
    files: LabelFiles | None,
) -> Iterator[LabelledRows]:
    """Read the corpus's further files, and then its test file."""

    def options_for(path: Path) -> ReadOptions:
        with explain_os_errors(path):
            keeps_sheet = options.sheet and not path.is_dir() and has_sheet(path, options.sheet)
        sheet = options.sheet if keeps_sheet else None
        return replace(options, sheet=sheet, encoding=side_encoding(path, options.encoding))

    if files:
        for location, name in files.more_files.items():
            with local_copy(location, files.remote) as path:
                yield _read_path(path, options_for(path), notes, first, files=files, name=name)
    if test is not None:
        for_test = replace(options_for(test), split=None)
        held_out = _read_path(test, for_test, notes, first, files=files)
        yield replace(held_out, rows=held_out.rows.assign(split=TEST))


def _parse_labels(
    rows: pd.DataFrame,
    options: ReadOptions,
    task: str | None,
    classes: Sequence[str],
    files: LabelFiles | None,
) -> tuple[list[str], list[str]]:
    cells, origins = rows["label"].tolist(), rows["origin"].tolist()
    if blanks := set(map(label_key, options.unlabelled)):
        emptied = {cell for cell in set(cells) if label_key(cell) in blanks}
        cells = ["" if cell in emptied else cell for cell in cells]
    named, has_sets = files.page_labels() if files else ([], False)
    task = options.task or task or (MULTI if has_sets else None)
    kept = [*options.keep_labels, *old_names([*(files.renames if files else ()), *options.rename])]
    separator = options.label_separator
    return read_labels(cells, origins, task, separator, [*classes, *named], kept)


def _with_new_names(labels: list[str], options: ReadOptions, files: LabelFiles | None) -> list[str]:
    """Apply the renames that the labelling page recorded, and then the user's."""
    labels = renamed(labels, files.renames if files else ())
    if options.rename:
        present = {name for row in names_by_row(labels) for name in row}
        check_renames(options.rename, present | set(options.keep_labels))
    return renamed(labels, options.rename)


def _is_guessed(column: str, known: ModelColumns) -> bool:
    return column not in ("", known.label) and name_key(column) not in LABEL_NAMES[0]


def _check_holds_classes(name: str, column: str, labels: list[str], known: ModelColumns) -> None:
    """Refuse a column that was only guessed to hold labels, if most are not the model's classes."""
    counts = Counter(label for row in names_by_row(labels) for label in row)
    classes = set(map(label_key, known.classes))
    unknown = [label for label in counts if label_key(label) not in classes]
    if 2 * sum(counts[label] for label in unknown) > counts.total():
        raise GraphtextError(
            f"{name} has no label column{f' {quoted(known.label)}' if known.label else ''}. Its "
            f"{quoted(column)} holds {listed(map(quoted, unknown), 3)}, but the model's classes "
            f"are {listed(map(quoted, known.classes), 3)}. Name the column of true labels with "
            "--label, or use `graphtext predict`."
        )


def _read_path(
    path: Path,
    options: ReadOptions,
    notes: list[str],
    training: LabelledRows | None = None,
    known: ModelColumns = UNKNOWN,
    files: LabelFiles | None = None,
    name: str | None = None,
) -> LabelledRows:
    """Read one table, folder or TextGCN index.

    `training` is the corpus's first file, if this is another. A further file has a `name` for its
    rows' origins, and the test set has none.
    """
    is_test = training is not None and name is None
    with explain_os_errors(path):
        is_folder, texts_file = path.is_dir(), find_texts_file(path)
    if not is_folder and texts_file is None:
        text, label = (training.text_names, training.label_name) if training else known[:2]
        headers = tuple(filter(None, (*text, label, *split_names(label or ""))))
        if files and not is_test:
            table = open_table_or_list(path, options, notes, headers)
        else:
            table = open_table(path, options, notes, labelled=True, headers=headers)
        table = replace(table, name=name) if name and name != path.name else table
        options = _default_to_known(options, known, table)
        return read_table(table, options, notes, training, files, is_test)
    # A folder's JSON files have keys, which --text may name.
    named = named_columns(replace(options, text=()) if is_folder else options)
    if options.date or options.group or (training is None and named):
        raise GraphtextError(
            f"{path} is {'a folder' if is_folder else 'in the TextGCN layout'}, so it has no "
            f"column {quoted(named[-1])}. "
            "Drop the flags that name columns."
        )
    if texts_file is None:
        preferred = training.text_names if training else known.text
        if training:  # a test folder may have no keys
            options = replace(options, text=())
        rows, keys = read_folder(path, options, preferred, notes, needs_labels=not files)
    else:
        rows, keys = read_textgcn(path, texts_file, options.encoding, notes), ()
    rows = files.fill_documents(path.name, rows) if files else rows
    return LabelledRows(rows, header=keys, text=range(len(keys)))


def _default_to_known(options: ReadOptions, known: ModelColumns, table: Table) -> ReadOptions:
    columns = Columns(table, table.sample)
    if known.text and not options.text and columns.find_all(known.text):
        options = replace(options, text=known.text)
    if known.label and not options.label and columns_for_label(columns, known.label):
        options = replace(options, label=known.label)
    return options
