"""A document on each line: what a text file is, if it is nothing else."""

from ..cells import Grid, Row
from .base import InputFile
from .decoding import TextFile


def read(file: InputFile) -> Grid:
    return read_lines(file.text)


def read_lines(file: TextFile) -> Grid:
    lines = (line.rstrip("\r\n") for line in file.lines())
    rows = (Row(number, [line] if line else []) for number, line in enumerate(lines, 1))
    return Grid(file.path.name, rows, unit="line")
