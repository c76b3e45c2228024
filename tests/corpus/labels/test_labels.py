import pytest
from corpus.samples import HEADER, TEXTS, read, save

from graphtext.core.errors import GraphtextError
from graphtext.corpus.labels.sets import names_by_row
from graphtext.corpus.labels.spelling import check_trainable, label_key, unify_labels


def labelled(path, labels):
    return read(save(path, [HEADER, *zip(TEXTS, labels, strict=False)])).rows["label"].tolist()


def test_spellings_of_a_class_take_the_commonest():
    labels, notes = unify_labels(["spam", "Spam ", " Spam", "ham", " ", ""])
    assert labels == ["Spam", "Spam", "Spam", "ham", "", ""]
    assert len(notes) == 1
    assert "'spam'" in notes[0]


def test_keys_ignore_only_what_cannot_be_seen_and_letter_case():
    assert label_key("Café\u00a0") == label_key("cafe\u0301")
    assert (
        len({label_key(label) for label in ("01", "1", "1.0", "NA", "None", "cafe", "café")}) == 7
    )


@pytest.mark.parametrize(
    "labels",
    [
        ["a", "b"] * 3,
        ["a", "a", "b", ""],
        ["a", "a", "b", "c", "d", "e"],
        [str(n) for n in range(77)] * 2,
    ],
)
def test_small_honest_data_is_trainable(labels):
    assert check_trainable(labels) is None


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ([], "No row has a label"),
        (["", ""], "No row has a label"),
        (["a", "a", ""], "only one class, 'a'"),
        (list("abcdef"), "look like ids"),
        ([str(n) for n in (*range(100), 1, 2, 3)], "look like ids"),
        ([str(n) for n in range(2001)] * 2, "2,001 classes"),
    ],
)
def test_untrainable_labels_are_refused_with_the_cause(labels, cause):
    with pytest.raises(GraphtextError, match=cause):
        check_trainable(labels)


@pytest.mark.parametrize(
    "labels",
    [
        ["a", "b", "a, b"],
        ["a|b", "b|c", "a|c"],
        ["['a', 'b']", "['a']"],
        [["a", "b"], ["c"]],
        [[1, 2], [3]],
    ],
)
def test_lists_of_labels_are_sets(tmp_path, labels):
    assert max(map(len, names_by_row(labelled(tmp_path / "data.jsonl", labels)))) == 2


@pytest.mark.parametrize(
    "labels",
    [
        ["Health, beauty", "Health", "Toys"],
        ["Home, garden", "Home, kitchen"],
        ["HIV/AIDS", "HIV", "AIDS"],
        ["[urgent]", "(none)"],
        ["only one", "only one"],
    ],
)
def test_honest_class_names_are_read(tmp_path, labels):
    assert labelled(tmp_path / "data.csv", labels) == labels
