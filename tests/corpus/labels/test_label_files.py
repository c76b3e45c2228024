"""Labels that come back in a file of their own."""

import codecs
from pathlib import Path

import pandas as pd
import pytest
from support import tickets

from graphtext import GraphtextError
from graphtext.corpus.labels.files import LabelFiles
from graphtext.corpus.output.writing import write_rows
from graphtext.corpus.reading import read_corpus
from graphtext.corpus.table import ReadOptions

TABLE = """id,text,label
t1,My parcel is late again,delivery
t2,I was charged twice today,billing
t3,The courier lost my box,
t4,Please send a new invoice,
t5,=cannot log in at all,
t6,The courier lost my box,
"""
GIVEN = ["delivery", "billing", "", "", "", ""]


def read(table, *sheets, name="data.csv", test=None, **options):
    Path(name).write_text(table, "utf-8")
    files = tuple(f"sheet{at}.csv" for at in range(len(sheets)))
    for file, sheet in zip(files, sheets, strict=True):
        Path(file).write_text(sheet, "utf-8")
    return read_corpus(Path(name), ReadOptions(label_files=files, **options), test)


def changes(corpus):
    return {at: new for at, new in enumerate(corpus.rows["label"]) if new != GIVEN[at]}


@pytest.mark.parametrize(
    ("sheet", "expected"),
    [
        ("row,id,text,label\n5,t4,Please send a new invoice, BILLING\n", {3: "billing"}),
        ("row,id,text,label\n2,t4,Please send a new invoice,billing\n", {3: "billing"}),  # sorted
        ("Row;Text;Label\n6;'=cannot log in at all;login\n", {4: "login"}),
        ("row,text,label\n7,The courier lost my box,delivery\n", {5: "delivery"}),
        ("row,id,text,label\n4,t6,The courier lost my box,delivery\n", {5: "delivery"}),
        ("text,label\nthe courier  lost my box,delivery\n", {2: "delivery", 5: "delivery"}),
        ("id,label\nt4,billing\nt1,\n", {3: "billing"}),
        ("row,label\n5,billing\n2,login\n", {0: "login", 3: "billing"}),
        ("text,category\nPlease send a new invoice,billing\n", {3: "billing"}),
        ("row,text,label,suggested_label\n5,Please send a new invoice,,billing\n", {}),
    ],
)
def test_rows_find_their_place(sheet, expected):
    corpus = read(TABLE, sheet)
    assert changes(corpus) == expected
    assert Path("data.csv").read_text("utf-8") == TABLE


def test_a_later_file_overrules_and_lost_rows_are_named():
    first = "row,text,label\n5,Please send a new invoice,login\n4,Another text here,login\n"
    corpus = read(TABLE, first, "row,label\n5,billing\n")
    assert changes(corpus) == {3: "billing"}
    notes = " ".join(corpus.notes)
    assert "Left out 1 labelled row of sheet0.csv that could not be matched: row 3." in notes
    assert "Took 1 label from sheet1.csv, of which 1 changed a label" in notes


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        ("row,text,label\n4,Quite another corpus,login\n", "No labelled row of sheet0.csv"),
        ("row,text,suggested_label\n4,The courier lost my box,login\n", "no column 'label'"),
        ("label\nlogin\nbilling\n", "has only labels"),
    ],
)
def test_a_file_of_no_use_is_refused(sheet, message):
    with pytest.raises(GraphtextError, match=message):
        read(TABLE, sheet)


def test_a_column_name_in_place_of_a_file_is_explained():
    Path("data.csv").write_text(TABLE)
    with pytest.raises(GraphtextError, match="To name a column, use --label"):
        read_corpus(Path("data.csv"), ReadOptions(label_files=("label",)))


def test_a_typo_is_kept_and_named(warnings_shown):
    corpus = read(TABLE, "row,label\n4,delivery\n7,delivrey\n")
    assert changes(corpus) == {2: "delivery", 5: "delivrey"}
    assert "'delivrey' for 'delivery'" in warnings_shown[0]


def test_test_rows_keep_apart_from_training_rows_with_the_same_text():
    Path("test.csv").write_text("text,label\nPlease send a new invoice,login\n")
    sheet = 'row,origin,id,text,label\n2,"test.csv, row 2",,Please send a new invoice,billing\n'
    labels = read(TABLE, sheet, test=Path("test.csv")).rows["label"]
    assert list(labels) == [*GIVEN, "billing"]


