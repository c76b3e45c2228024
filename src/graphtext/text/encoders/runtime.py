"""Converted networks in ONNX Runtime. This needs neither torch nor transformers."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
from numpy._core import _multiarray_umath  # type: ignore[attr-defined]

from ...core.files import read_json, write_json
from .subwords import Subwords

Item = TypeVar("Item")

GRAPH, GRAPH_WEIGHTS = "graph.onnx", "graph.json"
# In int8, a weight becomes NAME:rows or, transposed, NAME:columns, and NAME:scale for each of them.
ROWS, COLUMNS, SCALE = ":rows", ":columns", ":scale"
BATCH_TOKENS, MOST_THREADS = 512, 16
HAS_VNNI = getattr(_multiarray_umath, "__cpu_features__", {}).get("AVX512VNNI", False)


@dataclass(frozen=True)
class Graph:
    """An ONNX model without its weights, and the names of those that it must be given."""

    onnx: bytes
    weights: tuple[str, ...]

    @property
    def is_int8(self) -> bool:
        return any(name.endswith(SCALE) for name in self.weights)

    def write(self, folder: Path) -> None:
        (folder / GRAPH).write_bytes(self.onnx)
        write_json(folder / GRAPH_WEIGHTS, self.weights)

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls((folder / GRAPH).read_bytes(), tuple(read_json(folder / GRAPH_WEIGHTS)))


class Session:
    """A graph with its weights. It has only ONNX Runtime's own operators, and can open no file.

    Each run has one thread, and `map` runs several. So no thread outlives a call or a fork.
    """

    def __init__(self, graph: Graph, weights: dict[str, np.ndarray]) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read when it is first imported
        import onnxruntime as ort

        self._given = graph, weights
        self._values = [ort.OrtValue.ortvalue_from_numpy(weights[n]) for n in graph.weights]
        options = ort.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        options.add_external_initializers(list(graph.weights), self._values)
        for name, value in {
            "load_model_format": "ONNX",
            # A tensor may name a file, by default in the working folder. None lies under a file.
            "model_external_initializers_file_folder_path": __file__,
            # Without VNNI the quickest int8 sums saturate. The exact ones take a third longer.
            "x64quantprecision": "0" if HAS_VNNI else "1",
        }.items():
            options.add_session_config_entry(f"session.{name}", value)
        self._session = ort.InferenceSession(
            graph.onnx, options, ["CPUExecutionProvider"], enable_fallback=False
        )
        self._inputs = [given.name for given in self._session.get_inputs()]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._given

    def run(self, **inputs: np.ndarray) -> np.ndarray:
        """An input that the graph does not use is left out."""
        return np.asarray(self._session.run(None, {n: inputs[n] for n in self._inputs})[0])

    @staticmethod
    def map(work: Callable[[Item], np.ndarray], items: Sequence[Item]) -> np.ndarray:
        """Join the rows that `work` returns for one or more items."""
        if (threads := min(len(items), _threads())) == 1:
            return np.concatenate(list(map(work, items)))
        with ThreadPoolExecutor(threads) as pool:
            return np.concatenate(list(pool.map(work, items)))

    def embed(self, subwords: Subwords) -> np.ndarray:
        """Return a row for each text. Only texts of one length go together, so none is padded."""
        lengths, batches = np.diff(subwords.offsets), []
        for length in sorted(set(lengths.tolist()), reverse=True):
            rows = np.flatnonzero(lengths == length)
            count = min(len(rows), len(rows) * length // BATCH_TOKENS + 1)
            batches += np.array_split(rows, count)

        def run(rows: np.ndarray) -> np.ndarray:
            if not (length := lengths[rows[0]]):  # the tokenizer adds no special token
                return np.zeros_like(self.run(ids=np.zeros((len(rows), 1), np.int64)))
            ids = subwords.ids[subwords.offsets[rows, None] + np.arange(length)]
            return self.run(ids=ids.astype(np.int64))

        return self.map(run, batches)[np.argsort(np.concatenate(batches))]


def in_float32(weights: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Return the weights that those in int8 stand for, and the others as they are."""
    plain = {}
    for key, value in weights.items():
        if key.endswith((ROWS, COLUMNS)):
            name = key.rpartition(":")[0]
            scaled = value * weights[name + SCALE]
            plain[name] = scaled.T if key.endswith(COLUMNS) else scaled
        elif not key.endswith(SCALE):
            plain[key] = value
    return plain


def _threads() -> int:
    """OMP_NUM_THREADS limits them, as it does torch's."""
    if (stated := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        return max(1, int(stated))
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MOST_THREADS)
