"""The views and their weights, against plain versions, and what a held-out row may see."""

import numpy as np
import pandas as pd
import pytest
from linked import random_known
from scipy.sparse import csr_array

from graphtext.blend.messages import learn_messages
from graphtext.models.calibration import AdaptiveTemperature
from graphtext.models.scores import Scores, calibrate
from graphtext.models.targets import targets_of
from graphtext.models.tasks import MultiLabel, SingleLabel
from graphtext.relations import column_views, link_views
from graphtext.relations.column_views import ColumnViews, value_means
from graphtext.relations.columns import Column, ColumnGraph
from graphtext.relations.holdouts import Holdout, RowCells
from graphtext.relations.link_views import LinkViews
from graphtext.relations.links import LinkGraph, sparse_links
from graphtext.relations.viewing import view_held_out_rows
from graphtext.relations.weighing import weigh_graphs

NO_CELLS = RowCells(None, [], {}, {}, None, None)


def link_graph(pairs, size):
    first, last = np.asarray(pairs).T
    ends = np.append(first, last), np.append(last, first)
    is_link = ends[0] != ends[1]
    matrix = sparse_links(*(e[is_link] for e in ends), np.ones(is_link.sum()), (size, size))
    return LinkGraph("links", matrix, 0, 0)


def column_graph(values, kind="category"):
    return ColumnGraph.of(Column("column", kind), list(map(str, values)))


