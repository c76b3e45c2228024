"""CSV and TSV, where prose brings its own commas, quote marks and line breaks."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice

from graphtext.core.errors import GraphtextError
from graphtext.corpus import limits
from graphtext.corpus.cells import Grid, Row, counted, listed, quoted, sample_of
from graphtext.corpus.decoding import TextFile
from graphtext.corpus.names import ANY_LABEL_NAME, ANY_TEXT_NAME, name_key

SEPARATORS = "\t;|,"  # rarest in prose first, which settles a tie
SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|"}
NO_SEPARATOR = "\ud800"  # no decoded text holds it
DECLARATION = re.compile(r'"?sep=([^"\r\n])"?[,;\t ]*\s*', re.IGNORECASE)
SAMPLE_ROWS = 300


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str = '"'
    escape: str | None = None
    spaced: bool = False  # a space follows each separator

    def parse(self, lines: Iterator[str]) -> Iterator[list[str]]:
        return csv.reader(
            lines,
            delimiter=self.separator,
            quotechar=self.quote,
            escapechar=self.escape,
            skipinitialspace=self.spaced,
            strict=True,
        )

    def styles(self) -> Iterator["Dialect"]:
        """Yield the ways to quote with this separator, the usual one first."""
        for quote in "\"'":
            yield replace(self, quote=quote)
            yield replace(self, quote=quote, spaced=True)
            yield replace(self, quote=quote, escape="\\")


@dataclass
class Trial:
    """How the start of a file reads in one dialect."""

    dialect: Dialect
    rows: list[list[str]] = field(default_factory=list)
    failures: int = 0

    @classmethod
    def of(cls, file: TextFile, dialect: Dialect) -> "Trial":
        trial = cls(dialect)
        sample = sample_of(trial.attempt(file), SAMPLE_ROWS, 200_000)
        trial.rows = [row.cells for row in sample]
        return trial

    def attempt(self, file: TextFile) -> Iterator[Row]:
        for record in Records(file, self.dialect):
            self.failures += record.cells is None
            row = Row(record.line, record.cells or record.literal(self.dialect))
            if row.filled:
                yield row

    @property
    def width(self) -> int:
        widths = Counter(len(row) for row in self.rows)
        several = [width for width in widths if width > 1]
        return max(several, key=lambda width: (widths[width], -width), default=1)

    @property
    def regularity(self) -> float:
        """The share of rows that have the commonest number of cells."""
        width = self.width
        return sum(len(row) == width for row in self.rows) / max(len(self.rows), 1)

    def fit(self) -> tuple[float, bool]:
        """Rank a quoting style: by rows that parse, then by leaving no quote marks behind."""
        wrapped = sum(any(map(is_wrapped, row)) for row in self.rows)
        failed = self.failures / max(len(self.rows), 1)
        return self.regularity - failed, 2 * wrapped <= len(self.rows)

    def has_header(self, names: set[str]) -> bool:
        return any(
            len(row) > 1 and any(name_key(cell) in names for cell in row) for row in self.rows[:30]
        )

    def is_prose(self) -> bool:
        """Say whether the separators are punctuation, which a space follows."""
        later = [cell for row in self.rows for cell in row[1:] if cell]
        spaced = self.dialect.spaced or 2 * sum(cell[0] == " " for cell in later) > len(later)
        return self.dialect.separator in ",;" and spaced


def is_wrapped(cell: str) -> bool:
    cell = cell.strip()
    return len(cell) > 1 and cell[0] == cell[-1] and cell[0] in "\"'"


@dataclass(frozen=True)
class Record:
    line: int
    lines: list[str]
    cells: list[str] | None  # None where the quote marks do not pair up

    def literal(self, dialect: Dialect) -> list[str]:
        """Return the cells of the first line, taking its quote marks as text."""
        return self.lines[0].rstrip("\r\n").split(dialect.separator)


class Records:
    """A file's records. One that does not parse uses up only its first line."""

    def __init__(self, file: TextFile, dialect: Dialect) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), 2 * limits.MAX_CHARACTERS))
        self.dialect = dialect
        self.source = file.lines()
        self.returned: deque[str] = deque()
        self.taken: list[str] = []
        self.padding = re.compile(rf"(?<={dialect.quote}) +(?={re.escape(dialect.separator)}|\s*$)")

    def feed(self) -> Iterator[str]:
        while (line := self.returned.popleft() if self.returned else next(self.source, "")) != "":
            self.taken.append(line)
            yield line

    def keep_first_line(self) -> None:
        """Have the latest record's other lines read again, as records of their own."""
        self.returned.extendleft(reversed(self.taken[1:]))
        self.taken = self.taken[:1]

    def unpadded(self) -> list[str] | None:
        """Parse a record whose only fault is spaces after a closing quote mark."""
        with suppress(csv.Error):
            lines = [*self.taken[:-1], self.padding.sub("", self.taken[-1])]
            return next(self.dialect.parse(iter(lines)))
        return None

    def __iter__(self) -> Iterator[Record]:
        line, reader = 1, self.dialect.parse(self.feed())
        while True:
            self.taken = []
            cells: list[str] | None
            try:
                cells = next(reader)
            except StopIteration:
                return
            except csv.Error:
                cells, reader = self.unpadded(), self.dialect.parse(self.feed())
            if cells is None:
                self.keep_first_line()
            if line > 1 or not DECLARATION.fullmatch(self.taken[0]):
                yield Record(line, self.taken, cells)
            line += len(self.taken)


