"""The stage that weighs the graphs on held-out rows, and adds their evidence to the scores."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..corpus.table import FOLD
from ..models.label_shift import label_shift, shift_ratios
from ..models.out_of_fold import FOLDS
from ..models.scores import TEXT_ALONE, WITHOUT, Scores
from ..models.targets import Targets, targets_of
from ..models.tasks import Task, task_from
from .holdouts import all_known
from .viewing import GraphViews
from .weights import HeldOut, Weights

MAX_WEIGHING_ROWS = 5000
# The `label_shift` at which the unlabelled rows' class proportions begin to count, and fully do.
SHIFT_BOUNDS = (0.05, 0.15)
SHIFT_STEPS = 3  # of EM; more of them magnify the errors of a model with very few labels


def weigh_graphs(
    scores: Scores,
    calibration: dict[str, Any],
    views: GraphViews,
    labels: pd.DataFrame,
    class_weight: str | None,
    *,
    names: Sequence[str],
) -> tuple[Scores, dict[str, Any], Weights]:
    """Return the scores with the graphs' evidence, their `validation`, and the saved weights.

    The scores keep the text's `calibration`. Their parts are the text's alone, and those without
    each of the graphs `names`.
    """
    targets = targets_of(labels)
    y, monitored = targets.y[scores.rows], np.flatnonzero(np.isin(scores.rows, targets.monitored))
    weighing = np.random.default_rng(0).permutation(monitored)[:MAX_WEIGHING_ROWS]
    folds = np.arange(len(weighing)) % FOLDS
    if FOLD in labels:  # these keep copies and groups together
        folds = labels[FOLD].to_numpy()[scores.rows[weighing]] % FOLDS
    others = np.setdiff1d(np.arange(len(y)), weighing)
    # A test set that is held out from the labels is like them, and not like the unlabelled rows.
    may_shift = FOLD in labels and targets.task.exclusive and not class_weight
    scored = HeldOut(
        logits=scores.values[0],
        views=views.at(scores.rows),
        indicators=targets.task.indicators(y, len(targets.classes)),
        exclusive=targets.task.exclusive,
        neutral=all_known(labels, targets).neutral_logits,
        is_links=views.is_links,
        is_plausible=views.is_plausible(np.append(scores.rows[monitored], views.unlabelled)),
    )

    by_seed, seeds, chosen = [], [], []
    for text, seed in zip(scores.values, calibration["seeds"], strict=True):
        task, temperature = task_from(seed.get("task"), scores.classes), seed["temperature"]
        rows = replace(scored, logits=task.logits(text, temperature))
        evidence = rows.at(weighing)
        weights = evidence.fit(evidence.select())
        if may_shift and weights.used.any() and len(views.unlabelled):
            shift = _class_shift(evidence, scores.rows[weighing], weights.used, views, targets)
            weights = replace(weights, shift=shift)
        chosen.append(weights)

        # A row that helped to choose the weights is scored by weights that the other folds chose.
        parts = [(others, _ablations(evidence, weights))]
        for fold in np.unique(folds):
            rest = rows.at(weighing[folds != fold])
            parts.append((weighing[folds == fold], _ablations(rest, rest.fit(rest.select()))))
        values = np.stack([text] * (1 + len(names)))
        for part, ablations in parts:
            for result, variant in zip(values, ablations, strict=True):
                related = part[variant.speaks(rows.views.at(part))]
                logits = variant.combine(rows.logits[related], rows.views.at(related))
                result[related] = task.scores_from(logits, temperature)
        by_seed.append(values)
        seeds.append(_validated(seed, task, text[monitored], values[0, monitored], y[monitored]))

    with_all, *without = np.stack(by_seed, 1)
    named = {WITHOUT + name: part for name, part in zip(names, without, strict=True)}
    scores = replace(
        scores, values=with_all, parts=scores.parts | {TEXT_ALONE: scores.values} | named
    )
    means = {key: float(np.mean([seed[key] for seed in seeds])) for key in ("accuracy", "log_loss")}
    return scores, calibration | means | {"seeds": seeds}, chosen[0]


def _ablations(evidence: HeldOut, weights: Weights) -> list[Weights]:
    """Return `weights`, and then for each graph the weights that are fitted without it."""
    found = [weights]
    for is_dropped in np.eye(len(weights.used), dtype=bool):
        if (weights.used & is_dropped).any():
            found.append(replace(evidence.fit(weights.used & ~is_dropped), shift=weights.shift))
        else:
            found.append(weights)
    return found


def _validated(
    seed: dict[str, Any], task: Task, text: np.ndarray, related: np.ndarray, y: np.ndarray
) -> dict[str, Any]:
    """Update one seed's accuracy and log loss. The accuracy keeps any correction for optimism."""
    gain = np.mean(task.credit(related, y)) - np.mean(task.credit(text, y))
    loss = task.log_loss(task.probabilities(related, seed["temperature"]), y)
    return seed | {"accuracy": max(float(seed["accuracy"] + gain), 0), "log_loss": loss}


def _class_shift(
    evidence: HeldOut, rows: np.ndarray, used: np.ndarray, views: GraphViews, targets: Targets
) -> np.ndarray:
    """Return the logits that move answers from the labels' class proportions to the corpus's.

    The unlabelled rows have no text scores here, so each row's own message stands in for them.
    """
    held_out, unlabelled = (
        views.messages[np.searchsorted(views.rows, part)] for part in (rows, views.unlabelled)
    )
    temperature = targets.task.calibrate(held_out, targets.y[rows])
    weights = replace(evidence, logits=held_out / temperature).fit(used)
    before, after = (
        targets.task.probabilities(weights.combine(messages / temperature, part), 1)
        for messages, part in ((held_out, evidence.views), (unlabelled, views.at(views.unlabelled)))
    )
    shares = before.mean(0).clip(min=1e-9)
    ratios = shift_ratios(after, shares, SHIFT_STEPS)
    return np.interp(label_shift(ratios, shares), SHIFT_BOUNDS, (0, 1)) * np.log(ratios)
