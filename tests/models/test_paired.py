"""The paired test, against scipy and against simulated classifiers whose truth is known."""

import numpy as np
import pytest
from scipy.stats import binomtest

from graphtext.models.paired import paired_test


@pytest.mark.parametrize(("wins", "losses"), [(1, 0), (6, 0), (3, 12), (20, 20)])
def test_one_seed_is_mcnemars_exact_test(wins, losses):
    counts = [wins, losses, 50, 10]
    ours, theirs = np.repeat([[1, 0, 1, 0], [0, 1, 1, 0]], counts, axis=1).astype(bool)
    result = paired_test(ours, theirs)
    assert (result.wins, result.losses) == (wins, losses)
    assert result.difference == pytest.approx(ours.mean() - theirs.mean())
    assert result.interval[0] < result.difference < result.interval[1]
    assert result.p_value == pytest.approx(binomtest(wins, wins + losses).pvalue)
    assert paired_test(np.tile(ours, (5, 1)), theirs).p_value == result.p_value


def test_equal_answers_and_tiny_inputs_show_no_difference():
    same, crossed = np.ones((3, 9), dtype=bool), np.eye(2, dtype=bool)
    for ours, theirs in ((same, same), (crossed, ~crossed), (crossed[:, :1], ~crossed[:, :1])):
        result = paired_test(ours, theirs)
        assert (result.difference, result.p_value) == (0, 1)
        assert result.interval[0] < 0 < result.interval[1]


@pytest.mark.parametrize(
    ("seeds", "by_seed", "by_document"), [(1, 0, 0.3), (5, 0, 0), (5, 0.05, 0), (5, 0.03, 0.3)]
)
def test_false_alarms_are_rare_and_a_real_gain_is_found(seeds, by_seed, by_document):
    random = np.random.default_rng(0)

    def answers(accuracy):
        luck = random.normal(0, by_seed, (seeds, 1)) + random.uniform(-1, 1, 400) * by_document
        return random.random((seeds, 400)) < accuracy + luck

    assert (
        np.mean([paired_test(answers(0.5), answers(0.5)).p_value < 0.05 for _ in range(400)]) < 0.08
    )
    better = [paired_test(answers(0.65), answers(0.5)) for _ in range(400)]
    assert np.mean([r.p_value < 0.05 for r in better]) > 0.8
    assert np.mean([r.interval[0] < 0.15 < r.interval[1] for r in better]) > 0.91
