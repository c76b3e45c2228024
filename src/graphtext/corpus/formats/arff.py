"""Weka's ARFF, with dense or sparse rows. SciPy's reader takes no string attributes."""

import re
from collections.abc import Iterator

from ...core.errors import GraphtextError
from ..cells import Grid, Row, counted, quoted
from .base import InputFile

QUOTED = r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+\""""
ATTRIBUTE = re.compile(rf"@attribute\s+({QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
VALUE = rf"""\s*+({QUOTED}|(?!['"])[^,%]*+)\s*+(?:(,)|%.*|$)"""
DENSE, SPARSE = re.compile(VALUE), re.compile(rf"\s*+(\d{{1,9}})\s{VALUE}")
WEIGHT = re.compile(r",\s*\{[\d.]+\}$")
ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


def read(file: InputFile) -> Grid | None:
    if file.suffix != ".arff" and not re.match(r"%|@relation\s", file.head, re.IGNORECASE):
        return None
    stripped = enumerate(map(str.strip, file.text.lines()), 1)
    lines = ((number, line) for number, line in stripped if line and line[0] != "%")
    if not next(lines, (0, ""))[1].lower().startswith("@relation") and file.suffix != ".arff":
        return None
    name, header, defaults = file.path.name, [], []
    for _, line in lines:
        if not (found := ATTRIBUTE.match(line)):
            break
        header.append(_unquote(found[1]).strip("@"))  # Weka names a folder's class @@class@@
        # A sparse row leaves out zeros, and a nominal attribute's zero is its first value.
        first = DENSE.match(found[2].rstrip("}"), 1) if found[2].startswith("{") else None
        is_number = found[2].lower().startswith(("numeric", "real", "integer"))
        defaults.append(_unquote(first[1]) if first else "0" if is_number else "")
    if not header or not line.lower().startswith("@data"):
        raise GraphtextError(
            f"{name} is not ARFF that can be read. It needs a @relation line, a line for each "
            "@attribute, and then @data."
        )

    def rows() -> Iterator[Row]:
        for number, line in lines:
            cells = _parse_row(WEIGHT.sub("", line), defaults)
            if cells is None or len(cells) != len(header):
                raise GraphtextError(
                    f"{name}, line {number} does not fit the {counted(len(header), 'attribute')}: "
                    f"{quoted(line, 60)}. Put quote marks around each text, and write \\' in it."
                )
            yield Row(number, cells)

    return Grid(name, rows(), header, "line")


def _parse_row(line: str, defaults: list[str]) -> list[str] | None:
    """Return a row's cells, or None if it is malformed."""
    is_sparse = line.startswith("{") and line.endswith("}")
    cells, at = [], 0
    if is_sparse:
        line, cells = line[1:-1].strip(), defaults.copy()
    while line:
        found = (SPARSE if is_sparse else DENSE).match(line, at)
        if not found or (is_sparse and int(found[1]) >= len(cells)):
            return None
        *_, value, comma = found.groups()
        if is_sparse:
            cells[int(found[1])] = _unquote(value)
        else:
            cells.append(_unquote(value))
        if not comma:
            break
        at = found.end()
    return cells


def _unquote(value: str) -> str:
    if not value.startswith(("'", '"')):
        return "" if value.strip() == "?" else value.strip()
    return re.sub(r"\\(.)", lambda escape: ESCAPES.get(escape[1], escape[1]), value[1:-1])