@pytest.mark.parametrize("seed", range(5))
def test_link_views_equal_a_plain_pagerank(seed):
    random, old, size = np.random.default_rng(seed), 30, 38
    weights = np.triu(random.random((size, size)) * (random.random((size, size)) < 0.06), 1)
    weights, known = weights + weights.T, random_known(random, old)
    messages = random.normal(size=(size, 3)).astype(np.float32)
    start = np.zeros((size, 7))
    start[:, :3], start[:old, 3:6], start[:old, 6] = messages, known.indicators, known.is_labelled

    def mean(row, states):
        own = weights[row, : len(states)]
        return own @ states / own.sum() if own.any() else None

    def spread(states, rows):
        for _ in range(link_views.STEPS):
            means = {row: mean(row, states) for row in rows}
            states = states.copy()
            for row in (row for row in rows if means[row] is not None):
                states[row] = 0.2 * start[row] + 0.8 * means[row]
        return states

    states = spread(np.vstack([spread(start[:old], range(old)), start[old:]]), range(old, size))
    matrix = csr_array(weights.astype(np.float32))
    fitted = LinkViews.fit(LinkGraph("links", matrix, 0, 0), known, messages[:old])
    views, present = fitted.views(matrix[old:], messages[old:])
    assert present.tolist() == weights[old:].any(1).tolist()
    for view, row in zip(views, range(old, size), strict=True):
        read = np.zeros(7) if mean(row, states) is None else mean(row, states)
        prior = 0.1 * known.is_labelled.mean()
        shares = (read[3:6] + prior * known.shares) / (read[6] + prior)
        np.testing.assert_allclose(view[:2], [read[:3], np.log(shares / known.shares)], atol=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_value_means_have_the_least_error_of_a_plain_leave_one_out(seed):
    random = np.random.default_rng(seed)
    codes = random.integers(6, size=60)
    targets = random.normal(size=(6, 2))[codes] * 0.7 + random.normal(size=(60, 2))

    def error(pseudo_rows):
        others = [(codes == code) & (np.arange(60) != row) for row, code in enumerate(codes)]
        means = [targets[rows].sum(0) / (rows.sum() + pseudo_rows) for rows in others]
        return np.square(targets - means).sum()

    found = value_means(column_graph(codes).incidence(np.arange(60)), targets, None)
    assert found.error == pytest.approx(min(map(error, (*column_views.PSEUDO_ROWS, np.inf))))


def test_a_number_borrows_from_near_ones_and_a_numbered_product_does_not():
    random = np.random.default_rng(0)
    known, messages = random_known(random, 900), np.zeros((900, 3), np.float32)
    classes = known.indicators.argmax(1)
    prices = ColumnViews.fit(column_graph(classes + random.random(900), "number"), known, messages)
    views, present = prices.views(np.array([0.5, 99, np.nan]))
    assert present.tolist() == [True, True, False]
    assert views[:2, 1].argmax(1).tolist() == [0, 2]
    products = column_graph(3 * random.integers(30, size=900) + classes, "number")
    assert ColumnViews.fit(products, known, messages).views(np.array([4, 4.5]))[1].tolist() == [
        1,
        0,
    ]


def corpus(seed, size=400, classes=3, folds=False):
    """Return weak embeddings, the true classes, and `training_labels`."""
    random = np.random.default_rng(seed)
    y = random.integers(classes, size=size)
    embeddings = (0.8 * np.eye(classes, 8)[y] + random.normal(size=(size, 8))).astype(np.float32)
    splits = random.choice(
        ["train", "validation", "test", "unlabelled"], size, p=[0.3, 0.2, 0.3, 0.2]
    )
    labels = pd.DataFrame({"split": splits, "label": y.astype(str)})
    labels.loc[labels["split"].isin(["test", "unlabelled"]), "label"] = ""
    if folds:
        labels["split"] = labels["split"].replace("validation", "train")
        labels["fold"] = np.where(labels["split"] == "train", np.arange(size) % 5, -1)
    return embeddings, y, labels


def links_by(classes, random, each=3):
    """Link each row to rows whose class is its entry of `classes[1]`."""
    own, wanted = classes
    pairs = [
        (row, random.choice(np.flatnonzero(own == wanted[row])))
        for row in range(len(own))
        for _ in range(each)
    ]
    return link_graph(pairs, len(own))


def viewed(embeddings, labels, **graphs):
    tables = learn_messages(embeddings, labels)
    return view_held_out_rows(embeddings, tables, labels, NO_CELLS, **graphs)


def weighed(embeddings, y, labels, **graphs):
    """Return the test accuracy without the graphs and with them, and the weights."""
    rows = np.append(targets_of(labels).monitored, np.flatnonzero(labels["split"] == "test"))
    text = Scores.of(labels, {0: embeddings[rows, : y.max() + 1]}, np.ones(len(rows), bool))
    text.held_out[:] = True  # the rows of folds too
    views = viewed(embeddings, labels, **graphs)
    scores, _, weights = weigh_graphs(
        text, calibrate(text, labels), views, labels, None, names=[*graphs]
    )
    test = np.flatnonzero(labels["split"] == "test")
    return *((s.at(test).values[0].argmax(1) == y[test]).mean() for s in (text, scores)), weights


@pytest.mark.parametrize("folds", [False, True])
def test_no_held_out_label_reaches_the_views_of_its_own_part(folds):
    embeddings, y, labels = corpus(0, folds=folds)
    graphs = {
        "a": links_by((y, y), np.random.default_rng(0)),
        "b": column_graph(y * 9 + y.cumsum() % 9),
    }
    part = np.flatnonzero(labels["fold"] == 2 if folds else labels["split"] == "validation")
    changed = labels.copy()
    changed.loc[part, "label"] = ((y[part] + 1) % 3).astype(str)
    before, after = (viewed(embeddings, given, **graphs) for given in (labels, changed))
    np.testing.assert_array_equal(before.at(part).values, after.at(part).values)
    test = np.flatnonzero(labels["split"] == "test")
    assert not np.allclose(before.at(test).values, after.at(test).values)


def test_a_split_by_date_or_group_hides_what_a_new_row_would_not_have():
    splits = ["train", "unlabelled", "unlabelled", "unlabelled", "test", "test"]
    labels = pd.DataFrame({"split": splits, "label": ["a", "", "", "", "", ""]})
    graph, test = link_graph([(4, other) for other in range(6)], 6), np.array([4, 5])

    def neighbours(groups=None, dates=None):
        holdout = Holdout.of(
            test, labels, targets_of(labels), RowCells(None, [], {}, {}, groups, dates)
        )
        nodes, edges = np.append(holdout.known.rows, test), holdout.edges(graph.adjacency)
        return [sorted(nodes[edges[[row]].indices]) for row in range(2)]

    assert neighbours() == [[0, 1, 2, 3, 5], [4]]
    assert neighbours(groups=np.array([0, 1, -1, 2, 1, -1])) == [[0, 2, 3, 5], [4]]
    assert neighbours(dates=np.array([1, 2, 8, 5, 5, 6])) == [[0, 1], [4]]


@pytest.mark.parametrize("joins", ["alike", "different"])
def test_links_help_whether_they_join_rows_that_are_alike_or_different(joins):
    embeddings, y, labels = corpus(1, classes=2)
    graph = links_by((y, y if joins == "alike" else 1 - y), np.random.default_rng(0))
    alone, linked, _ = weighed(embeddings, y, labels, links=graph)
    assert linked > alone + 0.15


def test_noise_is_left_out():
    used = []
    for seed in range(10):
        (embeddings, y, labels), random = corpus(seed), np.random.default_rng(seed + 100)
        noise = {
            "links": link_graph(random.integers(400, size=(1200, 2)), 400),
            "number": column_graph(random.random(400), "number"),
            "entity": column_graph(random.integers(80, size=400)),
        }
        used += weighed(embeddings, y, labels, **noise)[2].used.tolist()
    assert sum(used) <= 1


def test_random_links_do_not_get_the_credit_for_a_bias_of_the_text():
    random = np.random.default_rng(0)
    y = np.append(np.arange(600) % 3, random.choice(3, 1500, p=[0.8, 0.1, 0.1]))
    embeddings = (2 * np.eye(3, 8)[y] + random.normal(size=(len(y), 8))).astype(np.float32)
    embeddings[:, 0] += 2
    splits = np.repeat(["train", "validation", "unlabelled", "test"], [200, 400, 1400, 100])
    labels = pd.DataFrame(
        {"split": splits, "label": np.where(np.arange(len(y)) < 600, y.astype(str), "")}
    )
    links = link_graph(random.integers(len(y), size=(20_000, 2)), len(y))
    assert not weighed(embeddings, y, labels, links=links)[2].used.any()


def test_answers_follow_the_class_proportions_of_the_unlabelled_rows():
    random = np.random.default_rng(0)
    y = np.append(np.arange(150) % 3, random.choice(3, 2000, p=[0.8, 0.1, 0.1]))
    embeddings = (np.eye(3, 8)[y] + random.normal(size=(len(y), 8))).astype(np.float32)
    splits = np.repeat(["train", "unlabelled", "test"], [150, 1500, 500])
    labels = pd.DataFrame(
        {"split": splits, "label": np.where(splits == "train", y.astype(str), "")}
    )
    labels["fold"] = np.where(splits == "train", np.arange(len(y)) % 5, -1)
    hint = column_graph(np.where(random.random(len(y)) < 0.5, y, random.integers(3, size=len(y))))
    _, accuracy, weights = weighed(embeddings, y, labels, hint=hint)
    assert weights.shift.argmax() == 0
    assert accuracy > 0.8


@pytest.mark.parametrize(
    "task",
    [
        SingleLabel(),
        SingleLabel(AdaptiveTemperature(1.7, 0.6)),
        SingleLabel(AdaptiveTemperature(0.4, -0.4)),
        MultiLabel(per_label=np.array([[2, 0.5, 1], [-1, 0, 2], [0.5, 0.3, 0.4]])),
    ],
)
def test_scores_from_logits_have_those_logits(task):
    logits = task.margin(3 * np.random.default_rng(0).normal(size=(20, 3)))
    np.testing.assert_allclose(task.logits(task.scores_from(logits, 0.3), 0.3), logits, atol=1e-9)
