"""Writing an Excel workbook, a row at a time."""

import logging
import math
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any

from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError
from xlsxwriter.utility import xl_rowcol_to_cell

from ...core.errors import GraphtextError
from ..cells import cell_text, counted, listed

log = logging.getLogger(__name__)

MAX_ROWS, MAX_COLUMNS, MAX_CHARACTERS = 1_048_576, 16_384, 32_767
FIX = "Write a .csv, .jsonl or .parquet file, which has no such limit."


def write_workbook(header: list[str], rows: Iterable[list[Any]], file: Path, name: str) -> None:
    """Write `file`, using its folder as scratch space. `name` is what messages call it."""
    if len(header) > MAX_COLUMNS:
        raise GraphtextError(f"{name} would pass Excel's limit of {MAX_COLUMNS:,} columns. {FIX}")
    options = {"constant_memory": True, "tmpdir": str(file.parent), "use_zip64": True}
    book = Workbook(str(file), options)
    sheet = book.add_worksheet()
    sheet.freeze_panes(1, 0)
    bold = book.add_format({"bold": True, "quote_prefix": True})
    text = book.add_format({"quote_prefix": True})  # so that it stays text when it is edited
    widths, cut = [0] * len(header), []
    try:
        for row, values in enumerate(chain([header], rows)):
            if row >= MAX_ROWS:
                raise GraphtextError(
                    f"{name} would pass Excel's limit of {MAX_ROWS:,} rows, with its header. {FIX}"
                )
            for column, value in enumerate(values):
                if isinstance(value, bool):
                    sheet.write_boolean(row, column, value)
                elif isinstance(value, int | float) and math.isfinite(value):
                    sheet.write_number(row, column, value)
                elif cell := cell_text(value):
                    if (kept := _truncate(cell)) != cell:
                        cut.append(xl_rowcol_to_cell(row, column))
                    sheet.write_string(row, column, kept, text if row else bold)
                    widths[column] = max(widths[column], len(kept))
        for column, width in enumerate(widths):
            sheet.set_column(column, column, min(max(width + 2, 10), 80))
        book.close()
    except FileCreateError as error:
        raise error.args[0] from None
    finally:
        sheet.row_data_fh.close()  # after a failure, it would keep Windows from deleting the file
    if cut:
        log.warning(
            "In %s, the end was cut from %s (%s), as Excel holds %s characters in each. The "
            "whole text was used. %s",
            *(name, counted(len(cut), "cell"), listed(cut), f"{MAX_CHARACTERS:,}", FIX),
        )


def _truncate(cell: str) -> str:
    """Cut a cell to Excel's limit, which counts in UTF-16, where an emoji is two characters."""
    if len(cell) <= MAX_CHARACTERS // 2:
        return cell
    return cell.encode("utf-16-le")[: 2 * MAX_CHARACTERS].decode("utf-16-le", "ignore")