def given_separator(file: TextFile, separator: str | None) -> str | None:
    """Return the user's separator, or the one that a first line of `sep=;` gives Excel."""
    if not separator:
        declared = DECLARATION.fullmatch("".join(islice(file.lines(), 1)))
        return declared[1] if declared else None
    found = SEPARATOR_NAMES.get(separator.lower(), separator)
    if len(found) != 1 or found in "\"'\\\r\n":
        raise GraphtextError(
            f"--separator {quoted(separator)} cannot separate cells. Give one character other "
            "than a quote mark or a backslash, or one of: tab, comma, semicolon, pipe."
        )
    return found


def best_style(file: TextFile, separator: str) -> Trial:
    styles = Dialect(separator).styles()
    best = Trial.of(file, next(styles))
    if best.width == 1 or best.fit() == (1, True):
        return best
    return max([best, *(Trial.of(file, style) for style in styles)], key=Trial.fit)


def find_dialect(
    file: TextFile, separator: str | None, expected: set[str], several_columns: bool
) -> Trial | None:
    """Return the dialect in which the file is a table, or None if it has one column.

    `several_columns` says that one column would be of no use, so weaker evidence will do.
    """
    if separator := given_separator(file, separator):
        return best_style(file, separator)
    names = ANY_TEXT_NAME | ANY_LABEL_NAME | expected
    trials = [best_style(file, separator) for separator in SEPARATORS]
    trials = [trial for trial in trials if trial.width > 1]
    if headed := [trial for trial in trials if trial.has_header(names)]:
        best = max(headed, key=lambda trial: trial.regularity)
        if several_columns or best.regularity >= 0.5 or not best.is_prose():
            return best
    if not several_columns:
        if any(len(row) == 1 and name_key(row[0]) in names for t in trials for row in t.rows[:1]):
            return None
        least = 0.5 if file.path.suffix.lower() in (".csv", ".tsv") else 0.9
        trials = [trial for trial in trials if trial.regularity >= least and not trial.is_prose()]
    trials = [trial for trial in trials if trial.regularity >= 0.3]
    return max(trials, key=lambda t: t.regularity - 0.5 * t.is_prose(), default=None)


def read_delimited(file: TextFile, trial: Trial | None, notes: list[str]) -> Grid:
    """Read a table in the dialect found, or with no dialect as one quoted column."""
    return Grid(file.path.name, checked_rows(file, trial or Trial(Dialect(NO_SEPARATOR)), notes))


def checked_rows(file: TextFile, trial: Trial, notes: list[str]) -> Iterator[Row]:
    """Yield the rows, never letting a stray quote mark swallow the ones after it."""
    dialect, width = trial.dialect, trial.width
    known = {
        (column, cell.strip())
        for row in trial.rows
        for column, cell in enumerate(row)
        if 0 < len(cell.strip()) < 100
    }

    def is_row(line: str) -> bool:
        cells = line.split(dialect.separator)
        if len(cells) != width:
            return False
        return any((column, cell.strip()) in known for column, cell in enumerate(cells))

    records, strays, examples = Records(file, dialect), 0, []
    for number, record in enumerate(records, 1):
        cells = record.cells
        if len(record.lines) > 1 and all(is_row(line) for line in record.lines if line.strip()):
            records.keep_first_line()
            cells = None
        if cells is None:
            cells = record.literal(dialect)
            if len(cells) != width:
                raise GraphtextError(
                    f"{file.path.name}, line {record.line}: a quote mark is not closed, in "
                    f"{quoted(record.lines[0].strip(), 60)}. Close it, and write each quote "
                    f"mark inside a quoted cell twice ({dialect.quote * 2})."
                )
            strays += 1
            examples += [str(record.line)] * (strays <= 5)
        yield Row(number, cells)
    if strays:
        notes.append(
            f"{file.path.name} has {counted(strays, 'line')} with a quote mark that does not "
            f"enclose a cell, kept as text (see line {listed(examples)})."
        )
