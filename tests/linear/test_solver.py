"""The linear model and its solver, against dense matrices and SciPy's optimiser."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.sparse import csr_array
from support import model_settings, random_tensor

from graphtext.core.devices import CPU
from graphtext.core.errors import GraphtextError
from graphtext.linear import model as linear
from graphtext.linear import train as training
from graphtext.linear.solver import GAP, MIN_TOTAL_WEIGHT, Solver
from graphtext.linear.train import LinearTrainer
from graphtext.models.targets import Targets
from graphtext.models.tasks import MULTI_LABEL
from graphtext.tensorgcn.settings import TrainingSettings

SOLVED = TrainingSettings("squared_hinge", "nesterov", None, False, (2,), 2, 0, 300, 30)


def problem(seed):
    random = np.random.default_rng(seed)
    tokens, tensor = random_tensor(random, "words", extras=True)
    train, watched = np.split(random.permutation(len(tokens)), [len(tokens) - 3])
    given = (random.random((len(train), 3)) < 0.4).astype(np.int8)
    weights = random.uniform(0.2, 3, len(train))
    model = linear.LinearModel(tensor, 2, train, given, weights, watched, True, CPU)
    return model, train, given, weights


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("penalty", [2000, 60])
def test_it_finds_the_weights_that_a_plain_optimiser_finds(seed, penalty):
    model, train, given, weights = problem(seed)
    tensor, weights = model.tensor, MIN_TOTAL_WEIGHT * weights / weights.sum()
    x, graphs = tensor.documents.toarray(), tensor.adjacency(2)
    shared = [x @ graph / len(graphs) ** 0.5 for graph in graphs]
    shared += [x @ tensor.features, tensor.pair_rows.toarray() * linear.PAIR_GAIN**0.5]
    ratios = linear.nbsvm_gains(tensor.documents[train], given) ** 0.5
    least, expected = 0, []
    for signs, ratio in zip(2 * given.T - 1, ratios.T, strict=True):
        rows = np.hstack([*shared, x * ratio])
        rows = rows - np.average(rows[train], 0, weights)
        rows = np.column_stack([rows, np.full(len(x), linear.BIAS_GAIN**0.5)])
        start = np.average(signs, 0, weights)

        def objective(w, rows=rows[train], signs=signs, start=start):
            short = (1 - signs * (rows @ w + start)).clip(min=0)
            gradient = 2 * (penalty * w - rows.T @ (weights * short * signs))
            return weights @ short**2 + penalty * w @ w, gradient

        best = minimize(objective, np.zeros(rows.shape[1]), jac=True, method="L-BFGS-B", tol=1e-12)
        least += best.fun
        expected.append(rows @ best.x + start)

    solver = Solver(model)
    loss = list(solver.descend(penalty))[-1]
    size = (solver.coefficients * (solver.scores[: len(train)] - model.constant)).sum()
    assert least * 0.999 <= MIN_TOTAL_WEIGHT * loss + penalty * size <= least / (1 - GAP)
    list(zip(range(200), solver.descend(penalty, gap=1e-7), strict=False))
    assert_allclose(model.finish(solver.coefficients)[1], np.transpose(expected), atol=5e-3)


def noisy(seed=0, **changes):
    random = np.random.default_rng(seed)
    tokens, tensor = random_tensor(random, "words", extras=True)
    y = (tensor.documents[:, :9].toarray().reshape(-1, 3, 3).sum(2) > 0).astype(np.int8)
    rows = np.arange(len(y))
    targets = Targets([*"abc"], y, rows[rows % 3 > 0], rows[::3], MULTI_LABEL)
    return tokens, LinearTrainer(
        tensor, targets, model_settings(shortcut=True), replace(SOLVED, **changes), CPU
    )


def test_validation_chooses_the_penalty_and_the_saved_table_gives_its_scores(monkeypatch):
    monkeypatch.setattr(training, "PENALTIES", (1e6, 200))
    tokens, trainer = noisy()
    fit, held = trainer.fit(0), trainer.targets.validation
    y = trainer.targets.y.copy()
    y[held] = 1 - y[held]
    flipped = replace(trainer, targets=replace(trainer.targets, y=y))
    monkeypatch.setattr(training, "TIE_TOLERANCE", 1000)
    assert flipped.fit(0).choices.penalty == 200
    monkeypatch.setattr(training, "TIE_TOLERANCE", 0)
    misled = flipped.fit(0)
    assert (fit.choices.penalty, misled.choices.penalty) == (200, 1e6)
    assert np.ptp(misled.scores, axis=0).max() < 0.05 < np.ptp(fit.scores, axis=0).max()
    assert_allclose(fit.scorer.scores_of(tokens), fit.scores, atol=1e-4)
    signs = 2 * trainer.targets.y[held] - 1
    loss = np.square((1 - fit.scores[held] * signs).clip(min=0)).sum(1).mean()
    assert fit.choices.validation_loss == pytest.approx(loss, abs=1e-3)


@pytest.mark.parametrize("weights", [(0, 8), (8, 0)])
def test_only_a_clearly_lower_loss_displaces_the_first_graph_weight(weights, monkeypatch):
    monkeypatch.setattr(training, "PENALTIES", (500,))

    def choices(*weights):
        return noisy(graph_weights=weights)[1].fit(0).choices

    monkeypatch.setattr(training, "TIE_TOLERANCE", 1000)
    assert choices(*weights).graph_weight == weights[0]
    monkeypatch.setattr(training, "TIE_TOLERANCE", 0)
    assert choices(*weights) == min(map(choices, weights), key=lambda c: c.validation_loss)
    _, trainer = noisy(graph_weights=weights)
    unchecked = replace(trainer.targets, validation=np.arange(0))
    assert replace(trainer, targets=unchecked).fit(0).choices.graph_weight == weights[0]


def test_the_refit_is_the_same_solve_on_every_labelled_row(monkeypatch):
    monkeypatch.setattr(training, "PENALTIES", (500,))
    _, trainer = noisy(refit=True)
    rows = trainer.targets.labelled
    whole = replace(trainer, targets=replace(trainer.targets, train=rows, validation=rows[:0]))
    fit = trainer.fit(0)
    assert_allclose(fit.scores, whole.fit(0).scores, atol=1e-4)
    assert np.abs(fit.held_out - fit.scores[trainer.targets.validation]).max() > 0.1


def test_epochs_limit_the_steps_and_every_seed_has_the_one_solution():
    first, second = noisy(epochs=2)[1].fit_seeds(range(4, 6)).seeds
    assert (len(first.history["train_loss"]), first.seed, second.seed) == (2, 4, 5)
    assert first.choices.penalty >= 64
    assert_array_equal(second.scores, noisy(epochs=2)[1].fit(5).scores)


def test_empty_documents_and_a_label_that_never_varies_give_finite_scores():
    _, trainer = noisy(refit=True)
    y = trainer.targets.y * np.int8([1, 0, 1]) | np.int8([0, 0, 1])
    empty = csr_array(trainer.tensor.documents.shape, dtype=np.float32)
    tensor = replace(trainer.tensor, documents=empty, pairs=None, pair_rows=None)
    scores = replace(trainer, tensor=tensor, targets=replace(trainer.targets, y=y)).fit(0).scores
    assert np.isfinite(scores).all()
    assert_allclose(scores[:, 1:], np.tile([-1, 1], (len(y), 1)), atol=1e-4)


def test_the_papers_layout_is_refused():
    _, trainer = noisy()
    with pytest.raises(GraphtextError, match="use --model tensorgcn"):
        replace(trainer, tensor=replace(trainer.tensor, layout="joint")).fit(0)
