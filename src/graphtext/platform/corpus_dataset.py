"""The catalog's `corpus`: a built-in one, or a user's files."""

from pathlib import Path
from typing import Any

from kedro.io import AbstractDataset, DatasetError

from ..core.remote import redacted
from ..corpus.labels.files import LabelFiles
from ..corpus.pile import read_pile
from ..corpus.reading import UNKNOWN, ModelColumns
from ..corpus.sources import Docstrings, Download, open_corpus
from ..corpus.table import Corpus, ReadOptions
from .datasets import TablePreview, preview_table


class CorpusDataset(AbstractDataset[None, Corpus]):
    """`path` receives downloads. The configuration loader supplies the other arguments."""

    def __init__(
        self,
        *,
        path: str,
        corpus: str,
        test: str | None,
        read: dict[str, Any],
        built_in: dict[str, dict[str, Any]],
        credentials: dict[str, Any] | None = None,
        fs_args: dict[str, Any] | None = None,
        metadata: dict[str, Any] | None = None,
    ) -> None:
        self._path, self._corpus, self._test = Path(path), corpus, test
        self._options = ReadOptions(**{**read, "text": tuple(read["text"])})
        self._built_in: dict[str, Docstrings | Download] = {
            name: Docstrings(**source) if "packages" in source else Download(**source)
            for name, source in built_in.items()
        }
        self._remote, self.metadata = {**(credentials or {}), **(fs_args or {})}, metadata
        self.loaded: Corpus | None = None

    def load(self) -> Corpus:
        return self.loaded or self.read()

    def read(self, known: ModelColumns = UNKNOWN, labels: LabelFiles | None = None) -> Corpus:
        source = self._corpus, self._test, self._options, self._built_in
        return open_corpus(*source, self._path, self._remote, known, labels)

    def save(self, data: None) -> None:
        raise DatasetError("The corpus is read-only.")

    def preview(self) -> TablePreview:
        return preview_table(self.load().rows)

    def _describe(self) -> dict[str, Any]:
        return {"filepath": redacted(self._corpus), "test": self._test and redacted(self._test)}


class PileDataset(CorpusDataset):
    """A corpus that is read for its texts alone, and so needs no labels."""

    def load(self) -> Corpus:
        def read(options: ReadOptions, files: LabelFiles) -> Corpus:
            files.remote = self._remote
            source = self._corpus, None, options, self._built_in
            return open_corpus(*source, self._path, self._remote, UNKNOWN, files)

        self.loaded = self.loaded or read_pile(read, self._options)
        return self.loaded
