"""Saving a record, which is a dataclass of arrays and JSON values, without pickle.

A record is stored as one JSON file and one safetensors file. The caller of `load_record` names the
class to build, so a file can never choose what code runs.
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
    """Declare an optional field. It is not saved when None, so older releases can still load."""
    return dataclasses.field(default=None, metadata={ADDED: True})


def save_record(record: Any, folder: Path, name: str) -> None:
    """Write the record's arrays to `name`.safetensors, and everything else to `name`.json."""
    arrays: dict[str, np.ndarray] = {}
    write_json(folder / f"{name}.json", _flatten(record, name, arrays))
    save_file(arrays, folder / f"{name}.safetensors")
    # safetensors creates a file that only its owner can read.
    shutil.copymode(folder / f"{name}.json", folder / f"{name}.safetensors")


def load_record(kind: Any, folder: Path, name: str) -> Any:
    """Read what `save_record` wrote, as an instance of the type `kind`."""
    # With the default backend, mmap, the arrays would be in memory twice while they load.
    arrays = load_file(folder / f"{name}.safetensors", backend="pread")
    return _restore(kind, read_json(folder / f"{name}.json"), arrays)


def _flatten(value: Any, key: str, arrays: dict[str, np.ndarray]) -> Any:
    """Return `value` as JSON data. Each array is moved to `arrays`, and replaced by its key."""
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
    """Reverse `_flatten`, guided by the type annotation `kind`."""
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
