import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from graphtext.core.errors import GraphtextError
from graphtext.corpus.inspection import describe, inspect_corpus
from graphtext.corpus.labels.cells import read_labels
from graphtext.corpus.labels.sets import has_sets, names_by_row
from graphtext.corpus.reading import ModelColumns, read_corpus
from graphtext.corpus.table import ReadOptions

NAMES = ["billing", "delivery", "login"]
SETS = [["billing"], ["delivery", "login"], ["billing", "delivery"], ["login"], ["delivery"]] * 2
TEXTS = [f"please look at ticket number {number} soon" for number in range(len(SETS))]
FLAGS = {name: [int(name in row) for row in SETS] for name in NAMES}


def saved(name="data.csv", **columns):
    table = pd.DataFrame({"text": TEXTS, **columns})
    if name.endswith(".csv"):
        table.to_csv(name, index=False)
    elif name.endswith(".parquet"):
        table.to_parquet(name)
    else:
        table.to_json(name, orient="records", lines=True)
    return Path(name)


def sets_of(corpus):
    assert has_sets(corpus.rows["label"])
    return names_by_row(corpus.rows["label"])


def read(cells, **options):
    return read_labels(cells, [f"row {row}" for row in range(len(cells))], **options)


@pytest.mark.parametrize(
    "written",
    [
        json.dumps,
        str,
        lambda row: str(tuple(row)),
        lambda row: str(set(row)),
        lambda row: str(np.array(row)),
        lambda row: str(list(np.array(row))),
        lambda row: f"[{', '.join(row)}]",
        *(separator.join for separator in (",", ", ", ";", " ; ", "|", "#")),
    ],
)
def test_each_way_to_write_a_cell_is_detected_and_noted(written):
    corpus = read_corpus(saved(tags=[written(row[::-1]) for row in SETS]))
    assert sets_of(corpus) == SETS
    assert "The data is multi-label, as data.csv, row 3" in corpus.notes[-1]


@pytest.mark.parametrize("name", ["data.jsonl", "data.parquet"])
def test_real_lists_are_read(name):
    assert sets_of(read_corpus(saved(name, labels=SETS))) == SETS


def test_lists_are_found_under_any_header_though_none_repeats():
    pairs = [f"{a};{b}" for at, a in enumerate("abcde") for b in "abcde"[at + 1 :]]
    corpus = read_corpus(saved(id=range(10), genres=pairs))
    assert corpus.label_column == "genres"
    assert sets_of(corpus) == [pair.split(";") for pair in pairs]


@pytest.mark.parametrize(("yes", "no"), [(1, 0), (True, False), (1.0, 0.0), ("x", ""), ("Y", "N")])
def test_a_column_for_each_label_is_detected(yes, no):
    flags = {name: [yes if on else no for on in column] for name, column in FLAGS.items()}
    corpus = read_corpus(saved(id=range(10), **flags))
    assert sets_of(corpus) == SETS
    assert (corpus.label_column, corpus.other_columns) == ("billing|delivery|login", ("id",))


@pytest.mark.parametrize("label", [tuple(NAMES), ("3", "4", "5"), "billing+delivery+login"])
def test_label_columns_are_named_where_another_could_be_the_label(label):
    path = saved(source=["mail", "chat"] * 5, **FLAGS)
    with pytest.raises(GraphtextError, match=r"Several columns .*repeat it"):
        read_corpus(path)
    assert sets_of(read_corpus(path, ReadOptions(label=label))) == SETS
    assert sets_of(read_corpus(path, ReadOptions(task="multi"))) == SETS


def test_a_test_file_and_a_models_file_use_the_same_columns_in_any_order():
    other = saved("other.csv", urgent=[0, 1] * 5, **dict(reversed(FLAGS.items())))
    assert sets_of(read_corpus(saved(**FLAGS), test=other)) == SETS * 2
    assert sets_of(read_corpus(other, known=ModelColumns(("text",), "|".join(NAMES)))) == SETS


def test_columns_of_names_are_gathered():
    path = saved(first=[row[0] for row in SETS], second=["".join(row[1:]) for row in SETS])
    assert sets_of(read_corpus(path, ReadOptions(label=("first", "second")))) == SETS


def test_zeros_say_that_none_applies_and_blanks_say_nothing():
    flags = {name: [0, "", *column[2:]] for name, column in FLAGS.items()}
    corpus = read_corpus(saved(**flags))
    assert corpus.rows["label"].tolist()[:2] == ["[]", ""]
    summary = inspect_corpus(corpus)
    assert (summary["no_label_applies"], summary["unlabelled"]) == (1, 1)
    assert summary["labels"] == {"delivery": 5, "billing": 3, "login": 3}
    assert "multi-label: 1.22 labels a row" in describe(summary)


@pytest.mark.parametrize("options", [{}, {"task": "multi"}, {"label": tuple(NAMES)}])
def test_a_stray_cell_among_the_zeros_and_ones_is_named(options):
    path = saved(**FLAGS | {"login": [*FLAGS["login"][:-1], "maybe"]})
    with pytest.raises(GraphtextError, match="row 11 has 'maybe' under 'login'"):
        read_corpus(path, ReadOptions(**options))


def test_one_label_in_every_row_is_single_label_data():
    assert read(['["a"]', '["b"]', "[]"])[0] == ["a", "b", ""]
    assert read(['["a"]', '["b"]', "[]"], task="multi")[0] == ['["a"]', '["b"]', "[]"]
    hot = {name: [int(row[0] == name) for row in SETS] for name in NAMES}
    assert read_corpus(saved(**hot)).rows["label"].tolist() == [row[0] for row in SETS]


@pytest.mark.parametrize(
    "cells",
    [
        ["1", "1,5", "2", "2,5"],
        ["Hardware|Printer", "Hardware|Screen", "Hardware"],
        ["C#", "F#", "C"],
        ["Health, beauty", "Health", "Toys"],
    ],
)
def test_a_separator_inside_a_class_does_not_split_it(cells):
    assert read(cells)[0] == cells


def test_a_doubt_is_noted_and_the_flags_settle_it():
    cells = ["a", "c", "a;b"]
    assert read(cells) == (
        cells,
        ["Took 'a;b' as one label. If it is several, add --label-separator ';'."],
    )
    assert read(cells, task="multi")[0][2] == '["a", "b"]'
    assert read(["a b", "c, d"], separator=" ")[0] == ['["a", "b"]', '["c,", "d"]']
    assert read(["a", "b", "a;b", "b;a"], task="single") == (["a", "b", "a;b", "b;a"], [])
    with pytest.raises(GraphtextError, match="Drop one"):
        read(cells, task="single", separator=";")


def test_a_models_labels_stay_whole_and_spellings_merge():
    assert read(["a, b|c", "a, b"], task="multi", known=["a, b", "c"])[0] == [
        '["a, b", "c"]',
        '["a, b"]',
    ]
    assert read(['["A", "b"]', '["a"]', '["a ", "A"]', '["a"]'])[0][0] == '["a", "b"]'


def test_a_list_of_other_things_is_refused_with_its_row():
    with pytest.raises(GraphtextError, match=r"row 1 .* not a list of labels"):
        read(['["a", "b"]', '[[0, 5, "PERSON"], [7, 9, "PLACE"]]'])
