import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from corpus.samples import HEADER, ROWS, TEXTS, pairs, read, save

from graphtext import GraphtextError
from graphtext.corpus.reading import read_frame
from graphtext.corpus.table import ReadOptions


def tickets(**columns):
    return pd.DataFrame(ROWS, columns=HEADER).assign(**columns)


@pytest.mark.parametrize(
    "options", [{}, {"text": ("text", "id"), "label": "2"}, {"date": "opened", "group": "id"}]
)
def test_a_frame_is_read_as_its_file_is(tmp_path, options):
    frame = tickets(
        id=np.arange(8, dtype="float32") / 10,
        opened=pd.date_range("2024-01-30", periods=8, freq="12h", tz="Europe/Paris"),
        split=pd.Categorical(["train"] * 5 + [None, "dev", "Test"]),
    )
    frame.loc[0, "label"], frame.loc[1, "label"], frame.loc[2, "text"] = " BILLING", None, None
    frame.to_parquet(tmp_path / "tickets")
    corpus, filed = (
        read_frame(frame, "tickets", ReadOptions(**options)),
        read(tmp_path / "tickets", **options),
    )
    pd.testing.assert_frame_equal(corpus.rows, filed.rows)
    assert corpus.identity() == filed.identity()
    assert corpus.rows["origin"][7] == "tickets, row 8"
    assert corpus.has_test_set == ("date" not in options)


@pytest.mark.parametrize(
    "labels",
    [
        pd.array([3, "3", 3.0, np.float32(3), np.int8(4), pd.NA, pd.NaT, np.nan], dtype=object),
        pd.array([3, 3, 3, 3, 4, None, None, None], dtype="Int64"),
        pd.array([3, 3, 3, 3, 4, None, None, None], dtype="double[pyarrow]"),
        [3, 3, 3, 3, 4, None, None, None],
    ],
)
def test_a_number_is_one_label_however_it_is_typed(labels):
    corpus = read_frame(tickets(label=labels), "tickets")
    assert corpus.rows["label"].tolist() == ["3"] * 4 + ["4"] + [""] * 3


def test_no_row_of_a_frame_is_taken_for_a_title_or_a_header():
    rows = [("Tickets of March", ""), HEADER, *ROWS]
    for frame in (pd.DataFrame(rows), pd.DataFrame(rows, columns=["said", "queue"])):
        assert pairs(read_frame(frame, "tickets", ReadOptions(header=True))) == rows


def test_a_query_with_a_test_file(tmp_path):
    with closing(sqlite3.connect(":memory:")) as database:
        tickets().to_sql("tickets", database)
        frame = pd.read_sql('SELECT "index", text AS Body, label AS Queue FROM tickets', database)
    test = save(tmp_path / "test.csv", [("Queue", "Body"), ("Tech", "It will not start")])
    corpus = read_frame(frame, "query", ReadOptions(), test)
    assert pairs(corpus) == [*ROWS, ("It will not start", "tech")]
    assert corpus.rows["split"].tolist() == [""] * 8 + ["test"]
    assert (corpus.name, corpus.text_columns, corpus.label_column) == ("query", ("Body",), "Queue")


@pytest.mark.parametrize(
    "frame", [pd.DataFrame(ROWS), tickets().set_index("label"), tickets().set_axis([7] * 8)]
)
def test_numbered_columns_and_indexes(frame):
    assert pairs(read_frame(frame, "tickets")) == ROWS


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (pd.DataFrame(), "query is empty"),
        (tickets()[:0], "query is empty but for its header"),
        (pd.DataFrame({"text": TEXTS}), "No column of query looks like the labels"),
    ],
)
def test_a_frame_that_is_no_corpus_is_refused(frame, message):
    with pytest.raises(GraphtextError, match=message):
        read_frame(frame, "query")
