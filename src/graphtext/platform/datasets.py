"""The catalog's formats: Parquet, JSON, safetensors, PNG, SVG and HTML. None is a pickle."""

from base64 import b64encode
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from kedro_datasets._typing import ImagePreview, JSONPreview, TablePreview
from kedro_datasets.pandas import ParquetDataset

from graphtext.classifier.folder import load, write_model
from graphtext.classifier.model import Classifier
from graphtext.core.files import read_json, write_json
from graphtext.core.imports import import_object
from graphtext.core.records import load_record, save_record
from graphtext.platform.versions import VersionedFolder

PREVIEW_ROWS, PREVIEW_CHARACTERS = 50, 200


def preview_table(table: pd.DataFrame) -> TablePreview:
    cells = table.head(PREVIEW_ROWS).map(lambda cell: str(cell)[:PREVIEW_CHARACTERS])
    return TablePreview(cells.to_dict(orient="split"))


class TableDataset(VersionedFolder):
    def write(self, data: pd.DataFrame, folder: Path) -> None:
        self._file(folder).save(data)

    def read(self, folder: Path) -> pd.DataFrame:
        return self._file(folder).load()

    def preview(self) -> TablePreview:
        return preview_table(self.load())

    @staticmethod
    def _file(folder: Path) -> ParquetDataset:
        return ParquetDataset(filepath=(folder / "table.parquet").as_posix())


class JsonDataset(VersionedFolder):
    def write(self, data: Any, folder: Path) -> None:
        write_json(folder / "value.json", data)

    def read(self, folder: Path) -> Any:
        return read_json(folder / "value.json")

    def preview(self) -> JSONPreview:
        return JSONPreview((self.folder / "value.json").read_text("utf-8"))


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
        columns = record[:, :8] if isinstance(record, np.ndarray) else record.preview()
        return preview_table(pd.DataFrame(columns).rename(columns=str))


class ModelDataset(VersionedFolder):
    """Each version's folder is a saved model, which `graphtext predict` takes."""

    def __init__(self, *, filepath: str, trust_layer: str | None = None, **common: Any) -> None:
        super().__init__(filepath=filepath, **common)
        self._trust_layer = trust_layer

    def write(self, data: Classifier, folder: Path) -> None:
        write_model(data, folder)

    def read(self, folder: Path) -> Classifier:
        return load(folder, self._trust_layer)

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


class PageDataset(FileDataset):
    suffix = "html"
