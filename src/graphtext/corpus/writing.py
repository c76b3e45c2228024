"""CSV that is safe to open in a spreadsheet."""

import csv
import io
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from graphtext.core.errors import GraphtextError
from graphtext.core.files import atomic

FORMULA = re.compile(r"[\s\x00\u200b\ufeff]*[-=+@＝＋－＠]| *[\t\r]")
PLAIN_NUMBER = re.compile(r" *[-+]([0-9]+([.,][0-9]+)*\.?|\.[0-9]+)([eE][-+]?[0-9]+)?%? *")


def escape_formula(value: object) -> str:
    """Return a cell's text, after an apostrophe if a spreadsheet would run it."""
    cell = "" if value is None else str(value)
    return f"'{cell}" if FORMULA.match(cell) and not PLAIN_NUMBER.fullmatch(cell) else cell


class SafeWriter:
    def __init__(self, handle: TextIO) -> None:
        self.writer = csv.writer(handle)

    def writerow(self, row: Iterable[object]) -> None:
        self.writer.writerow(map(escape_formula, row))

    def writerows(self, rows: Iterable[Iterable[object]]) -> None:
        for row in rows:
            self.writerow(row)


@contextmanager
def csv_writer(path: Path | None) -> Iterator[SafeWriter]:
    """Write UTF-8 to standard output, or to a file that appears only once it is whole."""
    if path is None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", newline="")
        yield SafeWriter(sys.stdout)
        sys.stdout.flush()
        return
    try:
        if path.exists() and not path.is_file():
            raise GraphtextError(
                f"Cannot write to {path}, as it is a folder or a device. Name a file, such as "
                "predictions.csv, or name none to write to standard output."
            )
        with (
            atomic(path.resolve()) as partial,
            partial.open("w", encoding="utf-8", newline="") as handle,
        ):
            yield SafeWriter(handle)
    except OSError as error:
        raise GraphtextError(
            f"Cannot write {path}: {error.strerror or error}. Check that its folder can be "
            "written to and has room, and that no other program has the file open."
        ) from error
