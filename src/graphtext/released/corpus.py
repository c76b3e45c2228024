"""Released functions of `corpus` that it no longer needs itself."""

from dataclasses import replace

from graphtext.corpus.cells import Grid
from graphtext.corpus.formats.decoding import TextFile
from graphtext.corpus.formats.registry import open_grid
from graphtext.corpus.table import ReadOptions


def text_grid(
    file: TextFile, options: ReadOptions, expected: set[str], notes: list[str], labelled: bool
) -> Grid:
    options = replace(options, encoding=file.encoding, sheet=None)
    return open_grid(file.path, options, expected, notes, labelled)
