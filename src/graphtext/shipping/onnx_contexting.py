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
    graph: Graph = field(repr=False)

    @classmethod
    def read(cls, folder: Path, settings: dict[str, Any], **common: Any) -> Self:
        return super().read(folder, settings, graph=Graph.read(folder), **common)

    def require_trust(self, trusted: str | None) -> None:
        """A layer of the author's is part of the graph, and is not imported."""

    def scores(self, features: Subwords) -> np.ndarray:
        graphs, session = document_graphs(features, self.window), self._session
        documents = range(len(features.cut))
        return session.map(lambda d: session.run(**inputs_of(features, graphs, d)), documents)

    @cached_property
    def _session(self) -> Session:
        return Session(self.graph, self.weights.state)


def inputs_of(subwords: Subwords, graphs: DocumentGraphs, document: int) -> dict[str, np.ndarray]:
    """The graph takes one document. One with no token at all gets a masked one, as in torch."""
    ids = subwords.ids[slice(*subwords.offsets[document : document + 2])].astype(np.int64)
    mask = np.arange(max(1, len(ids))) < len(ids)
    tokens = {"ids": np.resize(ids, len(mask))[None], "mask": mask[None]}
    return tokens | graphs.of_document(subwords, document)
