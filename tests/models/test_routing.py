"""A promised precision holds, and one that cannot be promised is said to be so."""

from itertools import takewhile

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from scipy.stats import binom

from graphtext import GraphtextError
from graphtext.models.abstention import Abstention, held_out_results
from graphtext.models.calibration import fit_temperature, probabilities
from graphtext.models.routing import SIGNIFICANCE, STARTS, choose_route
from graphtext.models.scores import Scores, calibrate

SETS = 200
# Each gives the confidences, and their true chances of being right, from draws between 0 and 1.
SHAPES = {
    "calibrated": lambda x: (x, x),
    "too sure": lambda x: (x, expit(0.6 * logit(x))),
    "too modest": lambda x: (0.8 * x, x),
    "noisy labels": lambda x: (x, 0.96 * x),
    "ties": lambda x: (x.round(1), x),
    "just short everywhere": lambda x: (x, np.full_like(x, 0.895)),
}


def simulate(shape, rows, precision):
    """Return the share of calibration sets with a false promise, and the mean share answered."""
    random = np.random.default_rng(0)
    new, new_chances = SHAPES[shape](random.beta(4, 0.5, 20_000))
    broken, answered = 0, 0
    for draws in random.beta(4, 0.5, (SETS, rows)):
        confidence, chances = SHAPES[shape](draws)
        route = choose_route(confidence, random.random(rows) < chances, precision)
        if route.promised:
            is_answered = new >= route.threshold
            broken += new_chances[is_answered].mean() < precision
            answered += is_answered.mean()
    return broken / SETS, answered / SETS


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("rows", "precision"), [(60, 0.9), (300, 0.9), (1000, 0.95)])
def test_a_promise_holds_nine_times_in_ten(shape, rows, precision):
    assert simulate(shape, rows, precision)[0] <= 0.1


@pytest.mark.parametrize(("shape", "least"), [("calibrated", 0.9), ("noisy labels", 0.6)])
def test_a_promise_answers_most_of_the_rows_that_it_could(shape, least):
    assert simulate(shape, 1000, 0.9)[1] > least  # knowing the truth: 98% and 84%


def test_a_promise_holds_though_the_same_rows_fit_the_temperature():
    random = np.random.default_rng(0)

    def draw(rows):
        scores = random.normal(size=(rows, 5))
        return scores, probabilities(scores, 0.2)

    (new, new_chances), broken, promised = draw(5000), 0, 0
    for _ in range(SETS):
        scores, chances = draw(200)
        y = (chances.cumsum(1) < random.random((200, 1))).sum(1)
        temperature = fit_temperature(scores, y)
        route = choose_route(probabilities(scores, temperature).max(1), scores.argmax(1) == y, 0.9)
        is_answered = probabilities(new, temperature).max(1) >= route.threshold
        promised += route.promised
        broken += route.promised and new_chances.max(1)[is_answered].mean() < 0.9
    assert broken <= 0.1 * promised > 15


@pytest.mark.parametrize("seed", range(5))
def test_the_route_is_where_a_plain_sequence_of_binomial_tests_stops(seed):
    random = np.random.default_rng(seed)
    confidence = random.beta(5, 0.9, 600).round(2)
    right = random.random(600) < confidence
    steps, most = [], -1
    for threshold in np.unique(confidence)[::-1]:
        taken = right[confidence >= threshold]
        allowed = (binom.cdf(range(len(taken)), len(taken), 0.1) <= SIGNIFICANCE).sum() - 1
        if allowed > most or taken.size == 600:
            steps.append((threshold, len(taken), (~taken).sum() <= allowed))
        most = allowed
    sequences = ([step for step in steps if step[1] >= start * 600] for start in STARTS)
    accepted = [step for each in sequences for step in takewhile(lambda step: step[2], each)]

    route = choose_route(confidence, right, 0.9)
    assert route.promised
    assert (route.threshold, route.answered) == min(accepted)[:2]
    assert "at least 9 times in 10" in str(route)


def test_without_a_promise_the_best_supported_rows_are_answered_however_low_their_confidence():
    confidence, right = np.linspace(0.8, 0.3, 100), (np.arange(100) < 40) | (np.arange(100) % 2 > 0)
    route = choose_route(confidence, right, 0.95)
    assert (route.promised, route.refused, route.answered, route.right) == (False, False, 40, 40)
    assert "at least 59" in str(route)
    assert "9 times in 10" not in str(route)


@pytest.mark.parametrize(
    ("right", "said"),
    [([], "no held-out rows"), ([0] * 20, "cannot reach"), ([1, 1, 1, 0] * 50, "cannot reach")],
)
def test_a_precision_that_the_held_out_rows_miss_is_refused(right, said):
    route = choose_route(np.linspace(0.99, 0.5, len(right)), np.array(right, bool), 0.95)
    assert route.refused
    assert said in str(route)


@pytest.mark.parametrize("precision", [0, 1, 95, float("nan"), "0.9", None])
def test_a_precision_out_of_range_is_refused(precision):
    with pytest.raises(GraphtextError, match=r"such as 0\.95"):
        choose_route(np.ones(3), np.ones(3, bool), precision)


@pytest.mark.parametrize("known", [20, 15, 0])
def test_near_copies_are_evidence_once_and_a_text_with_no_known_word_is_none(known):
    random, source = np.random.default_rng(0), np.arange(100) % 20
    words = ["".join(random.choice(list("abcdefgh"), 6)) for _ in range(160)]
    copies = [f"{' '.join(words[n::20])} (ticket {random.integers(10**5, 10**6)})" for n in source]
    labels = pd.DataFrame({"split": "validation", "label": (source % 2).astype(str)})
    scores = Scores.of(labels, {0: np.eye(2)[source % 2]}, source < known)
    validation = calibrate(scores, labels)
    confidence, right = held_out_results(scores, validation, pd.DataFrame({"text": copies}), labels)
    assert right.sum() == len(confidence) == known
    assert not choose_route(confidence, right, 0.95).promised


def test_cross_validated_rows_need_more_evidence():
    confidence, right = np.linspace(0.99, 0.5, 70), np.ones(70, bool)
    assert Abstention(confidence, right, None).route(0.95).promised
    route = Abstention(confidence, right, None, by_folds=True).route(0.95)
    assert not route.promised
    assert "at least 85" in str(route)
