"""Finding the header and the columns, and reading splits, dates and a test file."""

import pandas as pd
import pytest
from corpus.samples import HEADER, ROWS, TEXTS, notes, pairs, read, save

from graphtext.core.errors import GraphtextError


@pytest.fixture
def table(tmp_path):
    """Save the sample with more columns, each given as its header and values."""

    def make(header=HEADER, name="data.csv", **columns):
        rows = [(*row, *extra) for row, *extra in zip(ROWS, *columns.values(), strict=True)]
        return save(tmp_path / name, [(*header, *columns), *rows] if header else rows)

    return make


@pytest.mark.parametrize("header", [("said", "queue"), None])
def test_columns_are_found_by_content_among_ids_dates_and_stray_notes(table, header):
    path = table(
        header,
        id=range(8),
        mail=[f"user{n}@example.org" for n in range(8)],
        day=["2024-03-01", "2024-03-02"] * 4,
        source=["web"] * 8,
        remark=[""] * 7 + ["a long remark that somebody left in the margin of the sheet"],
    )
    corpus = read(path)
    assert pairs(corpus) == ROWS
    assert "--text and --label" in notes(corpus)


def test_known_headers_beat_other_likely_columns(table):
    assert pairs(read(table(summary=TEXTS[::-1], category=["a", "b"] * 4))) == ROWS


def test_a_nearly_empty_column_does_not_win_by_its_header(table):
    path = table(("message", "category"), label=[""] * 7 + ["x"], text=[""] * 7 + ["see above"])
    assert pairs(read(path)) == ROWS


def test_few_labels_under_a_label_header_are_used(tmp_path):
    rows = [*ROWS[:2], *((f"unlabelled ticket number {n}", "") for n in range(30))]
    assert pairs(read(save(tmp_path / "data.csv", [HEADER, *rows]))) == rows


def test_rival_columns_are_listed_with_the_flag(table):
    path = table(("said", "queue"), reply=TEXTS[::-1], urgency=["low", "high"] * 4)
    with pytest.raises(GraphtextError, match=r"'said', 'reply'.* 4 'urgency'.*--text"):
        read(path)
    with pytest.raises(GraphtextError, match=r"'queue', 'urgency'.*--label"):
        read(path, text=("said",))
    assert pairs(read(path, text=("SAID",), label="2")) == ROWS


def test_text_columns_are_joined_in_the_order_given(table):
    corpus = read(table(subject=["Card", *[""] * 7]), text=("subject", "text"))
    assert corpus.rows["text"].tolist() == [f"Card\n{TEXTS[0]}", *TEXTS[1:]]
    assert corpus.text_columns == ("subject", "text")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": "kind"}, "no column 'kind'.*2 'label'"),
        ({"text": ("0",)}, "no column '0'"),
        ({"text": ("1",), "label": "text"}, "both the text and the label"),
        ({"text": ("blank",)}, "no text in 'blank'"),
        ({"sheet": "Data"}, "not a workbook"),
    ],
)
def test_wrong_flags(table, options, message):
    with pytest.raises(GraphtextError, match=message):
        read(table(blank=[""] * 8), **options)


@pytest.mark.parametrize(
    "first",
    [
        ("The only one of its kind here", "other"),
        ("Thanks", "tech"),
        ("What is this charge?", "question"),
        ("Nobody labelled this one", ""),
    ],
)
def test_a_first_document_is_not_taken_for_a_header_or_title(tmp_path, first):
    assert pairs(read(save(tmp_path / "data.csv", [first, *ROWS]))) == [first, *ROWS]


def test_an_unclear_header_is_asked_about(tmp_path):
    rows = [
        ("fig", "sweet"),
        ("apple", "fruit"),
        ("pear", "fruit"),
        ("leek", "veg"),
        ("kale", "veg"),
    ]
    path = save(tmp_path / "data.csv", rows)
    with pytest.raises(GraphtextError, match="--header or --no-header"):
        read(path)
    assert pairs(read(path, header=False)) == rows
    assert pairs(read(path, header=True)) == rows[1:]


def test_a_split_column_in_its_usual_spellings(table):
    words = ["Train", "training", " dev", "VAL", "Test set", "test", "", "valid"]
    expected = ["train", "train", "validation", "validation", "test", "test", "", "validation"]
    assert read(table(part=words), split="part").rows["split"].tolist() == expected
    assert not read(table(part=words)).rows["split"].any()
    unasked = read(table(Split=words))
    assert unasked.rows["split"].tolist() == expected
    assert "Used the column 'Split'" in notes(unasked)


