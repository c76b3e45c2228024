"""A column as a graph: each of its values is a node, and a row is joined to the value it has."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from scipy.sparse import csr_array

from ..core.errors import GraphtextError
from ..corpus.cells import DATE, quoted
from ..corpus.columns.names import name_key
from .cells import MISSING, decimal_mark, parse_numbers, value_key

Kind = Literal["number", "date", "category", "entity"]

MAX_CATEGORIES = 50  # a column with more values is called an entity
MIN_PARSED = 0.95  # of the filled cells, for a column to be of numbers or of dates
ID_HEADER = re.compile(r"\b(id|code|zip|postcode|sku)$")
SERIAL = re.compile(r"\d{5}(\.\d+)?")  # a date, as Excel counts it
NAMED_MONTH = re.compile(
    r"(\d\d?[-/ ][^\W\d]{3,9}\.?[-/ ]|[^\W\d]{3,9}\.? \d\d?,? )\d\d(\d\d)?\b.*"
)


@dataclass(frozen=True)
class Column:
    """How to read a column's cells. `format` is a number's decimal mark, or a date's format."""

    name: str
    kind: Kind
    format: str | None = None

    @property
    def is_numeric(self) -> bool:
        return self.kind in ("number", "date")

    @classmethod
    def of(cls, name: str, cells: Sequence[str], origins: Sequence[str], date: str | None) -> Self:
        """Tell the kind of column from its cells. `date` is the user's `--date-format`."""
        filled = [at for at, cell in enumerate(cells) if cell.strip().casefold() not in MISSING]
        values = [cells[at] for at in filled]
        if values and not ID_HEADER.search(name_key(re.sub("(?<=[a-z])(?=[A-Z])", " ", name))):
            mark = decimal_mark(values)
            if np.mean(~np.isnan(parse_numbers(values, mark))) >= MIN_PARSED:
                return cls(name, "number", mark)
            if len(dated := _dated(cells)) >= MIN_PARSED * len(values):
                from ..corpus.columns.dates import read_dates

                places = [origins[at] for at in dated]
                return cls(name, "date", read_dates([cells[at] for at in dated], places, date)[0])
        is_entity = len(set(map(value_key, set(values)))) > MAX_CATEGORIES
        return cls(name, "entity" if is_entity else "category")

    def read(self, cells: Sequence[str]) -> np.ndarray:
        """Return numbers, with NaN for a cell that has none, or else keys, with "" for none."""
        if self.kind == "number":
            return parse_numbers(cells, decimal_mark(cells, self.format or "."))
        if self.kind == "date":
            return self._seconds(cells)
        keys = {cell: value_key(cell) for cell in set(cells)}
        return np.array([keys[cell] for cell in cells], object)

    def unread_note(self, cells: Sequence[str], read: np.ndarray) -> list[str]:
        """Return a sentence if `read` found no number or date in some of the filled `cells`."""
        unread = np.flatnonzero(np.isnan(read)).tolist() if self.is_numeric else []
        if all(cells[at].strip().casefold() in MISSING for at in unread):
            return []
        return [
            f"Some cells of the column {quoted(self.name)} hold no {self.kind}, so count as empty."
        ]

    def _seconds(self, cells: Sequence[str]) -> np.ndarray:
        seconds = np.full(len(cells), np.nan)
        if dated := _dated(cells) or [at for at, c in enumerate(cells) if SERIAL.fullmatch(c)]:
            from ..corpus.columns.dates import parse_dates

            written, places = (
                [cells[at] for at in dated],
                [f"The column {quoted(self.name)}"] * len(dated),
            )
            try:
                dates = parse_dates(written, places, self.format)
            except GraphtextError:  # these dates are written in another way than the corpus's
                dates = parse_dates(written, places, None)
            seconds[dated] = dates.to_numpy().astype("datetime64[s]").astype(float)
        return seconds


def _dated(cells: Sequence[str]) -> list[int]:
    stripped = map(str.strip, cells)
    return [
        at for at, cell in enumerate(stripped) if DATE.fullmatch(cell) or NAMED_MONTH.match(cell)
    ]


@dataclass(frozen=True)
class ColumnGraph:
    """A column of a corpus. It stores one edge a row, however many rows share a value."""

    column: Column
    values: list[Any]  # sorted: numbers, seconds since 1970, or the keys of categories
    codes: np.ndarray  # [rows]: positions in `values`, or -1 for an empty cell

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def kind(self) -> str:
        return self.column.kind

    @classmethod
    def of(cls, column: Column, cells: Sequence[str]) -> Self:
        read = column.read(cells)
        is_filled = ~np.isnan(read) if column.is_numeric else read != ""
        codes = np.full(len(cells), -1, np.int32)
        values, codes[is_filled] = np.unique(read[is_filled], return_inverse=True)
        return cls(column, values.tolist(), codes)

    def incidence(self, rows: np.ndarray) -> csr_array:
        """Return the edges of these rows, [rows, values]."""
        codes = self.codes[rows]
        filled = np.flatnonzero(codes >= 0)
        edges = np.ones(len(filled), np.float32), (filled, codes[filled])
        return csr_array(edges, shape=(len(rows), len(self.values)))

    def among(self, rows: np.ndarray) -> tuple[csr_array, list[Any]]:
        """Return `incidence` without the values that none of these rows has, and the others."""
        edges = self.incidence(rows)
        seen = np.unique(edges.indices)
        return edges[:, seen], [self.values[code] for code in seen.tolist()]

    def summary(self) -> dict[str, int]:
        return {"values": len(self.values), "rows": int((self.codes >= 0).sum())}

    def preview(self) -> dict[str, Any]:
        sizes = np.bincount(self.codes[self.codes >= 0], minlength=len(self.values))
        top = np.argsort(-sizes, kind="stable")[:50]
        return {"value": [self.values[code] for code in top], "rows": sizes[top]}
