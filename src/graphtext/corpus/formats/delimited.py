"""CSV and TSV: choosing the dialect, and reporting quote marks that may have changed the rows.

A valid file is read exactly as `csv` reads it. The separator is the one that the user or a `sep=`
line gives, or the one in a known header, or else the one that gives the most regular rows.
`csv.Sniffer` is not used, because it fails on a title row and on ordinary prose.
"""

import re
from collections.abc import Iterator
from functools import cache
from itertools import count, product
from statistics import mode

from ...core.errors import GraphtextError
from ..cells import Grid, Row, counted, listed, quoted
from ..columns.header import MAX_TITLE_ROWS
from ..columns.names import ANY_LABEL_NAME, ANY_TEXT_NAME, name_key, named_columns
from .base import InputFile
from .csv_records import SEPARATOR_LINE, Dialect, Record, read_records, records_by_line
from .decoding import TextFile

SEPARATORS = "\t;|,"  # rarest in prose first, which settles a tie
SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|"}
NO_SEPARATOR = "\ud800"  # for a single column: no decoded text holds it
TABLE_SUFFIXES = (".csv", ".tsv")
IN_QUOTES = re.compile(r"""\s*+(["']).*\1\s*""", re.DOTALL)
SAMPLE_ROWS, SAMPLE_CHARACTERS = 300, 200_000


class Sample:
    """The first rows of a file, read in one dialect.

    Attributes:
        width: The commonest number of cells, among rows with more than one.
        regularity: The share of rows that have that width.
        is_prose: Whether the separator looks like punctuation, with a space after it.
        starts_short: Whether the first row's cells are as short as a header's.
    """

    def __init__(self, file: TextFile, dialect: Dialect) -> None:
        self.dialect = dialect
        self.records: list[Record] = []
        size = 0
        for record in read_records(file, dialect):
            if "".join(record.cells).strip():
                self.records.append(record)
                size += sum(map(len, record.lines))
            if len(self.records) >= (5 if size > SAMPLE_CHARACTERS else SAMPLE_ROWS):
                break
        self.rows = [record.cells for record in self.records]
        widths = sorted(map(len, self.rows))
        self.width = mode([width for width in widths if width > 1] or [1])
        self.regularity = widths.count(self.width) / max(len(widths), 1)
        self.is_prose = _is_prose(self.rows, dialect)
        self.starts_short = all(len(cell.split()) <= 2 for row in self.rows[:1] for cell in row)

    def is_valid(self) -> bool:
        """Return whether the dialect accounts for every quote mark, and no row is too wide."""
        return (
            all(record.is_valid(self.dialect) for record in self.records)
            and all(len(row) <= self.width for row in self.rows)
            and not all(any(map(IN_QUOTES.fullmatch, row)) for row in self.rows)
        )

    def has_header(self, names: set[str]) -> bool:
        """Return whether an early row holds one of `names`, other than as part of a sentence."""
        if self.is_prose and not (self.starts_short and self.regularity >= 0.5):
            return False
        may_have_title = self.regularity >= 0.3 and not self.is_prose
        rows = self.rows[: MAX_TITLE_ROWS if may_have_title else 1]
        return any(name_key(cell) in names for row in rows if len(row) > 1 for cell in row)

    def is_whole_row(self, line: str) -> bool:
        """Return whether a line has the table's width, and is not a sentence cut at its commas."""
        cells = line.split(self.dialect.separator)
        return len(cells) == self.width and (self.is_prose or not _is_prose([cells], self.dialect))


def read(file: InputFile) -> Grid | None:
    separator = _given_separator(file)
    sample = _find_quoting(file.text, separator) if separator else _find_separator(file)
    if sample is None:
        has_text_header = name_key(file.head.strip('"')) in ANY_TEXT_NAME | file.expected
        if file.suffix not in TABLE_SUFFIXES and not (file.is_piped and has_text_header):
            return None
        sample = Sample(file.text, Dialect(NO_SEPARATOR))
    return Grid(file.path.name, _rows(file.text, sample, file.notes))


def _given_separator(file: InputFile) -> str | None:
    given = file.options.separator
    if not given:
        declared = SEPARATOR_LINE.fullmatch(next(file.text.lines(), ""))
        return declared[1] if declared else None
    separator = SEPARATOR_NAMES.get(given.lower(), given)
    if len(separator) != 1 or separator in "\"'\\\r\n":
        raise GraphtextError(
            f"--separator {quoted(given)} cannot separate cells. Give one character other "
            "than a quote mark or a backslash, or one of: tab, comma, semicolon, pipe."
        )
    return separator


