"""What a saved model needs in order to withhold a label: held-out results, and a scope detector."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..core.lazy import pd
from ..core.records import added_field
from ..corpus.table import TEST, TRAIN, VALIDATION
from ..text.vocabulary import TokenSettings
from .out_of_fold import FOLDS, predict_out_of_fold
from .routing import Route, choose_route
from .scope import MIN_ROWS, Sample, Scope, fit_scope
from .scores import TEXT_ALONE, Scores
from .targets import targets_of
from .tasks import task_from

MAX_CALIBRATION_ROWS = 5000
# After a split by date or group, this many held-out rows calibrate the scope on their own.
MIN_SEPARATED_ROWS = 100


@dataclass(frozen=True)
class Abstention:
    """The data behind `--precision` and `--reject-unknown`."""

    confidence: np.ndarray  # [held-out rows]
    right: np.ndarray  # [held-out rows]: whether the prediction was correct
    scope: Scope | None  # None if there were too few labelled rows
    by_folds: bool | None = added_field()  # whether cross-validation scored the rows
    text_alone: Abstention | None = added_field()  # the same rows without their links and columns

    def route(self, precision: float) -> Route:
        return choose_route(self.confidence, self.right, precision, bool(self.by_folds))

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
    """Record the first seed's results on held-out rows, and fit the scope detector.

    Every row with a label in `labels` is used. `validation` is the result of `scores.calibrate`,
    and `examples` are optional out-of-scope texts.
    """
    task = task_from(validation["seeds"][0].get("task"), scores.classes)
    held_out = _held_out(scores, labels)
    values = held_out.parts.get(TEXT_ALONE, held_out.values)[0]  # only the text shows the scope

    targets = targets_of(labels)
    labelled, rng = targets.labelled, np.random.default_rng(0)
    sampled = rng.permutation(np.flatnonzero(held_out.known))[:MAX_CALIBRATION_ROWS]
    calibration_rows = held_out.rows[sampled]
    margins = task.margin(values[sampled]).max(axis=1)

    # Any labelled row can calibrate the scope, with two exceptions. Only held-out rows have honest
    # margins, and only they come from other dates or groups than the training rows.
    use_margins = embeddings is None and len(calibration_rows) >= MIN_ROWS
    is_separated = corpus["split"].startswith(("by date", "by group"))
    if not (use_margins or (is_separated and len(calibration_rows) >= MIN_SEPARATED_ROWS)):
        is_document = labels["split"].isin((TRAIN, VALIDATION, TEST)).to_numpy()
        others = rng.permutation(np.setdiff1d(labelled[is_document[labelled]], held_out.rows))
        room = MAX_CALIBRATION_ROWS - len(calibration_rows)
        calibration_rows = np.concatenate([calibration_rows, others[:room]])

    vectors = None if embeddings is None else embeddings[labelled]
    if vectors is not None and example_embeddings is not None:
        vectors = np.concatenate([vectors, example_embeddings])
    sample = Sample(
        texts=[*texts["text"].iloc[labelled], *(() if examples is None else examples["text"])],
        embeddings=vectors,
        membership=task.indicators(targets.y[labelled], len(targets.classes)) > 0,
        calibration_rows=np.searchsorted(labelled, calibration_rows),
        margins=margins if use_margins else None,
    )
    scope = fit_scope(sample, tokens)
    by_folds, text_alone = "fold" in labels, None
    if TEXT_ALONE in scores.parts:
        alone = replace(scores, values=scores.parts[TEXT_ALONE])
        text_alone = Abstention(*held_out_results(alone, validation, texts, labels), None, by_folds)
    results = held_out_results(scores, validation, texts, labels)
    return Abstention(*results, scope, by_folds, text_alone)


def held_out_results(
    scores: Scores, validation: dict[str, Any], texts: pd.DataFrame, labels: pd.DataFrame
) -> tuple[np.ndarray, np.ndarray]:
    """Return the evidence for `--precision`: held-out rows' confidences, and which were right.

    Near-copies are right or wrong together, so only the first counts. A text with no known word
    does not count, as it is never answered. A row that helped to fit the thresholds is judged by
    thresholds that were fitted without it.
    """
    from ..corpus.splits.copies import copy_ids

    calibration, held_out = validation["seeds"][0], _held_out(scores, labels)
    rows = held_out.rows[held_out.known]
    copies = copy_ids(texts.iloc[rows].assign(label=labels["label"].to_numpy()[rows]))
    rows = rows[np.unique(copies, return_index=True)[1]]
    task = task_from(calibration.get("task"), scores.classes)
    values, temperature = scores.at(rows).values[0], calibration["temperature"]
    predictions = task.columns(task.probabilities(values, temperature), scores.classes)
    targets = targets_of(labels)
    if len(fitted := np.flatnonzero(np.isin(rows, targets.monitored))) > 1:
        y, folds = targets.y[rows[fitted]], np.arange(len(fitted)) % FOLDS
        fair = predict_out_of_fold(task, temperature, values[fitted], y, folds, scores.classes)
        predictions.iloc[fitted] = fair
    correct = task.matches(predictions.assign(label=labels["label"].to_numpy()[rows]))
    return predictions["confidence"].to_numpy(), correct


def _held_out(scores: Scores, labels: pd.DataFrame) -> Scores:
    """Select the labelled rows that the model was trained without."""
    is_labelled = labels["label"].to_numpy()[scores.rows] != ""
    return scores.at(scores.rows[scores.held_out & is_labelled])
