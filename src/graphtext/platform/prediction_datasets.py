"""The `predict` pipeline's model, input and output. Their locations come from `predict.*`."""

from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import fsspec
import pandas as pd
from kedro.io import AbstractDataset, DatasetError

from ..classifier.folder import load
from ..classifier.label_file import write_table
from ..classifier.model import Classifier
from ..core.errors import GraphtextError
from ..core.files import checksums
from ..core.remote import explaining_remote_errors, is_address, local_copy, redacted
from ..core.temporary import TemporaryFolder
from ..corpus.streaming import UnopenedFile, stream_rows
from ..corpus.table import ReadOptions
from .cache.versions import digest
from .datasets import TablePreview, preview_table
from .serving import fetch_model


class _Located(AbstractDataset[Any, Any]):
    parameter: str

    def __init__(
        self,
        *,
        location: str | None = None,
        credentials: dict[str, Any] | None = None,
        fs_args: dict[str, Any] | None = None,
        metadata: dict[str, Any] | None = None,
    ) -> None:
        self._given, self._options = location, {**(credentials or {}), **(fs_args or {})}
        self.metadata = metadata

    @property
    def _place(self) -> str:
        if self._given is None:
            raise GraphtextError(
                f"{self.parameter} is not set. Add --params {self.parameter}=PATH."
            )
        return self._given

    @property
    def location(self) -> str:
        return redacted(self._place)

    def save(self, data: Any) -> None:
        raise DatasetError(f"{self.parameter} is read-only.")

    def _describe(self) -> dict[str, Any]:
        return {"filepath": self._given and self.location}


class _LocatedTable(_Located):
    def preview(self) -> TablePreview:
        return preview_table(self._table(ReadOptions(text=("1",)), batches=1))

    def _table(self, options: ReadOptions, batches: int | None = None) -> pd.DataFrame:
        with local_copy(self._place, self._options) as file, stream_rows(file, options) as rows:
            cells = [row for batch in islice(rows, batches) for row in batch.cells]
            return pd.DataFrame(cells, columns=rows.header, dtype="str")


class SavedModelDataset(_Located):
    """A model's folder, or its address in MLflow: runs:/ID/model, models:/NAME/1, models:/NAME@A.

    `path` is the `data` folder, which holds MLflow's store.
    """

    parameter = "predict.model"

    def __init__(
        self, *, path: str, trust: str | None = None, device: str = "auto", **common: Any
    ) -> None:
        super().__init__(**common)
        self._data, self._trust, self._device = Path(path), trust, device

    def load(self) -> Classifier:
        return self._opened[0]

    def content_digest(self) -> str:
        return self._opened[1]

    @cached_property
    def _opened(self) -> tuple[Classifier, str]:
        with TemporaryFolder() as scratch:
            place = self._place
            if place.startswith(("runs:/", "models:/")):
                place = str(fetch_model(place, self._data, scratch))
            with local_copy(place, self._options) as folder:
                return load(folder, self._trust, device=self._device), digest(checksums(folder))


class NewTextsDataset(_LocatedTable):
    """Any file or folder that `graphtext predict` takes."""

    parameter = "predict.input"

    def load(self) -> UnopenedFile:
        return UnopenedFile(self._place, self._options)


class OutOfScopeDataset(NewTextsDataset):
    """Examples, for training, of texts that belong to no class."""

    parameter = "out_of_scope"


class LinksDataset(NewTextsDataset):
    """A table of links between the corpus's rows."""

    parameter = "read.links"


class NewLinksDataset(NewTextsDataset):
    """A table of the links of the rows to label."""

    parameter = "predict.links"


class LabelledTextsDataset(_LocatedTable):
    """A table that escapes users' text, so that no spreadsheet runs it as a formula."""

    parameter = "predict.output"

    def __init__(self, *, filepath: str, location: str | None = None, **common: Any) -> None:
        super().__init__(location=location or filepath, **common)

    def load(self) -> pd.DataFrame:
        return self._table(ReadOptions(text=("1",), header=True))

    def save(self, data: pd.DataFrame) -> None:
        if not is_address(self._place):
            return write_table(data, Path(self._place).expanduser())
        with TemporaryFolder() as scratch, explaining_remote_errors(self._place):
            write_table(data, file := Path(scratch, Path(self.location).name))
            store, target = fsspec.url_to_fs(self._place, **self._options)
            return store.put_file(str(file), target)
