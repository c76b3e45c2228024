"""The reader of a format is a function `read(file: InputFile) -> Grid | None`.

It returns None if the file is in another format, and raises `GraphtextError` if the file is in
its format but cannot be read. It yields rows lazily. Later steps choose the header and columns.
"""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ...core.errors import GraphtextError
from ..table import ReadOptions
from .decoding import FORMATS, TextFile

UNSUPPORTED_SIGNATURES = {
    b"\x1f\x8b": "a gzip archive",
    b"BZh91AY": "a bzip2 archive",
    b"\xfd7zXZ": "an xz archive",
    b"PK\x03\x04": "a zip archive",
    b"\x28\xb5\x2f\xfd": "a Zstandard archive",
    b"7z\xbc\xaf": "a 7-Zip archive",
    b"Rar!\x1a": "a RAR archive",
    b"ARROW1": "an Arrow file",
    b"\xff\xff\xff\xff": "an Arrow file",
    b"\x80\x04\x95": "a pickle, which is never loaded",
    b"\x80\x05\x95": "a pickle, which is never loaded",
    b"{\\rtf": "an RTF document",
    b"%PDF-": "a PDF",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
    b"SQLite format 3": "a database",
}
STANDARD_INPUT = "standard input"  # the name of the temporary file that holds it
HEAD_CHARACTERS = 200_000
LINE_CHARACTERS = 2000
CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x1a]")


@dataclass(frozen=True)
class InputFile:
    """The file that a reader is given.

    Args:
        path: A local file, already decompressed.
        signature: Its first 16 bytes.
        options: The user's options, such as `sheet`, `separator` and `encoding`.
        expected: The headers that the user or a saved model expects, in lower case.
        notes: Sentences for the user. A reader adds one for each thing that it decides.
        labelled: True for data that must have labels and is held in memory. False for texts to
            label, which are streamed.

    Examples:
        A reader for lines such as `billing :: I was charged twice`:

        >>> from graphtext.corpus.cells import Grid, Row
        >>> def read(file):
        ...     if " :: " not in file.head:
        ...         return None
        ...     pairs = (line.strip().partition(" :: ")[::2] for line in file.text.lines())
        ...     rows = (Row(number, list(pair)) for number, pair in enumerate(pairs, 1))
        ...     return Grid(file.path.name, rows, header=["label", "text"], unit="line")
    """

    path: Path
    signature: bytes
    options: ReadOptions
    expected: set[str]
    notes: list[str]
    labelled: bool

    @property
    def suffix(self) -> str:
        """The extension in lower case, such as ".csv"."""
        return self.path.suffix.lower()

    @property
    def is_piped(self) -> bool:
        """Whether the file came from standard input."""
        return self.path.name == STANDARD_INPUT

    @cached_property
    def text(self) -> TextFile:
        """The decoded file, with `lines()` and `read()`. A known binary format is an error."""
        for signature, kind in UNSUPPORTED_SIGNATURES.items():
            if self.signature.startswith(signature):
                fix = f"Unpack or export it as {FORMATS}."
                raise GraphtextError(f"{self.path.name} is {kind}. {fix}")
        return TextFile.at(self.path, self.options.encoding, self.notes)

    @cached_property
    def first_lines(self) -> list[str]:
        """The starts of the first 20 lines that are not blank, for recognising a format."""
        with self.text.open() as handle:  # not by line: a JSON file may be a single one
            head = handle.read(HEAD_CHARACTERS).replace("\ufeff", "").split("\n")
        lines = [line[:LINE_CHARACTERS] for line in map(str.strip, head) if line][:20]
        start = "\n".join(lines)
        if len(CONTROL_CHARACTER.findall(start)) > 2 + len(start) / 20:
            raise GraphtextError(
                f"{self.path.name} is not text when read as {self.text.encoding}. Save it as "
                f"{FORMATS}, or name its encoding with --encoding."
            )
        return lines

    @property
    def head(self) -> str:
        """The start of the first line that is not blank."""
        return "".join(self.first_lines[:1])