def _find_quoting(file: TextFile, separator: str) -> Sample:
    """Use standard quoting, unless another style is valid and gives more regular rows."""
    standard = Sample(file, Dialect(separator))
    if standard.width == 1 or (standard.regularity == 1 and standard.is_valid()):
        return standard
    has_single = any(cell.lstrip().startswith("'") for row in standard.rows for cell in row)
    styles = product("\"'" if has_single else '"', (None, "\\"), (False, True))  # standard first
    samples = (Sample(file, Dialect(separator, *style)) for style in styles)
    return max(filter(Sample.is_valid, samples), key=lambda s: s.regularity, default=standard)


def _find_separator(file: InputFile) -> Sample | None:
    """Return the sample in the file's dialect, or None if the file has a single column."""
    names = ANY_TEXT_NAME | ANY_LABEL_NAME | file.expected
    numbers = {name for name in named_columns(file.options) if name.isdecimal()}
    needs_columns = file.labelled or bool(numbers - {"1"})
    if not needs_columns and name_key(file.head.strip('"')) in {"text", *file.expected}:
        return None
    samples = [_find_quoting(file.text, separator) for separator in SEPARATORS]
    samples = [sample for sample in samples if sample.width > 1]
    # A valid reading wins over one that finds a header's word by cutting up quoted cells.
    flawless = [s for s in samples if s.regularity == 1 and s.starts_short and s.is_valid()]
    samples = flawless or samples
    if with_header := [sample for sample in samples if sample.has_header(names)]:
        tables = with_header
    elif needs_columns:
        tables = [s for s in samples if s.regularity >= (0.7 if s.is_prose else 0.3)]
    elif any(len(row) == 1 and name_key(row[0]) in names for s in samples for row in s.rows[:3]):
        return None  # the header of a single column
    else:
        tables = [sample for sample in samples if _is_table(sample, file)]
    return max(tables, key=lambda s: (not s.is_prose, s.regularity, s.is_valid()), default=None)


def _is_table(sample: Sample, file: InputFile) -> bool:
    """Tell a table with no known header from a list of texts that contain the separator."""
    min_rows = 5 if sample.is_prose else 2
    is_certain = sample.regularity > 0.95 and sample.starts_short and len(sample.rows) >= min_rows
    if file.suffix in TABLE_SUFFIXES:
        return is_certain or (sample.regularity >= 0.5 and not sample.is_prose)
    is_tsv = sample.dialect.separator == "\t" and sample.regularity >= 0.9
    return is_tsv or (is_certain and file.is_piped)


def _is_prose(rows: list[list[str]], dialect: Dialect) -> bool:
    """Return whether the separator is used as punctuation, with a space after it."""
    later_cells = [cell for row in rows for cell in row[1:] if cell]
    mostly_spaced = 2 * sum(cell[0] == " " for cell in later_cells) > len(later_cells)
    return dialect.separator in ",;" and (dialect.skip_spaces or mostly_spaced)


def _rows(file: TextFile, sample: Sample, notes: list[str]) -> Iterator[Row]:
    """Yield the rows, and note the lines where a quote mark may be a mistake."""
    dialect, name, numbers = sample.dialect, file.path.name, count(1)
    strays, joined = [], []

    @cache
    def file_is_valid() -> bool:
        return all(record.is_valid(dialect) for record in read_records(file, dialect))

    for record in read_records(file, dialect):
        first, lines, parts = record.line_number, record.lines, [record]
        if len(lines) > 1 and all(map(sample.is_whole_row, filter(str.strip, lines))):
            if sample.width == 1 or file_is_valid():
                joined.append(f"{first} to {first + len(lines) - 1}")
            else:  # two stray quote marks have paired up
                parts = list(records_by_line(first, lines, dialect))
        for part in parts:
            if part.has_stray_quote:
                if not sample.is_whole_row(part.lines[0]):
                    raise GraphtextError(
                        f"{name}, line {part.line_number}: a quote mark is not closed: "
                        f"{quoted(part.lines[0].strip(), 60)}. Close it, and double each one "
                        f"inside a quoted cell ({dialect.quote * 2})."
                    )
                strays.append(str(part.line_number))
            yield Row(next(numbers), part.cells)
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
