"""Dataclasses of arrays as one JSON file and one safetensors file. Nothing is pickled.

The reader names the class that it expects, so a file never chooses what code runs.
"""

import dataclasses
import shutil
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints, is_typeddict

import numpy as np
from safetensors.numpy import load_file, save_file
from scipy.sparse import csr_array

from .files import read_json, write_json

CSR_PARTS = ("data", "indices", "indptr")
ADDED = "added"


def added_field() -> Any:
    """A field that is written only when it is set, so that older readers take the other records."""
    return dataclasses.field(default=None, metadata={ADDED: True})


def save_record(record: Any, folder: Path, name: str) -> None:
    """Write `name`.json, which holds the structure, and the arrays that it points to."""
    arrays: dict[str, np.ndarray] = {}
    write_json(folder / f"{name}.json", _flatten(record, name, arrays))
    save_file(arrays, folder / f"{name}.safetensors")
    shutil.copymode(folder / f"{name}.json", folder / f"{name}.safetensors")  # it is made private


def load_record(kind: Any, folder: Path, name: str) -> Any:
    arrays = load_file(folder / f"{name}.safetensors", backend="pread")  # a map would count twice
    return _restore(kind, read_json(folder / f"{name}.json"), arrays)


def _flatten(value: Any, key: str, arrays: dict[str, np.ndarray]) -> Any:
    if isinstance(value, np.ndarray):
        arrays[key] = np.ascontiguousarray(value)
        return key
    if isinstance(value, csr_array):
        parts = {part: getattr(value, part) for part in CSR_PARTS}
        return _flatten({"shape": [int(size) for size in value.shape], **parts}, key, arrays)
    if dataclasses.is_dataclass(value):
        value = {
            field.name: item
            for field in dataclasses.fields(value)
            if (item := getattr(value, field.name)) is not None or ADDED not in field.metadata
        }
    if isinstance(value, dict):
        return {name: _flatten(item, f"{key}.{name}", arrays) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_flatten(item, f"{key}.{index}", arrays) for index, item in enumerate(value)]
    return value


def _restore(kind: Any, value: Any, arrays: dict[str, np.ndarray]) -> Any:
    if value is None:
        return None
    origin, inner = get_origin(kind), get_args(kind)
    if origin is UnionType:  # only `T | None`
        return _restore(inner[0], value, arrays)
    if kind is np.ndarray:
        return arrays[value]
    if kind is csr_array:
        return csr_array(tuple(arrays[value[part]] for part in CSR_PARTS), shape=value["shape"])
    if isinstance(kind, type) and (dataclasses.is_dataclass(kind) or is_typeddict(kind)):
        hints = get_type_hints(kind)
        return kind(**{name: _restore(hints[name], item, arrays) for name, item in value.items()})
    if origin is dict:
        return {name: _restore(inner[1], item, arrays) for name, item in value.items()}
    if origin in (list, tuple):
        return origin(_restore(inner[0], item, arrays) for item in value)
    return value
