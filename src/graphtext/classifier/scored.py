"""A batch of scored texts, and what their links and columns do to those scores."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from ..models.tasks import Task
from ..relations.model import Relations, Rows
from ..relations.views import Views

EMPTY_TEXT, NO_KNOWN_WORD = "empty text", "no known word"


class Scored(NamedTuple):
    texts: list[str]
    scores: np.ndarray  # [texts, labels]
    known: np.ndarray  # whether each has a known word
    in_scope: np.ndarray | None = None  # None if it was not asked for, or the model cannot tell
    messages: np.ndarray | None = None  # to linked rows
    views: Views | None = None  # set once the scores include them

    @property
    def is_related(self) -> Any:
        """Whether links or columns have changed each row's scores."""
        return False if self.views is None else self.views.present.any(1)

    def with_relations(
        self, relations: Relations, rows: Rows, task: Task, temperature: float
    ) -> "Scored":
        """Add the evidence of links and columns. A row that has none keeps its scores exactly."""
        views, scores = relations.views(rows, self.messages), self.scores.copy()
        related = np.flatnonzero(views.present.any(1))
        logits = task.logits(scores[related], temperature)
        logits = relations.weights.combine(logits, views.at(related))
        scores[related] = task.scores_from(logits, temperature)
        return self._replace(scores=scores, views=views)


def joined(batches: Iterable[Scored]) -> Scored:
    """Join one or more batches that have no `views`."""
    texts, *fields = zip(*batches, strict=True)
    arrays: list[Any] = [None if parts[0] is None else np.concatenate(parts) for parts in fields]
    return Scored([text for part in texts for text in part], *arrays)


def prediction_notes(texts: list[str], known: np.ndarray | bool) -> list[str]:
    """Return each text's note, given whether it has a `known` word."""
    pairs = zip(texts, np.broadcast_to(known, len(texts)).tolist(), strict=True)
    return [
        EMPTY_TEXT if not text.strip() else "" if is_known else NO_KNOWN_WORD
        for text, is_known in pairs
    ]
