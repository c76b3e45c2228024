import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn import metrics as reference

from graphtext.models.tasks.single_label import calibration, mcnemar, score
from graphtext.reports.summary import baseline_verdict, score_notes


@pytest.mark.parametrize("seed", range(5))
def test_scores_match_scikit_learn(seed):
    random = np.random.default_rng(seed)
    truth = random.choice(["01", "1", "NA", "only true"], 80)
    predicted = np.where(
        random.random(80) < 0.6, truth, random.choice(["01", "1", "only said"], 80)
    )
    predicted[predicted == "only true"] = "NA"
    ours = score(truth.tolist(), predicted.tolist())
    theirs = reference.classification_report(truth, predicted, output_dict=True, zero_division=0)
    assert ours["accuracy"] == pytest.approx(theirs["accuracy"])
    assert ours["macro_f1"] == pytest.approx(theirs["macro avg"]["f1-score"])
    for label, line in ours["per_class"].items():
        assert list(line.values()) == pytest.approx(list(theirs[label].values()))
    assert (
        ours["confusion_matrix"]["counts"] == reference.confusion_matrix(truth, predicted).tolist()
    )
    wilson = binomtest(int((truth == predicted).sum()), 80).proportion_ci(method="wilson")
    assert ours["accuracy_interval"] == pytest.approx(list(wilson), abs=1e-5)
    assert ours["macro_f1_interval"][0] < ours["macro_f1"] < ours["macro_f1_interval"][1]


def test_calibration_error_weighs_bins_by_their_size():
    found = calibration(np.array([1, 1, 0, 0], bool), np.array([1.0, 0.9, 0.95, 0.55]))
    assert found["expected_calibration_error"] == pytest.approx((3 * (0.95 - 2 / 3) + 0.55) / 4)


def test_mcnemar_is_the_sign_test_on_disagreements():
    ours, theirs = np.array([1] * 9 + [0] * 2 + [1] * 30, bool), np.array([0] * 9 + [1] * 32, bool)
    assert mcnemar(ours, theirs) == pytest.approx(binomtest(2, 11).pvalue)
    assert mcnemar(ours, ours) == 1


def test_the_verdict_says_plainly_when_the_baseline_wins():
    lost = baseline_verdict({"accuracy": 0.8, "baseline": {"accuracy": 0.85, "p_value": 0.01}})
    assert lost.startswith("The baseline wins by 5.00 points")
    assert "chance" not in lost
    assert "chance" in baseline_verdict(
        {"accuracy": 0.8, "baseline": {"accuracy": 0.79, "p_value": 0.4}}
    )


@pytest.mark.parametrize(
    ("model", "name"),
    [("blend", "linear model"), ("contexting", "graph network"), ("mine", "graph classifier")],
)
def test_the_parts_of_a_model_are_named_for_what_they_are(model, name):
    (note,) = score_notes({"model": model, "classifiers": {"graph": {"accuracy": 0.5}}})
    assert note == f"Taken alone, the {name} scores 50.00%."
