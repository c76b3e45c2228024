import json

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.metrics import accuracy_score, f1_score, precision_recall_fscore_support

from graphtext.corpus.labels.sets import join_names, set_cell, split_names, strata
from graphtext.models.targets import targets_of
from graphtext.models.tasks import MULTI_LABEL, SINGLE_LABEL, task_from
from graphtext.models.tasks.thresholds import GRID, choose_thresholds, fit_logistic

NAMES = list("abcdef")


def noisy_scores(seed, rows=400):
    """Scores that are monotone in the true log-odds, on another scale for each label."""
    random = np.random.default_rng(seed)
    logits = random.normal(-2, 2.5, (rows, len(NAMES)))
    y = (random.random(logits.shape) < expit(logits)).astype(np.int8)
    return (logits + np.linspace(-1, 1, len(NAMES))) / 4, y, expit(logits)


def table(truth, given):
    def cells(matrix, write):
        return [write([NAMES[i] for i in np.flatnonzero(row)]) for row in matrix]

    return pd.DataFrame(
        {"label": cells(truth, set_cell), "predicted_label": cells(given, join_names)}
    )


def test_no_label_is_a_target_and_an_empty_cell_is_not():
    labels = pd.DataFrame({"label": ['["a", "b"]', "[]", "", '["b"]'], "split": "train"})
    targets = targets_of(labels)
    assert targets.task is MULTI_LABEL
    assert targets.classes == ["a", "b"]
    assert targets.y.tolist() == [[1, 1], [0, 0], [-1, -1], [0, 1]]
    assert targets.labelled.tolist() == [0, 1, 3]
    assert targets_of(labels.assign(label=["[]", "a|b", "", "c"])).task is SINGLE_LABEL


@pytest.mark.parametrize("names", [[], ["a"], ["b", "a"], ["a|b", "c"], ["[]"], ['["x"]'], ["é"]])
def test_any_names_survive_being_joined(names):
    assert split_names(join_names(names)) == names


def test_a_row_is_stratified_by_its_rarest_label():
    cells = pd.Series(['["a", "b"]', '["a"]', "[]", ""], [5, 6, 7, 8])
    assert strata(cells).to_dict() == {5: "b", 6: "a", 7: "[]", 8: ""}
    assert strata(pd.Series(["a|b", "a", ""])).tolist() == ["a|b", "a", ""]


def test_losses_and_the_mix_are_their_definitions():
    scores, y, _ = (torch.tensor(array) for array in noisy_scores(0, 20))
    entropy = torch.nn.functional.binary_cross_entropy_with_logits(
        scores, y.double(), reduction="none"
    )
    assert torch.allclose(MULTI_LABEL.losses(scores, y, "nll"), entropy.sum(1))
    hinge = torch.where(y == 1, 1 - scores, 1 + scores).relu() ** 2
    assert torch.allclose(MULTI_LABEL.losses(scores, y, "squared_hinge"), hinge.sum(1))
    mixed = MULTI_LABEL.mix(scores, -3 * scores, 0.3).sigmoid()
    assert torch.allclose(mixed, 0.7 * scores.sigmoid() + 0.3 * (-3 * scores).sigmoid())
    assert MULTI_LABEL.mix(scores + 200, scores + 300, 0.5).isfinite().all()


@pytest.mark.parametrize("convert", [np.array, torch.tensor])
def test_credit_is_the_share_of_labels_ranked_first(convert):
    scores = convert([[-1.0, -2, -3], [-1, -2, -3], [-1, -2, -3], [1, -2, -3]])
    y = convert([[1, 1, 0], [1, 0, 1], [0, 0, 0], [0, 0, 0]])
    assert MULTI_LABEL.credit(scores, y).tolist() == [1, 0.5, 1, 0]


def test_the_batched_sigmoids_are_those_of_a_plain_optimiser():
    scores, y, _ = noisy_scores(1, 100)
    for x, truth, line in zip(scores.T, y.T, fit_logistic(scores, y, 2, 3).T, strict=True):

        def cost(v, x=x, truth=truth):
            z = v[0] * x + v[1]
            return (np.logaddexp(0, z) - truth * z).sum() + (v[0] - 1) ** 2 / 8 + v[1] ** 2 / 18

        assert line == pytest.approx(minimize(cost, [1, 0]).x, abs=1e-3)


