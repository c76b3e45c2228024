"""Opening the corpus that the parameter `corpus` names: a built-in one, a path or an address."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from ..core.errors import GraphtextError
from ..core.remote import local_copy
from .download import fetch
from .formats.textgcn import read_textgcn
from .labels.classes import read_with_classes
from .labels.files import LabelFiles
from .labels.renames import check_renames, renamed
from .labels.spelling import unify_labels
from .pydocs import read_docstrings
from .reading import UNKNOWN, ModelColumns, read_corpus, read_frame
from .table import SINGLE, Corpus, ReadOptions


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
    """A corpus of the docstrings in these packages of the standard library."""

    packages: tuple[str, ...]


def open_corpus(
    name: str,
    test: str | None,
    options: ReadOptions,
    built_in: Mapping[str, Download | Docstrings],
    downloads: Path,
    remote: Mapping[str, Any] | None = None,
    known: ModelColumns = UNKNOWN,
    labels: LabelFiles | None = None,
) -> Corpus:
    """Read the built-in corpus called `name`, or else the file or folder at that path.

    The path may be an fsspec address, whose file system takes the options in `remote`.
    """

    def read(options: ReadOptions) -> Corpus:
        files = labels or LabelFiles(options.label_files, test, remote, wants_unlabelled=True)
        return open_corpus(name, test, options, built_in, downloads, remote, known, files)

    if options.classes:
        return read_with_classes(read, options, remote)
    source = built_in.get(name.lower())
    labels = labels or LabelFiles.from_options(options, test, remote)
    if source is None:
        path = Path(name).expanduser()
        if not path.exists() and not path.suffix and len(path.parts) < 2:
            raise GraphtextError(
                f"Unknown corpus '{name}'. Give the path of a file or folder that exists, or "
                f"one of: {', '.join(built_in)}."
            )
        with local_copy(name, remote) as path, _test_copy(test, remote) as held_out:
            return read_corpus(path, options, held_out, known, labels)
    about_columns = replace(options, label_files=(), keep_labels=(), rename=())
    if test or about_columns not in (ReadOptions(), ReadOptions(task=SINGLE)):
        raise GraphtextError(
            f"'{name}' is a built-in corpus, which has its own columns and split. Drop the test "
            f"file and the column options, or write ./{name} to read a file of that name."
        )
    if isinstance(source, Docstrings):
        corpus = Corpus(name.lower(), read_docstrings(source.packages))
    else:
        index = fetch(source.address, source.index, source.index_sha256, downloads)
        texts = fetch(source.address, source.texts, source.texts_sha256, downloads)
        corpus = Corpus(name.lower(), read_textgcn(index, texts, source.encoding))
    if labels:
        filled = labels.fill_documents(corpus.name, corpus.rows)
        unified = unify_labels(filled["label"].tolist())[0]
        corpus = replace(corpus, rows=filled.assign(label=renamed(unified, labels.renames)))
        labels.report(corpus.notes)
    check_renames(options.rename, set(corpus.rows["label"]))
    corpus.rows["label"] = renamed(corpus.rows["label"].tolist(), options.rename)
    return corpus


def as_corpus(loaded: object, options: ReadOptions, test: str | None) -> Corpus:
    """Return the catalog's `corpus` as a Corpus. A standard Kedro dataset loads a DataFrame."""
    if isinstance(loaded, Corpus):
        return loaded
    if not isinstance(loaded, pd.DataFrame):
        raise GraphtextError(
            f"The catalog's corpus gave a {type(loaded).__name__}. Use a dataset that gives a "
            "pandas DataFrame, such as pandas.CSVDataset."
        )
    with _test_copy(test, None) as held_out:

        def read(options: ReadOptions) -> Corpus:
            files = LabelFiles(options.label_files, test, wants_unlabelled=True)
            return read_frame(loaded, "corpus", options, held_out, labels=files)

        if options.classes:
            return read_with_classes(read, options, None)
        return read_frame(loaded, "corpus", options, held_out)


def _test_copy(
    test: str | None, remote: Mapping[str, Any] | None
) -> AbstractContextManager[Path | None]:
    return local_copy(test, remote) if test else nullcontext()
