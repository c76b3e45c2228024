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
SAMPLE_BYTES = 2**24  # from which the encoding is detected
ERAS = chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_MAC
# Text in the 7-bit encodings is also valid UTF-8, and a lone ’ from Windows looks like mac-latin2.
UNLIKELY = ("hz", "iso2022_jp_2", "iso2022_jp_2004", "iso2022_jp_ext", "iso2022_kr", "mac-latin2")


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
        with explain_os_errors(path), path.open("rb") as handle:
            found = chardet.detect(
                handle.read(SAMPLE_BYTES + 1),
                max_bytes=SAMPLE_BYTES,
                encoding_era=ERAS,
                exclude_encodings=UNLIKELY,
                compat_names=False,
            )
        detected = (found["encoding"] or "utf-8").replace("ascii", "utf-8")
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


def _bad_bytes(error: UnicodeError) -> str:
    if not isinstance(error, UnicodeDecodeError):
        return str(error)
    return f"it holds {error.object[max(error.start - 20, 0) : error.end + 10]!r}"
