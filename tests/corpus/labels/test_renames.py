"""`--rename OLD=NEW`."""

from pathlib import Path

import pandas as pd
import pytest

from graphtext import GraphtextError, ReadOptions, read_frame
from graphtext.corpus.sources import open_corpus

LABELS = ["bills", "Refunds", "late", "a=b", ""] * 3


def labels_after(*rules, labels=LABELS):
    frame = pd.DataFrame({"text": [f"text {n}" for n in range(len(labels))], "label": labels})
    return read_frame(frame, "t", ReadOptions(rename=rules)).rows["label"].tolist()[:5]


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        (["BILLS = money"], ["money", "Refunds", "late", "a=b"]),
        (["bills=refunds"], ["refunds", "refunds", "late", "a=b"]),
        (["bills=x", "x=y"], ["y", "Refunds", "late", "a=b"]),
        (["bills=x", "late=bills", "x=late"], ["late", "Refunds", "bills", "a=b"]),
        (["a=b=c=d"], ["bills", "Refunds", "late", "c=d"]),
        (["delayed=late"], ["bills", "Refunds", "late", "a=b"]),
    ],
)
def test_rules_rename_and_merge_in_order(rules, expected):
    assert labels_after(*rules) == [*expected, ""]


def test_sets_are_renamed_and_a_placeholder_can_become_a_class():
    assert labels_after("a=b", labels=["a;b", "a;c", "c", "b", "[]"]) == [
        *('["b"]', '["b", "c"]', '["c"]', '["b"]', "[]")
    ]
    assert labels_after("?=other", labels=["?", *"ab" * 5])[0] == "other"


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        (["refund=bills"], "Did you mean 'Refunds'"),
        (["zzz=yyy"], "no label is 'zzz'"),
        (["bills"], "needs two names"),
        (["bills="], "needs two names"),
        (["bills=late", "late=bills"], "go through a third"),
    ],
)
def test_a_likely_mistake_is_refused(rules, message):
    with pytest.raises(GraphtextError, match=message):
        labels_after(*rules)


def test_label_files_the_test_file_and_the_classes_file_are_renamed_too():
    Path("t.csv").write_text("text,label\none,a\ntwo,\nthree,c\n")
    Path("more.csv").write_text("text,label\ntwo,b\n")
    Path("test.csv").write_text("text,label\nfour,a\n")
    Path("classes.csv").write_text("label,description\na,first\nb,second\nc,third\n")
    options = ReadOptions(label_files=["more.csv"], classes="classes.csv", rename=["a=x", "b=x"])
    corpus = open_corpus("t.csv", "test.csv", options, {}, Path())
    assert corpus.rows["label"].tolist() == ["x", "x", "c", "x"]
    assert corpus.descriptions == {"x": "first second", "c": "third"}
