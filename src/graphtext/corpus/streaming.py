"""Documents to label, read a batch at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from graphtext.corpus.cells import listed
from graphtext.corpus.columns import Columns, joined_text
from graphtext.corpus.formats.decoding import explain_os_errors
from graphtext.corpus.formats.folders import name_in, read_documents, text_files
from graphtext.corpus.formats.registry import open_table
from graphtext.corpus.table import ReadOptions

BATCH_CHARACTERS = 4_000_000

Documents = Iterator[tuple[list[str], str]]


@dataclass
class Batch:
    cells: list[list[str]] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class RowStream:
    """A file's rows in order, to be read once. `notes` is whole only after the last batch."""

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
    path: Path, options: ReadOptions, text_columns: tuple[str, ...] = (), batch_rows: int = 2000
) -> Iterator[RowStream]:
    """Open a file, or a folder of text files, that needs no labels.

    `text_columns` are used where `options.text` is unset and the file has them all.
    """
    notes: list[str] = []
    with explain_os_errors(path):
        is_folder = path.is_dir()
    if is_folder:
        files = text_files(path, notes)
        texts = read_documents(files, options.encoding, notes)
        named = zip(files, texts, strict=True)
        header = ["file", "text"]
        documents = (([name_in(path, file), text], text) for file, text in named)
    else:
        table = open_table(path, options, notes, False, text_columns)
        chosen = text_of(Columns(table, table.sample), options, text_columns, notes)
        header = [
            name
            or ("text" if chosen == [index] and not any(table.header) else f"column_{index + 1}")
            for index, name in enumerate(table.header)
        ]
        documents = ((row.cells, joined_text(table, row, chosen)) for row in table.rows)
    try:
        yield RowStream(header, notes, documents, batch_rows)
    finally:
        documents.close()


def text_of(
    columns: Columns, options: ReadOptions, trained_on: tuple[str, ...], notes: list[str]
) -> list[int]:
    if options.text:
        return [columns.named(name, "--text") for name in options.text]
    if chosen := columns.all_headed(trained_on):
        return chosen
    present = [index for name in trained_on for index in columns.all_headed([name])]
    chosen = present or [columns.text()]
    if len(columns.keys) > 1:
        notes.append(
            f"In {columns.table.name} the text is {listed(map(columns.title, chosen))}. "
            "Choose other columns with --text."
        )
    return chosen
