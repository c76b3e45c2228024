"""Where a column, a class or the task would be a guess, reading stops and says how to settle it."""

from collections import Counter
from pathlib import Path

import pandas as pd
import pytest
from support import tickets

from graphtext import GraphtextError
from graphtext.corpus.labels.cells import read_labels
from graphtext.corpus.labels.files import LabelFiles
from graphtext.corpus.labels.sets import names_by_row
from graphtext.corpus.reading import ModelColumns, read_corpus
from graphtext.corpus.sources import open_corpus
from graphtext.corpus.table import ReadOptions

QUEUE = tickets(30).assign(id=range(30), branch=["north", "south"] * 15)
TRUTH = QUEUE.pop("label").tolist()
MODEL = ModelColumns(("text",), "queue", sorted(set(TRUTH)))
SINGLE = ["late", "lost", "broken"] * 50
TICKED = """Comment,Site,Mood,Parking,Food,Staff,Noise,Wifi
There was nowhere to leave the car,North,2,1,,,,
The soup was cold and the waiter rude,South,1,,1,1,,
The porter was very kind to us,North,2,,,1,,
Loud music all night by the car park,South,1,1,,,1,
The bread was stale at breakfast,North,1,,1,,,
Drilling woke us up at seven,South,2,,,,1,
"""


def saved(name, table):
    table.to_csv(name, index=False)
    return Path(name)


def labels_of(cells, **options):
    return read_labels(cells, [f"a.csv, row {n}" for n in range(len(cells))], **options)[0]


@pytest.mark.parametrize("header", ["predicted_label", "My answer"])
@pytest.mark.parametrize("branches", [QUEUE["branch"], QUEUE["branch"][:9]])
def test_a_column_that_a_label_file_only_copies_is_not_its_labels(header, branches):
    table = QUEUE.assign(branch=branches)
    files = (str(saved("answers.csv", table.assign(**{header: TRUTH}))),)
    with pytest.raises(
        GraphtextError, match=rf"answers.csv has no label column.*--label.*{header}"
    ):
        read_corpus(saved("queue.csv", table), ReadOptions(label_files=files))
    corpus = read_corpus(Path("queue.csv"), ReadOptions(label=header, label_files=files))
    assert corpus.rows["label"].tolist() == TRUTH


def test_corrected_predictions_are_not_passed_over_for_the_labels_beside_them():
    table = QUEUE.assign(label=pd.Series(TRUTH[:6]))
    files = LabelFiles([table.assign(predicted_label=TRUTH)])
    with pytest.raises(GraphtextError, match=r"adds no label .* --label predicted_label"):
        read_corpus(saved("queue.csv", table), labels=files)


@pytest.mark.parametrize("columns", [["text"], ["text", "branch"]])
def test_a_model_is_not_scored_or_trained_on_predictions(columns):
    path = saved("out.csv", QUEUE[columns].assign(predicted_label=TRUTH))
    for arguments in ({"known": MODEL}, {}, {"labels": LabelFiles()}):
        with pytest.raises(GraphtextError, match=r"no label column.* --label predicted_label"):
            read_corpus(path, **arguments)
    corpus = read_corpus(path, ReadOptions(label="predicted_label"), known=MODEL)
    assert corpus.rows["label"].tolist() == TRUTH


@pytest.mark.parametrize("header", ["branch", "category"])
def test_a_model_is_scored_on_a_guessed_column_only_if_it_holds_its_classes(header):
    other = QUEUE.rename(columns={"branch": header})
    with pytest.raises(GraphtextError, match=f"no label column 'queue'. Its '{header}' holds"):
        read_corpus(saved("a.csv", other), known=MODEL)
    assert read_corpus(saved("b.csv", other.assign(**{header: TRUTH})), known=MODEL).label_column


@pytest.mark.parametrize("cell", ["late, lost", "lost;late", "late|lost", '["late", "lost"]'])
def test_one_cell_does_not_make_the_task_multi_label(cell):
    with pytest.raises(GraphtextError, match=r"only 1 of 151 .*: a.csv, row 150\. .*--task multi"):
        labels_of([*SINGLE, cell])
    assert labels_of([*SINGLE, cell], task="multi")[-1] == '["late", "lost"]'
    assert labels_of([*SINGLE, cell], task="single")[0] == "late"


