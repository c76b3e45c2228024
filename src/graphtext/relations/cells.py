"""Reading a cell as an id, a category, a number or a date, however a spreadsheet spelled it."""

import re
from collections.abc import Sequence
from functools import cached_property
from unicodedata import normalize

import numpy as np

WHOLE_NUMBER = re.compile(r"0*(\d+?)(?:\.0+)?")
MISSING = {"", "-", "--", "?", "n/a", "#n/a", "na", "nan", "nat", "null", "<na>"}
AROUND_NUMBER = re.compile(r"[\s'’$€£¥%]")  # units, and the spaces that group digits
NUMBER = re.compile(r"[-+]?(\d[\d.,]*|[.,]\d+)(e[-+]?\d+)?")
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*")  # such as 1,250: a count, or 1¼?
AMBIGUOUS = -2


def value_key(cell: str) -> str:
    """Ignore letter case, spacing, a final full stop, and the zeros in 007 or 7.0."""
    key = " ".join(normalize("NFKC", cell).casefold().split()).removesuffix(".") or cell.strip()
    return whole[1] if (whole := WHOLE_NUMBER.fullmatch(key)) else key


def decimal_mark(cells: Sequence[str], default: str = ".") -> str:
    """Return the decimal mark that the first unambiguous number shows, or else `default`."""
    for cell in map(_bare, cells):
        if NUMBER.fullmatch(cell) and (marks := re.findall("[.,]", cell)):
            if not GROUPED.fullmatch(cell):
                if marks.count(marks[-1]) == 1:
                    return str(marks[-1])
            elif len(marks) > 1:
                return "." if marks[0] == "," else ","
    return default


def parse_numbers(cells: Sequence[str], mark: str) -> np.ndarray:
    """Return each cell's number, or NaN if it has none. `mark` is the decimal mark."""
    grouping = "," if mark == "." else "."

    def parse(cell: str) -> float:
        cell = _bare(cell)
        whole, _, fraction = cell.partition(mark)
        if not NUMBER.fullmatch(cell) or (grouping in whole and not GROUPED.fullmatch(whole)):
            return np.nan
        try:
            return float(whole.replace(grouping, "") + (f".{fraction}" if fraction else ""))
        except ValueError:
            return np.nan

    parsed = {cell: parse(cell) for cell in set(cells)}
    numbers = np.array([parsed[cell] for cell in cells], float)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _bare(cell: str) -> str:
    return AROUND_NUMBER.sub("", normalize("NFKC", cell)).lower().replace("−", "-")


class IdIndex:
    """Finds a row by its id: as it is spelled, or else by `value_key` if only one row has that."""

    def __init__(self, ids: Sequence[str]) -> None:
        self._rows = {id_: row for row, id_ in enumerate(ids) if id_}

    def exactly(self, ids: Sequence[str]) -> np.ndarray:
        """Return each id's row, or -1."""
        return np.array([self._rows.get(id_, -1) for id_ in ids], np.int32)

    def find(self, ids: Sequence[str]) -> np.ndarray:
        """Return each id's row, or -1."""
        rows = self.exactly(ids)
        for at in np.flatnonzero(rows < 0).tolist():
            rows[at] = self._rows_by_key.get(value_key(ids[at]), -1)
        return rows.clip(min=-1)

    @cached_property
    def _rows_by_key(self) -> dict[str, int]:
        rows: dict[str, int] = {}
        for id_, row in self._rows.items():
            key = value_key(id_)
            rows[key] = AMBIGUOUS if key in rows else row
        return rows
