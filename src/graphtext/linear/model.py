"""A linear classifier of documents, whose words x classes table is  mean_g(Â_g U_g) + E V + R ⊙ S.

Â_g are the word graphs and U_g the words' own weights, E is their pretrained vectors, and S is
weighted by the log-count ratios R, as in NB-SVM. Under an L2 penalty the best U, V and S are sums
of the training documents, so all that is learned is a coefficient for each document and class.
"""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from ..models.word_scorer import Scorer
from ..tensorgcn.graphs.tensor import GraphTensor
from ..tensorgcn.inputs import as_array
from ..tensorgcn.nbsvm import log_count_ratios
from ..tensorgcn.sparse import Adjacency, multiply

# Each part's gain is the inverse of its penalty, where the words' inputs and vectors have 1.
NBSVM_GAIN = 0.5
PAIR_GAIN = 1.5
BIAS_GAIN = 0.1


@dataclass(frozen=True)
class Weights:
    table: Tensor  # [words, classes]
    pair_table: Tensor | None
    bias: Tensor
    scores: Tensor  # [documents, classes]


class LinearModel:
    """The map from coefficients to weights and scores.

    Args:
        tensor: The documents and the word graphs, in the `words` layout.
        graph_weight: The weight of the word graphs' edges.
        train: The training documents.
        given: Their labels, as 0 or 1: [documents, classes].
        weights: Their weights in the loss.
        watched: Further documents, which are only scored.
        nbsvm: Whether the table has the term R ⊙ S.
        device: Where to compute.
    """

    def __init__(
        self,
        tensor: GraphTensor,
        graph_weight: float,
        train: np.ndarray,
        given: np.ndarray,
        weights: np.ndarray,
        watched: np.ndarray,
        nbsvm: bool,
        device: torch.device,
    ) -> None:
        def on_device(values: np.ndarray) -> Tensor:
            return torch.from_numpy(values.astype(np.float32, copy=False)).to(device)

        self.tensor, rows = tensor, np.concatenate([train, watched])
        self.graphs = Adjacency.of(tensor.stacked_adjacency(graph_weight), device, symmetric=True)
        self.documents = Adjacency.of(tensor.documents[rows], device)
        pairs, vectors = tensor.pair_rows, tensor.features
        self.pairs = None if pairs is None else Adjacency.of(pairs[rows], device)
        self.vectors = None if vectors is None else on_device(vectors)
        self.gains = on_device(nbsvm_gains(tensor.documents[train], given)) if nbsvm else None
        self.signs, self.shares = on_device(2 * given - 1), on_device(weights / weights.sum())
        self.constant = self.shares @ self.signs  # the scores to begin with

    def __call__(self, coefficients: Tensor) -> Weights:
        """Return what `coefficients` [training documents, classes] add to the constant scores.

        The documents are centred on their mean. Left in, that one direction is so much steeper
        than the others that it doubles the solver's steps.
        """
        documents, pairs, r = self.documents, self.pairs, len(self.tensor.graphs)
        total, count = coefficients.sum(0), len(coefficients)
        centred = coefficients.new_zeros(documents.matrix.shape[0], len(total))
        centred[:count] = coefficients - self.shares[:, None] * total
        words = multiply(documents.transposed, centred)  # [words, classes]
        graphs = self.graphs.matrix
        table = multiply(graphs, multiply(graphs, words.repeat(r, 1)))
        table = table.unflatten(0, (r, -1)).mean(0)
        if self.vectors is not None:
            table.addmm_(self.vectors, self.vectors.T @ words)
        if self.gains is not None:
            table.addcmul_(self.gains, words)
        scores, pair_table = multiply(documents.matrix, table), None
        if pairs:
            pair_table = multiply(pairs.transposed, PAIR_GAIN * centred)
            scores += multiply(pairs.matrix, pair_table)
        bias = BIAS_GAIN * total - self.shares @ scores[:count]
        return Weights(table, pair_table, bias, scores.add_(bias))

    def finish(self, coefficients: Tensor) -> tuple[Scorer, np.ndarray]:
        """Return the scorer, and its scores for every document of the graph."""
        weights, tensor = self(coefficients), self.tensor
        table, bias = as_array(weights.table), as_array(weights.bias + self.constant)
        scores, pair_table = tensor.documents @ table + bias, None
        if weights.pair_table is not None:
            pair_table = as_array(weights.pair_table)
            scores += tensor.pair_rows @ pair_table
        return Scorer(tensor.idf, bias, table, None, tensor.pairs, pair_table, tensor.pivot), scores


def nbsvm_gains(rows: csr_array, given: np.ndarray) -> np.ndarray:
    """Return R², scaled to a mean of SHORTCUT_GAIN over the text: R grows with the classes."""
    squares = log_count_ratios(rows, given) ** 2
    mean = rows.power(2).sum(axis=0) @ squares.mean(axis=1) / rows.shape[0]
    return squares * (NBSVM_GAIN / max(mean, 1e-3))
