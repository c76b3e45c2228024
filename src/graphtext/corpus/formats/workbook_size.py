"""Measuring a workbook's sheets from their XML, before calamine loads them.

calamine allocates every cell from a sheet's first to its last, and a copy of the text for each cell
that repeats it. So a file of a few kilobytes can take more memory than the machine has.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from xml.etree.ElementTree import Element, ParseError, iterparse
from zipfile import ZipFile

from xlsxwriter.utility import xl_cell_to_rowcol, xl_rowcol_to_cell

from ...core.errors import GraphtextError
from .. import limits
from ..cells import quoted

# A sheet may span this many cells, plus this many times those of its used rows and columns.
SPARE_CELLS, SPARE_FACTOR = 500_000, 4
TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"


@dataclass
class Extent:
    """Where a sheet's filled cells are, and how much text they hold. Positions count from 1."""

    name: str = ""
    characters: int = 0
    used_rows: int = 0
    used_columns: dict[int, int] = field(default_factory=dict)  # how many, from each position
    lowest: tuple[int, int] = (0, 0)  # row and column
    rightmost: tuple[int, int] = (0, 0)

    def add_row(self, row: int, cells: list[tuple[int, int, int]], repeats: int = 1) -> None:
        """Add a row's filled cells, each as its column, its repeats and its length."""
        if not cells:
            return
        self.used_rows += repeats
        self.used_columns.update(cell[:2] for cell in cells)
        self.characters += repeats * sum(count * length for _, count, length in cells)
        column, count, _ = max(cells)
        last = row + repeats - 1, column + count - 1
        self.lowest = max(self.lowest, last)
        if last[1] > self.rightmost[1]:
            self.rightmost = last

    def check(self, file_name: str) -> None:
        height, width = self.lowest[0], self.rightmost[1]
        used_columns = sum(self.used_columns.values())
        allowed = SPARE_CELLS + SPARE_FACTOR * self.used_rows * used_columns
        if height * width <= min(allowed, limits.MAX_SHEET_CELLS):
            return
        is_too_wide = width * self.used_rows >= height * used_columns
        row, column = self.rightmost if is_too_wide else self.lowest
        raise GraphtextError(
            f"In {file_name}, the cell {xl_rowcol_to_cell(row - 1, min(column, 10**6) - 1)} of "
            f"sheet {quoted(self.name)} stretches it to {height:,} rows and {width:,} columns, "
            "which is too many to load. Delete the cells outside the table, or save it as CSV."
        )


def check_sheets(
    archive: ZipFile, name: str, file_bytes: int, choose: Callable[[list[str]], list[str]]
) -> None:
    """Refuse an .xlsx or .ods file whose sheets would be too large to load.

    `choose` picks the sheets that will be read from an .xlsx file. An .ods file is loaded whole.
    """
    characters = 0
    for extent in (*_excel_sheets(archive, choose), *_open_document_sheets(archive)):
        extent.check(name)
        characters += extent.characters
    limits.check_expansion(name, characters, file_bytes)


def _elements(archive: ZipFile, part: str, *tags: str) -> Iterator[Element]:
    """Yield these elements of a part, if it exists. calamine judges whether it is damaged."""
    endings = tuple(f"}}{tag}" for tag in tags)
    for member in archive.infolist():
        if member.filename.replace("\\", "/").lower() == part.lower():
            with archive.open(member) as source, suppress(ParseError):
                for _, element in iterparse(source):
                    if element.tag.endswith(endings) or element.tag in tags:
                        yield element
                        element.clear()


def _excel_sheets(archive: ZipFile, choose: Callable[[list[str]], list[str]]) -> Iterator[Extent]:
    targets = {
        link.get("Id"): link.get("Target", "")
        for link in _elements(archive, "xl/_rels/workbook.xml.rels", "Relationship")
        if link.get("Type", "").endswith("worksheet")
    }
    parts = {
        sheet.get("name", ""): "xl/" + targets[value].lstrip("/").removeprefix("xl/")
        for sheet in _elements(archive, "xl/workbook.xml", "sheet")
        for key, value in sheet.items()
        if key.endswith("}id") and value in targets
    }
    strings = _elements(archive, "xl/sharedStrings.xml", "si")
    lengths = [sum(map(len, string.itertext())) for string in strings]
    for name in choose(list(parts)):
        extent, number = Extent(name), 0
        for row in _elements(archive, parts[name], "row"):
            number, column, cells = int(row.get("r", number + 1)), 0, []
            for cell in row:
                column += 1
                if place := cell.get("r"):
                    letters = place.rstrip("0123456789")
                    number, column = int(place[len(letters) :]), _column_number(letters)
                if value := "".join(cell.itertext()).strip():
                    is_shared = cell.get("t") == "s" and value.isdecimal()
                    cells.append((column, 1, lengths[int(value)] if is_shared else len(value)))
            extent.add_row(number, cells)
        yield extent


@lru_cache(limits.MAX_COLUMNS)
def _column_number(letters: str) -> int:
    return int(xl_cell_to_rowcol(f"{letters.upper()}1")[1]) + 1


def _open_document_sheets(archive: ZipFile) -> Iterator[Extent]:
    extent, number = Extent(), 1
    for element in _elements(archive, "content.xml", "table-row", "table"):
        if element.tag == f"{TABLE}table":
            extent.name = element.get(f"{TABLE}name", "")
            yield extent
            extent, number = Extent(), 1
            continue
        column, cells = 1, []
        for cell in element:
            count = int(cell.get(f"{TABLE}number-columns-repeated", 1))
            if cell.get(VALUE_TYPE):
                spaces = sum(int(gap.get(f"{TEXT}c", 1)) for gap in cell.iter(f"{TEXT}s"))
                text = max(sum(map(len, cell.itertext())), *map(len, cell.attrib.values()))
                cells.append((column, count, text + spaces))
            column += count
        repeats = int(element.get(f"{TABLE}number-rows-repeated", 1))
        extent.add_row(number, cells, repeats)
        number += repeats
