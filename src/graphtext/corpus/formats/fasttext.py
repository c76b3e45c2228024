"""fastText's format: a document on each line, with one or more `__label__NAME` words.

People also write it as a table with no header, where a label may hold spaces and a text may be
quoted over several lines.
"""

import re
from collections.abc import Iterator

from ..cells import Grid, Row, cell_text
from .base import InputFile
from .csv_records import Dialect, read_records, records_by_line
from .decoding import TextFile
from .delimited import TABLE_SUFFIXES

PREFIX = re.compile("__label__", re.IGNORECASE)
LABEL_WORD = re.compile(r"(?<!\S)__label__(\S+)", re.IGNORECASE)
LABEL_CELL = re.compile(r"""\s*["']?__label__""", re.IGNORECASE)
SPACED_NAME = re.compile(r"\S+(\s+\S+){0,4}")  # a cell with more words holds the text too
PLAIN_NAME = re.compile(r"[^\s,;|]+")

Document = tuple[int, str, list[str]]  # line number, text, labels


def read(file: InputFile) -> Grid | None:
    if not _is_fasttext(file) or file.options.separator:
        return None
    separator = _find_separator(file.first_lines)
    documents = _read_table(file.text, separator) if separator else _read_lines(file.text)

    def rows() -> Iterator[Row]:
        for number, text, labels in documents:
            names = list(dict.fromkeys(labels))
            if text or names:
                yield Row(number, [text, cell_text(names) if len(names) > 1 else "".join(names)])

    return Grid(file.path.name, rows(), ["text", "label"], "line")


def _is_fasttext(file: InputFile) -> bool:
    """Return whether the first line, the first with a tab, or a third of the lines has a label."""
    lines = file.first_lines
    first_with_tab = next((line for line in lines if "\t" in line), "")
    if any(_has_label(line) for line in (file.head, first_with_tab) if line):
        return True
    return file.suffix not in TABLE_SUFFIXES and 3 * sum(map(_has_label, lines)) > len(lines)


def _has_label(line: str) -> bool:
    last_word, last_cell = line.rsplit(maxsplit=1)[-1], line.rpartition("\t")[2]
    return any(map(LABEL_CELL.match, (line, last_word, last_cell)))


def _find_separator(lines: list[str]) -> str | None:
    """Return what separates the labels from the text on most lines, or None for a space."""
    labelled = [line for line in lines if PREFIX.search(line)]
    for separator in "\t,;|":
        if 3 * sum(_separates(line, separator) for line in labelled) > 2 * len(labelled):
            return separator
    return None


def _separates(line: str, separator: str) -> bool:
    cells = line.split(separator)
    labels = [cell for cell in cells if LABEL_CELL.match(cell)]
    pattern = SPACED_NAME if separator == "\t" else PLAIN_NAME
    are_names = all(pattern.fullmatch(name) for cell in labels for name in _label_names(cell))
    return 0 < len(labels) < len(cells) and are_names


def _label_names(cell: str) -> list[str]:
    return [name for part in PREFIX.split(cell)[1:] if (name := part.strip().rstrip(",;\"' "))]


def _text_and_labels(line: str) -> tuple[str, list[str]]:
    names = [name for word in LABEL_WORD.finditer(line) for name in _label_names(word[0])]
    return LABEL_WORD.sub("", line).strip(), names


def _read_lines(file: TextFile) -> Iterator[Document]:
    for number, line in enumerate(file.lines(), 1):
        yield number, *_text_and_labels(line)


def _read_table(file: TextFile, separator: str) -> Iterator[Document]:
    dialect = Dialect(separator)
    for record in read_records(file, dialect):
        parts = [record]
        if PREFIX.search(record.lines[0]) and any(map(PREFIX.search, record.lines[1:])):
            # Stray quote marks have joined several documents.
            parts = list(records_by_line(record.line_number, record.lines, dialect))
        for part in parts:
            yield part.line_number, *_split_cells(part.cells, separator)


def _split_cells(cells: list[str], separator: str) -> tuple[str, list[str]]:
    labels = [cell for cell in cells if LABEL_CELL.match(cell)]
    if len(labels) == len(cells):  # on this line, only a space comes before the text
        return _text_and_labels(" ".join(cells))
    text, in_text = _text_and_labels(separator.join(cell for cell in cells if cell not in labels))
    return text, [name for cell in labels for name in _label_names(cell)] + in_text
