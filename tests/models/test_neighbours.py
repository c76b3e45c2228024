"""Neighbours, smoothing and leave-one-out scores, against plain versions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from graphtext.models import neighbours
from graphtext.models.kernel_ridge import kernel, leave_one_out, regress, signs_and_weights
from graphtext.models.neighbours import document_graph, nearest, smooth, unit
from graphtext.models.tasks import SINGLE_LABEL


def points(count, width=16):
    return unit(np.random.default_rng(count).normal(size=(count, width)).astype(np.float32))


@pytest.mark.parametrize("count", [1, 2, 4, 50])
def test_the_graph_joins_each_chosen_row_to_its_nearest(count, monkeypatch):
    monkeypatch.setattr(neighbours, "SEARCH_MEMORY_MB", 0.001)  # several blocks
    embeddings, rows = points(2 * count), np.arange(count) * 2
    graph = document_graph(embeddings, rows, 5)
    centred = unit(embeddings[rows] - embeddings[rows].mean(0))
    cosines, plain = centred @ centred.T - 9 * np.eye(count), np.zeros((count, count))
    for row, line in enumerate(cosines):
        best = np.argsort(-line)[:5]
        plain[row, best] = line[best].clip(min=0) ** 3
    assert_allclose(graph.adjacency.toarray(), np.maximum(plain, plain.T), atol=1e-6)


def test_the_index_finds_nearly_the_same_neighbours_every_time(monkeypatch):
    vectors = points(600, 32)
    exact = nearest(vectors, 10)[0]
    monkeypatch.setattr(neighbours, "MAX_EXACT_SEARCH", 100)
    found, cosines = nearest(vectors, 10)
    assert np.mean([len({*a} & {*b}) for a, b in zip(exact, found, strict=True)]) > 9.5
    assert_allclose(cosines, np.take_along_axis(vectors @ vectors.T, found, 1), atol=1e-6)
    assert_array_equal(nearest(vectors, 10)[0], found)


@pytest.mark.parametrize("exact", [1000, 10])
@pytest.mark.parametrize("distinct", [1, 3])
def test_copies_are_neighbours_but_nothing_is_its_own(exact, distinct, monkeypatch):
    monkeypatch.setattr(neighbours, "MAX_EXACT_SEARCH", exact)
    vectors = np.tile(points(distinct), (40, 1))
    assert_allclose(nearest(vectors, 5)[1][distinct:, 0], 1, atol=1e-6)
    adjacency = document_graph(vectors).adjacency
    assert not adjacency.diagonal().any()
    assert np.isfinite(smooth(adjacency, vectors)).all()


def test_smoothing_tends_to_personalised_pagerank():
    vectors = points(30)
    adjacency = document_graph(vectors).adjacency
    dense = adjacency.toarray()
    normalised = dense / np.sqrt(np.outer(dense.sum(0), dense.sum(0)))
    limit = np.linalg.solve(np.eye(30) - 0.8 * normalised, 0.2 * vectors)
    assert_allclose(smooth(adjacency, vectors, 0.8, 60), limit, atol=1e-5)


@pytest.mark.parametrize("balanced", [False, True])
@pytest.mark.parametrize("landmarks", [30, 12])
def test_leave_one_out_is_a_fit_without_each_row(balanced, landmarks):
    x, y = points(30), np.random.default_rng(0).choice(3, 30, p=(0.6, 0.25, 0.15))
    signs, sample_weight = signs_and_weights(y, 3, balanced, SINGLE_LABEL)
    kept = regress(x, signs, sample_weight, landmarks).landmarks.astype(float)
    for row, found in enumerate(leave_one_out(x, signs, sample_weight, landmarks)):
        weights, basis = sample_weight * (np.arange(30) != row), kernel(x, kept)
        bias = np.average(signs, 0, weights)
        system = basis.T * weights @ basis + 0.5 * kernel(kept, kept)
        fitted = np.linalg.solve(system, basis.T * weights @ (signs - bias))
        assert_allclose(found, basis[row] @ fitted + bias, atol=1e-4)
