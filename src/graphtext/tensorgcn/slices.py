"""TensorGCN with a further slice for each graph of links and each column.

A word graph's slice has edges between words, and its second layer gathers a document's own words.
A further slice has none between words. Its second layer follows the user's edges, and gathers the
words of the related documents: equation 7 is Â_g X H_g W_g, where Â_g takes their mean. Equation 8
then joins all the slices, in both layers.

The last layer has no activation, so each further slice folds into a table of words and classes.
That gives a text's message to the rows related to it, whether the text is known or new.
"""

from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from ..relations.link_views import row_means
from .graphs.tensor import GraphTensor
from .graphs.word_graph import compact
from .inputs import Edges, GraphInputs, as_array
from .model import TensorGCN
from .sparse import Adjacency
from .train import Trainer


@dataclass(frozen=True)
class SlicedAdjacency(Adjacency):
    """The second layer's edges. Each further slice has Â_g X as two factors, to keep it sparse."""

    factors: tuple[tuple[Adjacency, Adjacency], ...] = ()

    def __matmul__(self, x: Tensor) -> Tensor:
        """[r, words, width] -> [r, documents, width]. The further slices come last."""
        own, related = x[: -len(self.factors)], x[-len(self.factors) :]
        pairs = zip(self.factors, related, strict=True)
        gathered = [left.mm(right.mm(features)) for (left, right), features in pairs]
        return torch.cat([super().__matmul__(own), torch.stack(gathered)])


class SlicedInputs(GraphInputs):
    """Its tensor ends with an empty word graph for each further slice."""

    def edges_to(self, documents: np.ndarray) -> Edges:
        rows, factors = self.tensor.documents, []
        for links in (self.tensor.links or {}).values():
            factors.append((row_means(links[documents]), rows))
        for members in (self.tensor.columns or {}).values():  # through the values' nodes
            factors.append((members[documents], row_means(csr_array(members.T)) @ rows))
        own = Adjacency.of(rows[documents], self.device)
        placed = tuple(
            (Adjacency.of(a, self.device), Adjacency.of(b, self.device)) for a, b in factors
        )
        second = SlicedAdjacency(own.matrix, own.transposed, shared=True, factors=placed)
        return Edges(self.adjacency, second)


def with_empty_slices(tensor: GraphTensor) -> GraphTensor:
    """Add a word graph with no edges for each graph of links and each column."""
    no_edges = compact((tensor.documents.shape[1],) * 2)
    further = dict.fromkeys([*(tensor.links or ()), *(tensor.columns or ())], no_edges)
    return replace(tensor, graphs=tensor.graphs | further)


class SliceTrainer(Trainer):
    """Its tensor is one from `with_empty_slices`."""

    def _graph_inputs(self, graph_weight: float) -> GraphInputs:
        return SlicedInputs(self.tensor, graph_weight, self.model, self.device)


@torch.no_grad()
def message_tables(network: TensorGCN, inputs: GraphInputs) -> np.ndarray:
    """Return each slice's table, [slices, words, classes], up to a common factor."""
    tables = network.eval().first_layer(inputs.edges_to_words()) @ network.intra2
    return as_array(tables if network.inter2 is None else tables @ network.inter2)
