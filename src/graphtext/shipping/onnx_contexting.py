"""An exported ConTextING, whose whole network runs in ONNX Runtime instead of torch."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from ..contexting.graph import DocumentGraphs, document_graphs
from ..contexting.predict import ContextualClassifier
from ..text.encoders.runtime import Graph, Session
from ..text.encoders.subwords import Subwords


@dataclass(frozen=True, eq=False, kw_only=True)
class OnnxContexting(ContextualClassifier):
    """`graph` is the ONNX graph that `tracing.trace_contexting` made of the trained network."""

    graph: Graph = field(repr=False)

    @classmethod
    def read(cls, folder: Path, settings: dict[str, Any], **common: Any) -> Self:
        return super().read(folder, settings, graph=Graph.read(folder), **common)

    def require_trust(self, trusted: str | None) -> None:
        """A custom layer is part of the ONNX graph, so no code is imported for it."""

    def scores(self, features: Subwords) -> np.ndarray:
        graphs = document_graphs(features, self.window)
        session = self._session

        def score(document: int) -> np.ndarray:
            return session.run(**onnx_inputs(features, graphs, document))

        return session.map(score, range(len(features.cut)))

    @cached_property
    def _session(self) -> Session:
        return Session(self.graph, self.weights.state)


def onnx_inputs(subwords: Subwords, graphs: DocumentGraphs, document: int) -> dict[str, np.ndarray]:
    """Return the ONNX inputs for one document. An empty one gets a masked token, as in torch."""
    start, end = subwords.offsets[document : document + 2]
    ids = subwords.ids[start:end].astype(np.int64)
    mask = np.arange(max(1, len(ids))) < len(ids)
    tokens = {"ids": np.resize(ids, len(mask))[None], "mask": mask[None]}
    return tokens | graphs.of_document(subwords, document)
