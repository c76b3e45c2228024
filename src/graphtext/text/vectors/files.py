"""Streams the words and vectors of GloVe, word2vec and fastText files."""

import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from io import BufferedReader
from itertools import chain, takewhile
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np
from fsspec.compression import compr
from fsspec.utils import infer_compression

from ...core.errors import GraphtextError
from ...corpus.cells import listed, quoted
from ...corpus.formats.decoding import explain_os_errors

MAX_WIDTH = 4096
MAX_LINE_BYTES = 1 << 18
MAX_WORD_BYTES = 1 << 12
FASTTEXT_MAGIC = (793712314).to_bytes(4, "little")
FORMATS = "a GloVe, word2vec or fastText .vec file in UTF-8"

# A word, and a function that decodes its vector. Only the vocabulary's vectors are ever decoded.
Entry = tuple[str, Callable[[], np.ndarray]]


def locate(path: Path) -> tuple[Path, str]:
    """Split `glove.zip/glove.300d.txt` into the archive and the name inside it."""
    for parent in path.parents:
        if parent.is_file():
            return parent, path.relative_to(parent).as_posix()
    return path, ""


def read_entries(path: Path) -> Iterator[Entry]:
    """Yield the file's entries in order. Their vectors all have one width."""
    with _open(path) as (name, stream):
        first = stream.readline(MAX_LINE_BYTES).removeprefix(b"\xef\xbb\xbf")
        if first.startswith(FASTTEXT_MAGIC):
            raise GraphtextError(f"{name} is a fastText model. Give its .vec file instead.")
        fields = first.split()
        declared_count = width = None
        if len(fields) == 2 and all(f.isdigit() and len(f) < 12 for f in fields):
            declared_count, width = map(int, fields)
            first = b"\n"
        if width is not None and ".bin" in Path(name.lower()).suffixes:
            entries = _binary_entries(name, stream, _check_width(name, width))
        else:
            lines = chain([first], iter(partial(stream.readline, MAX_LINE_BYTES), b""))
            entries = _text_entries(name, lines, width)
        count = 0
        for entry in entries:
            count += 1
            yield entry
        if not count or count < (declared_count or 0):
            total = f"{declared_count:,} " if declared_count else ""
            raise GraphtextError(
                f"{name} ends after {count:,} of its {total}vectors. "
                "Download it again, or correct the count in its first line."
            )


@contextmanager
def _open(path: Path) -> Iterator[tuple[str, Any]]:
    """Yield the file's name and a stream of its bytes, unpacked if it is compressed."""
    file, member = locate(path)
    try:
        with explain_os_errors(file):
            if member or file.suffix.lower() == ".zip":
                with ZipFile(file) as archive:
                    member = _choose_member(archive, file, member)
                    with archive.open(member) as stream:
                        yield Path(member).name, BufferedReader(stream)
            else:
                kind = infer_compression(file.name)
                with file.open("rb") as raw, compr[kind](raw, mode="rb") as data:
                    yield file.name, data
    except (BadZipFile, EOFError, zlib.error, lzma.LZMAError) as error:
        raise GraphtextError(f"{file} cannot be unpacked ({error}). Download it again.") from error


def _choose_member(archive: ZipFile, file: Path, wanted: str) -> str:
    names = [item.filename for item in archive.infolist() if not item.is_dir()]
    names = [name for name in names if not Path(name).name.startswith(".")]
    if wanted in names or (len(names) == 1 and not wanted):
        return wanted or names[0]
    raise GraphtextError(
        f"{file.name} holds {listed(map(quoted, names)) or 'nothing'}. Name one of its files, as "
        f"in vectors={file / (names[-1] if names else 'NAME')}"
    )


def _text_entries(name: str, lines: Iterator[bytes], width: int | None) -> Iterator[Entry]:
    for number, line in enumerate(lines, 1):
        line = line.strip(b"\r\n").replace(b"\t", b" ")
        if not line.strip():
            continue
        origin = f"{name}, line {number}"
        if width is None:
            numbers = takewhile(_is_number, reversed(line.split()[1:]))
            width = _check_width(origin, len(list(numbers)))
        word, _, rest = line.rstrip(b" ").partition(b" ")
        if rest.count(b" ") + 1 != width:
            fields = rest.split()
            if len(fields) > width and not _is_number(fields[0]):
                word = b" ".join([word, *fields[:-width]])  # GloVe 840B has words with spaces
                rest = b" ".join(fields[-width:])
            _decode_text(origin, rest, width)  # raises if the line's width is still wrong
        yield word.decode(errors="replace"), partial(_decode_text, origin, rest, width)


def _decode_text(origin: str, numbers: bytes, width: int) -> np.ndarray:
    fields = numbers.split()
    if len(fields) != width:
        raise GraphtextError(
            f"{origin} has {len(fields)} numbers, but the file's width is {width}. It may be cut "
            "short, or joined from files of different widths. Give one whole file."
        )
    try:
        vector = np.array(fields, dtype=np.float64)
    except ValueError as error:
        raise GraphtextError(f"{origin} is not a word and numbers. Give {FORMATS}.") from error
    return _check_finite(origin, vector)


def _binary_entries(name: str, stream: Any, width: int) -> Iterator[Entry]:
    """Read word2vec's binary format: a word, a space, the floats, and an optional line feed."""
    size, buffer, at = 4 * width, b"", 0
    while True:
        if len(buffer) - at < size + MAX_WORD_BYTES:
            buffer, at = buffer[at:] + stream.read(1 << 20), 0
        end = buffer.find(b" ", at, at + MAX_WORD_BYTES)
        if end < 0 or end + 1 + size > len(buffer):
            return
        word = buffer[at:end].lstrip(b"\n").decode(errors="replace")
        yield word, partial(_check_finite, name, np.frombuffer(buffer, "<f4", width, end + 1))
        at = end + 1 + size


def _check_finite(origin: str, vector: np.ndarray) -> np.ndarray:
    if not (np.abs(vector) < 1e18).all():
        raise GraphtextError(f"{origin} holds a number that is not finite. Give {FORMATS}.")
    return vector


def _check_width(origin: str, width: int) -> int:
    if not 2 <= width <= MAX_WIDTH:
        raise GraphtextError(
            f"{origin} is not a word and 2 to {MAX_WIDTH} numbers. Give {FORMATS}."
        )
    return width


def _is_number(field: bytes) -> bool:
    try:
        float(field)
    except ValueError:
        return False
    return True
