"""Rows of text cells, which every format is read into, and helpers to show cells in messages."""

import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any, NamedTuple

from ..core.printing import printable

NUMBER = re.compile(r"[-+]?(?:\d+(?:[.,]\d+)*|\.\d+)(?:[eE][-+]?\d+)?%?")
DATE = re.compile(r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}(?:[ T].{0,25})?")
SURROGATE = re.compile("[\ud800-\udfff]")


class Row(NamedTuple):
    number: int  # from 1, as a spreadsheet or an editor counts
    cells: list[str]

    @property
    def filled(self) -> int:
        """The number of cells that are not blank."""
        return sum(1 for cell in self.cells if cell.strip())


@dataclass(frozen=True)
class Grid:
    """The cells of a file as text, which the reader of a format returns.

    Args:
        name: What messages call the file.
        rows: Each row's number and cells. It is read once, so a generator keeps memory bounded.
        header: The column names, if the format stores them apart from the rows. Every row is then
            a document, with one cell for each name. With None, `rows` is searched for a title
            and a header, as a CSV file is.
        unit: What the rows' numbers count, for messages: "row", "line" or another word.

    Examples:
        >>> from graphtext.corpus.cells import Grid, Row
        >>> rows = [Row(1, ["I was charged twice", "billing"])]
        >>> Grid("tickets.log", iter(rows), header=["text", "label"], unit="line").header
        ['text', 'label']
    """

    name: str
    rows: Iterator[Row]
    header: list[str] | None = None
    unit: str = "row"


def cell_text(value: Any) -> str:
    """Return a value as a spreadsheet shows it: "1" for 1.0, and "" for None or NaN."""
    match value:
        case str():
            return value if value.isascii() else SURROGATE.sub("\ufffd", value)
        case None:
            return ""
        case bool():
            return str(value).lower()
        case float() if math.isnan(value):
            return ""
        case float():
            return str(int(value)) if value.is_integer() and abs(value) < 1e18 else f"{value:.15g}"
        case Decimal():
            return f"{value.normalize():f}"
        case datetime():
            return value.isoformat(" ").removesuffix(" 00:00:00")
        case date() | time():
            return value.isoformat()
        case bytes():
            return value.decode(errors="backslashreplace")
        case list() | dict():
            return cell_text(json.dumps(value, ensure_ascii=False, default=str))
    return str(value)


def is_number_or_date(cell: str) -> bool:
    return len(cell) < 50 and bool(NUMBER.fullmatch(cell) or DATE.fullmatch(cell))


def quoted(text: str, width: int = 40) -> str:
    """Return a user's value for a message: short, printable and in quote marks."""
    return f"'{printable(text[:width])}{'...' if len(text) > width else ''}'"


def listed(items: Iterable[str], limit: int = 5) -> str:
    """Join items for a message: "a, b and 3 more"."""
    items = list(items)
    rest = f" and {len(items) - limit:,} more" if len(items) > limit else ""
    return ", ".join(items[:limit]) + rest


def listed_rows(origins: Sequence[str], limit: int = 20) -> str:
    """Join the origins of rows for a message, naming a file once: "a.csv, row 3, row 9"."""
    shown, previous = [], None
    for origin in origins:
        file, comma, row = origin.rpartition(", ")
        shown.append(row if comma and file == previous else origin)
        previous = file
    return listed(shown, limit)


def counted(count: int, noun: str) -> str:
    """Return "1 row" or "1,200 rows"."""
    plural = f"{noun}es" if noun.endswith("s") else f"{noun}s"
    return f"{count:,} {noun if count == 1 else plural}"
