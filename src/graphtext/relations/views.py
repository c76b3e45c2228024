"""What a graph starts from, and what it says of a row. C is the number of classes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

# What the related rows' texts suggest, what their labels are, and the labels of the rows that have
# a similar neighbourhood. Only the blend's links have the third.
VIEWS = ("texts", "labels", "neighbourhood")


@dataclass(frozen=True)
class Known:
    """The rows that a model keeps in its graphs."""

    rows: np.ndarray  # [known]: positions in the corpus
    is_labelled: np.ndarray  # [known]
    indicators: np.ndarray  # [known, C]: the labels as ones and zeros; all zeros if it has none
    exclusive: bool  # whether a row has exactly one label

    @property
    def shares(self) -> np.ndarray:
        """Each class's share of the labelled rows, kept away from 0 and 1."""
        pseudo_rows = self.indicators.shape[1] if self.exclusive else 2
        return (self.indicators.sum(0, dtype=float) + 1) / (self.is_labelled.sum() + pseudo_rows)

    @property
    def neutral_logits(self) -> np.ndarray:
        """The logits of a text that says nothing, for `Weights.neutral`."""
        return 0 * self.shares if self.exclusive else logits_of(self.shares, False)


class Views(NamedTuple):
    """What each graph says of some rows."""

    values: np.ndarray  # [rows, graphs, VIEWS, C]: zero where the graph says nothing
    present: np.ndarray  # [rows, graphs]: whether the row has a link, or a value that is known

    def at(self, rows: np.ndarray) -> "Views":
        return Views(self.values[rows], self.present[rows])


def logits_of(probabilities: np.ndarray, exclusive: bool) -> np.ndarray:
    """Invert the softmax if the classes are `exclusive`, and otherwise the sigmoid."""
    clipped = np.clip(probabilities, 1e-9, 1 - 1e-9, dtype=float)
    return np.log(clipped) if exclusive else np.log(clipped / (1 - clipped))
