"""CSV and TSV, where prose brings its own commas, quote marks and line breaks."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

from graphtext.core.errors import GraphtextError
from graphtext.corpus import limits
from graphtext.corpus.cells import Grid, Row, counted, listed, quoted, sample_of
from graphtext.corpus.formats.base import InputFile
from graphtext.corpus.formats.decoding import TextFile
from graphtext.corpus.names import ANY_LABEL_NAME, ANY_TEXT_NAME, name_key, named_columns

SEPARATORS = "\t;|,"  # rarest in prose first, which settles a tie
SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|"}
NO_SEPARATOR = "\ud800"  # no decoded text holds it
DECLARATION = re.compile(r'"?sep=([^"\r\n])"?[,;\t ]*\s*', re.IGNORECASE)
TABLE_SUFFIXES = (".csv", ".tsv")
DIGITS = re.compile(r"\d+")
SAMPLE_ROWS = 300
MOST_VALUES = 50_000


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


@dataclass
class DialectTrial:
    """How the start of a file reads in one dialect."""

    dialect: Dialect
    rows: list[list[str]] = field(default_factory=list)
    failures: int = 0

    @classmethod
    def of(cls, file: TextFile, dialect: Dialect) -> "DialectTrial":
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
        failed = self.failures / max(len(self.rows), 1)
        return self.regularity - failed, not self.leaves_quotes()

    def leaves_quotes(self) -> bool:
        wrapped = [cell.strip() for row in self.rows for cell in row if is_wrapped(cell)]
        doubled = any(cell[0] * 2 in cell[1:-1] for cell in wrapped)
        return doubled or 2 * len(wrapped) > len(self.rows)

    def unwraps(self, other: "DialectTrial") -> bool:
        """Say whether cells are enclosed in this quote mark, which `other` took for text."""
        return self.regularity > other.regularity or other.leaves_quotes()

    def has_header(self, names: set[str]) -> bool:
        """Say whether an early row has a known header, and not just as the start of a sentence."""
        rows = [row for row in self.rows[:30] if len(row) > 1]
        if self.is_prose():
            rows = list(filter(is_terse, rows[:1])) if self.regularity >= 0.5 else []
        return any(name_key(cell) in names for row in rows for cell in row)

    def is_plain_table(self) -> bool:
        """Say whether this cannot be a list of sentences that happen to hold the separator."""
        strict = self.regularity > 0.95 and len(self.rows) > 4 and is_terse(self.rows[0])
        return strict or not self.is_prose()

    def is_prose(self) -> bool:
        """Say whether the separators are punctuation, which a space follows."""
        later = [cell for row in self.rows for cell in row[1:] if cell]
        spaced = self.dialect.spaced or 2 * sum(cell[0] == " " for cell in later) > len(later)
        return self.dialect.separator in ",;" and spaced


def is_terse(row: list[str]) -> bool:
    return all(len(cell.split()) <= 2 for cell in row)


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
        csv.field_size_limit(max(csv.field_size_limit(), 4 * limits.MAX_CHARACTERS))
        self.dialect = dialect
        self.source = file.lines()
        self.returned: deque[str] = deque()
        self.taken: list[str] = []
        self.characters = 0  # in `taken`
        self.rereads = 0  # lines that may yet be read again, which keeps the time linear
        self.padding = re.compile(
            rf"(?<={dialect.quote}) ++(?={re.escape(dialect.separator)}|\s*$)"
        )

    @property
    def overran(self) -> bool:
        return self.characters > 2 * limits.MAX_CHARACTERS

    def feed(self) -> Iterator[str]:
        while not (self.taken and (self.overran or self.rereads < 0)):
            if self.returned:
                line = self.returned.popleft()
            elif line := next(self.source, ""):
                self.rereads += 10
            else:
                return
            self.taken.append(line)
            self.characters += len(line)
            yield line

    def keep_first_line(self) -> None:
        """Have the latest record's other lines read again, as records of their own."""
        self.returned.extendleft(reversed(self.taken[1:]))
        self.rereads -= len(self.taken) - 1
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
            self.taken, self.characters = [], 0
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


def read(file: InputFile) -> Grid | None:
    numbered = any(name.isdecimal() and name != "1" for name in named_columns(file.options))
    several_columns = file.labelled or numbered
    trial = find_dialect(file.text, file.options.separator, file.expected, several_columns)
    is_table = trial is not None or file.path.suffix.lower() in TABLE_SUFFIXES
    return read_delimited(file.text, trial, file.notes) if is_table else None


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


