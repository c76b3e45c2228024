"""Runs converted networks in ONNX Runtime. This needs neither torch nor transformers."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np

from ...core.files import read_json, write_json
from .subwords import Sequences

Item = TypeVar("Item")

GRAPH, GRAPH_WEIGHTS = "graph.onnx", "graph.json"
# In int8, a weight is stored as NAME:rows or, transposed, as NAME:columns, beside NAME:scale.
ROWS, COLUMNS, SCALE = ":rows", ":columns", ":scale"
BATCH_TOKENS = 512
MAX_THREADS = 16
VNNI_TARGETS = {"AVX512_CLX", "AVX512_ICL", "AVX512_SPR"}  # NumPy's names for CPUs with VNNI


@dataclass(frozen=True)
class Graph:
    """An ONNX model without its weights, and the names of the weights that it needs."""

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
    """A graph with its weights. It can use only ONNX Runtime's built-in operators, and no file.

    ONNX Runtime gets a single thread, and `map` runs several batches at once. So no thread outlives
    a call, which makes it safe to fork.
    """

    def __init__(self, graph: Graph, weights: dict[str, np.ndarray]) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read when it is first imported
        import onnxruntime as ort

        self._arguments = graph, weights
        self._values = [ort.OrtValue.ortvalue_from_numpy(weights[n]) for n in graph.weights]
        options = ort.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        options.add_external_initializers(list(graph.weights), self._values)
        for name, value in {
            "load_model_format": "ONNX",
            # A graph can name files to read weights from. Setting their folder to something that
            # is not a folder makes every such read fail.
            "model_external_initializers_file_folder_path": __file__,
            # Without VNNI the fast int8 product can overflow. The exact one takes a third longer.
            "x64quantprecision": "0" if has_vnni() else "1",
        }.items():
            options.add_session_config_entry(f"session.{name}", value)
        self._session = ort.InferenceSession(
            graph.onnx, options, ["CPUExecutionProvider"], enable_fallback=False
        )
        self._inputs = [value.name for value in self._session.get_inputs()]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._arguments

    def run(self, **inputs: np.ndarray) -> np.ndarray:
        """Return the graph's first output. Inputs that it does not use are ignored."""
        return np.asarray(self._session.run(None, {n: inputs[n] for n in self._inputs})[0])

    @staticmethod
    def map(work: Callable[[Item], np.ndarray], items: Sequence[Item]) -> np.ndarray:
        """Run `work` on one or more items, in threads, and concatenate the results."""
        if (threads := min(len(items), _thread_count())) == 1:
            return np.concatenate(list(map(work, items)))
        with ThreadPoolExecutor(threads) as pool:
            return np.concatenate(list(pool.map(work, items)))

    def embed(self, subwords: Sequences) -> np.ndarray:
        """Return each text's embedding. A batch holds texts of one length, so none is padded."""
        lengths, batches = np.diff(subwords.offsets), []
        for length in sorted(set(lengths.tolist()), reverse=True):
            rows = np.flatnonzero(lengths == length)
            count = min(len(rows), len(rows) * length // BATCH_TOKENS + 1)
            batches += np.array_split(rows, count)

        def run(rows: np.ndarray) -> np.ndarray:
            if not (length := lengths[rows[0]]):  # an empty text, with no special tokens either
                return np.zeros_like(self.run(ids=np.zeros((len(rows), 1), np.int64)))
            ids = subwords.ids[subwords.offsets[rows, None] + np.arange(length)]
            return self.run(ids=ids.astype(np.int64))

        return self.map(run, batches)[np.argsort(np.concatenate(batches))]


def in_float32(weights: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Dequantise the int8 weights, and return them with the others."""
    restored = {}
    for key, value in weights.items():
        if key.endswith((ROWS, COLUMNS)):
            name = key.rpartition(":")[0]
            scaled = value * weights[name + SCALE]
            restored[name] = scaled.T if key.endswith(COLUMNS) else scaled
        elif not key.endswith(SCALE):
            restored[key] = value
    return restored


def has_vnni() -> bool:
    """Return whether the CPU is known to have AVX-512's instructions for int8 products."""
    config: Any = np.show_config(mode="dicts")
    simd = config.get("SIMD Extensions", {})
    return not VNNI_TARGETS.isdisjoint([*simd.get("baseline", ()), *simd.get("found", ())])


def _thread_count() -> int:
    """Follow OMP_NUM_THREADS, as torch does."""
    if (limit := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        return max(1, int(limit))
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MAX_THREADS)
