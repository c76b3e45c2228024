import numpy as np
import pandas as pd
import pytest
from support import tickets

from graphtext.core.errors import GraphtextError
from graphtext.corpus.splits.split import SplitSettings, assign_splits
from graphtext.corpus.table import Corpus


def split(rows, seed=0, few_shot=None, validation=0.1):
    rows = pd.DataFrame(rows)
    rows = rows.assign(split=rows.get("split", ""), origin="")
    settings = SplitSettings(seed, 0.2, validation, few_shot)
    return rows.assign(split=assign_splits(Corpus("data", rows), settings))


def test_split_is_stratified_and_seeded():
    rows = split(tickets(300))
    sizes = pd.crosstab(rows["label"], rows["split"])
    assert (sizes[["train", "validation", "test"]] == [72, 8, 20]).all(axis=None)
    assert rows.equals(split(tickets(300)))
    assert not rows.equals(split(tickets(300), seed=1))


@pytest.mark.parametrize("seed", range(5))
def test_copies_of_a_text_and_rows_of_a_group_stay_together(seed):
    random = np.random.default_rng(seed)
    rows = tickets(120)
    copies = rows.sample(40, random_state=seed)
    rows = pd.concat(
        [rows, copies.assign(text=" " + copies["text"].str.upper())], ignore_index=True
    )
    assert (
        split(rows, seed).groupby(rows["text"].str.lower().str.strip())["split"].nunique().max()
        == 1
    )

    rows = split(tickets(200).assign(group=random.integers(0, 30, 200).astype(str)), seed)
    assert rows.groupby("group")["split"].nunique().max() == 1
    assert 25 <= (rows["split"] == "test").sum() <= 55


def test_two_large_groups_still_give_a_test_set():
    rows = split(tickets(60).assign(group=["north"] * 35 + ["south"] * 25))
    assert set(rows["group"][rows["split"] == "test"]) == {"south"}


def test_a_split_by_date_tests_on_the_future():
    days = np.random.default_rng(0).integers(0, 50, 200)
    rows = split(tickets(200).assign(date=pd.Timestamp("2026-01-01") + pd.to_timedelta(days, "D")))
    dates = rows.groupby("split")["date"]
    assert dates.max()["train"] < dates.min()["validation"]
    assert dates.max()["validation"] < dates.min()["test"]


def test_a_class_with_one_example_stays_in_training_and_unlabelled_rows_apart():
    rows = tickets(60)
    rows.loc[0, "label"], rows.loc[1, "label"] = "rare", ""
    for seed in range(10):
        assert split(rows, seed)["split"][:2].tolist() == ["train", "unlabelled"]


def test_few_shot_takes_its_validation_rows_out_of_the_budget():
    rows, whole = split(tickets(300), few_shot=20), split(tickets(300))
    sizes = pd.crosstab(rows["label"], rows["split"])
    assert (sizes[["train", "validation", "unused"]] == [18, 2, 60]).all(axis=None)
    assert ((rows["split"] == "test") == (whole["split"] == "test")).all()


def test_with_no_validation_the_same_few_shot_sample_all_trains():
    rows = split(tickets(300), few_shot=20, validation=0)
    held_out = split(tickets(300), few_shot=20)
    assert rows["split"].tolist() == held_out["split"].replace("validation", "train").tolist()


def test_a_given_split_is_kept():
    given = ["test"] * 10 + ["validation"] * 5 + ["train"] * 45
    assert split(tickets(60).assign(split=given))["split"].tolist() == given


def test_impossible_splits_name_the_cause():
    with pytest.raises(GraphtextError, match=r"training split .* is empty"):
        split(tickets(9).assign(split="test"))
    with pytest.raises(GraphtextError, match="held out for testing"):
        split({"text": ["a", "a", "b", "b"], "label": ["x", "x", "y", "y"]})