def best_style(file: TextFile, separator: str) -> DialectTrial:
    """Return the usual way of quoting, unless another reads the whole sample better."""
    usual = DialectTrial.of(file, Dialect(separator))
    if usual.width == 1 or usual.fit() == (1, True):
        return usual
    opens_single = any(cell.lstrip().startswith("'") for row in usual.rows for cell in row)
    trials = (
        DialectTrial.of(file, Dialect(separator, quote, escape, spaced))
        for quote in ("\"'" if opens_single else '"')
        for escape, spaced in ((None, False), (None, True), ("\\", False))
    )
    rivals = [
        trial
        for trial in trials
        if not trial.failures and (trial.dialect.quote == '"' or trial.unwraps(usual))
    ]
    return max([usual, *rivals], key=DialectTrial.fit)


def find_dialect(
    file: TextFile, separator: str | None, expected: set[str], several_columns: bool
) -> DialectTrial | None:
    """Return the dialect in which the file is a table, or None if it has one column.

    `several_columns` says that one column would be of no use, so weaker evidence will do.
    """
    if separator := given_separator(file, separator):
        return best_style(file, separator)
    names = ANY_TEXT_NAME | ANY_LABEL_NAME | expected
    trials = [best_style(file, separator) for separator in SEPARATORS]
    trials = [trial for trial in trials if trial.width > 1]
    if headed := [trial for trial in trials if trial.has_header(names)]:
        return max(headed, key=lambda trial: trial.regularity)
    if several_columns:
        trials = [t for t in trials if t.regularity >= (0.7 if t.is_prose() else 0.3)]
    elif any(len(row) == 1 and name_key(row[0]) in names for t in trials for row in t.rows[:3]):
        return None
    elif file.path.suffix.lower() in TABLE_SUFFIXES:
        trials = [t for t in trials if t.regularity >= 0.5 and t.is_plain_table()]
    else:
        trials = [t for t in trials if t.regularity >= 0.9 and t.dialect.separator == "\t"]
    return max(trials, key=lambda t: t.regularity - 0.5 * t.is_prose(), default=None)


def read_delimited(file: TextFile, trial: DialectTrial | None, notes: list[str]) -> Grid:
    """Read a table in the dialect found, or with no dialect as one quoted column."""
    trial = trial or DialectTrial(Dialect(NO_SEPARATOR))
    return Grid(file.path.name, checked_rows(file, trial, notes))


class SeenValues:
    """The short values of each column, by which a line is known to be a row."""

    def __init__(self, trial: DialectTrial) -> None:
        self.dialect, self.width, self.spaced = trial.dialect, trial.width, trial.is_prose()
        self.values: set[tuple[int, str]] = set()
        for row in trial.rows:
            self.add(row)

    @staticmethod
    def marks(cells: list[str]) -> Iterator[tuple[int, str]]:
        for column, cell in enumerate(cells):
            if len(cell) < 60 and (value := cell.strip()):
                # Ids come first and never repeat, but their shape does.
                yield column, value if column else DIGITS.sub("0", value)

    def add(self, cells: list[str]) -> None:
        if len(self.values) < MOST_VALUES:
            self.values.update(self.marks(cells))

    def fits(self, cells: list[str]) -> bool:
        """Say whether a line's cells are as many as a row's, and not a sentence cut at commas."""
        in_prose = not self.spaced and DialectTrial(self.dialect, [cells]).is_prose()
        return len(cells) == self.width and not in_prose

    def are_rows(self, lines: list[str]) -> bool:
        """Say whether the lines of one quoted cell would each be a row of the table."""
        rows = [line.rstrip("\r\n").split(self.dialect.separator) for line in lines if line.strip()]
        if self.width == 1 or not all(map(self.fits, rows)):
            return False
        return 2 * sum(not self.values.isdisjoint(self.marks(row)) for row in rows) > len(rows)


def checked_rows(file: TextFile, trial: DialectTrial, notes: list[str]) -> Iterator[Row]:
    """Yield the rows, never letting a stray quote mark swallow the ones after it."""
    dialect, seen = trial.dialect, SeenValues(trial)
    records, strays, examples = Records(file, dialect), 0, []
    for number, record in enumerate(records, 1):
        cells = record.cells
        if len(record.lines) > 1 and seen.are_rows(record.lines):
            records.keep_first_line()
            cells = None
        if cells is None:
            cells = record.literal(dialect)
            if not seen.fits(cells):
                reach = f" within the limit of {limits.MAX_CHARACTERS:,} characters"
                raise GraphtextError(
                    f"{file.path.name}, line {record.line}: a quote mark is not closed"
                    f"{reach if records.overran else ''}: {quoted(record.lines[0].strip(), 60)}. "
                    f"Close it, and double each one inside a quoted cell ({dialect.quote * 2})."
                )
            strays += 1
            examples += [str(record.line)] * (strays <= 5)
        seen.add(cells)
        yield Row(number, cells)
    if strays:
        notes.append(
            f"{file.path.name} has {counted(strays, 'line')} with a quote mark that does not "
            f"enclose a cell, kept as text (see line {listed(examples)})."
        )
