"""A trained TensorGCN or linear model, reduced to what an unseen document needs. NumPy only."""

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
    """`network.between_graphs` before its activation, for arrays or tensors."""
    messages = h @ weight
    return messages.sum(0) - messages


def _gather(rows: csr_array, tables: Any) -> np.ndarray:
    return np.stack([rows @ table for table in tables])


@dataclass(frozen=True)
class InductiveLayers:
    """The two layers of a `joint` network, seen from a new document joined to its words.

    This is an approximation: the document has no learned input, and it changes no word.
    Where documents have no self-loop, `inputs` and `own` are None. With no `outputs` either, only
    `finish` is left, for the tables of a `words` network whose last layer is activated.
    """

    inputs: np.ndarray | None  # [r, words, hidden]: each word's first-layer message
    outputs: np.ndarray | None  # [r, words, classes]: and its second-layer one
    own: np.ndarray | None  # [r, hidden, classes]: for the document's message to itself
    exchange1: np.ndarray | None
    exchange2: np.ndarray | None
    slope: float
    last_activation: bool

    def propagate(self, rows: csr_array, degrees: np.ndarray, activate: Activation) -> np.ndarray:
        z = _gather(rows, self.outputs)
        if self.own is None:
            return self.finish(z, activate)
        loop = (1 / degrees).astype(np.float32)[:, None]  # the normalised self-loop
        h = activate(_gather(rows, self.inputs) * loop**0.5)
        if self.exchange1 is not None:
            h = activate(exchange(h, self.exchange1))
        return self.finish(z * loop**0.5 + h @ self.own * loop, activate)

    def finish(self, z: np.ndarray, activate: Activation) -> np.ndarray:
        """What follows the second convolution: [r, documents, classes] -> [documents, classes]."""
        last = activate if self.last_activation else np.asarray
        z = last(z)
        if self.exchange2 is not None:
            z = last(exchange(z, self.exchange2))
        return z.mean(0)

    def leaky(self, x: np.ndarray, sign_of: np.ndarray) -> np.ndarray:
        return np.where(sign_of > 0, x, np.float32(self.slope) * x)


@dataclass(frozen=True)
class Scorer:
    """Either one words x classes `table`, which is exact, or an `attachment`.

    With both, there is a table for each graph, and the attachment finishes their scores, exactly.
    Word pairs, if it has them, add their own table's scores.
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

    def shares_of(self, document: Tokens) -> tuple[np.ndarray, np.ndarray]:
        """Return a document's words, and their `shares`, with half of each of their pairs'."""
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
        """Split one document's scores, less the bias, among its words: [its words, classes].

        The shares add up exactly. In a network, every word meets each activation at the slope
        that the whole document gave it.
        """
        row = self._rows(counts)
        alone = csr_array((row.data, row.indices, np.arange(row.nnz + 1)), (row.nnz, row.shape[1]))
        degrees = np.full(row.nnz, 1 + row.sum())
        return self._propagate(alone, degrees, lambda x: x.sum(1, keepdims=True))

    def _rows(self, counts: csr_array) -> csr_array:
        layout: Layout = "joint" if self.table is None else "words"
        return weigh_documents(counts, self.idf, layout, self.pivot)

    def _propagate(self, rows: csr_array, degrees: np.ndarray, sign_of: Activation) -> np.ndarray:
        net = self.attachment
        if net is None:
            return rows @ self.table
        if self.table is None:
            return net.propagate(rows, degrees, lambda x: net.leaky(x, sign_of(x)))
        return net.finish(_gather(rows, self.table), lambda x: net.leaky(x, sign_of(x)))
