import json

import numpy as np
import pytest
import torch
from scipy.sparse import csr_array
from support import model_settings, random_tensor, random_tokens

from graphtext.contexting.probe import fit_probe
from graphtext.core.records import load_record, save_record
from graphtext.models.targets import Targets
from graphtext.models.tasks import MULTI_LABEL
from graphtext.models.tasks.thresholds import sigmoid
from graphtext.tensorgcn.nbsvm import NbSvmWeights
from graphtext.tensorgcn.settings import TrainingSettings
from graphtext.tensorgcn.train import Trainer
from graphtext.text.pairs import WordPairs, find_pairs
from graphtext.text.term_weights import inverse_document_frequency, mean_length, weigh_documents


def test_pivoted_rows_are_divided_by_the_root_of_length_times_the_mean_length():
    counts = random_tokens(np.random.default_rng(0)).counts()
    idf, dense = inverse_document_frequency(counts), counts.toarray()
    weights = (dense > 0) * (1 + np.log(dense.clip(min=1))) * (1 + idf)
    lengths = np.linalg.norm(weights, axis=1, keepdims=True)
    rows = weigh_documents(counts, idf, "words", mean_length(counts, idf)).toarray()
    assert rows == pytest.approx(weights / np.sqrt(lengths * lengths.mean()).clip(1e-9), rel=1e-5)
    assert np.square(rows).sum(1).mean() == pytest.approx(1, rel=1e-5)


@pytest.mark.parametrize("pivoted", [False, True])
def test_a_pivot_is_saved_only_if_there_is_one(tmp_path, pivoted):
    pairs = find_pairs(random_tokens(np.random.default_rng(0)), 1, pivoted)
    save_record(pairs, tmp_path, "pairs")
    assert ("pivot" in json.loads((tmp_path / "pairs.json").read_text("utf-8"))) == pivoted
    assert load_record(WordPairs, tmp_path, "pairs").pivot == pairs.pivot


def test_the_shortcuts_ratios_and_curvatures_are_their_definitions():
    random = np.random.default_rng(1)
    x = random.random((40, 9)) * (random.random((40, 9)) < 0.4)
    given, weights = (random.random((40, 3)) < 0.3).astype(np.int8), np.full(40, 1 / 40)
    shortcut = NbSvmWeights(csr_array(x), given, weights)
    for label, on in enumerate(given.T > 0):
        inside, outside = ((x[rows] > 0).sum(0) + 1 for rows in (on, ~on))
        ratios = np.abs(np.log(inside / inside.sum()) - np.log(outside / outside.sum()))
        assert shortcut.ratios[:, label].numpy() == pytest.approx(ratios, abs=1e-5)
        top = np.linalg.eigvalsh((x * ratios).T @ (x * ratios) / 40)[-1]
        assert float(shortcut.curvatures[label]) == pytest.approx(top, rel=0.1)


def test_a_probe_gives_log_odds_whatever_the_features_scale():
    random = np.random.default_rng(2)
    x = random.normal(size=(2000, 6))
    chances = sigmoid(2 * x[:, :3] - 2)
    given = (random.random(chances.shape) < chances).astype(np.int8)
    features = torch.from_numpy(x * [1, 0.01, 100, 1, 1, 1])
    weight, bias = fit_probe(features, given, 0.1)
    assert np.abs(sigmoid((features @ weight + bias).numpy()) - chances).mean() < 0.03


def test_validation_the_network_and_the_saved_table_agree_on_the_shortcut():
    random = np.random.default_rng(3)
    tokens, tensor = random_tensor(random, "words", extras=True)
    y = (random.random((len(tokens), 3)) < 0.4).astype(np.int8)
    held = np.argsort(np.diff(tokens.offsets))[2:4]  # short, so that validation skips some words
    targets = Targets([*"abc"], y, np.setdiff1d(range(len(y)), held), held, MULTI_LABEL)
    settings = TrainingSettings(
        "squared_hinge", "nesterov", None, False, (1,), 2, 0, 9, 9, "loss", 9
    )
    fit = Trainer(
        tensor, targets, model_settings(shortcut=True), settings, torch.device("cpu")
    ).fit(0)
    assert fit.scorer.scores_of(tokens) == pytest.approx(fit.scores, abs=1e-4)
    loss = np.square((1 - fit.scores[held] * (2 * y[held] - 1)).clip(min=0)).sum(1).mean()
    assert fit.choices.validation_loss == pytest.approx(loss, abs=1e-4)
