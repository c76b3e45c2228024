"""Copying compressed files and standard input to a temporary file, which can be read twice."""

import bz2
import gzip
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any

from ...core.errors import GraphtextError
from ...core.temporary import TemporaryFolder
from .. import limits
from ..cells import listed, quoted

OPENERS: dict[bytes, Any] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
SUFFIX = re.compile(r"(?<=.)\.(gz|gzip|bz2|xz|zip)$", re.IGNORECASE)
WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype"}
SYSTEM_FILE = re.compile(r"(^|/)(\.[^/.]|__MACOSX/|thumbs\.db$|desktop\.ini$)|/$", re.IGNORECASE)
README_OR_LICENSE = re.compile(r"(^|/)(read_?me|licen[cs]e|copying|notice)[^/]*$", re.IGNORECASE)
DAMAGE_ERRORS = (
    OSError,
    EOFError,
    ValueError,
    RuntimeError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
)


def plain_name(path: Path) -> str:
    """Return `tickets.csv` for `tickets.csv.gz`."""
    return SUFFIX.sub("", path.name)


@contextmanager
def temporary_copy(source: IO[bytes], name: str, origin: str) -> Iterator[Path]:
    """Yield a temporary file called `name` that holds what `source` gives."""
    with TemporaryFolder() as folder:
        with Path(folder, name).open("wb") as copy:
            while block := source.read(1 << 20):
                if copy.tell() + len(block) > limits.MAX_BYTES:
                    raise GraphtextError(
                        f"{origin} holds more than the limit of {limits.MAX_BYTES / 1e6:,.0f} MB. "
                        "Use a sample of its rows. A plain file to label may be of any size."
                    )
                copy.write(block)
        yield Path(folder, name)


@contextmanager
def decompressed(path: Path, notes: list[str]) -> Iterator[Path]:
    """Yield the file that `path` holds, or `path` itself if it is not compressed."""
    with path.open("rb") as handle:
        signature = handle.read(16)
    opener = next((OPENERS[start] for start in OPENERS if re.match(start, signature)), None)
    origin = f"{path.name}, unpacked,"
    with ExitStack() as stack:
        try:
            if opener:
                with opener(path) as source:
                    path = stack.enter_context(temporary_copy(source, plain_name(path), origin))
            elif signature.startswith((b"PK\x03\x04", b"PK\x05\x06")):
                with zipfile.ZipFile(path) as archive:
                    if WORKBOOK_PARTS.isdisjoint(archive.namelist()):
                        member = _only_table(archive, path.name, notes)
                        limits.check_size(origin, member.file_size, limits.MAX_BYTES)
                        name = PurePosixPath(member.filename.replace("\\", "/")).name
                        with archive.open(member.filename) as source:
                            path = stack.enter_context(temporary_copy(source, name, origin))
        except GraphtextError:
            raise
        except DAMAGE_ERRORS as error:
            raise GraphtextError(
                f"{path.name} cannot be unpacked: {quoted(str(error), 200)}. If it is damaged, "
                "cut short or has a password, save it again without one."
            ) from error
        with path.open("rb") as handle:
            if handle.read(263)[257:] in (b"ustar\0", b"ustar "):
                raise GraphtextError(
                    f"{path.name} is a tar archive. Unpack it, and name one table."
                )
        yield path


def _only_table(archive: zipfile.ZipFile, name: str, notes: list[str]) -> zipfile.ZipInfo:
    """Return the archive's one file, not counting system files, a README or a licence."""
    files = [
        member.filename for member in archive.infolist() if not SYSTEM_FILE.search(member.filename)
    ]
    tables = [file for file in files if not README_OR_LICENSE.search(file)] or files
    if len(tables) != 1:
        held = f"several files: {listed(map(quoted, tables))}" if tables else "no file"
        raise GraphtextError(f"{name} holds {held}. Unpack it, and name one table or the folder.")
    if others := [quoted(file) for file in files if file not in tables]:
        notes.append(f"Read {quoted(tables[0])} of {name}, and not {listed(others)}.")
    return archive.getinfo(tables[0])
