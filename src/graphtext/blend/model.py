"""The mix of any model's scores with the head's."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..core.lazy import pd
from ..models.kernel_ridge import BlendSettings
from ..models.results import BestHyperparameters, Fit, Fits
from ..models.scores import Scores
from ..models.targets import targets_of
from ..models.tasks import SINGLE_LABEL, Task

WEIGHTS = tuple(tenths / 10 for tenths in range(11))
EVEN, SPREAD = 0.5, 0.25  # a normal prior on the weight, which a few documents cannot outvote


def mix(graph: np.ndarray, encoder: np.ndarray, weight: float) -> np.ndarray:
    return (1 - weight) * graph + weight * encoder


def choose_mix(
    choices: BestHyperparameters,
    graph: np.ndarray,
    encoder: np.ndarray,
    y: np.ndarray,
    weights: Sequence[float],
    task: Task = SINGLE_LABEL,
) -> BestHyperparameters:
    """Return `choices` for the weight that is most probable, given how its mix predicts `y`."""

    def judged(weight: float) -> BestHyperparameters:
        scores = mix(graph, encoder, weight)
        fitted = task.fitted(scores, y)
        temperature = fitted.calibrate(scores, y)
        return replace(
            choices,
            encoder_weight=float(weight),
            temperature=temperature,
            validation_loss=task.log_loss(fitted.probabilities(scores, temperature), y),
            validation_accuracy=float(task.credit(scores, y).mean()),
        )

    def cost(made: BestHyperparameters) -> float:
        return (
            len(y) * made.validation_loss + (((made.encoder_weight or 0) - EVEN) / SPREAD) ** 2 / 2
        )

    return min(map(judged, weights), key=cost)


def blend_scores(
    graph: Scores, head: Scores, fits: Fits, labels: pd.DataFrame, settings: BlendSettings
) -> tuple[Scores, Fits]:
    """Mix each seed with the head, at the weight that the validation rows choose for it."""
    targets, head = targets_of(labels), head.at(graph.rows)
    ours, theirs = (side.at(targets.monitored) for side in (graph, head))
    weights = WEIGHTS if ours.held_out.all() else (EVEN,)
    if settings.weight != "auto":
        weights = (settings.weight,)
    seeds, y = [], targets.y[ours.rows]
    for fit, values in zip(fits.seeds, ours.values, strict=True):
        choices = choose_mix(fit.choices, values, theirs.values[0], y, weights, targets.task)
        seeds.append(Fit(fit.seed, choices, fit.history))
    chosen = [fit.choices.encoder_weight or 0 for fit in seeds]
    mixed = [mix(v, head.values[0], weight) for v, weight in zip(graph.values, chosen, strict=True)]
    scores = replace(
        graph,
        values=np.stack(mixed),
        known=graph.known | head.known if chosen[0] else graph.known,
        parts={"encoder": head.values.repeat(len(seeds), 0), "graph": graph.values},
    )
    return scores, replace(fits, model="blend", seeds=seeds)
