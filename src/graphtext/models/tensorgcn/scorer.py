"""A trained TensorGCN reduced to what an unseen document needs. Runs on NumPy alone."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from graphtext.graphs.document_word import weigh_documents
from graphtext.graphs.pairs import WordPairs
from graphtext.text.vocabulary import Tokens

Activation = Callable[[np.ndarray], np.ndarray]


def exchange(h: Any, weight: Any) -> Any:
    """`layers.InterGraph` before its activation, for arrays or tensors."""
    messages = h @ weight
    return messages.sum(0) - messages


@dataclass(frozen=True)
class Attachment:
    """The two layers of a `joint` network, seen from a new document joined to its words.

    This is an approximation: the document has no learned input, and it changes no word.
    """

    inputs: np.ndarray  # [r, words, hidden]: each word's first-layer message
    outputs: np.ndarray  # [r, words, classes]: and its second-layer one
    own: np.ndarray  # [r, hidden, classes]: for the document's message to itself
    exchange1: np.ndarray | None
    exchange2: np.ndarray | None
    slope: float
    last_activation: bool

    def propagate(self, rows: csr_array, degrees: np.ndarray, activate: Activation) -> np.ndarray:
        loop = (1 / degrees).astype(np.float32)[:, None]  # the normalised self-loop
        h = activate(np.stack([rows @ table for table in self.inputs]) * loop**0.5)
        if self.exchange1 is not None:
            h = activate(exchange(h, self.exchange1))
        z = np.stack([rows @ table for table in self.outputs]) * loop**0.5 + h @ self.own * loop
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

    Word pairs, if it has them, add their own table's scores.
    """

    idf: np.ndarray
    bias: np.ndarray
    table: np.ndarray | None = None
    attachment: Attachment | None = None
    pairs: WordPairs | None = None
    pair_table: np.ndarray | None = None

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
        net = self.attachment
        if net is None:
            return weigh_documents(counts, self.idf, "words") @ self.table + self.bias
        rows = weigh_documents(counts, self.idf, "joint")
        return net.propagate(rows, 1 + rows.sum(axis=1), lambda x: net.leaky(x, x)) + self.bias

    def shares(self, counts: csr_array) -> np.ndarray:
        """Split one document's scores, less the bias, among its words: [its words, classes].

        The shares add up exactly. In a network, every word meets each activation at the slope
        that the whole document gave it.
        """
        net = self.attachment
        row = weigh_documents(counts, self.idf, "words" if net is None else "joint")
        alone = csr_array((row.data, row.indices, np.arange(row.nnz + 1)), (row.nnz, row.shape[1]))
        if net is None:
            return alone @ self.table
        degrees = np.full(row.nnz, 1 + row.sum())
        return net.propagate(alone, degrees, lambda x: net.leaky(x, x.sum(1, keepdims=True)))
