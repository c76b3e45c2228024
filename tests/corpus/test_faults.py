"""Files that the first release misread, each with its right result."""

from collections import Counter

import pandas as pd
import pytest
from corpus.samples import read, shared, texts_in

from graphtext.core.errors import GraphtextError
from graphtext.corpus.labels.sets import names_by_row

THREE = {"billing": 4, "delivery": 4, "login": 4}


@pytest.mark.parametrize(
    ("name", "rows", "classes"),
    [
        ("joined-header-case.csv", 12, {"a": 6, "b": 6}),
        ("one-json-object.json", 12, {"billing": 6, "delivery": 6}),
        ("flair-multiline.tsv", 12, THREE),
        ("fasttext-spaced-labels.tsv", 12, {"card charge": 4, "card delivery": 4, "web login": 4}),
        ("prodigy-binary.jsonl", 12, {"billing": 2, "delivery": 4, "login": 2}),
        ("doccano-hash.csv", 14, {"billing": 6, "delivery": 6, "login": 4}),
        ("doccano-one-label-lists.jsonl", 12, THREE | {"login": 3}),
        ("label-studio-export.json", 12, THREE),
        ("weka.arff", 12, {"billing": 6, "delivery": 6}),
        ("decimal-comma-labels.csv", 12, dict.fromkeys(["1", "1,5", "2", "2,5"], 3)),
    ],
)
def test_labelled_files(name, rows, classes):
    labels = read(shared(f"faults/{name}")).rows["label"]
    assert len(labels) == rows
    assert Counter(name for names in names_by_row(labels) for name in names) == classes


@pytest.mark.parametrize(("name", "rows"), [("quoted-cell-split.csv", 8), ("wrapped.json", 6)])
def test_files_to_label(name, rows):
    assert len(texts_in(shared(f"faults/{name}"))) == rows


def test_hidden_test_labels_are_no_labels():
    rows = read(shared("faults/hf-train.parquet"), shared("faults/hf-test-hidden.parquet")).rows
    assert rows.groupby("split")["label"].agg(set).to_dict() == {"": set(THREE), "test": {""}}


def test_dates():
    dates = read(shared("faults/jira-dates.csv"), date="Created").rows["date"]
    assert dates.dt.normalize().tolist() == list(pd.date_range("2024-03-13", "2024-03-24"))
    with pytest.raises(GraphtextError, match="--date-format %y-%m-%d"):
        read(shared("faults/short-years.csv"), date="date")
