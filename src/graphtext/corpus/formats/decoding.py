"""A file as lines of text, and what to say when it cannot be read."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from charset_normalizer import from_bytes

from ...core.errors import GraphtextError
from .. import limits

SAMPLE_BYTES = 1 << 22
# UTF-16 and UTF-32 need their byte-order mark. With more code pages on offer, a third of short
# Western texts are taken for Russian or Korean, so the others are left to --encoding.
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
FORMATS = "CSV, TSV, Excel, JSON Lines or Parquet"


@contextmanager
def explain_os_errors(path: Path) -> Iterator[None]:
    """Turn the operating system's refusal to read `path` into a message."""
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
    path: Path
    encoding: str

    @classmethod
    def at(cls, path: Path, encoding: str | None, notes: list[str]) -> "TextFile":
        """Return the file in the given encoding, or in the one that its start shows."""
        if encoding:
            return cls(path, encoding)
        with explain_os_errors(path), path.open("rb") as handle:
            sample = whole_characters(handle.read(SAMPLE_BYTES))
        matches = from_bytes(sample, cp_isolation=ENCODINGS, preemptive_behaviour=False)
        match = min(matches, key=lambda match: match.encoding != "utf_8", default=None)
        if match is None:
            raise GraphtextError(
                f"{path.name} is not text in a known encoding. Save it as {FORMATS}, "
                "or name its encoding, as in --encoding cp1251 or --encoding gb18030."
            )
        if not match.encoding.startswith("utf"):
            notes.append(
                f"Read {path.name} as {match.encoding}, as it is not UTF-8. "
                "If letters look wrong, name the encoding with --encoding."
            )
        return cls(path, match.encoding)

    def read(self) -> str:
        with self.opened(None) as handle:
            return handle.read().removeprefix("\ufeff")

    def lines(self, newline: str = "") -> Iterator[str]:
        """Yield each line with its ending, less any byte-order mark. `newline` is `open`'s."""
        longest = 2 * limits.MAX_CHARACTERS  # room for quoting and for the other columns
        with self.opened(newline) as handle:
            for number, line in enumerate(iter(lambda: handle.readline(longest), ""), 1):
                if len(line) == longest:
                    limits.check_length(f"{self.path.name}, line {number}", longest)
                yield line.removeprefix("\ufeff")

    @contextmanager
    def opened(self, newline: str | None) -> Iterator[TextIO]:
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
                f"{self.path.name} is not {self.encoding} throughout: {undecodable(error)}. "
                "Save it as UTF-8, or name its encoding, as in --encoding cp1252."
            ) from error


def whole_characters(sample: bytes) -> bytes:
    """Cut a full sample at an even length after a space or the like, so between characters."""
    if len(sample) < SAMPLE_BYTES:
        return sample
    ends = (end for end in range(len(sample), 0, -2) if sample[end - 1] < ord("0"))
    return sample[: next(ends, len(sample))]


def undecodable(error: UnicodeError) -> str:
    if not isinstance(error, UnicodeDecodeError):
        return str(error)
    return f"it holds {error.object[max(error.start - 20, 0) : error.end + 10]!r}"