@pytest.mark.parametrize("cell", ["?", "???", "-", "Skip", "TBD", "n/a", "#N/A", "not sure", "？"])
def test_a_placeholder_is_named_with_its_rows(cell):
    with pytest.raises(GraphtextError, match=r"placeholder .*: a.csv, row 0, row 151\."):
        labels_of([cell, *SINGLE, cell])
    assert labels_of([cell, *SINGLE], kept=[cell])[0] == cell
    assert labels_of([cell, *SINGLE], known=[cell])[0] == cell


def test_one_message_names_every_kind_of_slip():
    with pytest.raises(GraphtextError, match=r"row 150, row 151.* --unlabelled skip.* row 152"):
        labels_of([*SINGLE, "?", "skip", "late, lost"])


@pytest.mark.parametrize(
    "cells",
    [
        ["play", "pause", "skip"] * 9,
        ["+", "-", "0"] * 9,
        [*"?!."] * 9,
        ["none"] * 50 + ["hate"] * 3,
    ],
)
def test_true_classes_that_look_like_placeholders_pass(cells):
    assert labels_of(cells) == cells


def test_a_flag_or_the_classes_file_says_what_a_placeholder_is():
    path = saved("a.csv", QUEUE[["text"]].assign(label=["?", "skip", *TRUTH[2:]]))
    options = ReadOptions(unlabelled=("?",), keep_labels=("Skip",))
    assert read_corpus(path, options).rows["label"].tolist()[:2] == ["", "skip"]
    saved("classes.csv", pd.DataFrame({"label": ["skip", *MODEL.classes]}))
    options = ReadOptions(unlabelled=("?",), classes="classes.csv")
    assert open_corpus("a.csv", None, options, {}, Path()).rows["label"][1] == "skip"


def test_punctuation_and_width_make_no_class_but_signs_do():
    billing = ["billing.", "billing.", "ｂｉｌｌｉｎｇ", "billing", '"Billing",', "billing。"]
    others = ["C", "C++", "C#", ".NET", "NET", "A-", "A", "1.5", "15", "-1", "1"]
    assert Counter(labels_of(billing + others)) == {"billing": 6, **dict.fromkeys(others, 1)}
    assert labels_of(["no", "no!", "No!"], kept=["no!"]) == ["no", "no!", "no!"]


@pytest.mark.parametrize("tick", ["1", "x", "✓"])
@pytest.mark.parametrize("span", ["4-8", "Parking:Wifi", "parking - wifi", "4..8"])
def test_ticked_columns_are_offered_and_a_range_names_them(tick, span):
    Path("a.csv").write_text(TICKED, "utf-8")
    table = pd.read_csv("a.csv", dtype=str)
    table[table.columns[3:]] = table[table.columns[3:]].replace("1", tick)
    with pytest.raises(GraphtextError, match=r"columns 4 to 8 .*'Site', 'Mood'.* --label 4-8"):
        read_corpus(saved("a.csv", table))
    for files in (None, LabelFiles()):
        labels = read_corpus(Path("a.csv"), ReadOptions(label=span), labels=files).rows["label"]
        assert names_by_row(labels)[:2] == [["Parking"], ["Food", "Staff"]]
        with pytest.raises(GraphtextError, match="--label 3-7"):  # Site alone is no surer
            read_corpus(saved("b.csv", table.drop(columns="Mood")), labels=files)


def test_a_range_names_text_columns_and_a_header_wins_over_it():
    table = pd.DataFrame({"a": ["one"] * 2, "b": ["two"] * 2, "1-2": ["x", "y"], "label": [*"pq"]})
    path = saved("a.csv", table)
    assert read_corpus(path, ReadOptions(text=("a:b",))).rows["text"][0] == "one\ntwo"
    assert read_corpus(path, ReadOptions(text=("1-2",))).rows["text"][0] == "x"
