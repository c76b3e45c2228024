"""The kernel ridge head, against scikit-learn."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge

from graphtext.models.kernel_ridge import fit_head


@pytest.mark.parametrize("balanced", [False, True])
@pytest.mark.parametrize("landmarks", [60, 25])
def test_the_head_is_kernel_ridge_or_its_nystroem_form(balanced, landmarks, monkeypatch):
    monkeypatch.setattr("graphtext.models.kernel_ridge.BLOCK_SIZE", 16)
    random = np.random.default_rng(0)
    x, y = random.normal(size=(100, 8)).astype(np.float32), random.choice(3, 60, p=(0.6, 0.3, 0.1))
    x /= np.linalg.norm(x, axis=1, keepdims=True)
    head = fit_head(x[:60], y, 3, landmarks, balanced)
    assert len(head.landmarks) == landmarks

    sample_weight = 20 / np.bincount(y)[y] if balanced else np.ones(60)
    targets = 2 * np.eye(3)[y] - 1
    mean = np.average(targets, axis=0, weights=sample_weight)
    plain = KernelRidge(alpha=0.5, kernel="rbf", gamma=1)  # on unit vectors, the same kernel
    inputs = x
    if landmarks < 60:
        values, vectors = np.linalg.eigh(np.exp(2 * (head.landmarks @ head.landmarks.T - 1)))
        inputs = np.exp(2 * (x @ head.landmarks.T - 1)) @ vectors / np.sqrt(values)
        plain = Ridge(alpha=0.5, fit_intercept=False)
    plain.fit(inputs[:60], targets - mean, sample_weight)
    assert_allclose(head.scores(x), plain.predict(inputs) + mean, atol=1e-3)


def test_copies_of_a_text_do_not_break_the_head():
    x, y = np.tile(np.eye(2, dtype=np.float32), (20, 1)), np.arange(40) % 2
    head = fit_head(x, y, 2, 10, False)
    assert (head.scores(x).argmax(1) == y).all()
