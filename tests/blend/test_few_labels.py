"""Learning through the document graph, on arrays."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

from graphtext import GraphtextError
from graphtext.blend.few_labels.cross_validation import cross_validate
from graphtext.blend.few_labels.student import (
    FORGETTING,
    LABEL_WEIGHT,
    RIDGE_FACTOR,
    Student,
    rebalance,
)
from graphtext.blend.few_labels.teacher import Examples
from graphtext.blend.few_labels.train import (
    SelfTrainer,
    build_document_graph,
    learn_head,
    learn_validation_head,
)
from graphtext.blend.pipeline import count_words
from graphtext.blend.settings import BlendSettings
from graphtext.corpus.labels.sets import set_cell
from graphtext.models.calibration import fit_temperature, probabilities
from graphtext.models.class_names import class_texts, with_class_rows
from graphtext.models.kernel_ridge import RIDGE, kernel, train_head
from graphtext.models.neighbours import unit
from graphtext.models.targets import targets_of
from graphtext.text.vocabulary import TokenSettings

SETTINGS = BlendSettings()
TESTED = 200


def clusters(classes=8, count=600, seed=0):
    random, y = np.random.default_rng(seed), np.arange(count) % classes
    points = random.normal(size=(classes, 48))[y] + 1.6 * random.normal(size=(count, 48))
    return unit(points).astype(np.float32), y


def labels_of(y, labelled):
    """The first rows have labels, and the last are the test set."""
    place = np.arange(len(y))
    split = np.select([place < labelled, place < len(y) - TESTED], ["train", "unlabelled"], "test")
    return pd.DataFrame({"split": split, "label": np.where(place < labelled, y.astype(str), "")})


def accuracy(scores, y):
    return (scores[-TESTED:].argmax(1) == y[-TESTED:]).mean()


def test_unlabelled_rows_help_and_test_rows_have_no_part():
    x, y = clusters()
    labels = labels_of(y, 16)

    def head(points):
        return learn_head(points, labels, SETTINGS, None, build_document_graph(points, labels, 10))

    alone = train_head(x, labels, SETTINGS.landmarks, None)
    assert accuracy(head(x).scores(x), y) > accuracy(alone.scores(x), y) + 0.1
    other = np.vstack([x[:-TESTED], clusters(seed=1)[0][-TESTED:]])
    np.testing.assert_array_equal(head(other).weights, head(x).weights)


@pytest.mark.parametrize(("labelled", "neighbours"), [(390, 10), (16, 0)])
def test_with_nearly_every_label_or_no_neighbours_the_head_is_the_plain_one(labelled, neighbours):
    x, y = clusters()
    labels = labels_of(y, labelled)
    head = learn_head(x, labels, SETTINGS, None, build_document_graph(x, labels, neighbours))
    np.testing.assert_array_equal(
        head.weights, train_head(x, labels, SETTINGS.landmarks, None).weights
    )


def test_held_out_labels_texts_and_edges_change_nothing():
    x, y = clusters()
    labels = labels_of(y, 32)
    labels.loc[:7, "split"] = "validation"
    graph, settings = build_document_graph(x, labels, 10), replace(SETTINGS, landmarks=100)
    wrong = labels.assign(label=labels["label"].mask(labels.index < 8, "3"))
    moved, edges = np.vstack([x[-8:], x[8:]]), graph.adjacency.toarray()
    edges[:8] = edges[:, :8] = 1
    rewired = replace(graph, centre=x[0], adjacency=csr_array(edges))
    one = learn_validation_head(x, labels, settings, "balanced", graph)
    other = learn_validation_head(moved, wrong, settings, "balanced", rewired)
    np.testing.assert_allclose(one.scores(x), other.scores(x), atol=1e-4)


def test_a_fold_is_scored_as_new_texts_are():
    """Only a word pair joins a class's two texts, and one text alone does not make it a feature."""
    orders = list(permutations("abcdef", 2))
    texts = [f"w{a} w{b} own{a}{b}{copy}" for a, b in orders for copy in "xy"]
    y = np.arange(len(texts)) // 2
    labels = pd.DataFrame(
        {"split": "train", "label": y.astype(str), "fold": np.arange(len(y)) % 10}
    )
    x, tokens = clusters(1, len(y))[0], TokenSettings("unicode", False, None)

    def word_scores(labels):
        table = pd.DataFrame({"text": texts})
        given = (build_document_graph(x, labels, 10), np.ones(len(y), bool))
        given += (count_words(table, labels, tokens), table, labels, SETTINGS, None, 0, tokens)
        return cross_validate(x, *given)[1].at(np.arange(0, len(y), 10)).parts["word"][0]

    as_test = labels.copy()
    as_test.loc[labels["fold"] == 0, ["split", "label", "fold"]] = "test", "", -1
    np.testing.assert_allclose(word_scores(labels), word_scores(as_test), atol=1e-5)


def test_where_a_word_decides_and_not_the_topic_the_words_take_the_vote():
    (x, _), random = clusters(), np.random.default_rng(0)
    y = random.integers(0, 2, len(x))
    words = csr_array(unit(np.column_stack([y, 1 - y, random.random((len(x), 40)) < 0.1])))
    labels = labels_of(y, 40)
    learner = SelfTrainer(x, build_document_graph(x, labels, 10), labels, SETTINGS, False, words)
    weights = learner.choose()
    model = learner.fit(weights)
    by_words = words @ model.table + model.bias
    assert accuracy(weights.words * by_words + (1 - weights.words) * model.head.scores(x), y) > 0.95


