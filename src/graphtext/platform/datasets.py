"""The catalog's formats: Parquet, JSON, safetensors, PNG, SVG and HTML. None is a pickle."""

import json
from base64 import b64encode
from pathlib import Path
from typing import Any, NewType

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
from kedro.io import AbstractDataset
from safetensors import safe_open

from ..classifier.folder import built_in_class, load, write_model
from ..classifier.manifest import MANIFEST
from ..classifier.model import Classifier
from ..core.files import read_json
from ..core.imports import import_object
from ..core.records import load_record, save_record
from .cache.code_identity import code_identity
from .cache.versions import VersionedFolder, digest
from .viz.markup import picture, plain_page

PREVIEW_ROWS, PREVIEW_CHARACTERS = 50, 200

# kedro-viz knows a preview by the name of its type.
TablePreview = NewType("TablePreview", dict)
JSONPreview = NewType("JSONPreview", str)
ImagePreview = NewType("ImagePreview", str)
HTMLPreview = NewType("HTMLPreview", str)


def preview_table(table: pd.DataFrame) -> TablePreview:
    cells = table.head(PREVIEW_ROWS).map(lambda cell: str(cell)[:PREVIEW_CHARACTERS])
    return TablePreview(cells.to_dict(orient="split"))


class StockDataset(VersionedFolder):
    """Wraps any Kedro dataset that writes a file, and gives it atomic, checksummed versions.

    `dataset` is its type, or its catalog entry without the `filepath`. `file` is the file's name.

    Examples:
        In a catalog:

            unsure_rows:
              type: graphtext.platform.datasets.StockDataset
              dataset: pandas.CSVDataset
              file: rows.csv
              filepath: data/08_reporting/unsure_rows
    """

    def __init__(self, *, dataset: str | dict[str, Any], file: str, **common: Any) -> None:
        super().__init__(**common)
        self._entry = {"type": dataset} if isinstance(dataset, str) else dataset
        self._file = file

    def write(self, data: Any, folder: Path) -> None:
        self._stock(folder).save(data)

    def read(self, folder: Path) -> Any:
        return self._stock(folder).load()

    def _stock(self, folder: Path) -> AbstractDataset:
        filepath = (folder / self._file).as_posix()
        return AbstractDataset.from_config(folder.name, {**self._entry, "filepath": filepath})


class TableDataset(StockDataset):
    def __init__(self, *, filepath: str, **common: Any) -> None:
        stock = "pandas.ParquetDataset"
        super().__init__(filepath=filepath, dataset=stock, file="table.parquet", **common)

    def preview(self) -> TablePreview:
        return preview_table(self.load())

    def shape(self) -> tuple[int, ...]:
        with pq.ParquetFile(self.folder / self._file) as file:
            return file.metadata.num_rows, len(file.schema_arrow.empty_table().to_pandas().columns)


class JsonDataset(StockDataset):
    def __init__(self, *, filepath: str, **common: Any) -> None:
        utf8 = {"open_args_load": {"mode": "r", "encoding": "utf-8"}}
        stock = {"type": "json.JSONDataset", "fs_args": utf8}
        super().__init__(filepath=filepath, dataset=stock, file="value.json", **common)

    def preview(self) -> JSONPreview:
        """A browser refuses JSON that has NaN in it, so that becomes text."""
        return JSONPreview(json.dumps(json.loads(json.dumps(self.load()), parse_constant=str)))


class RecordDataset(VersionedFolder):
    """An array, or a dataclass of arrays, whose class is at the import path `record`."""

    def __init__(self, *, filepath: str, record: str, **common: Any) -> None:
        super().__init__(filepath=filepath, **common)
        self._record = record

    def write(self, data: Any, folder: Path) -> None:
        save_record(data, folder, "record")

    def read(self, folder: Path) -> Any:
        return load_record(import_object(self._record, "record"), folder, "record")

    def preview(self) -> TablePreview:
        record = self.load()
        columns: Any
        if isinstance(record, np.ndarray):
            columns = record[:, :8] if record.ndim > 1 else record
        elif hasattr(record, "preview"):
            columns = record.preview()
        else:
            fields = record if isinstance(record, dict) else vars(record)
            columns = {"field": list(fields), "value": list(map(str, fields.values()))}
        return preview_table(pd.DataFrame(columns).rename(columns=str))

    def shape(self) -> tuple[int, ...]:
        """Return the shape of the array, the record's `rows`, or its first sparse matrix."""
        record = read_json(self.folder / "record.json")
        with safe_open(self.folder / "record.safetensors", "numpy") as arrays:
            for key in {"record", "record.rows"}.intersection(arrays.keys()):
                return tuple(arrays.get_slice(key).get_shape())
        fields = record.values() if isinstance(record, dict) else ()
        return next(
            (tuple(f["shape"]) for f in fields if isinstance(f, dict) and "indptr" in f), ()
        )


class ModelDataset(VersionedFolder):
    """Each version's folder is a saved model, which `graphtext predict` takes."""

    def __init__(
        self, *, filepath: str, trust_layer: str | None = None, device: str = "auto", **common: Any
    ) -> None:
        super().__init__(filepath=filepath, **common)
        self._trust_layer, self._device = trust_layer, device

    def write(self, data: Classifier, folder: Path) -> None:
        write_model(data, folder)

    def read(self, folder: Path) -> Classifier:
        return load(folder, self._trust_layer, device=self._device)

    def content_digest(self) -> str:
        """A stage that reads a model also runs its class's code, which it does not import."""
        kind = built_in_class(read_json(self.folder / MANIFEST)["model"])
        return digest([super().content_digest(), kind and code_identity(kind)])

    def preview(self) -> TablePreview:
        top = {label: ", ".join(words) for label, words in self.load().top_words().items()}
        return preview_table(pd.DataFrame({"label": list(top), "top words": list(top.values())}))


class FileDataset(VersionedFolder):
    """One file of bytes, named after the dataset."""

    suffix: str

    def write(self, data: bytes, folder: Path) -> None:
        (folder / f"{folder.name}.{self.suffix}").write_bytes(data)

    def read(self, folder: Path) -> bytes:
        return (folder / f"{folder.name}.{self.suffix}").read_bytes()


class PlotDataset(FileDataset):
    suffix = "png"

    def preview(self) -> ImagePreview:
        return ImagePreview(b64encode(self.load()).decode())


class DrawingDataset(FileDataset):
    """A plot of users' words, as SVG so that a browser can draw any script."""

    suffix = "svg"

    def preview(self) -> HTMLPreview:
        return HTMLPreview(picture(self.load()))


class PageDataset(FileDataset):
    suffix = "html"

    def preview(self) -> HTMLPreview:
        return HTMLPreview(plain_page(self.load().decode()))