def test_each_label_is_calibrated():
    task = MULTI_LABEL.fitted(*noisy_scores(2, 3000)[:2])
    scores, _, true_chances = noisy_scores(3)
    assert np.abs(task.probabilities(scores, 1) - true_chances).mean(axis=0).max() < 0.02


def test_thresholds_maximise_f1_and_a_rare_label_keeps_near_the_common_one():
    _, y, chances = noisy_scores(4, 3000)
    chances[:, 0] **= 3
    y[:, 5], chances[0, 5] = 0, 0.995
    y[0, 5] = 1
    common, own = choose_thresholds(chances, y > 0)

    def f1(threshold, columns=slice(None)):
        given, truth = chances[:, columns] > threshold, y[:, columns]
        return 2 * (given * truth).sum() / (given.sum() + truth.sum())

    assert f1(common) == pytest.approx(max(map(f1, GRID)), abs=0.005)
    assert f1(own[0], 0) > f1(common, 0) + 0.05
    assert abs(own[5] - common) < 0.05


@pytest.mark.parametrize(
    "y", [[[1, 0], [0, 1]], [[0, 0], [0, 0]], [[1, 1], [1, 1]], [[0, 1], [1, 0]]]
)
def test_two_rows_calibrate_to_doubt_and_never_turn_scores_round(y):
    scores = np.array([[2.0, -2], [-2, 2]])
    chances = MULTI_LABEL.fitted(scores, np.array(y)).probabilities(scores, 1)
    assert ((chances > 0.05) & (chances < 0.95)).all()
    assert chances[0, 0] > chances[1, 0]


def test_a_saved_task_decides_alike_and_a_new_label_takes_the_common_rule():
    scores, y, _ = noisy_scores(5)
    task = MULTI_LABEL.fitted(scores, y)
    again = task_from(json.loads(json.dumps(task.settings(NAMES))), ["new", *NAMES])
    wider = np.column_stack([np.full(len(scores), -9), scores])
    assert again.decide(wider, ["new", *NAMES]) == task.decide(scores, NAMES)
    assert tuple(again.rules[:, 0]) == task.common


def test_columns_give_the_likeliest_label_first_and_then_the_runners_up():
    chances = np.array([[0.6, 0.9, 0.2], [0.1, 0.3, 0.2]])
    assert MULTI_LABEL.columns(chances, NAMES[:3], top_k=3).round(4).to_dict("list") == {
        "predicted_label": ["b|a", ""],
        "confidence": [0.432, 0.504],
        "label_confidences": ["0.9000|0.6000", ""],
        "predicted_label_2": ["c", "b"],
        "confidence_2": [0.2, 0.3],
        "predicted_label_3": ["", "c"],
        "confidence_3": [0, 0.2],
    }


def test_metrics_are_scikit_learns():
    _, y, chances = noisy_scores(6, 80)
    given = chances > 0.4
    metrics = MULTI_LABEL.metrics(table(y, given))
    for average in ("micro", "macro"):
        low, high = metrics[f"{average}_f1_interval"]
        assert metrics[f"{average}_f1"] == pytest.approx(f1_score(y, given, average=average))
        assert low < metrics[f"{average}_f1"] < high
    assert metrics["accuracy"] == accuracy_score(y, given)
    ours = pd.DataFrame(metrics["per_class"]).to_numpy()
    assert ours == pytest.approx(np.array(precision_recall_fscore_support(y, given)))


def test_the_paired_test_tells_a_real_gap_from_none():
    _, y, chances = noisy_scores(7, 200)
    good, poor = table(y, chances > 0.4), table(y, chances > 0.9)
    assert MULTI_LABEL.p_value(good, poor) < 0.01
    assert MULTI_LABEL.p_value(good, table(y, chances > 0.41)) > 0.05
    assert MULTI_LABEL.p_value(good, good) == 1
