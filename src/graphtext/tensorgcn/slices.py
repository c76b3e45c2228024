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

from ..models.results import BestHyperparameters
from ..relations.link_views import row_means
from .graphs.word_graph import compact
from .inputs import Edges, GraphInputs, as_array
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


class SliceTrainer(Trainer):
    def tables(self, choices: BestHyperparameters, seed: int) -> np.ndarray:
        """Train on every labelled document. Return [further slices, words, classes]."""
        network, inputs = self.train_again(choices, seed)
        with torch.no_grad():
            tables = network.eval().first_layer(inputs.edges_to_words()) @ network.intra2
            if network.inter2 is not None:  # every other slice gets this, and the mean is taken
                tables = tables @ network.inter2
        return as_array(tables[len(self.tensor.graphs) :])

    def _inputs(self, graph_weight: float) -> GraphInputs:
        no_edges = compact((self.tensor.documents.shape[1],) * 2)
        further = dict.fromkeys(
            [*(self.tensor.links or ()), *(self.tensor.columns or ())], no_edges
        )
        whole = replace(self.tensor, graphs=self.tensor.graphs | further)
        return Trainer._inputs(replace(self, tensor=whole), graph_weight)

    def _graph_inputs(self, graph_weight: float) -> GraphInputs:
        return SlicedInputs(self.tensor, graph_weight, self.model, self.device)
