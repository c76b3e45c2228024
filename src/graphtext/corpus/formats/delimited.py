"""CSV and TSV. A valid file is read as `csv` reads it, and only a broken one is guessed at."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import chain, count, islice, product, tee
from statistics import mode
from typing import NamedTuple

from ...core.errors import GraphtextError
from .. import limits
from ..cells import Grid, Row, counted, listed, quoted, sample_of
from ..columns.names import ANY_LABEL_NAME, ANY_TEXT_NAME, name_key, named_columns
from .base import InputFile
from .decoding import TextFile

SEPARATORS = "\t;|,"  # rarest in prose first, which settles a tie
SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|"}
NO_SEPARATOR = "\ud800"  # no decoded text holds it
DECLARATION = re.compile(r'"?sep=([^"\r\n])"?[,;\t ]*\s*', re.IGNORECASE)
TABLE_SUFFIXES = (".csv", ".tsv")
WRAPPED = re.compile(r"""\s*+(["']).*\1\s*""", re.DOTALL)
SAMPLE_ROWS = 300


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str = '"'
    escape: str | None = None
    spaced: bool = False  # a space follows each separator

    def parse(self, lines: Iterable[str]) -> Iterator[list[str]]:
        return csv.reader(
            lines,
            delimiter=self.separator,
            quotechar=self.quote,
            escapechar=self.escape,
            skipinitialspace=self.spaced,
            strict=True,
        )

    def cells(self, lines: Iterable[str]) -> list[str] | None:
        try:
            return next(self.parse(lines), None)
        except csv.Error:
            return None


class Record(NamedTuple):
    line: int
    lines: list[str]
    cells: list[str] | None  # None where the quote marks do not pair up

    def literal(self, dialect: Dialect) -> list[str]:
        """Return the cells of the first line, taking its quote marks as text."""
        return self.lines[0].rstrip("\r\n").split(dialect.separator)

    def is_valid(self, dialect: Dialect) -> bool:
        """Say whether it parses, with every quote mark in a cell escaped as a writer would."""
        escaped = "".join(self.lines).count((dialect.escape or dialect.quote) + dialect.quote)
        return self.cells is not None and escaped >= "".join(self.cells).count(dialect.quote)

    def apart(self, dialect: Dialect) -> Iterator["Record"]:
        return (Record(n, [s], dialect.cells([s])) for n, s in enumerate(self.lines, self.line))


def records(file: TextFile, dialect: Dialect) -> Iterator[Record]:
    """Yield what `csv` reads. Where it fails, each line is a record, so that none is lost."""
    csv.field_size_limit(max(csv.field_size_limit(), 4 * limits.MAX_CHARACTERS))
    source, number, taken, again = file.lines(), 1, [], list[str]()
    padding = re.compile(rf"(?<={dialect.quote}) ++(?={re.escape(dialect.separator)}|\s*$)")

    def feed(room: int = 2 * limits.MAX_CHARACTERS) -> Iterator[str]:
        for line in chain(again, source):
            taken.append(line)
            yield line
            if (room := room - len(line)) < 0:
                return

    while (cells := dialect.cells(feed())) is not None or taken:
        if cells is None:
            cells = dialect.cells([*taken[:-1], padding.sub("", taken[-1])])
        again = [taken.pop()] if cells is None and len(taken) > 1 else []  # it may open a cell
        record = Record(number, taken, cells)
        if number > 1 or not DECLARATION.fullmatch(taken[0]):
            yield from record.apart(dialect) if again else [record]
        number, taken = number + len(taken), []


def is_prose(rows: list[list[str]], dialect: Dialect) -> bool:
    """Say whether the separators are punctuation, which a space follows."""
    later = [cell for row in rows for cell in row[1:] if cell]
    spaced = dialect.spaced or 2 * sum(cell[0] == " " for cell in later) > len(later)
    return dialect.separator in ",;" and spaced


class Sample:
    """How the start of a file reads in one dialect."""

    def __init__(self, file: TextFile, dialect: Dialect) -> None:
        ours, theirs = tee(r for r in records(file, dialect) if "".join(r.cells or r.lines).strip())
        rows = (Row(r.line, r.cells or r.literal(dialect)) for r in theirs)
        self.rows = [row.cells for row in sample_of(rows, SAMPLE_ROWS, 200_000)]
        read = list(islice(ours, len(self.rows)))
        self.dialect, self.is_prose = dialect, is_prose(self.rows, dialect)
        self.width = mode(sorted(len(row) for row in self.rows if len(row) > 1) or [1])
        self.regularity = sum(len(row) == self.width for row in self.rows) / max(len(read), 1)
        self.failures = sum(record.cells is None for record in read)
        wrapped = all(any(map(WRAPPED.fullmatch, row)) for row in self.rows)
        self.is_clean = all(record.is_valid(dialect) for record in read) and not wrapped
        self.starts_terse = all(len(cell.split()) <= 2 for row in self.rows[:1] for cell in row)
        is_long = len(self.rows) > (4 if self.is_prose else 1)
        self.is_strict = self.regularity > 0.95 and self.starts_terse and is_long

    def has_header(self, names: set[str]) -> bool:
        """Say whether an early row has a known header, and not just as the start of a sentence."""
        rows = self.rows[: 30 if self.regularity >= 0.3 and not self.is_prose else 1]
        found = any(name_key(cell) in names for row in rows if len(row) > 1 for cell in row)
        return found and (not self.is_prose or (self.starts_terse and self.regularity >= 0.5))

    def is_row(self, line: str) -> bool:
        """Say whether a line has a row's cells, and is not a sentence cut at its commas."""
        row = line.split(self.dialect.separator)
        return len(row) == self.width and (self.is_prose or not is_prose([row], self.dialect))


def read(file: InputFile) -> Grid | None:
    given = given_separator(file.text, file.options.separator)
    sample = sample_with(file.text, given) if given else find_separator(file)
    piped_column = file.is_piped and name_key(file.head.strip('"')) in ANY_TEXT_NAME | file.expected
    if not sample and (piped_column or file.suffix in TABLE_SUFFIXES):
        sample = Sample(file.text, Dialect(NO_SEPARATOR))
    return Grid(file.path.name, rows_of(file.text, sample, file.notes)) if sample else None


def given_separator(file: TextFile, separator: str | None) -> str | None:
    """Return the user's separator, or the one that a first line of `sep=;` gives Excel."""
    if not separator:
        declared = DECLARATION.fullmatch(next(file.lines(), ""))
        return declared[1] if declared else None
    found = SEPARATOR_NAMES.get(separator.lower(), separator)
    if len(found) != 1 or found in "\"'\\\r\n":
        raise GraphtextError(
            f"--separator {quoted(separator)} cannot separate cells. Give one character other "
            "than a quote mark or a backslash, or one of: tab, comma, semicolon, pipe."
        )
    return found


def sample_with(file: TextFile, separator: str) -> Sample:
    """Read with standard quoting, unless that fails and another style reads the whole sample."""
    usual = Sample(file, Dialect(separator))
    if usual.width == 1 or (usual.is_clean and usual.regularity == 1):
        return usual
    opens_single = any(cell.lstrip().startswith("'") for row in usual.rows for cell in row)
    styles = product("\"'" if opens_single else '"', (None, "\\"), (False, True))
    rivals = (Sample(file, Dialect(separator, *style)) for style in styles)
    parsed = [usual, *(sample for sample in rivals if not sample.failures)]
    return max(parsed, key=lambda sample: (sample.regularity, sample.is_clean))


def find_separator(file: InputFile) -> Sample | None:
    """Return the reading in which the file is a table, or None if it has one column."""
    names = ANY_TEXT_NAME | ANY_LABEL_NAME | file.expected
    several = file.labelled or any(n.isdecimal() and n != "1" for n in named_columns(file.options))
    if not several and name_key(file.head.strip('"')) in {"text", *file.expected}:
        return None
    found = [s for s in (sample_with(file.text, each) for each in SEPARATORS) if s.width > 1]
    found = [s for s in found if s.is_clean and s.regularity == 1 and s.starts_terse] or found
    if headed := [s for s in found if s.has_header(names)]:
        return max(headed, key=lambda s: (s.regularity, s.is_clean))
    if several:
        found = [s for s in found if s.regularity >= (0.7 if s.is_prose else 0.3)]
    elif any(len(row) == 1 and name_key(row[0]) in names for s in found for row in s.rows[:3]):
        return None
    elif file.suffix in TABLE_SUFFIXES:  # even so, it may be sentences that hold a separator
        found = [s for s in found if s.is_strict or (s.regularity >= 0.5 and not s.is_prose)]
    else:
        tabbed = [s for s in found if s.dialect.separator == "\t" and s.regularity >= 0.9]
        found = tabbed or [s for s in found if s.is_strict and file.is_piped]
    return max(found, key=lambda s: (s.regularity - 0.5 * s.is_prose, s.is_clean), default=None)


def rows_of(file: TextFile, sample: Sample, notes: list[str]) -> Iterator[Row]:
    """Yield the rows. Only in a file that is not valid is a quote mark ever taken for a stray."""
    dialect, name, numbers, strays, joined = sample.dialect, file.path.name, count(1), [], []
    is_valid = cache(lambda: all(record.is_valid(dialect) for record in records(file, dialect)))
    for whole in records(file, dialect):
        like_rows = len(whole.lines) > 1 and all(map(sample.is_row, filter(str.strip, whole.lines)))
        swallows = like_rows and sample.width > 1 and not is_valid()
        if like_rows and not swallows:
            joined.append(f"{whole.line} to {whole.line + len(whole.lines) - 1}")
        for record in whole.apart(dialect) if swallows else [whole]:
            if record.cells is None and not sample.is_row(record.lines[0]):
                reach = f" within the limit of {limits.MAX_CHARACTERS:,} characters"
                reach *= file.path.stat().st_size > limits.MAX_CHARACTERS
                raise GraphtextError(
                    f"{name}, line {record.line}: a quote mark is not closed{reach}: "
                    f"{quoted(record.lines[0].strip(), 60)}. "
                    f"Close it, and double each one inside a quoted cell ({dialect.quote * 2})."
                )
            strays += [str(record.line)] * (record.cells is None)
            yield Row(
                next(numbers), record.literal(dialect) if record.cells is None else record.cells
            )
    if joined:
        notes.append(
            f"In {name}, quote marks join lines {listed(joined)} into one row. "
            "If they are separate rows, remove the opening mark."
        )
    if strays:
        notes.append(
            f"{name} has {counted(len(strays), 'line')} with a quote mark that does not "
            f"enclose a cell, kept as text (see line {listed(strays)})."
        )
