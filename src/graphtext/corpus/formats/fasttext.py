"""fastText's format: a document on each line, with its `__label__NAME`."""

import re
from collections.abc import Iterator

from graphtext.core.errors import GraphtextError
from graphtext.corpus.cells import Grid, Row, listed, quoted
from graphtext.corpus.formats.base import InputFile
from graphtext.corpus.formats.decoding import TextFile
from graphtext.corpus.formats.delimited import TABLE_SUFFIXES

FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)", re.IGNORECASE)


def read(file: InputFile) -> Grid | None:
    is_ours = is_fasttext(file.first_lines, file.path.suffix.lower() in TABLE_SUFFIXES)
    if is_ours and not file.options.separator:
        return read_fasttext(file.text, file.labelled)
    return None


def is_fasttext(lines: list[str], may_have_header: bool) -> bool:
    """Judge a file by its first lines, none of which is blank."""
    labelled = [
        any(FASTTEXT_LABEL.match(word) for word in (line, line.rsplit(maxsplit=1)[-1]))
        for line in lines
    ]
    return any(labelled[:1]) or (not may_have_header and 3 * sum(labelled) > len(lines))


def read_fasttext(file: TextFile, labelled: bool) -> Grid:
    def rows() -> Iterator[Row]:
        for number, line in enumerate(file.lines(), 1):
            labels = list(dict.fromkeys(FASTTEXT_LABEL.findall(line)))
            if labelled and len(labels) > 1:
                raise GraphtextError(
                    f"{file.path.name}, line {number} has the labels "
                    f"{listed(map(quoted, labels))}, and multi-label data is not supported. "
                    "Keep one label on each line."
                )
            if line.strip():
                yield Row(number, [FASTTEXT_LABEL.sub("", line).strip(), " ".join(labels)])

    return Grid(file.path.name, rows(), ["text", "label"], "line")
