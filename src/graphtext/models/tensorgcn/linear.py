"""The folding network with no activation and with its matrices fixed: a linear model.

Equations 7 and 8 then give the words x classes table  mean_g(Â_g U_g) + E V + R ⊙ S.  U_g are the
words' inputs, E their vectors, and S is the shortcut, with its log-count ratios R. Under an L2
penalty the best U, V and S are sums of the training documents, so all that is learned is a
coefficient for each document and class.
"""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from graphtext.models.tensorgcn.inputs import GraphInputs, as_array
from graphtext.models.tensorgcn.scorer import Scorer
from graphtext.models.tensorgcn.shortcut import log_count_ratios
from graphtext.models.tensorgcn.sparse import multiply

# Each part's gain is the inverse of its penalty, where the words' inputs and vectors have 1.
SHORTCUT_GAIN = 0.5
PAIR_GAIN = 1.5
BIAS_GAIN = 0.1


@dataclass(frozen=True)
class Weights:
    table: Tensor  # [words, classes]
    pair_table: Tensor | None
    bias: Tensor
    scores: Tensor  # [documents, classes]


class LinearModel:
    """Its documents are the `train` ones, and then the `watched` ones, which it only scores."""

    def __init__(
        self,
        inputs: GraphInputs,
        train: np.ndarray,
        given: np.ndarray,
        weights: np.ndarray,
        watched: np.ndarray,
    ) -> None:
        """`given` are the training documents' 0/1 labels, and `weights` theirs in the loss."""

        def on_device(values: np.ndarray) -> Tensor:
            return torch.from_numpy(values.astype(np.float32, copy=False)).to(inputs.device)

        self.inputs = inputs
        self.documents = inputs.documents(np.concatenate([train, watched]))
        self.signs, self.shares = on_device(2 * given - 1), on_device(weights / weights.sum())
        self.constant = self.shares @ self.signs  # the scores to begin with
        self.gains = None
        if inputs.settings.shortcut is not False:
            self.gains = on_device(shortcut_gains(inputs.tensor.documents[train], given))

    def __call__(self, coefficients: Tensor) -> Weights:
        """Return what `coefficients` [training documents, classes] add to the constant scores.

        The documents are centred on their mean. Left in, that one direction is so much steeper
        than the others that it doubles the solver's steps.
        """
        inputs, documents, pairs = self.inputs, self.documents, self.documents.pairs
        total, count = coefficients.sum(0), len(coefficients)
        centred = coefficients.new_zeros(documents.matrix.shape[0], len(total))
        centred[:count] = coefficients - self.shares[:, None] * total
        words = multiply(documents.transposed, centred)  # [words, classes]
        graphs = inputs.adjacency.matrix
        table = multiply(graphs, multiply(graphs, words.repeat(inputs.graphs, 1)))
        table = table.unflatten(0, (inputs.graphs, -1)).mean(0)
        if inputs.features is not None:
            table.addmm_(inputs.features, inputs.features.T @ words)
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
        weights, tensor = self(coefficients), self.inputs.tensor
        table, bias = as_array(weights.table), as_array(weights.bias + self.constant)
        scores, pair_table = tensor.documents @ table + bias, None
        if weights.pair_table is not None:
            pair_table = as_array(weights.pair_table)
            scores += tensor.pair_rows @ pair_table
        return Scorer(tensor.idf, bias, table, None, tensor.pairs, pair_table, tensor.pivot), scores


def shortcut_gains(rows: csr_array, given: np.ndarray) -> np.ndarray:
    """Return R², scaled to a mean of SHORTCUT_GAIN over the text: R grows with the classes."""
    squares = log_count_ratios(rows, given) ** 2
    mean = rows.power(2).sum(axis=0) @ squares.mean(axis=1) / rows.shape[0]
    return squares * (SHORTCUT_GAIN / max(mean, 1e-3))
