"""The report's doubts and its curve."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from support import tickets

from graphtext.corpus.labels.sets import set_cell
from graphtext.labelling import review
from graphtext.labelling.review import RIDGE, held_out_scores, review_labels


def reviewed(rows, embeddings=None):
    answers = rows[["label"]].assign(origin=[f"row {n}" for n in range(len(rows))])
    return json.loads(json.dumps(review_labels(rows[["text"]], answers, embeddings)))


@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_held_out_scores_are_those_of_a_ridge_fitted_without_the_row(form):
    random = np.random.default_rng(0)
    points = (random.random((30, 25)) * (random.random((30, 25)) < 0.1)).astype(np.float32)
    signs, taught = random.choice([-1.0, 1.0], (30, 3)), random.permutation(30)[:18]
    x = np.column_stack([points, np.ones(30)])
    for row, found in enumerate(held_out_scores(form(points), signs, taught)):
        rest = taught[taught != row]
        weights = np.linalg.solve(x[rest].T @ x[rest] + RIDGE * np.eye(26), x[rest].T @ signs[rest])
        np.testing.assert_allclose(found, x[row] @ weights, atol=1e-4)


@pytest.mark.parametrize("cell", [str, lambda label: set_cell([label, "open"])])
def test_wrong_labels_are_doubted_and_copies_do_not_vouch_for_each_other(cell):
    rows = tickets(300)
    rows.loc[[0, 30], "label"] = "login"
    rows.loc[300] = rows.loc[0]
    rows["label"] = rows["label"].map(cell)
    rows.loc[5, "label"] = ""
    found = reviewed(rows)
    assert {doubt["origin"] for doubt in found["doubts"]} == {"row 0", "row 30", "row 300"}
    assert all("billing" in doubt["suggested_label"] for doubt in found["doubts"])
    assert found["rows"] == found["curve"][-1]["labels"] == 300
    assert found["curve"][0]["score"] < found["curve"][-1]["score"] < 1


def test_embeddings_are_read_in_place_of_words_and_noise_earns_no_rising_curve():
    rows, random = tickets(300), np.random.default_rng(0)
    noise = random.normal(size=(300, 40))
    assert reviewed(rows, noise)["curve"][-1]["score"] < 0.45
    assert reviewed(rows, noise + 9 * np.eye(40)[np.arange(300) % 3])["curve"][-1]["score"] == 1


def test_what_cannot_be_reviewed_says_why(monkeypatch):
    assert "fewer than 20" in reviewed(tickets(19))["skipped"]
    marks = pd.DataFrame({"text": ["?" * n for n in range(30)], "label": ["a", "b"] * 15})
    assert "nothing in the texts" in reviewed(marks)["skipped"]
    monkeypatch.setattr(review, "MOST_CELLS", 100)
    assert "rows times the labels" in reviewed(tickets(40))["skipped"]
    monkeypatch.setattr(review, "MOST_ROWS", 39)
    assert "over 39 labelled rows" in reviewed(tickets(40))["skipped"]
