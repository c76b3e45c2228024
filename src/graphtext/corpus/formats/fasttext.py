"""fastText's format: a document on each line, with its `__label__NAME`s.

People also write it as a table with no header, where a label may hold spaces and a text may be
quoted over several lines.
"""

import re
from collections.abc import Iterator

from ..cells import Grid, Row, cell_text
from .base import InputFile
from .decoding import TextFile
from .delimited import TABLE_SUFFIXES, Dialect, records

PREFIX = re.compile("__label__", re.IGNORECASE)
FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)", re.IGNORECASE)
LABEL_CELL = re.compile(r"""\s*["']?__label__""", re.IGNORECASE)
SPACED_NAME = re.compile(r"\S+(\s+\S+){0,4}")  # with more words, it holds the text too
PLAIN_NAME = re.compile(r"[^\s,;|]+")


def read(file: InputFile) -> Grid | None:
    is_ours = is_fasttext(file.first_lines, file.suffix in TABLE_SUFFIXES)
    if is_ours and not file.options.separator:
        return read_fasttext(file.text, file.labelled, separator_of(file.first_lines))
    return None


def is_fasttext(lines: list[str], may_have_header: bool) -> bool:
    """Judge a file by its first lines, none of which is blank."""
    ends = [(line, line.rsplit(maxsplit=1)[-1], line.rpartition("\t")[2]) for line in lines]
    labelled = [any(map(LABEL_CELL.match, parts)) for parts in ends]
    tabbed = [has_label for has_label, line in zip(labelled, lines, strict=True) if "\t" in line]
    if any(tabbed[:1]):  # below a title, or at the end of a text of several lines
        return True
    return any(labelled[:1]) or (not may_have_header and 3 * sum(labelled) > len(lines))


def separator_of(lines: list[str]) -> str | None:
    """Return what parts the labels from the text on most labelled lines, if not just a space."""

    def parts(line: str, separator: str) -> bool:
        cells = line.split(separator)
        labels = [cell for cell in cells if LABEL_CELL.match(cell)]
        form = SPACED_NAME if separator == "\t" else PLAIN_NAME
        are_names = all(form.fullmatch(name) for cell in labels for name in names_in(cell))
        return 0 < len(labels) < len(cells) and are_names

    labelled = [line for line in lines if PREFIX.search(line)]
    counts = {each: sum(parts(line, each) for line in labelled) for each in "\t,;|"}
    return next((each for each in counts if 3 * counts[each] > 2 * len(labelled)), None)


def names_in(cell: str) -> list[str]:
    return [name for part in PREFIX.split(cell)[1:] if (name := part.strip().rstrip(",;\"' "))]


def read_fasttext(file: TextFile, labelled: bool, separator: str | None = None) -> Grid:
    def rows() -> Iterator[Row]:
        plain = ((number, *_words(line)) for number, line in enumerate(file.lines(), 1))
        for number, text, found in _cells(file, separator) if separator else plain:
            names = list(dict.fromkeys(found))
            if text or names:
                yield Row(number, [text, cell_text(names) if len(names) > 1 else "".join(names)])

    return Grid(file.path.name, rows(), ["text", "label"], "line")


def _words(line: str) -> tuple[str, list[str]]:
    names = [name for word in FASTTEXT_LABEL.finditer(line) for name in names_in(word[0])]
    return FASTTEXT_LABEL.sub("", line).strip(), names


def _cells(file: TextFile, separator: str) -> Iterator[tuple[int, str, list[str]]]:
    dialect = Dialect(separator)
    for whole in records(file, dialect):
        swallows = any(map(PREFIX.search, whole.lines[1:])) and PREFIX.search(whole.lines[0])
        for record in whole.apart(dialect) if swallows else [whole]:
            cells = record.literal(dialect) if record.cells is None else record.cells
            labels = [cell for cell in cells if LABEL_CELL.match(cell)]
            if len(labels) == len(cells):  # a line that has only spaces after its labels
                yield record.line, *_words(" ".join(cells))
            else:
                text, later = _words(separator.join(cell for cell in cells if cell not in labels))
                yield (
                    record.line,
                    text,
                    [name for cell in labels for name in names_in(cell)] + later,
                )
