import numpy as np
import pandas as pd
import pytest

from graphtext.corpus.labels.sets import indicator_matrix, set_cell
from graphtext.corpus.splits.split import SplitSettings, assign_splits
from graphtext.corpus.table import Corpus


def split(seed, few_shot=None, **columns):
    """600 rows, of 30 labels that run from 40% of the rows down to about 1%."""
    y = np.random.default_rng(seed).random((600, 30)) < 0.4 / np.arange(1, 31)
    cells = [set_cell(map(str, np.flatnonzero(row))) for row in y]
    rows = pd.DataFrame({"text": map(str, range(600)), "label": cells, "split": "", **columns})
    splits = assign_splits(Corpus("tags", rows), SplitSettings(seed, 0.2, 0.1, few_shot))
    return indicator_matrix(rows["label"])[1], splits


@pytest.mark.parametrize("seed", range(5))
def test_every_label_keeps_its_share(seed):
    y, splits = split(seed)
    tested, counts = y[splits == "test"].sum(0), y.sum(0)
    assert np.abs(tested - 0.2 * counts).mean() < 0.8  # at random it is about 1.7
    assert tested[counts >= 5].all()
    assert y[splits == "train"].any(0).all()
    assert 117 <= (splits == "test").sum() <= 123
    assert (splits[~y.any(1)] == "test").mean() == pytest.approx(0.2, abs=0.05)


def test_groups_stay_whole():
    groups = np.arange(600) // 30
    _, splits = split(0, group=groups.astype(str))
    assert pd.Series(splits).groupby(groups).nunique().max() == 1
    assert 90 <= (splits == "test").sum() <= 150


def test_a_few_shot_budget_is_for_each_label_and_not_each_set():
    y, splits = split(0, few_shot=2)
    kept = np.isin(splits, ["train", "validation"])
    assert kept.sum() <= 2 * 31
    assert (y[kept].sum(0) >= np.minimum(2, y[splits != "test"].sum(0))).all()
