"""Recognising several labels in one cell: a list in brackets, or names with a separator."""

import ast
import json
import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from enum import IntEnum

from ..cells import cell_text
from .spelling import BRACKETED_LIST, label_key

SEPARATORS = ("|", ";", "；", "#", "\n", "、", ",", "，")  # the least likely inside a name first
MAX_NAME_LENGTH = 500  # anything longer is prose, not a label
QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""", re.S)
NUMPY_SCALAR = re.compile(rf"np\.\w+\(({QUOTED.pattern}|[-\d.]+)\)")
NUMBERS = re.compile(r"[-\d.\s]+")
ONE_COMMA = re.compile(r"[-+]?(\d+),(\d+)")
ROUND_FRACTION = re.compile(r"0+|[27]?50*")


class Evidence(IntEnum):
    NONE, SOME, CERTAIN = range(3)


def parse_list(cell: str, among_lists: bool = False) -> list[str] | None:
    """Return the items of a list as JSON, Python or NumPy writes it, or None for another cell.

    `[urgent]` is a class's name, unless `among_lists` says that other cells are lists. Raises
    ValueError for a list of anything but names and numbers.
    """
    if cell in ("[]", "()", "{}", "set()"):
        return [] if among_lists or cell == "[]" else None
    cell = NUMPY_SCALAR.sub(r"\1", cell) if cell[:1] in "[({" else cell
    inner, brackets = cell[1:-1].strip(), cell[:1] + cell[-1:]
    has_one_item = inner.isdecimal() or bool(QUOTED.fullmatch(inner.rstrip(",")))
    is_list = (among_lists or has_one_item) if brackets in ("[]", "()", "{}") else False
    if brackets != "[]" and inner.isdecimal():
        is_list &= among_lists
    if not (is_list or BRACKETED_LIST.fullmatch(cell)):
        return None
    items = _items(inner)
    if any(isinstance(item, list | tuple | set | dict) for item in items):
        raise ValueError(cell)
    return [name for item in items if (name := cell_text(item).strip())]


def _items(inner: str) -> list[object]:
    with suppress(ValueError, RecursionError):
        return list(json.loads(f"[{inner}]"))
    if NUMBERS.fullmatch(inner):  # NumPy writes no commas
        return [float(number) for number in inner.split()]
    if not QUOTED.sub("", inner).strip():
        inner = ",".join(QUOTED.findall(inner))
    failures = (ValueError, TypeError, SyntaxError, RecursionError, MemoryError)
    with suppress(*failures), warnings.catch_warnings(action="ignore"):
        return list(ast.literal_eval(f"[{inner}]"))
    if inner[:1] in "'\"[{":
        raise ValueError(inner)
    return list(inner.split(","))


def parts_of(cell: str, separator: str) -> list[str]:
    return [part for piece in cell.split(separator) if (part := piece.strip())]


def evidence_for(separator: str, cells: Iterable[str], names: Collection[str] = ()) -> Evidence:
    """Judge whether `separator` separates labels. `names` are known to be single labels.

    'Health, beauty' is one class. There is some evidence when a cell's parts also occur apart.
    That is true of paths too, such as 'Hardware|Printer', so it is certain only when a later part
    of such a cell comes first in another, or stands alone.
    """
    split = {cell: [*map(label_key, parts_of(cell, separator))] for cell in set(cells)}
    several = {cell: parts for cell, parts in split.items() if len(set(parts)) > 1}
    several = {c: parts for c, parts in several.items() if max(map(len, parts)) < MAX_NAME_LENGTH}
    if not several:
        return Evidence.NONE
    sequences = [*filter(None, split.values()), *([label_key(name)] for name in names)]
    combinations, first_parts = set(map(frozenset, sequences)), {parts[0] for parts in sequences}
    uses = Counter(part for combination in combinations for part in combination)
    likely_lists = [
        parts
        for cell, parts in several.items()
        if all(uses[part] > 1 for part in parts)
        or (", " not in cell and any(frozenset([part]) in combinations for part in parts))
    ]
    if not likely_lists:
        return Evidence.NONE
    changes_position = any(part in first_parts for parts in likely_lists for part in parts[1:])
    return Evidence.CERTAIN if changes_position and not _may_be_decimals(several) else Evidence.SOME


def holds_lists(cells: Collection[str]) -> bool:
    """Return whether the cells are lists of labels: their parts repeat, even if no cell does."""

    def repeat(separator: str) -> bool:
        parts = (part.strip("[]'\" ") for cell in cells for part in parts_of(cell, separator))
        uses = Counter(parts)
        return uses.total() > max(len(cells), 2 * len(uses))

    return any(map(repeat, SEPARATORS))


def _may_be_decimals(cells: Iterable[str]) -> bool:
    """Return whether cells such as `2,5` may be numbers. Three or more ascending pairs are not."""
    pairs = [pair.groups() for cell in cells if (pair := ONE_COMMA.fullmatch(cell))]
    if len(pairs) < len(list(cells)):
        return False
    if all(ROUND_FRACTION.fullmatch(fraction) for _, fraction in pairs):
        return True
    return len(pairs) < 3 or any(float(whole) >= float(fraction) for whole, fraction in pairs)
