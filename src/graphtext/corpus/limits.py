"""Limits on the size of input, and their checks."""

from ..core.errors import GraphtextError

MAX_BYTES = 2_000_000_000  # a file or folder that is held in memory
MAX_WORKBOOK_BYTES = 250_000_000  # compressed; a sheet is loaded whole
MAX_YAML_BYTES = 50_000_000  # its parser is slow
MAX_CHARACTERS = 10_000_000  # one document
MAX_COLUMNS = 16_384  # as many as Excel has
MAX_CLASSES = 2_000  # the confusion matrix grows with its square


def check_size(name: str, size: int, limit: int) -> None:
    if size > limit:
        raise GraphtextError(
            f"{name} holds {size / 1e6:,.0f} MB, over the limit of {limit / 1e6:,.0f} MB. "
            "Use a sample of its rows, or drop the columns that are not needed."
        )


def check_length(origin: str, characters: int) -> None:
    if characters > MAX_CHARACTERS:
        raise GraphtextError(
            f"{origin} is longer than the limit of {MAX_CHARACTERS:,} characters for one "
            "document. Shorten it, or divide it into several."
        )
