"""When to cross-validate, the folds, and the classes file."""

from pathlib import Path

import pandas as pd
import pytest
from support import tickets

from graphtext import GraphtextError
from graphtext.corpus.labels.classes import read_classes, with_classes
from graphtext.corpus.sources import as_corpus
from graphtext.corpus.splits.folds import folds_of, label_regime, rows_to_test, split_into_folds
from graphtext.corpus.splits.split import SplitSettings
from graphtext.corpus.table import Corpus, ReadOptions

CLASSES = {"billing": "Money, and what it's for", "delivery": "", "login": "Getting in"}


def corpus_of(labelled, **columns):
    rows = tickets(90).assign(split="", origin="").assign(**columns)
    return Corpus("a", rows.assign(label=rows["label"].where(rows.index < labelled, "")))


def settings(few_shot=None, cross_validate="auto"):
    return SplitSettings(0, 0.2, 0.1, few_shot, cross_validate)


def test_the_supply_of_labels():
    assert [label_regime(corpus_of(n), settings()) for n in (0, 45, 46)] == ["many", "few", "many"]
    assert label_regime(corpus_of(90), settings(few_shot=5)) == "few"
    assert label_regime(corpus_of(90), settings(cross_validate=True)) == "few"
    assert label_regime(corpus_of(9), settings(cross_validate=False)) == "many"
    described = [label_regime(with_classes(corpus_of(n), CLASSES), settings()) for n in (0, 90)]
    assert described == ["none", "few"]
    dated = corpus_of(9, date=pd.date_range("2020-01-01", periods=90))
    assert label_regime(dated, settings()) == "many"
    with pytest.raises(GraphtextError, match="--date tests on the latest rows"):
        label_regime(dated, settings(cross_validate=True))


def test_every_label_trains_and_each_fold_has_each_class():
    _, labels, _, summary = split_into_folds(corpus_of(30), settings())
    assert summary["documents"] == {"train": 30, "validation": 0, "test": 0, "unlabelled": 60}
    assert [labels["label"][rows].nunique() for rows in folds_of(labels)] == [3] * 10
    assert rows_to_test(labels).tolist() == list(range(30))


def test_copies_and_groups_share_a_fold_and_a_given_test_set_is_in_none():
    split = ["validation"] * 5 + ["test"] * 5 + [""] * 80
    corpus = corpus_of(40, group=[str(row // 2) for row in range(90)], split=split)
    corpus.rows.loc[39, "text"] = corpus.rows.loc[0, "text"].upper()
    labels = split_into_folds(corpus, settings())[1]
    assert labels["fold"][[0, 1, 38, 39]].nunique() == 1
    assert labels[5:10].drop_duplicates().to_numpy().tolist() == [["test", "", -1]]
    assert (labels["split"][0], rows_to_test(labels).tolist()) == ("train", [5, 6, 7, 8, 9])
    with pytest.raises(GraphtextError, match="all of one group"):
        split_into_folds(corpus_of(9, group="same"), settings())


def test_a_test_set_that_respells_the_few_labels_stops_at_once():
    corpus = corpus_of(30, split=["test"] * 9 + [""] * 81)
    corpus.rows.loc[:8, "label"] = "__label__" + corpus.rows["label"][:9]
    with pytest.raises(GraphtextError, match="'__label__billing' looks like 'billing'"):
        split_into_folds(corpus, settings())


def test_one_label_a_class_trains_with_a_warning_but_one_class_does_not():
    assert "understates" in split_into_folds(corpus_of(3), settings())[3]["warnings"][0]
    with pytest.raises(GraphtextError, match="only one class"):
        split_into_folds(corpus_of(1), settings())


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ('label,description\nbilling,"{}"\ndelivery,\nlogin,{}\n', "utf-8"),
        ("Our queues\n\nDescription;Class\n{};billing\n;delivery\n\n{};login\n", "utf-16"),
        ("Queue\tDescription\nbilling\t{}\ndelivery\t\nlogin\t{}\n", "utf-8-sig"),
        ("id|name|definition\n1|billing|{}\n2|delivery|\n3|login|{}\n", "cp1252"),
        ('```csv\nlabel,description\nbilling,"{}"\ndelivery,\nlogin,{}\n```\n', "utf-8"),
    ],
)
def test_a_classes_file_as_people_save_it(text, encoding):
    Path("classes.csv").write_text(text.format(CLASSES["billing"], CLASSES["login"]), encoding)
    assert read_classes(Path("classes.csv")) == CLASSES


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("label,description\na,x\nA,y\n", "lists 'A' twice"),
        ("label,description\na,x\n,y\n", "describes no label"),
        ("label,description\n", "lists 0 classes"),
        ("topic,What it is about\nspam,Unwanted mail\n", "no header"),
    ],
)
def test_a_bad_classes_file(text, cause):
    Path("classes.csv").write_text(text)
    with pytest.raises(GraphtextError, match=cause):
        read_classes(Path("classes.csv"))


def test_described_classes_take_the_rows_spellings_and_differences_are_noted():
    corpus = with_classes(corpus_of(9), {"BILLING": "Money", "login": "", "spam": ""})
    assert list(corpus.descriptions) == ["billing", "login", "spam"]
    assert ("'delivery'" in corpus.notes[0], "'spam'" in corpus.notes[1]) == (True, True)
    with pytest.raises(GraphtextError, match="None of the described classes"):
        with_classes(corpus_of(9), {"cats": "", "dogs": ""})


def test_with_a_classes_file_only_a_column_of_those_classes_is_taken_for_labels():
    Path("classes.txt").write_text("\n".join(CLASSES))
    options, rows = ReadOptions(classes="classes.txt"), tickets(30)
    table = pd.DataFrame({"text": rows["text"], "channel": ["web", "mail"] * 15})
    assert not as_corpus(table, options, None).rows["label"].any()
    assert as_corpus(table.assign(queue=rows["label"]), options, None).label_column == "queue"
    with pytest.raises(GraphtextError, match="drop --task multi"):
        as_corpus(table, ReadOptions(classes="classes.txt", task="multi"), None)
