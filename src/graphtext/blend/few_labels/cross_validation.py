"""The blend, trained on every label and scored by cross-validation."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ...core.progress import Progress
from ...corpus.splits.folds import folds_of
from ...models.kernel_ridge import BlendSettings, KernelHead
from ...models.neighbours import DocumentGraph
from ...models.scores import Scores, rows_to_score
from ...models.targets import targets_of
from ...models.word_scorer import Scorer
from ...text.vocabulary import Tokens
from ..model import mix
from .teacher import EnsembleWeights
from .train import Learned, Learner
from .word_ridge import WordFeatures

NESTED = 500  # labels, up to which each fold chooses its own settings, lest they flatter the score
UNTESTED_TEMPERATURE = 0.25


@dataclass(frozen=True)
class FewLabelFit:
    head: KernelHead
    scorer: Scorer
    encoder_weight: float
    trust: EnsembleWeights

    def choices(self) -> dict[str, float]:
        return {
            "name_weight": self.trust.names,
            "document_graph_weight": self.trust.graph,
            "encoder_weight": self.encoder_weight,
        }

    def preview(self) -> dict[str, list[float]]:
        return {name: [value] for name, value in self.choices().items()}


def cross_validate(
    embeddings: np.ndarray,
    graph: DocumentGraph,
    known: np.ndarray,
    tokens: Tokens,
    texts: pd.DataFrame,
    labels: pd.DataFrame,
    settings: BlendSettings,
    class_weight: str | None,
    seed: int,
) -> tuple[FewLabelFit, Scores]:
    """Score each labelled row by a model that did not see its fold, and test rows by the last.

    `known` says for each of `rows_to_score` whether the encoder knows anything in its text.
    Nothing here is random, so `seed` only names the result.
    """
    features, folds, (labelled, test) = (
        WordFeatures.of(tokens),
        folds_of(labels),
        rows_to_score(labels),
    )
    words, classes = features.rows(texts["text"].tolist()), targets_of(labels).classes
    learner = Learner(embeddings, graph, labels, settings, bool(class_weight), words)
    scored = np.concatenate([labelled, test])
    by_words, by_encoder, values = np.zeros((3, len(scored), len(classes)), np.float32)

    def score(rows: np.ndarray, learned: Learned, trust: EnsembleWeights) -> None:
        at = pd.Index(scored).get_indexer(pd.Index(rows))
        by_words[at] = words[rows] @ learned.table + learned.bias
        by_encoder[at] = learned.head.scores(embeddings[rows])
        values[at] = mix(by_words[at], by_encoder[at], encoder_weight(trust, settings))

    with Progress("Cross-validating", len(folds) + 1, "fits") as progress:
        trust = learner.choose()
        learned = learner.fit(trust)
        score(test, learned, trust)
        progress.advance()
        for rows in folds:
            own = learner.choose(rows) if len(labelled) <= NESTED else trust
            score(rows, learner.fit(own, rows), own)
            progress.advance()

    scorer, weight = features.scorer(learned.table, learned.bias), encoder_weight(trust, settings)
    known = (np.diff(words.indptr)[scored] > 0) | np.logical_and(known, weight)
    scores = Scores.of(labels, {seed: values}, known, {"encoder": [by_encoder], "word": [by_words]})
    fit = FewLabelFit(learned.head, scorer, weight, trust)
    return fit, replace(scores, held_out=np.ones(len(scored), bool))


def assume_calibration(scores: Scores) -> dict[str, Any]:
    """Stand in for `calibrate`, where no row has a label."""
    unknown: dict[str, Any] = dict.fromkeys(("accuracy", "log_loss"))
    seed = {"seed": scores.seeds[0], "temperature": UNTESTED_TEMPERATURE, "task": {}, **unknown}
    return {**unknown, "held_out": False, "rows": 0, "seeds": [seed]}


def encoder_weight(trust: EnsembleWeights, settings: BlendSettings) -> float:
    return round(1 - trust.words, 2) if settings.weight == "auto" else settings.weight
