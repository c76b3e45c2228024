"""A document on each line: what a text file is, if it is nothing else."""

from graphtext.corpus.cells import Grid, Row
from graphtext.corpus.formats.base import InputFile
from graphtext.corpus.formats.decoding import TextFile


def read(file: InputFile) -> Grid:
    return read_lines(file.text)


def read_lines(file: TextFile) -> Grid:
    lines = (line.rstrip("\r\n") for line in file.lines())
    rows = (Row(number, [line] if line else []) for number, line in enumerate(lines, 1))
    return Grid(file.path.name, rows, unit="line")
