"""Limits on the size of input, and their checks."""

from ..core.errors import GraphtextError

MAX_BYTES = 2_000_000_000  # a file or folder that is held in memory
MAX_WORKBOOK_BYTES = 250_000_000  # compressed; a sheet is loaded whole
MAX_YAML_BYTES = 50_000_000  # its parser is slow
MAX_EXPANSION = 1000  # times a file's own size, once its repeated values are written out
FREE_EXPANSION_BYTES = 100_000_000  # any file may expand to this
MIN_ROW_BYTES = 50  # what a shorter row counts as
MAX_SHEET_CELLS = 50_000_000  # from A1 to the last row and column, empty cells included
MAX_CHARACTERS = 10_000_000  # one document
MAX_COLUMNS = 16_384  # as many as Excel has
MAX_CLASSES = 2_000  # the confusion matrix grows with its square


def check_size(name: str, size: int, limit: int) -> None:
    if size > limit:
        raise GraphtextError(
            f"{name} holds {size / 1e6:,.0f} MB, over the limit of {limit / 1e6:,.0f} MB. "
            "Use a sample of its rows, or drop the columns that are not needed."
        )


def expansion_limit(file_bytes: int) -> int:
    return min(max(MAX_EXPANSION * file_bytes, FREE_EXPANSION_BYTES), MAX_BYTES)


def check_expansion(name: str, size: int, file_bytes: int) -> None:
    if size > (limit := expansion_limit(file_bytes)):
        raise GraphtextError(
            f"{name} expands to at least {size / 1e6:,.0f} MB, over the limit of "
            f"{limit / 1e6:,.0f} MB for a file of its size. Drop the rows or columns that repeat "
            "a long text, or use a sample of its rows."
        )


def check_length(origin: str, characters: int) -> None:
    if characters > MAX_CHARACTERS:
        raise GraphtextError(
            f"{origin} is longer than the limit of {MAX_CHARACTERS:,} characters for one "
            "document. Shorten it, or divide it into several."
        )
