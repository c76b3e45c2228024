"""Reading the documents to label in batches, so that memory stays bounded."""

import re
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from ..core.errors import GraphtextError
from ..core.files import checksums
from ..core.remote import local_copy
from .cells import listed
from .columns.choosing import Columns, joined_text
from .columns.names import name_key
from .formats.archives import temporary_copy
from .formats.base import STANDARD_INPUT
from .formats.decoding import explain_os_errors
from .formats.folders import read_documents, relative_name, text_files
from .formats.frame import frame_table
from .formats.jsonl import is_json
from .formats.registry import open_table
from .table import ReadOptions, distinct_names

BATCH_CHARACTERS = 4_000_000
JSON_CELL = re.compile(r'[\[{]+"')

Documents = Iterator[tuple[list[str], str]]  # each row's cells, and its text


@dataclass(frozen=True)
class UnopenedFile:
    """A path or an address, left unread until a model says which column is the text."""

    location: str
    options: dict[str, Any] = field(repr=False)

    def copy(self) -> AbstractContextManager[Path]:
        return local_copy(self.location, self.options)

    def identity(self) -> object:
        with self.copy() as path:
            return [path.name, checksums(path)]


def input_copy(location: str) -> AbstractContextManager[Path]:
    """Return a local path for a file to label: a path, an address, or `-` for standard input."""
    if location != "-":
        return local_copy(location)
    if sys.stdin is None:
        raise GraphtextError("Standard input is closed. Pipe the rows in, or name a file.")
    return temporary_copy(sys.stdin.buffer, STANDARD_INPUT, STANDARD_INPUT)


@dataclass
class Batch:
    cells: list[list[str]] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)

    def column(self, index: int) -> list[str]:
        return [cells[index] for cells in self.cells]


@dataclass(frozen=True)
class RowStream:
    """A file's rows in order, to be read once. `notes` is complete only after the last batch."""

    header: list[str]
    notes: list[str]
    documents: Documents
    batch_rows: int

    def __iter__(self) -> Iterator[Batch]:
        batch, characters = Batch(), 0
        for cells, text in self.documents:
            batch.cells.append(cells)
            batch.texts.append(text)
            characters += sum(map(len, cells)) + len(cells)
            if len(batch.texts) >= self.batch_rows or characters >= BATCH_CHARACTERS:
                yield batch
                batch, characters = Batch(), 0
        if batch.texts:
            yield batch


@contextmanager
def stream_rows(
    path: Path | pd.DataFrame,
    options: ReadOptions,
    text_columns: tuple[str, ...] = (),
    batch_rows: int = 2000,
) -> Iterator[RowStream]:
    """Open a file, a folder of text files or a DataFrame, which needs no labels.

    `text_columns` are used where `options.text` is unset and the file has them all.
    """
    notes: list[str] = []
    if isinstance(path, Path) and _is_folder(path):
        files = text_files(path, notes)
        texts, _ = read_documents(path, files, options, text_columns, notes)
        named = zip(files, texts, strict=True)
        header = ["file", "text"]
        documents = (([relative_name(path, file), text], text) for file, text in named)
    else:
        if isinstance(path, Path):
            table = open_table(path, options, notes, labelled=False, headers=text_columns)
        else:
            table = frame_table(path, "new_texts")
        chosen = _choose_text_columns(Columns(table, table.sample), options, text_columns, notes)
        header = [name or f"column_{number}" for number, name in enumerate(table.header, 1)]
        if len(chosen) == 1 and not any(table.header):
            header[chosen[0]] = "text"
        documents = ((row.cells, joined_text(table, row, chosen)) for row in table.rows)
    with closing(documents):
        yield RowStream(header, notes, documents, batch_rows)


@contextmanager
def stream_files(
    first: Path, options: ReadOptions, text_columns: tuple[str, ...]
) -> Iterator[RowStream]:
    """Open `first` and `options.more_files` as one table, with a column that names the file."""
    with ExitStack() as stack:
        paths = [first, *(stack.enter_context(local_copy(name)) for name in options.more_files)]
        streams = [stack.enter_context(stream_rows(path, options, text_columns)) for path in paths]
        yield _joined(streams, paths) if options.more_files else streams[0]


def _joined(streams: list[RowStream], paths: list[Path]) -> RowStream:
    headers = [distinct_names(stream.header) for stream in streams]
    names: dict[str, str] = {}
    for name in (name for header in headers for name in header):
        names.setdefault(name_key(name), name)
    # Two columns of one file may have the same key, and then the second keeps its own name.
    headers = [[names[name_key(n)] for n in h] if _keys_differ(h) else h for h in headers]
    columns = list(dict.fromkeys(name for header in headers for name in header))
    is_ambiguous = len({path.name for path in paths}) < len(paths)
    notes: list[str] = []

    def documents() -> Documents:
        for stream, header, path in zip(streams, headers, paths, strict=True):
            source = f"{path.resolve().parent.name}/{path.name}" if is_ambiguous else path.name
            for cells, text in stream.documents:
                by_name = dict(zip(header, cells, strict=True))
                yield [*(by_name.get(name, "") for name in columns), source], text
            notes.extend(stream.notes)

    header = distinct_names([*columns, "source"])
    return RowStream(header, notes, documents(), streams[0].batch_rows)


def _keys_differ(header: list[str]) -> bool:
    return len(set(map(name_key, header))) == len(header)


@contextmanager
def as_stream(
    rows: Any, options: ReadOptions, text_columns: tuple[str, ...]
) -> Iterator[RowStream]:
    """Open what a catalog gave: an `UnopenedFile`, or a DataFrame."""
    if not isinstance(rows, UnopenedFile | pd.DataFrame):
        raise GraphtextError(
            f"The catalog's new_texts gave a {type(rows).__name__}. Use a dataset that gives a "
            "pandas DataFrame, such as pandas.CSVDataset."
        )
    opened = rows.copy() if isinstance(rows, UnopenedFile) else nullcontext(rows)
    with opened as source, stream_rows(source, options, text_columns) as stream:
        yield stream


def _is_folder(path: Path) -> bool:
    with explain_os_errors(path):
        return path.is_dir()


def _choose_text_columns(
    columns: Columns, options: ReadOptions, trained_on: tuple[str, ...], notes: list[str]
) -> list[int]:
    if options.text:
        return columns.all_named(options.text, "--text")
    if chosen := columns.find_all(trained_on):
        return chosen
    present = [index for name in trained_on for index in columns.find_all([name])]
    chosen = present or [columns.text()]
    cells = [cell for row in columns.rows if (cell := row.cells[chosen[0]])]
    if cells and all(JSON_CELL.match(cell) and is_json(cell) for cell in cells):
        raise GraphtextError(
            f"{columns.table.name} is JSON, not text, in {columns.title(chosen[0])}. "
            f"{columns.menu()} Name the column to label with --text."
        )
    if len(columns.keys) > 1:
        notes.append(
            f"In {columns.table.name} the text is {listed(map(columns.title, chosen))}. "
            "Choose other columns with --text."
        )
    return chosen
