"""Calibration and scope, on arrays."""

import numpy as np
import pytest
from scipy.sparse import csc_array

from graphtext.models.calibration import (
    AdaptiveTemperature,
    fit_adaptive_temperature,
    fit_temperature,
    probabilities,
)
from graphtext.models.familiarity import EmbeddingFamiliarity, WordFamiliarity, hashed_counts
from graphtext.models.scope import Sample, conformal_quantile, fit_scope
from graphtext.models.tasks import SINGLE_LABEL, task_from
from graphtext.models.tasks.single_label import calibration
from graphtext.text.vocabulary import TokenSettings


def drawn(random, rows, power):
    """Scores, and labels drawn from them at an adaptive temperature with this power."""
    scores = random.normal(0, 0.3, (rows, 8))
    scores[:, 0] += random.exponential(1, rows)
    chances = probabilities(AdaptiveTemperature(1, power).apply(scores), 0.3)
    return scores, (chances.cumsum(1) < random.random((rows, 1))).sum(1)


def test_an_adaptive_temperature_improves_calibration_and_changes_no_label():
    random = np.random.default_rng(0)
    held_out, (scores, y) = drawn(random, 400, 0.7), drawn(random, 8000, 0.7)
    temperature = fit_temperature(*held_out)
    task = task_from(SINGLE_LABEL.refined(*held_out, temperature).settings([]), [])
    flat, adaptive = (t.probabilities(scores, temperature) for t in (SINGLE_LABEL, task))

    def error(chances):
        return calibration(chances.argmax(1) == y, chances.max(1))["expected_calibration_error"]

    assert error(adaptive) < 0.04 < error(flat)
    assert (adaptive.argsort(1) == scores.argsort(1)).all()
    assert task.probabilities(np.ones((1, 4)), temperature)[0] == pytest.approx(0.25)


@pytest.mark.parametrize("rows", [12, 300])
def test_an_adaptive_temperature_is_seldom_fitted_to_chance(rows):
    random = np.random.default_rng(0)
    samples = [drawn(random, rows, 0) for _ in range(30)]
    assert sum(fit_adaptive_temperature(*s, fit_temperature(*s)) is not None for s in samples) <= 3


def test_embedding_familiarity_matches_its_formula():
    random = np.random.default_rng(0)
    points = random.normal(size=(640, 12))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    known, new, group = points[:40], points[40:], random.integers(4, size=40)
    familiarity = EmbeddingFamiliarity.fit(
        known, csc_array(group[:, None] == [0, 1, 9, 2]), group == 3
    )
    each = [
        (
            (new @ z.T @ np.linalg.inv(z @ z.T + np.eye(len(z)) * max(1, len(z) / 10) ** 0.5) @ z)
            * new
        ).sum(1)
        for z in (known[group == number] for number in range(4))
    ]
    assert familiarity.measure(new) == pytest.approx(np.max(each[:3], 0) - each[3] / 2, abs=2e-3)


def test_word_familiarity_ranks_one_class_over_a_mixture_over_unknown_words():
    counts = hashed_counts(["red green", "red blue", "cat dog", "dog bird"], "unicode")
    words = WordFamiliarity.fit(counts, csc_array(np.repeat(np.eye(2), 2, 0)), np.zeros(4, bool))
    texts = ["Green BLUE", "green cat", "green zebra", "zebra", ""]
    assert words.measure(hashed_counts(texts, "unicode")) == pytest.approx(
        [1, 0.75, (1 + np.log(2.5)) ** 2 / ((1 + np.log(2.5)) ** 2 + (1 + np.log(5)) ** 2), 0, 0]
    )


@pytest.mark.parametrize("rows", [6, 20, 200])
def test_the_conformal_quantile_has_its_coverage(rows):
    from scipy.stats import norm

    cuts = [
        conformal_quantile(values, 0.96)
        for values in np.random.default_rng(0).normal(size=(400, rows))
    ]
    assert 0.95 < norm.sf(cuts).mean() < 0.98


def test_the_scope_refuses_another_cluster_and_with_examples_a_near_one():
    random = np.random.default_rng(0)
    centres = random.normal(size=(5, 64))
    centres[4] = centres[0] + 0.45 * random.normal(size=64)

    def around(clusters):
        return centres[clusters] + 0.7 * random.normal(size=(len(clusters), 64))

    def kept(examples):
        y = np.arange(150) % 3
        vectors = around([*y, *[4] * examples])
        texts = [" ".join(map("".join, random.choice([*"abcdefgh"], (20, 5)))) for _ in vectors]
        sample = Sample(texts, vectors, np.eye(3)[y] > 0, np.arange(150), None)
        scope = fit_scope(sample, TokenSettings("unicode", False, None))
        new = around(np.repeat(range(5), 300))
        return (scope.in_scope([], np.zeros(1500), lambda: new) >= 0.5).reshape(5, -1).mean(1)

    without, helped = kept(0), kept(30)
    assert min(without[:3].mean(), helped[:3].mean()) > 0.92
    assert without[3] == helped[3] == 0
    assert helped[4] < without[4] - 0.2


def test_the_scope_fits_when_the_last_new_word_is_part_of_a_dropped_number():
    texts = [f"{('invoice', 'parcel')[n % 2]} late {1900 + n} {2000 + n}" for n in range(60)]
    texts[0] = "invoice 01701234567"  # so that the token for a long number is not the last word
    sample = Sample(texts, None, np.eye(2)[np.arange(60) % 2] > 0, np.arange(60), None)
    scope = fit_scope(sample, TokenSettings("unicode", False, None))
    known, strange = scope.in_scope(["parcel late", "zebra quartz"], np.zeros(2), None)
    assert known > strange
