"""Excel and OpenDocument workbooks."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from ...core.errors import GraphtextError
from .. import limits
from ..cells import Grid, Row, cell_text, listed, quoted
from ..columns.names import ANY_TEXT_NAME, name_key
from .base import InputFile
from .workbook_size import check_sheets

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read(file: InputFile) -> Grid | None:
    if file.signature.startswith(SIGNATURES):
        return _read_grid(file.path, file.options.sheet, file.expected, file.notes)
    return None


@contextmanager
def _open(path: Path, sheet: str | None) -> Iterator[CalamineWorkbook]:
    """Open a workbook, if `sheet`, or else each of its sheets, is small enough to load."""

    def choose(names: list[str]) -> list[str]:
        return [name for name in names if sheet is None or name == _find_sheet(sheet, names)]

    size = path.stat().st_size
    limits.check_size(path.name, size, limits.MAX_WORKBOOK_BYTES)
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                unpacked = sum(member.file_size for member in archive.infolist())
                limits.check_size(f"{path.name}, unpacked,", unpacked, limits.MAX_BYTES)
                check_sheets(archive, path.name, size, choose)
        with path.open("rb") as handle, CalamineWorkbook.from_filelike(handle) as book:
            yield book
    except (GraphtextError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a panic in calamine is not an Exception
        raise GraphtextError(
            f"{path.name} is not a workbook that can be read ({error}). "
            "If it is damaged or has a password, save it again without one."
        ) from error


def _read_grid(path: Path, sheet: str | None, expected: set[str], notes: list[str]) -> Grid:
    with _open(path, sheet) as book:
        names = [s.name for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
        if sheet is None:
            chosen = _choose_sheet(path, book, names, expected, notes)
        elif (name := _find_sheet(sheet, names)) is not None:
            chosen = book.get_sheet_by_name(name)
        else:
            raise GraphtextError(
                f"{path.name} has no sheet {quoted(sheet)}. "
                f"Give --sheet one of: {listed(map(quoted, names), 30)}."
            )
        values = _cell_values(chosen)
    rows = (Row(number, list(map(_as_text, row))) for number, row in enumerate(values, 1))
    return Grid(path.name if len(names) == 1 else f"{path.name}, sheet {chosen.name}", rows)


def _as_text(value: Any) -> str:
    return str(value).upper() if isinstance(value, bool) else cell_text(value)


def has_sheet(path: Path, sheet: str) -> bool:
    with path.open("rb") as handle:
        if handle.read(4) not in SIGNATURES:
            return False
    with _open(path, sheet) as book:
        return _find_sheet(sheet, book.sheet_names) is not None


def _find_sheet(wanted: str, names: list[str]) -> str | None:
    numbered = {str(number): name for number, name in enumerate(names, 1)}
    spelled = {name.strip().casefold(): name for name in names}
    return (numbered | spelled).get(wanted.strip().casefold())


def _choose_sheet(
    path: Path, book: CalamineWorkbook, names: list[str], expected: set[str], notes: list[str]
) -> CalamineSheet:
    """Return the only sheet that holds documents, and note which others were not read."""
    sheets = [sheet for sheet in map(book.get_sheet_by_name, names) if sheet.height]
    if not sheets:
        raise GraphtextError(f"{path.name} is empty. Give a workbook with a row per document.")
    hidden = {s.name for s in book.sheets_metadata if s.visible != SheetVisibleEnum.Visible}
    visible = [sheet for sheet in sheets if sheet.name not in hidden] or sheets
    headed = [sheet for sheet in visible if _has_header(sheet, ANY_TEXT_NAME | expected)]
    tables = [sheet for sheet in visible if sheet.width > 1 and sheet.height > 2]
    choices = headed or tables or visible
    if len(choices) > 1 or any(sheet.height > choices[0].height for sheet in tables):
        sizes = (f"{quoted(sheet.name)} ({sheet.height:,} rows)" for sheet in visible)
        raise GraphtextError(
            f"{path.name} has several sheets that may hold the documents: {listed(sizes, 30)}. "
            "Choose one with --sheet."
        )
    if others := [quoted(sheet.name) for sheet in sheets if sheet is not choices[0]]:
        notes.append(
            f"Read sheet {quoted(choices[0].name)} of {path.name}, and not {listed(others)}. "
            "Choose another with --sheet."
        )
    return choices[0]


def _has_header(sheet: CalamineSheet, names: set[str]) -> bool:
    return any(name_key(str(cell)) in names for row in sheet.to_python(nrows=30) for cell in row)


def _cell_values(sheet: CalamineSheet) -> list[list[Any]]:
    """Return the cells from A1 on. A cell merged down several rows belongs to each of them."""
    values = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or []:
        for row in values[top + 1 : bottom + 1] if left == right else []:
            if left < len(row) and any(cell != "" for cell in row):
                row[left] = values[top][left]
    return values
