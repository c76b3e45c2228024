"""The stage `review_labels`, which gives the report its doubtful labels and its curve."""

import json

import numpy as np
import pandas as pd
import pytest
from support import tickets

from graphtext.corpus.labels.sets import set_cell
from graphtext.corpus.table import Corpus
from graphtext.labelling.audit import audit_rows, review_labels
from graphtext.labelling.leave_one_out import Examples
from graphtext.models.kernel_ridge import regress
from graphtext.models.neighbours import unit


def with_origins(rows):
    return rows.assign(origin=[f"row {n}" for n in range(len(rows))])


def review_of(rows, embeddings=None):
    review = review_labels(rows[["text"]], with_origins(rows).drop(columns="text"), embeddings)
    return json.loads(json.dumps(review))


def random_words(count):
    return ["".join(word) for word in np.random.default_rng(0).choice([*"abcdefgh"], (count, 12))]


def test_no_point_of_the_curve_scores_a_row_with_its_own_label():
    random = np.random.default_rng(0)
    points, subset = unit(random.normal(size=(30, 8))), random.permutation(30)[:18]
    examples = Examples.of(pd.Series(random.choice([*"abc"], 30)), np.arange(30))
    for row, scores in enumerate(examples.held_out_scores_from(subset, points, 100)):
        rest = subset[subset != row]
        head = regress(points[rest], examples.targets[rest], np.ones(len(rest)), 100)
        np.testing.assert_allclose(scores, head.scores(points[[row]])[0], atol=1e-4)


@pytest.mark.parametrize("cell", [str, lambda label: set_cell([label, "open"])])
def test_wrong_labels_are_doubted_and_copies_do_not_vouch_for_each_other(cell):
    rows = tickets(300)
    rows.loc[[0, 30], "label"] = "login"
    rows.loc[300] = rows.loc[0]
    rows["label"] = rows["label"].map(cell)
    rows.loc[5, "label"] = ""
    review = review_of(rows)
    assert {doubt["origin"] for doubt in review["doubts"]} == {"row 0", "row 30", "row 300"}
    assert all("billing" in doubt["suggested_label"] for doubt in review["doubts"])
    assert review["rows"] == review["curve"][-1]["labels"] == 300
    assert review["curve"][0]["score"] < review["curve"][-1]["score"] < 1


@pytest.mark.parametrize("with_encoder", [False, True])
def test_the_doubts_are_the_first_rows_of_the_audit(with_encoder):
    rows = tickets(1200)
    rows.loc[range(0, 120, 3), "label"] = "login"
    rows.loc[1, "label"] = ""
    noise = np.random.default_rng(0).normal(size=(1200, 40))
    embeddings = noise + 9 * np.eye(40)[np.arange(1200) % 3] if with_encoder else None
    labelled = embeddings[rows["label"] != ""] if with_encoder else None
    audit = audit_rows(Corpus("made", with_origins(rows)), labelled)
    columns = ["origin", "text", "label", "suggested_label", "suggested_confidence"]
    review = review_of(rows, embeddings)
    assert review["doubts"] == audit[columns][:25].to_dict("records")
    assert review["doubted"] > 25


def test_embeddings_are_used_and_noise_gives_no_rising_curve():
    rows = pd.DataFrame({"text": random_words(300), "label": [*"abc"] * 100})
    noise = np.random.default_rng(0).normal(size=(300, 40))
    assert review_of(rows, noise)["curve"][-1]["score"] < 0.45
    assert review_of(rows, noise + 9 * np.eye(40)[np.arange(300) % 3])["curve"][-1]["score"] == 1


@pytest.mark.parametrize(
    ("rows", "classes", "repeats", "reason"),
    [
        (19, 2, 1, "fewer than 20"),
        (30, 1, 1, "the same labels"),
        (4001, 2, 1, "over 4,000 labelled rows"),
        (600, 2, 200, "over 1,000,000 characters"),
        (3000, 1000, 1, "1,000 different labels are too many"),
    ],
)
def test_a_skipped_review_says_why(rows, classes, repeats, reason):
    texts = [word * repeats for word in random_words(rows)]
    table = pd.DataFrame({"text": texts, "label": (np.arange(rows) % classes).astype(str)})
    assert reason in review_of(table)["skipped"]
