"""The contract of a format: a function `read(file: InputFile) -> Grid | None`.

It returns None if the file is not in its format, and raises `GraphtextError` if it is but cannot
be read. It leaves the choice of header and columns to later steps, and yields its rows lazily.
"""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ...core.errors import GraphtextError
from ..table import ReadOptions
from .decoding import FORMATS, TextFile

OTHER_SIGNATURES = {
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
STANDARD_INPUT = "standard input"  # the name of its copy
HEAD_CHARACTERS = 200_000
LINE_START = 2000
BINARY = re.compile(r"[\x00-\x08\x0e-\x1a]")


@dataclass(frozen=True)
class InputFile:
    path: Path
    signature: bytes  # its first few
    options: ReadOptions
    expected: set[str]  # the headers that it probably has
    notes: list[str]  # for the user; a reader adds what it decides
    labelled: bool  # whether it will be held in memory and must have labels

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    @property
    def is_piped(self) -> bool:
        return self.path.name == STANDARD_INPUT

    @cached_property
    def text(self) -> TextFile:
        for signature, kind in OTHER_SIGNATURES.items():
            if self.signature.startswith(signature):
                fix = f"Unpack or export it as {FORMATS}."
                raise GraphtextError(f"{self.path.name} is {kind}. {fix}")
        return TextFile.at(self.path, self.options.encoding, self.notes)

    @cached_property
    def first_lines(self) -> list[str]:
        """Enough to tell one text format from another. None is blank."""
        with self.text.opened(None) as handle:  # not by line: a JSON file may be a single one
            head = handle.read(HEAD_CHARACTERS).replace("\ufeff", "").split("\n")
        lines = [line[:LINE_START] for line in map(str.strip, head) if line][:20]
        start = "\n".join(lines)
        if len(BINARY.findall(start)) > 2 + len(start) / 20:
            raise GraphtextError(
                f"{self.path.name} is not text when read as {self.text.encoding}. Save it as "
                f"{FORMATS}, or name its encoding with --encoding."
            )
        return lines

    @property
    def head(self) -> str:
        """The start of the first line that is not blank."""
        return "".join(self.first_lines[:1])
