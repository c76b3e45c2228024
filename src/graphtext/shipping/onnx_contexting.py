"""An exported ConTextING, whose whole network runs in ONNX Runtime instead of torch."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from ..contexting.graph import document_graphs, inputs_of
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
            return session.run(**inputs_of(features, graphs, document))

        return session.map(score, range(len(features.cut)))

    @cached_property
    def _session(self) -> Session:
        return Session(self.graph, self.weights.state)
