"""Reading a file as text, with a clear error when it cannot be opened or decoded."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import chardet

from ...core.errors import GraphtextError
from .. import limits

FORMATS = "CSV, TSV, Excel, JSON Lines or Parquet"
# What Windows, Macs and the web save text in. With more to choose from, chardet takes a lone £ or
# ’ for a DOS code page, and may take UTF-8 that holds escape codes for ISO 2022.
ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *(f"cp{number}" for number in (866, 874, 932, 949, *range(1250, 1259))),
    *("gb18030", "big5hkscs", "euc_jis_2004", "koi8-r", "koi8-u", "iso8859-2", "mac-roman"),
)


@contextmanager
def explain_os_errors(path: Path) -> Iterator[None]:
    """Turn an `OSError` from reading `path` into a `GraphtextError`."""
    try:
        yield
    except FileNotFoundError as error:
        raise GraphtextError(
            f"{error.filename or path} does not exist. Check the path and its spelling."
        ) from error
    except OSError as error:
        raise GraphtextError(
            f"Cannot read {error.filename or path}: {error.strerror or error}. "
            "Check the path, and that you may read it."
        ) from error


@dataclass(frozen=True)
class TextFile:
    """A path and its encoding. Each method reads the file from its start."""

    path: Path
    encoding: str

    @classmethod
    def at(cls, path: Path, encoding: str | None, notes: list[str]) -> "TextFile":
        """Return the file with the given encoding, or else with the one that chardet detects."""
        if encoding:
            return cls(path, encoding)
        found = chardet.detect(_sample(path), include_encodings=ENCODINGS, compat_names=False)
        detected = found["encoding"] or "utf-8"
        if not detected.lower().startswith("utf"):
            notes.append(
                f"Read {path.name} as {detected}. "
                "If letters look wrong, name the encoding with --encoding."
            )
        return cls(path, detected)

    def read(self) -> str:
        with self.open() as handle:
            return handle.read().removeprefix("\ufeff")

    def lines(self, newline: str = "") -> Iterator[str]:
        """Yield each line with its ending and without a byte-order mark. See `open`'s `newline`."""
        max_length = 2 * limits.MAX_CHARACTERS  # room for quoting and for the other columns
        with self.open(newline) as handle:
            for number, line in enumerate(iter(lambda: handle.readline(max_length), ""), 1):
                if len(line) == max_length:
                    limits.check_length(f"{self.path.name}, line {number}", max_length)
                yield line.removeprefix("\ufeff")

    @contextmanager
    def open(self, newline: str | None = None) -> Iterator[TextIO]:
        try:
            with (
                explain_os_errors(self.path),
                self.path.open(encoding=self.encoding, newline=newline) as handle,
            ):
                yield handle
        except LookupError as error:
            raise GraphtextError(
                f"--encoding '{self.encoding}' is not a text encoding. "
                "Use a name such as utf-8, cp1252 or gb18030."
            ) from error
        except UnicodeError as error:
            raise GraphtextError(
                f"{self.path.name} is not {self.encoding} throughout: {_bad_bytes(error)}. "
                "Save it as UTF-8, or name its encoding, as in --encoding cp1252."
            ) from error


def _sample(path: Path) -> bytes:
    """Return as many bytes as chardet reads, skipping plain ASCII lines, which show no encoding."""
    sample, size = bytearray(), chardet.DEFAULT_MAX_BYTES
    with explain_os_errors(path), path.open("rb") as handle:
        while len(sample) <= size and (line := handle.readline(size)):
            if not line.isascii() or b"\0" in line:
                sample += line
    return bytes(sample)


def _bad_bytes(error: UnicodeError) -> str:
    if not isinstance(error, UnicodeDecodeError):
        return str(error)
    return f"it holds {error.object[max(error.start - 20, 0) : error.end + 10]!r}"
