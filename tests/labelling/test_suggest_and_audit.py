"""`suggest` and `audit` on made-up embeddings, where the right answer is known."""

import numpy as np
import pandas as pd
import pytest

from graphtext import GraphtextError
from graphtext.corpus.labels.sets import set_cell
from graphtext.corpus.table import Corpus
from graphtext.labelling import suggestions
from graphtext.labelling.audit import audit_rows
from graphtext.labelling.coverage import greedy_cover
from graphtext.labelling.suggestions import suggest_rows
from graphtext.models.neighbours import unit


def clusters(sizes, seed=0):
    """Return each row's cluster, and embeddings."""
    random, y = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    points = random.normal(size=(len(sizes), 48))[y] + 0.7 * random.normal(size=(len(y), 48))
    return y, unit(points).astype(np.float32)


def corpus_of(labels, texts=None, split=""):
    random = np.random.default_rng(1)
    texts = texts or ["".join(random.choice([*"abcdefghij"], 12)) for _ in labels]
    rows = {"text": texts, "label": list(labels), "split": split}
    return Corpus("made", pd.DataFrame(rows).assign(origin=[f"r{n}" for n in range(len(texts))]))


@pytest.mark.parametrize("seed", range(5))
def test_the_lazy_cover_is_the_plain_greedy_one(seed):
    random = np.random.default_rng(seed)
    cosines, weights, covered = random.random((30, 50)), random.random(50), random.random(50) / 2
    plain, best = [], covered
    for _ in range(8):
        plain.append(int((np.maximum(cosines, best) @ weights).argmax()))
        best = np.maximum(best, cosines[plain[-1]])
    assert greedy_cover(cosines, weights, covered, 8) == plain


def test_with_no_labels_every_group_gets_a_row():
    y, points = clusters([40] * 4 + [15] * 6)
    chosen = suggest_rows(corpus_of([""] * len(y)), points, 20).query("chosen_by == 'model'")
    assert sorted(y[chosen.index]) == list(range(10))
    assert set(chosen["label"]) == set(chosen["suggested_label"]) == {""}


def test_groups_with_no_label_come_first_and_the_rest_get_a_guess():
    y, points = clusters([30] * 5)
    labels = np.where((y < 3) & (np.arange(150) % 30 < 3), y.astype(str), "")
    chosen = suggest_rows(corpus_of(labels), points, 100)
    assert set(y[chosen.query("chosen_by == 'model'").index[:2]]) == {3, 4}
    assert set(chosen["label"]) == {""}
    known = chosen[y[chosen.index] < 3]
    assert list(known["suggested_label"]) == list(y[known.index].astype(str))


def test_no_copy_blank_or_test_row_is_suggested(monkeypatch):
    monkeypatch.setattr(suggestions, "BATCH_SIZE", 2)
    texts = ["Order 123 is late", "order 456 is LATE!", "Hello", "hello", "", "Bye", "bye", "Near"]
    points = np.eye(10, dtype=np.float32)[[0, 1, 2, 3, 4, 5, 6, 7, 7, 8]]
    split = ["test" if text == "Bye" else "" for text in [*texts, "Nigh", "Own"]]
    corpus = corpus_of(["", "", "a", *[""] * 7], [*texts, "Nigh", "Own"], split)
    first, second, third = sorted(suggest_rows(corpus, points, 9).index)
    assert (first in (0, 1), second in (7, 8), third) == (True, True, 9)


def test_a_corpus_with_every_label_has_nothing_to_suggest():
    with pytest.raises(GraphtextError, match="has a label already"):
        suggest_rows(corpus_of("ab"), None, 1)


def test_flips_come_first_with_the_true_label_and_rows_that_disagree():
    y, points = clusters([30] * 4)
    labels, flips = y.astype(str), [3, 40, 77, 119]
    labels[flips] = ((y[flips] + 1) % 4).astype(str)
    doubts = audit_rows(corpus_of(labels), points)
    top = doubts[:4].sort_index()
    assert (list(top.index), len(doubts), doubts["disputed"].sum()) == (flips, 120, 4)
    assert list(top["suggested_label"]) == [*"0123"]
    assert list(top["label"]) == [*"1230"]
    assert [cell.count(f"({true})") for true, cell in enumerate(top["similar_rows"])] == [3] * 4


def test_copies_cannot_vouch_for_each_other():
    y, points = clusters([30, 30])
    texts = list(corpus_of(y).rows["text"])
    corpus = corpus_of(["1", *y[1:].astype(str), *"11111"], texts + texts[:1] * 5)
    doubts = audit_rows(corpus, np.vstack([points, points[[0] * 5]]))
    assert set(doubts.index[:6]) == {0, *range(60, 65)}


def test_a_missing_and_a_wrong_label_are_found_among_several():
    y, points = clusters([30] * 4)
    sets = [["a", "b"], ["b"], ["a", "c"], []]
    labels = [set_cell(sets[group]) for group in y]
    labels[5], labels[100] = set_cell(["a"]), set_cell(["c"])
    top = audit_rows(corpus_of(labels), points)[:2]
    assert top["suggested_label"].to_dict() == {5: "a|b", 100: "[]"}

    few = [label if at % 5 == 1 else "" for at, label in enumerate(labels)]
    chosen = suggest_rows(corpus_of(few), points, 12)
    assert list(chosen["suggested_label"]) == [
        ["a|b", "b", "a|c", "[]"][g] for g in y[chosen.index]
    ]


def test_first_labels_that_all_differ_are_not_taken_for_ids():
    y, points = clusters([5] * 12)
    corpus = corpus_of(np.where(np.arange(60) % 5, "", y.astype(str)))
    assert set(audit_rows(corpus, points[::5])["audit_note"]) == {"no other text has its label"}
    with pytest.raises(GraphtextError, match="look like ids"):
        audit_rows(corpus_of(map(str, range(60)), list(corpus.rows["text"])), points)
