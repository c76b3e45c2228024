"""The blend's scores: (1 - weight) * the linear model's + weight * the head's.

The weight is a maximum a posteriori estimate from the validation labels. Its normal prior stops a
small validation set from silencing either model.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..core.lazy import pd
from ..models.results import BestHyperparameters, Fit, Fits
from ..models.scores import Scores
from ..models.targets import targets_of
from ..models.tasks import Task
from .settings import BlendSettings

CANDIDATE_WEIGHTS = tuple(tenths / 10 for tenths in range(11))
PRIOR_MEAN, PRIOR_STD = 0.5, 0.25


def mix(word_scores: np.ndarray, head_scores: np.ndarray, weight: float) -> np.ndarray:
    return (1 - weight) * word_scores + weight * head_scores


def choose_weight(
    best: BestHyperparameters,
    word_scores: np.ndarray,
    head_scores: np.ndarray,
    y: np.ndarray,
    candidates: Sequence[float],
    task: Task,
) -> BestHyperparameters:
    """Return `best` with the most probable weight, and with that mix's temperature and scores."""

    def evaluate(weight: float) -> BestHyperparameters:
        scores = mix(word_scores, head_scores, weight)
        fitted = task.fitted(scores, y)
        temperature = fitted.calibrate(scores, y)
        return replace(
            best,
            encoder_weight=float(weight),
            temperature=temperature,
            validation_loss=task.log_loss(fitted.probabilities(scores, temperature), y),
            validation_accuracy=float(task.credit(scores, y).mean()),
        )

    def negative_log_posterior(result: BestHyperparameters) -> float:
        deviation = ((result.encoder_weight or 0) - PRIOR_MEAN) / PRIOR_STD
        return len(y) * result.validation_loss + deviation**2 / 2

    return min(map(evaluate, candidates), key=negative_log_posterior)


def blend_scores(
    words: Scores, head: Scores, fits: Fits, labels: pd.DataFrame, settings: BlendSettings
) -> tuple[Scores, Fits]:
    """Mix each seed of the linear model with the head, choosing a weight for each seed."""
    targets, head = targets_of(labels), head.at(words.rows)
    validation = words.at(targets.monitored)
    head_validation = head.at(targets.monitored).values[0]
    y = targets.y[validation.rows]
    candidates = CANDIDATE_WEIGHTS if validation.held_out.all() else (PRIOR_MEAN,)
    if settings.weight != "auto":
        candidates = (settings.weight,)

    seeds, mixed = [], []
    for fit, values, word_validation in zip(
        fits.seeds, words.values, validation.values, strict=True
    ):
        best = choose_weight(
            fit.choices, word_validation, head_validation, y, candidates, targets.task
        )
        seeds.append(Fit(fit.seed, best, fit.history))
        mixed.append(mix(values, head.values[0], best.encoder_weight or 0))
    scores = replace(
        words,
        values=np.stack(mixed),
        known=words.known | head.known if seeds[0].choices.encoder_weight else words.known,
        parts={"encoder": head.values.repeat(len(seeds), 0), "graph": words.values},
    )
    return scores, replace(fits, model="blend", seeds=seeds)
