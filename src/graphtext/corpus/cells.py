"""Rows of cells, which every tabular format is read into, and single cells as text."""

import json
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any, NamedTuple

from ..core.printing import printable

NUMBER = re.compile(r"[-+]?(?:\d+(?:[.,]\d+)*|\.\d+)(?:[eE][-+]?\d+)?%?")
DATE = re.compile(r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}(?:[ T].{0,25})?")
SURROGATE = re.compile("[\ud800-\udfff]")


class Row(NamedTuple):
    number: int  # as a spreadsheet or an editor counts
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(1 for cell in self.cells if cell.strip())


@dataclass(frozen=True)
class Grid:
    """Every row of a file, titles and headers included unless the format keeps them apart."""

    name: str
    rows: Iterator[Row]
    header: list[str] | None = None
    unit: str = "row"


def sample_of(rows: Iterable[Row], count: int, characters: int = 1_000_000) -> list[Row]:
    """Take rows until there are `count`, or a handful that hold `characters` between them."""
    sample: list[Row] = []
    for row in rows:
        sample.append(row)
        characters -= sum(map(len, row.cells)) + len(row.cells)
        if len(sample) >= count or (characters <= 0 and len(sample) >= 5):
            break
    return sample


def cell_text(value: Any) -> str:
    """Return a typed value as a person sees it: 1 for 1.0, and nothing for null or NaN."""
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


def is_figure(cell: str) -> bool:
    """Say whether a cell is a number or a date, and so neither prose nor a header."""
    return len(cell) < 50 and bool(NUMBER.fullmatch(cell) or DATE.fullmatch(cell))


def quoted(text: str, width: int = 40) -> str:
    """Return a user's value for a message: short, printable and in quote marks."""
    return f"'{printable(text[:width])}{'...' if len(text) > width else ''}'"


def listed(items: Iterable[str], most: int = 5) -> str:
    items = list(items)
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + rest


def counted(count: int, noun: str) -> str:
    plural = f"{noun}es" if noun.endswith("s") else f"{noun}s"
    return f"{count:,} {noun if count == 1 else plural}"
