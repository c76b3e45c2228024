"""What Python callers pass as texts and labels."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.sparse import csr_array
from sklearn.preprocessing import LabelEncoder, MultiLabelBinarizer
from support import ROOT, graphtext

from graphtext import GraphtextError, load
from graphtext.classifier.folder import save
from graphtext.classifier.given_labels import read_labels
from graphtext.classifier.inputs import as_texts, text_columns_of

PARCELS = "parcel courier shipment truck damaged delayed desk"
# Read with its queue, each text would get another label.
FRAME = pd.DataFrame(
    {
        "text": ["unpaid invoice price", "delayed damaged parcel", "invalid password token"],
        "queue": [PARCELS, "invoice price doubled costly unpaid desk", PARCELS],
    },
    index=[7, 3, 3],
)
RIGHT = ["billing", "delivery", "login"]


@pytest.fixture(scope="module")
def model():
    return replace(load(ROOT / "tests/fixtures/model-v2-tuned"), text_columns=("text",))


@pytest.mark.parametrize(
    "table",
    [
        FRAME,
        FRAME.to_dict("list"),
        FRAME.to_dict("records"),
        pa.table(FRAME.to_dict("list")),
        FRAME.rename(columns=str.upper),
        FRAME.set_index("text"),
        FRAME.rename(columns={"text": "message"}),
    ],
)
def test_a_table_is_read_by_the_trained_column(model, table):
    assert model.predict(table) == RIGHT


def test_rows_with_no_headers_are_joined(model):
    assert model.predict(FRAME.to_numpy()) == ["delivery", "billing", "delivery"]


def test_a_table_gives_what_its_file_does_and_keeps_its_index(model):
    save(model, "model")
    FRAME.to_csv("frame.csv", index=False)
    graphtext("predict", "model", "frame.csv", "-o", "out.csv")
    for given in (FRAME, FRAME["text"]):
        table = model.predict_table(given)
        assert table.index.equals(FRAME.index)
        assert np.allclose(table["confidence"], pd.read_csv("out.csv")["confidence"], atol=1e-4)
    part = FRAME.reset_index(drop=True)[1:]
    assert part.join(model.predict_table(part.text))["predicted_label"].tolist() == RIGHT[1:]
    assert model.predict(FRAME[:0]) == []


def test_what_is_missing_is_empty_text_or_an_error(model):
    missing = [None, np.nan, pd.NA, pd.NaT]
    for texts in (missing, pd.Series(missing), {"text": missing}, np.array([missing]).T):
        assert set(model.predict_table(texts)["prediction_note"]) == {"empty text"}
    assert {model.explain(text).note for text in missing} == {"empty text"}
    unclear = {"a": ["one two three"], "b": ["four five six"]}
    for texts in (*missing, 3, np.array("a"), {"text": "one"}, {}, [{"text": "a"}, None], unclear):
        with pytest.raises(GraphtextError):
            model.predict(texts)
    for call in (
        lambda: load(None),
        lambda: save(model, None),
        lambda: model.explain("a", np.nan),
        lambda: model.predict_table(["a"], top_k=None),
    ):
        with pytest.raises(GraphtextError):
            call()


def test_fitting_reads_prose_and_leaves_out_ids_and_classes(warnings_shown):
    subjects, bodies = ["about my bill", "about my box"], ["it is too high", "it is too late"]
    table = pd.DataFrame({"id": [1, 2], "subject": subjects, "body": bodies, "queue": ["a", "b"]})
    assert text_columns_of(table) == ("subject", "body")
    assert "Left out: 'id', 'queue'" in warnings_shown[0]
    assert next(as_texts(table)) == "about my bill\nit is too high"
    assert text_columns_of(table.rename(columns={"body": "text"})) == ("text",)
    assert text_columns_of(table["body"]) == ("body",)


@pytest.mark.parametrize(
    "y",
    [["A", "a", " a"], [3, 3.0, 10], [True, False, True], [2, "2", "b"], np.array([9, -1, 10])],
)
def test_classes_are_scikit_learns(y):
    expected = LabelEncoder().fit(y)
    for given in (y, iter(y), [[label] for label in y], pd.Series(y, index=[5, 4, 3]).to_frame()):
        form, cells = read_labels(given, 3)
        assert form.classes.tolist() == expected.classes_.tolist()
        assert [form.names.index(cell) for cell in cells] == expected.transform(y).tolist()


def test_lists_and_matrices_of_labels_agree():
    lists, cells = [[0, 2], [], [1]], ['["0", "2"]', "[]", '["1"]']
    matrix = MultiLabelBinarizer().fit_transform(lists)
    for y in (lists, map(set, lists), pd.Series(lists)):
        form, found = read_labels(y, 3)
        assert (found, form.restore(matrix > 0)) == (cells, lists)
    for y in (matrix, matrix.tolist(), csr_array(matrix), pd.DataFrame(matrix > 0)):
        form, found = read_labels(y, 3)
        assert (found, form.restore(matrix > 0).tolist()) == (cells, matrix.tolist())
    assert read_labels({"b": [1, None], "a": [1, None]}, 2)[1] == ['["a", "b"]', ""]
    assert read_labels([["a", "b"], None], 2)[1] == ['["a", "b"]', ""]
    assert read_labels([1, None, np.nan, pd.NA, ""], 5)[1] == ["1", "", "", "", ""]


@pytest.mark.parametrize(
    ("y", "cause"),
    [
        (None, "a label for each text"),
        (np.nan, "a label for each text"),
        ("ab", "a label for each text"),
        ([0.5, 1.0], "continuous"),
        ([{"a": 1}, {"a": 2}], "cannot be sorted"),
        (np.array([[1, 2], [3, 4]]), "other values than 0 and 1"),
        (np.array([[1, np.nan], [0, 1]]), "partly filled"),
    ],
)
def test_labels_that_are_no_classes_are_refused(y, cause):
    with pytest.raises(GraphtextError, match=cause):
        read_labels(y, 2)
