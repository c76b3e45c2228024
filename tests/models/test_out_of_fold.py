"""Rows that chose a threshold or an epoch do not flatter its score."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from graphtext.corpus.labels.sets import set_cell
from graphtext.models.abstention import held_out_results
from graphtext.models.out_of_fold import optimism, with_wider_intervals
from graphtext.models.scores import Scores, calibrate
from graphtext.models.targets import targets_of
from graphtext.models.tasks import task_from
from graphtext.reports.predictions import predict_test_rows


def test_the_best_of_many_guessers_is_no_better_than_chance():
    trials = np.random.default_rng(0).random((300, 12, 40)) < 0.25
    best = trials.mean(2).max(1)
    assert best.mean() > 0.35
    assert (best - list(map(optimism, trials))).mean() == pytest.approx(0.25, abs=0.02)


def test_a_clear_winner_keeps_its_accuracy():
    assert optimism(np.array([[0, 0, 1] * 10, [1, 1, 0] * 10])) == 0
    assert optimism(np.ones((1, 2), bool)) == 0


def test_cross_validated_thresholds_gain_nothing_from_random_scores():
    random, gains = np.random.default_rng(0), []
    for _ in range(6):
        cells = [set_cell(random.choice([*"abcdefgh"], 2, replace=False)) for _ in range(30)]
        labels = pd.DataFrame({"split": "train", "label": cells, "fold": np.arange(30) % 5})
        targets = targets_of(labels)
        values = random.normal(size=(1, *targets.y.shape))
        held = np.ones(30, bool)
        scores = Scores(np.arange(30), targets.classes, [0], values, held, held)
        texts = pd.DataFrame({"text": ["a"] * 30})
        reported = predict_test_rows(scores, calibrate(scores, labels), texts, labels)
        flattered = targets.task.fitted(values[0], targets.y).decide(values[0], targets.classes)
        f1 = [
            targets.task.main_score(labels.assign(predicted_label=predicted))
            for predicted in (flattered, reported["predicted_label"])
        ]
        gains.append(f1[0] - f1[1])
    assert np.mean(gains) > 0.03


def test_the_rows_that_fitted_thresholds_promise_no_more_than_new_rows_get():
    random, names, gaps = np.random.default_rng(0), np.array([f"l{n:02}" for n in range(20)]), []
    texts = pd.DataFrame({"text": ["".join(random.choice([*"abcdefgh"], 12)) for _ in range(60)]})
    for _ in range(12):
        truth = random.permuted(np.tile(np.arange(20) < 2, (1060, 1)), axis=1)
        truth[:20] |= np.eye(20, dtype=bool)
        values = random.normal(size=truth.shape) + 4 * truth
        cells = [set_cell(names[row]) for row in truth[:60]]
        labels = pd.DataFrame({"split": "validation", "label": cells})
        scores = Scores.of(labels, {0: values[:60]}, np.ones(60, bool))
        validation = calibrate(scores, labels)
        task = task_from(validation["seeds"][0]["task"], scores.classes)
        on_new_rows = (task.chosen(values[60:]) == truth[60:]).all(1).mean()
        gaps.append(held_out_results(scores, validation, texts, labels)[1].mean() - on_new_rows)
    assert np.mean(gaps) == pytest.approx(0, abs=0.03)


def test_training_rows_give_no_validation_score_and_optimism_is_taken_off():
    labels = pd.DataFrame({"split": "train", "label": ["a", "b"] * 4})
    values = np.eye(2)[[0, 1] * 4]
    result = calibrate(Scores.of(labels, {0: values}, np.ones(8, bool)), labels)
    assert result["accuracy"] is result["seeds"][0]["accuracy"] is result["log_loss"] is None

    labels.loc[4:, "split"] = "validation"
    scores = Scores.of(labels, {0: values[4:]}, np.ones(4, bool))
    assert calibrate(replace(scores, optimism=np.array([0.25])), labels)["accuracy"] == 0.75


def test_cross_validated_intervals_are_wider_and_stay_between_0_and_1():
    metrics = {"accuracy": 0.9, "accuracy_interval": [0.8, 0.99], "per_class": {}}
    assert with_wider_intervals(metrics) == metrics | {
        "accuracy_interval": pytest.approx([0.78, 1])
    }
