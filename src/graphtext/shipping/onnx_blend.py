"""An exported blend, whose encoder runs in ONNX Runtime instead of torch."""

import os
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from graphtext.classifier.blended import BlendClassifier
from graphtext.core.files import read_json
from graphtext.text.encoders.subwords import Subwords

GRAPH, WEIGHTS = "encoder.onnx", "encoder-weights.json"  # the latter names those that it reads
BATCH_TOKENS = 2048


@dataclass(frozen=True, eq=False, kw_only=True)
class OnnxBlend(BlendClassifier):
    graph: bytes = field(default=b"", repr=False)
    weight_names: tuple[str, ...] = field(default=(), repr=False)

    @classmethod
    def read(cls, folder: Path, settings: dict[str, Any], **common: Any) -> Self:
        graph, names = (folder / GRAPH).read_bytes(), tuple(read_json(folder / WEIGHTS))
        return super().read(folder, settings, graph=graph, weight_names=names, **common)

    def _embed(self, texts: list[str], subwords: Subwords | None) -> np.ndarray:
        """Texts of one length go together, so that nothing is padded."""
        read = self.reader.read(texts) if subwords is None else subwords
        lengths, order, parts = np.diff(read.offsets), [], []
        for length in np.unique(lengths).tolist():
            rows, size = np.flatnonzero(lengths == length), max(1, BATCH_TOKENS // max(1, length))
            for batch in np.split(rows, range(size, len(rows), size)):
                ids = read.ids[read.offsets[batch, None] + np.arange(length)]
                order.append(batch)
                parts.append(self._run(ids.astype(np.int64)))
        return np.concatenate(parts)[np.argsort(np.concatenate(order))]

    def _run(self, ids: np.ndarray) -> np.ndarray:
        if not ids.size:  # an empty text, under a tokenizer that adds no special token
            return np.zeros_like(self._run(np.zeros((len(ids), 1), np.int64)))
        return np.asarray(self._session[0].run(None, {"ids": ids})[0])

    @cached_property
    def _session(self) -> tuple[Any, list[Any]]:
        """Return a session, and the weights, which must live as long as it does."""
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read when it is first imported
        import onnxruntime as ort

        arrays = (self.encoder.encoder[name] for name in self.weight_names)
        values, options = list(map(ort.OrtValue.ortvalue_from_numpy, arrays)), ort.SessionOptions()
        options.add_external_initializers([f"encoder.{n}" for n in self.weight_names], values)
        return ort.InferenceSession(self.graph, options, ["CPUExecutionProvider"]), values
