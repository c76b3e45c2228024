"""The stage that trains the few-label blend on every label, and scores it by cross-validation."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from ...core.errors import GraphtextError
from ...core.progress import Progress
from ...corpus.splits.folds import folds_of
from ...models.kernel_ridge import KernelHead
from ...models.neighbours import DocumentGraph
from ...models.scores import Scores, rows_to_score
from ...models.targets import targets_of
from ...models.word_scorer import Scorer
from ...text.vocabulary import Tokens, TokenSettings, tokenize
from ..model import mix
from ..settings import BlendSettings
from .teacher import EnsembleWeights
from .train import FittedBlend, SelfTrainer
from .word_ridge import WordFeatures

DEFAULT_TEMPERATURE = 0.25  # when no row has a label to calibrate on


@dataclass(frozen=True)
class FewLabelFit:
    """The two models of the blend, trained on every label."""

    head: KernelHead
    scorer: Scorer  # the ridge regression on words
    encoder_weight: float  # the head's share of the scores
    trust: EnsembleWeights  # the teacher's

    def choices(self) -> dict[str, float]:
        """Return the chosen hyperparameters, under their names in `metrics.json`."""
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
    token_settings: TokenSettings,
) -> tuple[FewLabelFit, Scores]:
    """Return the final model, its scores for the test rows, and out-of-fold scores for the rest.

    A fold's rows are new texts to the model that scores them. That model has its own vocabulary,
    word pairs, IDF and ensemble weights, and its graph lacks those rows.

    `known` says, for each of `rows_to_score`, whether the encoder knows any token of its text.
    Nothing here depends on `seed`, which only labels the scores.
    """
    features, all_texts = WordFeatures.of(tokens), texts["text"].tolist()
    words = features.rows(all_texts)
    learner = SelfTrainer(embeddings, graph, labels, settings, bool(class_weight), words)
    folds = folds_of(labels)
    labelled, test = rows_to_score(labels)
    scored_rows = np.concatenate([labelled, test])
    shape = (len(scored_rows), len(targets_of(labels).classes))
    word_scores, head_scores, mixed = np.zeros((3, *shape), np.float32)
    has_known_word = np.zeros(len(scored_rows), bool)

    def fit_and_score(
        rows: np.ndarray, learner: SelfTrainer, words: csr_array
    ) -> tuple[FittedBlend, EnsembleWeights]:
        model = learner.fit(weights := learner.choose())
        at = pd.Index(scored_rows).get_indexer(pd.Index(rows))
        word_scores[at] = words[rows] @ model.table + model.bias
        head_scores[at] = model.head.scores(embeddings[rows])
        mixed[at] = mix(word_scores[at], head_scores[at], encoder_weight(weights, settings))
        has_known_word[at] = np.diff(words.indptr)[rows] > 0
        progress.advance()
        return model, weights

    with Progress("Cross-validating", len(folds) + 1, "fits") as progress:
        model, weights = fit_and_score(test, learner, words)
        for rows in folds:
            words = _word_rows(all_texts, np.setdiff1d(tokens.rows, rows), token_settings)
            fit_and_score(rows, learner.without(rows, words), words)

    scorer = features.scorer(model.table, model.bias)
    fit = FewLabelFit(model.head, scorer, encoder_weight(weights, settings), weights)
    known = np.logical_or(has_known_word, known) if fit.encoder_weight else has_known_word
    parts = {"encoder": [head_scores], "word": [word_scores]}
    scores = Scores.of(labels, {seed: mixed}, known, parts)
    return fit, replace(scores, held_out=np.ones(len(scored_rows), bool))


def _word_rows(texts: list[str], rows: np.ndarray, settings: TokenSettings) -> csr_array:
    """Return every text's TF-IDF, with the words, pairs and IDF that `rows` alone give."""
    try:
        tokens = tokenize([texts[row] for row in rows], rows, settings)
    except GraphtextError:  # these rows have no word, so the encoder scores the fold alone
        return csr_array((len(texts), 1), dtype=np.float32)
    return WordFeatures.of(tokens).rows(texts)


def default_calibration(scores: Scores) -> dict[str, Any]:
    """Return what `calibrate` would, but with a default temperature, when no row has a label."""
    unknown: dict[str, Any] = dict.fromkeys(("accuracy", "log_loss"))
    seed = {"seed": scores.seeds[0], "temperature": DEFAULT_TEMPERATURE, "task": {}, **unknown}
    return {**unknown, "held_out": False, "rows": 0, "seeds": [seed]}


def encoder_weight(weights: EnsembleWeights, settings: BlendSettings) -> float:
    """Return the head's share of the blend. Under `auto` it is the same as in the teacher."""
    return round(1 - weights.words, 2) if settings.weight == "auto" else settings.weight
