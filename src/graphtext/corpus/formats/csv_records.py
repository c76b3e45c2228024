"""Parsing delimited text with `csv`, keeping the lines that each record came from."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from .. import limits
from .decoding import TextFile

SEPARATOR_LINE = re.compile(r'"?sep=([^"\r\n])"?[,;\t ]*\s*', re.IGNORECASE)  # Excel's `sep=;`


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str = '"'
    escape: str | None = None
    skip_spaces: bool = False  # those after each separator

    def reader(self, lines: Iterable[str]) -> Iterator[list[str]]:
        return csv.reader(
            lines,
            delimiter=self.separator,
            quotechar=self.quote,
            escapechar=self.escape,
            skipinitialspace=self.skip_spaces,
            strict=True,
        )


class Record(NamedTuple):
    line_number: int
    lines: list[str]
    cells: list[str]
    has_stray_quote: bool = False  # `csv` refused the line, so it was split at each separator

    def is_valid(self, dialect: Dialect) -> bool:
        """Return whether it parsed, and every quote mark inside a cell was escaped."""
        escaped = "".join(self.lines).count((dialect.escape or dialect.quote) + dialect.quote)
        return not self.has_stray_quote and escaped >= "".join(self.cells).count(dialect.quote)


def read_records(file: TextFile, dialect: Dialect) -> Iterator[Record]:
    """Yield what `csv` reads. Where it fails, each line is a record, so that no line is lost."""
    csv.field_size_limit(max(csv.field_size_limit(), 4 * limits.MAX_CHARACTERS))
    source, number, consumed = file.lines(), 1, list[str]()

    def lines(repeated: list[str]) -> Iterator[str]:
        for line in chain(repeated, source):
            consumed.append(line)
            yield line

    reader = dialect.reader(lines([]))
    while True:
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            if len(consumed) > 1:  # the last line may be the start of a valid record
                reader = dialect.reader(lines([consumed.pop()]))
            yield from records_by_line(number, consumed, dialect)
        else:
            if number > 1 or not SEPARATOR_LINE.fullmatch(consumed[0]):
                yield Record(number, consumed.copy(), cells)
        number += len(consumed)
        consumed.clear()


def records_by_line(first_number: int, lines: list[str], dialect: Dialect) -> Iterator[Record]:
    """Yield a record for each line, allowing spaces after a closing quote mark."""
    padding = re.compile(rf"(?<={dialect.quote}) ++(?={re.escape(dialect.separator)}|\s*$)")
    for number, line in enumerate(lines, first_number):
        try:
            yield Record(number, [line], next(dialect.reader([padding.sub("", line)])))
        except csv.Error:
            cells = line.rstrip("\r\n").split(dialect.separator)
            yield Record(number, [line], cells, has_stray_quote=True)
