"""From `corpus=NAME_OR_PATH` to the corpus."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from graphtext.core.errors import GraphtextError
from graphtext.corpus.download import fetch
from graphtext.corpus.formats.textgcn import read_textgcn
from graphtext.corpus.pydocs import read_docstrings
from graphtext.corpus.reading import read_corpus
from graphtext.corpus.table import Corpus, ReadOptions


@dataclass(frozen=True)
class Download:
    """A corpus in the TextGCN layout: two files under `address`, each with its SHA-256."""

    address: str
    index: str
    index_sha256: str
    texts: str
    texts_sha256: str
    encoding: str


@dataclass(frozen=True)
class Docstrings:
    packages: tuple[str, ...]


def open_corpus(
    name: str,
    test: str | None,
    options: ReadOptions,
    built_in: Mapping[str, Download | Docstrings],
    downloads: Path,
) -> Corpus:
    """Read the built-in corpus called `name`, or else the file or folder at that path."""
    source = built_in.get(name.lower())
    if source is None:
        path = Path(name).expanduser()
        if not path.exists() and not path.suffix and len(path.parts) < 2:
            raise GraphtextError(
                f"Unknown corpus '{name}'. Give the path of a file or folder that exists, or "
                f"one of: {', '.join(built_in)}."
            )
        return read_corpus(path, options, Path(test).expanduser() if test else None)
    if test or options != ReadOptions():
        raise GraphtextError(
            f"'{name}' is a built-in corpus, which has its own columns and split. Drop the test "
            f"file and the column options, or write ./{name} to read a file of that name."
        )
    if isinstance(source, Docstrings):
        return Corpus(name.lower(), read_docstrings(source.packages))
    index = fetch(source.address, source.index, source.index_sha256, downloads)
    texts = fetch(source.address, source.texts, source.texts_sha256, downloads)
    return Corpus(name.lower(), read_textgcn(index, texts, source.encoding))
