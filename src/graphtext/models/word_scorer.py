"""Scores new documents with a trained TensorGCN or linear model, without torch or the graphs.

In the shapes, r is the number of graphs.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from ..core.records import added_field
from ..text.pairs import WordPairs
from ..text.term_weights import Layout, weigh_documents
from ..text.vocabulary import Tokens

Activation = Callable[[np.ndarray], np.ndarray]


def exchange(h: Any, weight: Any) -> Any:
    """Return TensorGCN's inter-graph propagation, before its activation.

    Each graph receives the sum of the other graphs' messages. `h` is [r, nodes, width], as an array
    or a tensor.
    """
    messages = h @ weight
    return messages.sum(0) - messages


def _aggregate(rows: csr_array, tables: Any) -> np.ndarray:
    """Multiply [documents, words] by each graph's table, giving [r, documents, width]."""
    return np.stack([rows @ table for table in tables])


@dataclass(frozen=True)
class InductiveLayers:
    """A trained two-layer network, applied to a new document that is joined to its words.

    Under the `joint` layout this is an approximation: the new document has no learned input, and it
    does not change the words' features. If documents have no self-loops, `inputs` and `own` are
    None.

    Under the `words` layout `outputs` is None too, and only `finish` is used.
    """

    inputs: np.ndarray | None  # [r, words, hidden]: each word's first-layer message
    outputs: np.ndarray | None  # [r, words, classes]: each word's second-layer message
    own: np.ndarray | None  # [r, hidden, classes]: second-layer weights, for the self-loop
    exchange1: np.ndarray | None  # inter-graph weights of the first layer
    exchange2: np.ndarray | None  # inter-graph weights of the second layer
    slope: float  # the leaky ReLU's negative slope
    last_activation: bool

    def propagate(self, rows: csr_array, degrees: np.ndarray, activate: Activation) -> np.ndarray:
        """Run both layers on the documents' edges to words: [documents, words] -> scores."""
        z = _aggregate(rows, self.outputs)
        if self.own is None:
            return self.finish(z, activate)
        self_loop = (1 / degrees).astype(np.float32)[:, None]  # its normalised weight
        h = activate(_aggregate(rows, self.inputs) * self_loop**0.5)
        if self.exchange1 is not None:
            h = activate(exchange(h, self.exchange1))
        return self.finish(z * self_loop**0.5 + h @ self.own * self_loop, activate)

    def finish(self, z: np.ndarray, activate: Activation) -> np.ndarray:
        """Pool the second convolution's output: [r, documents, classes] -> [documents, classes]."""
        finalise = activate if self.last_activation else np.asarray
        z = finalise(z)
        if self.exchange2 is not None:
            z = finalise(exchange(z, self.exchange2))
        return z.mean(0)

    def leaky(self, x: np.ndarray, gate: np.ndarray) -> np.ndarray:
        """Apply a leaky ReLU to `x`, taking the branch from the sign of `gate`."""
        return np.where(gate > 0, x, np.float32(self.slope) * x)


@dataclass(frozen=True)
class Scorer:
    """All that is needed to score a document from its words. It has one of three forms:

    - `table` alone, [words, classes]: the model is linear, and the scores are exact.
    - `attachment` alone: the scores come from `InductiveLayers.propagate`.
    - Both: `table` is [r, words, classes], and `InductiveLayers.finish` pools it, exactly.

    If there are word `pairs`, their scores from `pair_table` are added. `pivot` is that of
    `weigh_documents`.
    """

    idf: np.ndarray
    bias: np.ndarray
    table: np.ndarray | None = None
    attachment: InductiveLayers | None = None
    pairs: WordPairs | None = None
    pair_table: np.ndarray | None = None
    pivot: float | None = added_field()

    def scores_of(self, tokens: Tokens) -> np.ndarray:
        """Score documents by their words and word pairs."""
        scores = self.scores(tokens.counts())
        if self.pairs:
            scores += self.pairs.rows(tokens.ids, tokens.offsets) @ self.pair_table
        return scores

    def contributions_of(self, document: Tokens) -> tuple[np.ndarray, np.ndarray]:
        """Return one document's words, and each word's contribution to the scores.

        A word pair's contribution is split evenly between its two words.
        """
        counts = document.counts()
        shares = self.shares(counts)
        if self.pairs and self.pair_table is not None:
            row = self.pairs.rows(document.ids, document.offsets)
            halves = row.data[:, None] * self.pair_table[row.indices] / 2
            for words in self.pairs.words(row.indices):
                np.add.at(shares, np.searchsorted(counts.indices, words), halves)
        return counts.indices, shares

    def scores(self, counts: csr_array) -> np.ndarray:
        """Word counts [documents, words] -> the words' scores [documents, classes]."""
        rows = self._rows(counts)
        return self._propagate(rows, 1 + rows.sum(axis=1), lambda x: x) + self.bias

    def shares(self, counts: csr_array) -> np.ndarray:
        """Split one document's scores, without the bias, among its words: [its words, classes].

        The contributions add up exactly, because each activation takes its branch from the whole
        document and is therefore linear in the words.
        """
        row = self._rows(counts)
        one_word_each = csr_array(
            (row.data, row.indices, np.arange(row.nnz + 1)), (row.nnz, row.shape[1])
        )
        degrees = np.full(row.nnz, 1 + row.sum())
        return self._propagate(one_word_each, degrees, lambda x: x.sum(1, keepdims=True))

    def _rows(self, counts: csr_array) -> csr_array:
        layout: Layout = "joint" if self.table is None else "words"
        return weigh_documents(counts, self.idf, layout, self.pivot)

    def _propagate(self, rows: csr_array, degrees: np.ndarray, gate: Activation) -> np.ndarray:
        layers = self.attachment
        if layers is None:
            return rows @ self.table
        if self.table is None:
            return layers.propagate(rows, degrees, lambda x: layers.leaky(x, gate(x)))
        return layers.finish(_aggregate(rows, self.table), lambda x: layers.leaky(x, gate(x)))