def test_a_full_column_is_not_taken_for_labels_but_a_sparse_one_is():
    table = tickets(60).assign(channel=["web", "mail"] * 30)
    table[["text", "channel"]].to_csv("bare.csv", index=False)
    corpus = read_corpus(Path("bare.csv"), labels=LabelFiles(wants_unlabelled=True))
    assert (corpus.label_column, set(corpus.rows["label"])) == ("label", {""})
    filled = read_corpus(Path("bare.csv"), labels=LabelFiles([table[:2]]))
    assert list(filled.rows["label"][:3]) == ["billing", "delivery", ""]

    table["Queue"] = table.pop("label").where(table.index < 6)
    table.to_csv("sparse.csv", index=False)
    filled = table[10:12].assign(Queue="login")
    for files in (LabelFiles(wants_unlabelled=True), LabelFiles([filled])):
        assert read_corpus(Path("sparse.csv"), labels=files).label_column == "Queue"


def test_corrections_go_to_the_column_that_train_reads():
    table = tickets(60).rename(columns={"label": "Queue"})
    table.assign(agent=["x", "x", "y", "y", *[""] * 56]).to_csv("full.csv", index=False)
    assert read_corpus(Path("full.csv"), labels=LabelFiles()).label_column == "Queue"
    fixed = table[:1].assign(Queue="login")
    audited, renamed = fixed.assign(agent="x", doubt=1), fixed.rename(columns={"Queue": "label"})
    for sheet in (fixed, audited, renamed):
        corpus = read_corpus(Path("full.csv"), labels=LabelFiles([sheet]))
        assert list(corpus.rows["label"]) == ["login", *table["Queue"][1:]]


def test_commas_do_not_split_a_list_of_texts():
    texts = [f"Hello, {text}" for text in tickets(20)["text"].str.replace(",", "")]
    sheet = pd.DataFrame({"row": [2], "text": texts[1:2], "label": ["x"]}).to_csv(index=False)
    corpus = read("\n".join(texts), sheet, name="texts.txt")
    assert list(corpus.rows["text"]) == texts
    assert list(corpus.rows["label"][:3]) == ["", "x", ""]


def test_a_folder_takes_labels():
    for name, text in {"a/1": "One text", "b/2": "Two texts", "unlabelled/3": "Three"}.items():
        Path("docs", name).parent.mkdir(parents=True)
        Path("docs", f"{name}.txt").write_text(text)
    sheet = pd.DataFrame({"origin": ["docs/unlabelled/3.txt"], "label": ["b"]})
    assert list(read_corpus(Path("docs"), labels=LabelFiles([sheet])).rows["label"]) == [*"abb"]


@pytest.mark.parametrize(
    ("table", "sheet"),
    [
        ("text,tags\nOne text,a|b\nTwo texts,b\nThree,\nFour,\n", "row,tags\n4,b|a\n5,[]\n"),
        ('text,tags\nOne,"[""a"",""b""]"\nTwo,b\nThree,\nFour,\n', "row,tags\n4,a|b\n5,[]\n"),
        ("text,a,b\nOne text,1,1\nTwo,0,1\nThree,,\nFour,,\n", "row,a,b\n4,1,1\n5,0,0\n"),
    ],
)
def test_several_labels_come_back_in_the_form_of_the_table(table, sheet):
    labels = read(table, sheet, task="multi").rows["label"]
    assert list(labels) == ['["a", "b"]', '["b"]', '["a", "b"]', "[]"]


def test_guesses_are_never_trained_on():
    guesses = tickets(30).rename(columns={"label": "suggested_label"}).assign(label="")
    assert set(read(guesses.to_csv(index=False)).rows["label"]) == {""}


def test_accents_match_however_they_are_composed():
    corpus = read(TABLE.replace("new invoice", "reçu"), "text,label\nPlease send a rec\u0327u,x\n")
    assert changes(corpus) == {3: "x"}


@pytest.mark.parametrize("saved_as", ["utf-8-sig", "cp1252"])
def test_every_label_comes_back_after_excel_saves_the_file(saved_as):
    texts = ["Le café était déjà froid", "Très déçu 😡 de la crème brûlée", "Opłata 2×", "007"]
    labels = ["01", "płatność", "01", "qualité"]
    rows = pd.DataFrame({"row": range(2, 6), "text": texts, "label": labels})
    write_rows(rows, Path("round1.csv"))
    written = Path("round1.csv").read_bytes()
    assert written.startswith(codecs.BOM_UTF8)  # or else Excel would read it as cp1252
    opened = written.decode("utf-8-sig").replace(",01", ",1").replace("007", "7")
    opened = opened if saved_as == "utf-8-sig" else opened.replace("😡", "??").replace("ł", "l")
    Path("round1.csv").write_bytes(opened.encode(saved_as, "replace"))
    table = pd.DataFrame({"text": [*texts, "a", "b"], "label": [""] * 4 + labels[:2]})
    table.to_csv("data.csv", index=False)
    corpus = read_corpus(Path("data.csv"), ReadOptions(label_files=("round1.csv",)))
    assert corpus.rows["label"].tolist()[:4] == labels