def test_several_labels_a_row():
    x, y = clusters()
    labels = labels_of(y, 48)
    labels.loc[:47, "label"] = [set_cell([str(c), "even"][: 2 - c % 2]) for c in y[:48]]
    scores = learn_head(x, labels, SETTINGS, None, build_document_graph(x, labels, 10)).scores(x)
    assert accuracy(scores[:, :8], y) > 0.85
    assert ((scores[:, 8] > 0) == (y % 2 == 0)).mean() > 0.85


@pytest.mark.parametrize("balanced", [False, True])
def test_leave_one_out_is_a_fit_without_each_row(balanced):
    x, y = clusters(3, 14)
    labels = pd.DataFrame({"split": "train", "label": y.astype(str)})
    examples = Examples.of(targets_of(labels), np.arange(11), np.arange(11, 14), balanced)
    examples, gram = examples.with_name_weight(4), kernel(x, x)
    weights = examples.sample_weight * (1 - np.eye(14))
    fits = {row: replace(examples, sample_weight=weights[row]).fit(gram, 0.3) for row in range(11)}
    slow = [gram[row] @ fit.weights + fit.bias for row, fit in fits.items()]
    np.testing.assert_allclose(examples.leave_one_out(gram, 0.3), slow, atol=1e-5)


def test_the_student_is_kernel_ridge_on_leave_one_out_scores_without_the_held_out_rows():
    from sklearn.kernel_ridge import KernelRidge

    x, y = clusters(3, 60)
    signs, shares = 2.0 * np.eye(3)[y] - 1, np.where(np.arange(60) < 9, LABEL_WEIGHT, 1)
    kept = np.arange(2, 60)

    def slow(targets, rows):
        bias = np.average(targets[kept], 0, shares[kept])
        ridge = KernelRidge(RIDGE * RIDGE_FACTOR, kernel="precomputed")
        ridge.fit(kernel(x[rows], x[rows]), targets[rows] - bias, shares[rows])
        return ridge.predict(kernel(x, x[rows])) + bias

    fitted, targets = slow(signs, kept), signs.copy()
    for row in range(9, 60):
        left_out = slow(signs, kept[kept != row])[row]
        targets[row] = fitted[row] - FORGETTING * (fitted[row] - left_out)
    head = Student(x, 9, SETTINGS).fit(signs, np.array([0, 1]))
    np.testing.assert_allclose(head.scores(x), slow(targets, kept), atol=2e-3)
    assert not head.weights[:2].any()


@pytest.mark.parametrize("copies", [1, 3])
def test_unlabelled_training_rows_are_no_surer_than_new_rows(copies):
    (x, y), random = clusters(20, 1000), np.random.default_rng(1)
    source = np.concatenate([range(60), np.arange(60, 500).repeat(copies), range(500, 1000)])
    x, y = unit(x[source] + 0.01 * random.normal(size=(len(source), 48))), y[source]
    labels, is_new = labels_of(y, 60), source >= 500
    labels.loc[is_new, "split"] = "test"
    words = [" ".join(map("".join, random.choice(list("abcdefgh"), (8, 6)))) for _ in range(1000)]
    texts = pd.DataFrame(
        {"text": [f"{words[n]} (ticket {i + 10**5})" for i, n in enumerate(source)]}
    )
    head = learn_head(x, labels, SETTINGS, None, build_document_graph(x, labels, 10, texts))
    scores, y = head.scores(x), pd.Index(targets_of(labels).classes).get_indexer(y.astype(str))
    confidence = probabilities(scores, fit_temperature(scores[is_new], y[is_new])).max(1)
    new, trained_on = (
        (np.mean(confidence[rows] > 0.9), np.median(confidence[rows & (scores.argmax(1) != y)]))
        for rows in (is_new, labels["split"].to_numpy() == "unlabelled")
    )
    assert trained_on[0] == pytest.approx(new[0], abs=0.06)  # the share that is answered
    assert trained_on[1] < new[1] + 0.05  # the mistakes' confidence


def test_small_gaps_in_class_proportions_close_but_large_ones_stay():
    def shares(sizes):
        chances = np.eye(len(sizes))[np.repeat(range(len(sizes)), sizes)] + 0.01
        return rebalance(chances, np.ones(len(sizes))).mean(0)

    np.testing.assert_allclose(shares([90, 110] * 20), 1 / 40, rtol=0.02)
    assert shares([900, 50, 50])[0] > 0.8


def test_the_labels_proportions_are_not_forced_on_a_corpus_that_plainly_has_others():
    random, classes = np.random.default_rng(0), 30
    y = random.choice(classes, 3000, p=[0.24] * 3 + [0.28 / 27] * 27)
    chances = np.exp(1.5 * (1.5 * np.eye(classes)[y] + random.normal(size=(len(y), classes))))
    chances /= chances.sum(1, keepdims=True)
    np.testing.assert_allclose(rebalance(chances, np.full(classes, 21.0)), chances, rtol=1e-3)


def test_meaningless_class_names_are_left_out():
    names = ["card_arrival", "TopUp/failed", "0", "B", "label_1", "label_2", "体育", "7"]
    assert class_texts(names, {"7": "Seven", "体育": "sport"}) == [
        *("card arrival", "Top Up failed", "", "", "", "", "体育: sport", "Seven")
    ]
    texts = pd.DataFrame({"text": ["a"]})
    labels = pd.DataFrame({"split": ["train"], "label": "0", "fold": 0})
    assert with_class_rows(texts, labels, {"0": "", "late": ""})[0]["text"].tolist() == [
        "a",
        "late",
    ]
    listed = dict.fromkeys(("late", "lost", "tax", "w2"), "")
    assert with_class_rows(texts, labels, listed)[0]["text"].tolist() == ["a", *listed]
    with pytest.raises(GraphtextError, match="Nothing is known of the classes '1'"):
        with_class_rows(texts, labels, {"0": "", "1": ""})
