"""What any model keeps so as to know when not to answer. It is made from the model's `Scores`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.lazy import pd
from ..corpus.table import TEST, TRAIN, VALIDATION
from ..text.vocabulary import TokenSettings
from .scope import FEWEST_ROWS, Sample, Scope, fit_scope
from .scores import Scores
from .targets import targets_of
from .tasks import task_from

ENOUGH_APART, MOST_JUDGED = 100, 5000


@dataclass(frozen=True)
class Abstention:
    confidence: np.ndarray  # of each held-out row
    right: np.ndarray  # whether its whole decision was
    scope: Scope | None

    def preview(self) -> dict[str, Any]:
        return {"confidence": self.confidence, "right": self.right}


def prepare_abstention(
    scores: Scores,
    validation: dict[str, Any],
    texts: pd.DataFrame,
    labels: pd.DataFrame,
    corpus: dict[str, Any],
    tokens: TokenSettings,
    embeddings: np.ndarray | None = None,
    examples: pd.DataFrame | None = None,
    example_embeddings: np.ndarray | None = None,
) -> Abstention:
    """Learn from every row that has a label in `labels`. `examples` are out-of-scope texts."""
    seed, cells = validation["seeds"][0], labels["label"].to_numpy()
    task = task_from(seed.get("task"), scores.classes)
    held = scores.at(scores.rows[scores.held_out & (cells[scores.rows] != "")])
    values = held.values[0]
    decided = task.columns(task.probabilities(values, seed["temperature"]), scores.classes)
    right = task.matches(decided.assign(label=cells[held.rows]))

    targets = targets_of(labels)
    rows, random = targets.labelled, np.random.default_rng(0)
    places = random.permutation(np.flatnonzero(held.known))[:MOST_JUDGED]
    judged, leads = held.rows[places], task.margin(values[places]).max(axis=1)
    by_lead = embeddings is None and len(judged) >= FEWEST_ROWS
    # Any row can be left out of familiarity, but only those held out keep dates and groups apart.
    apart = corpus["split"].startswith(("by date", "by group")) and len(judged) >= ENOUGH_APART
    if not (by_lead or apart):
        ours = rows[labels["split"].isin((TRAIN, VALIDATION, TEST)).to_numpy()[rows]]
        others = random.permutation(np.setdiff1d(ours, held.rows))
        judged = np.concatenate([judged, others[: MOST_JUDGED - len(judged)]])
    vectors = None if embeddings is None else embeddings[rows]
    if vectors is not None and example_embeddings is not None:
        vectors = np.concatenate([vectors, example_embeddings])
    sample = Sample(
        [*texts["text"].iloc[rows], *(() if examples is None else examples["text"])],
        vectors,
        task.indicators(targets.y[rows], len(targets.classes)) > 0,
        np.searchsorted(rows, judged),
        leads if by_lead else None,
    )
    return Abstention(decided["confidence"].to_numpy(), right, fit_scope(sample, tokens.cleaning))
