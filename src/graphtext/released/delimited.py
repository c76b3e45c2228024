"""Released pieces of the CSV reader, in terms of those that `corpus.formats.delimited` has now."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import mode

from graphtext.corpus import limits
from graphtext.corpus.cells import Grid, Row, listed, quoted
from graphtext.corpus.formats import delimited
from graphtext.corpus.formats.base import InputFile
from graphtext.corpus.formats.decoding import TextFile
from graphtext.corpus.formats.delimited import Dialect, Record, Sample, records
from graphtext.corpus.names import name_key
from graphtext.corpus.table import ReadOptions

DIGITS = re.compile(r"\d+")
MOST_VALUES = 50_000


def is_terse(row: list[str]) -> bool:
    return all(len(cell.split()) <= 2 for cell in row)


def is_wrapped(cell: str) -> bool:
    return bool(delimited.WRAPPED.fullmatch(cell))


@dataclass
class Trial:
    dialect: Dialect
    rows: list[list[str]] = field(default_factory=list)
    failures: int = 0

    @classmethod
    def of(cls, file: TextFile, dialect: Dialect) -> "Trial":
        sample = Sample(file, dialect)
        return cls(dialect, sample.rows, sample.failures)

    def attempt(self, file: TextFile) -> Iterator[Row]:
        for record in records(file, self.dialect):
            self.failures += record.cells is None
            if (row := Row(record.line, record.cells or record.literal(self.dialect))).filled:
                yield row

    @property
    def width(self) -> int:
        return mode(sorted(len(row) for row in self.rows if len(row) > 1) or [1])

    @property
    def regularity(self) -> float:
        return list(map(len, self.rows)).count(self.width) / max(len(self.rows), 1)

    def fit(self) -> tuple[float, bool]:
        return self.regularity - self.failures / max(len(self.rows), 1), not self.leaves_quotes()

    def leaves_quotes(self) -> bool:
        return 2 * sum(is_wrapped(cell) for row in self.rows for cell in row) > len(self.rows)

    def unwraps(self, other: "Trial") -> bool:
        return self.regularity > other.regularity or other.leaves_quotes()

    def has_header(self, names: set[str]) -> bool:
        rows = [row for row in self.rows[:30] if len(row) > 1]
        rows = list(filter(is_terse, rows[:1])) if self.is_prose() else rows
        return any(name_key(cell) in names for row in rows for cell in row)

    def is_plain_table(self) -> bool:
        strict = self.regularity > 0.95 and len(self.rows) > 4 and is_terse(self.rows[0])
        return strict or not self.is_prose()

    def is_prose(self) -> bool:
        return delimited.is_prose(self.rows, self.dialect)


class Records:
    def __init__(self, file: TextFile, dialect: Dialect) -> None:
        self.file, self.dialect = file, dialect
        self.taken: list[str] = []
        self.is_cut = False

    @property
    def overran(self) -> bool:
        return sum(map(len, self.taken)) > 2 * limits.MAX_CHARACTERS

    def feed(self) -> Iterator[str]:
        return self.file.lines()

    def keep_first_line(self) -> None:
        self.is_cut = True

    def unpadded(self) -> list[str] | None:
        return self.dialect.cells(self.taken)

    def __iter__(self) -> Iterator[Record]:
        for record in records(self.file, self.dialect):
            self.taken, self.is_cut = record.lines, False
            yield record
            if self.is_cut:
                yield from list(record.apart(self.dialect))[1:]


class SeenValues:
    def __init__(self, trial: Trial) -> None:
        self.dialect, self.width, self.spaced = trial.dialect, trial.width, trial.is_prose()
        self.values = {mark for row in trial.rows for mark in self.marks(row)}

    @staticmethod
    def marks(cells: list[str]) -> Iterator[tuple[int, str]]:
        short = ((column, cell.strip()) for column, cell in enumerate(cells) if len(cell) < 60)
        return ((at, cell if at else DIGITS.sub("0", cell)) for at, cell in short if cell)

    def add(self, cells: list[str]) -> None:
        if len(self.values) < MOST_VALUES:
            self.values.update(self.marks(cells))

    def fits(self, cells: list[str]) -> bool:
        in_prose = not self.spaced and delimited.is_prose([cells], self.dialect)
        return len(cells) == self.width and not in_prose

    def are_rows(self, lines: list[str]) -> bool:
        rows = [line.rstrip("\r\n").split(self.dialect.separator) for line in lines if line.strip()]
        familiar = sum(not self.values.isdisjoint(self.marks(row)) for row in rows)
        return self.width > 1 and 2 * familiar > len(rows) and all(map(self.fits, rows))


def best_style(file: TextFile, separator: str) -> Trial:
    return Trial.of(file, delimited.sample_with(file, separator).dialect)


def find_dialect(
    file: TextFile, separator: str | None, expected: set[str], several_columns: bool
) -> Trial | None:
    if separator := delimited.given_separator(file, separator):
        return best_style(file, separator)
    options = ReadOptions(encoding=file.encoding)
    sample = delimited.find_separator(
        InputFile(file.path, b"", options, expected, [], several_columns)
    )
    return Trial.of(file, sample.dialect) if sample else None


def checked_rows(file: TextFile, trial: Trial, notes: list[str]) -> Iterator[Row]:
    return delimited.rows_of(file, Sample(file, trial.dialect), notes)


def read_delimited(file: TextFile, trial: Trial | None, notes: list[str]) -> Grid:
    trial = trial or Trial(Dialect(delimited.NO_SEPARATOR))
    return Grid(file.path.name, checked_rows(file, trial, notes))


def shown(grid: Grid, row: Row) -> str:
    cells = listed(quoted(cell) for cell in row.cells if cell.strip())
    return f"{grid.unit} {row.number} of {grid.name} ({cells})"


def decision(grid: Grid, row: Row, is_header: bool) -> str:
    if is_header:
        return f"Took {shown(grid, row)} as the header. If it is data, use --no-header."
    return f"Took {shown(grid, row)} as data. If it is a header, use --header."


def is_set_apart(rows: list[Row], at: int) -> bool:
    gap = at > 0 and rows[at].number > rows[at - 1].number + 1
    return gap or all(row.filled < rows[at].filled for row in rows[:at])
