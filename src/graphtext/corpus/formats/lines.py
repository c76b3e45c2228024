"""Plain text with a document on each line: the format of any text file that has no other."""

from ..cells import Grid, Row
from .base import InputFile


def read(file: InputFile) -> Grid:
    lines = (line.rstrip("\r\n") for line in file.text.lines())
    rows = (Row(number, [line] if line else []) for number, line in enumerate(lines, 1))
    return Grid(file.path.name, rows, unit="line")