def test_other_words_are_not_splits(table):
    path = table(split=["train"] * 7 + ["later"])
    for options in ({}, {"split": "split"}):
        with pytest.raises(GraphtextError, match="row 9 has the split 'later'"):
            read(path, **options)
    assert read(table(split=["train"] * 7 + ["eval"])).rows["split"][7] == "validation"
    assert not read(table(split=["50/50", "70/30"] * 4)).rows["split"].any()


def test_groups(table):
    corpus = read(table(("said", "queue"), user=["ana ", "bo"] * 4), group="user")
    assert (pairs(corpus), corpus.rows["group"].tolist()) == (ROWS, ["ana", "bo"] * 4)


@pytest.mark.parametrize(
    "cells",
    [
        ("2024-03-02", "2024-03-13T00:00"),
        ("2024-03-02T02:00+02:00", "2024-03-13T00:00Z"),
        ("02/03/2024", "13/03/2024 00:00"),
        ("3/2/24", "3/13/24"),
        ("2.3.2024", "13.3.2024"),
        ("March 2, 2024", "Mar 13, 2024"),
        ("02/Mar/24 12:00 AM", "13/Mar/24 12:00 AM"),
        ("2-Mar-2024", "13 March 2024, 00:00"),
        ("Sat 02/03/2024", "Wed 13/03/2024"),
        ("45353", "45364"),
        ("1709337600", "1710288000"),
    ],
)
def test_dates(table, cells):
    dates = read(table(when=cells * 4), date="when").rows["date"]
    assert dates.tolist() == [pd.Timestamp("2024-03-02"), pd.Timestamp("2024-03-13")] * 4


def test_day_and_month_are_not_guessed(table):
    path = table(when=["01/02/2024"] * 8)
    with pytest.raises(GraphtextError, match=r"'01/02/2024'.*--date-format %d/%m/%Y"):
        read(path, date="when")
    assert read(path, date="when", date_format="%d/%m/%Y").rows["date"][0].month == 2
    with pytest.raises(GraphtextError, match="'%Q'"):
        read(path, date="when", date_format="%Q")


@pytest.mark.parametrize(
    ("cell", "choice", "date"),
    [
        ("23-01-28", "%y-%m-%d", "2023-01-28"),
        ("23.01.28 10:30", "%d.%m.%y", "2028-01-23 10:30"),
        ("10:30 01/02/2024", "%H:%M %d/%m/%Y", "2024-02-01 10:30"),
    ],
)
def test_any_doubt_about_the_order_asks_for_a_format_that_then_works(table, cell, choice, date):
    path = table(when=[cell] * 8)
    with pytest.raises(GraphtextError, match=f"--date-format '?{choice}"):
        read(path, date="when")
    assert read(path, date="when", date_format=choice).rows["date"][0] == pd.Timestamp(date)


@pytest.mark.parametrize(("cell", "message"), [("", "no date"), ("soon", "the date 'soon'")])
def test_a_bad_date_is_named(table, cell, message):
    with pytest.raises(GraphtextError, match=f"row 9 has {message}"):
        read(table(when=["2024-03-02"] * 7 + [cell]), date="when")


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        (
            "test.jsonl",
            [("QUEUE", "text", "said"), ("Tech", "not this one", "It broke again today")],
        ),
        ("test.xlsx", [HEADER, ("It broke again today", "TECH")]),
        ("test.tsv", [("tech ", "It broke again today")]),
    ],
)
def test_a_test_file_follows_the_training_file(tmp_path, table, name, rows):
    corpus = read(table(("said", "queue")), save(tmp_path / name, rows), text=("said",))
    assert pairs(corpus) == [*ROWS, ("It broke again today", "tech")]
    assert corpus.rows["split"].tolist() == [""] * 8 + ["test"]
    assert corpus.rows.index.tolist() == list(range(9))


def test_a_survey_question_above_the_answers_is_asked_about(tmp_path):
    path = save(tmp_path / "data.csv", [("What did you think of us?", "Mood"), *ROWS * 3])
    with pytest.raises(GraphtextError, match="--header or --no-header"):
        read(path)


def test_short_repeated_texts_beside_numbered_classes(tmp_path):
    rows = [("good film", "1"), ("bad film", "0")] * 2
    assert pairs(read(save(tmp_path / "data.csv", [("a", "b"), *rows]))) == rows
