from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_array_equal
from support import model_settings, random_tensor, tickets
from torch.nn.modules.module import register_module_forward_pre_hook
from torch.optim.optimizer import register_optimizer_step_post_hook

from graphtext.core.errors import GraphtextError
from graphtext.models.baseline import predict_with_baseline
from graphtext.models.calibration import fit_temperature, probabilities
from graphtext.models.targets import Targets
from graphtext.tensorgcn.graphs import lstm
from graphtext.tensorgcn.graphs.lstm import RowAdam, encoder, train_lstm
from graphtext.tensorgcn.graphs.sequential import sequential_graph
from graphtext.tensorgcn.graphs.settings import LstmSettings, TensorSettings, WindowSettings
from graphtext.tensorgcn.graphs.tensor import build_tensor
from graphtext.tensorgcn.graphs.word_graph import as_word_graph
from graphtext.tensorgcn.inputs import GraphInputs
from graphtext.tensorgcn.model import TensorGCN
from graphtext.tensorgcn.optimizers import adam
from graphtext.tensorgcn.settings import TrainingSettings
from graphtext.tensorgcn.train import Trainer, initialise
from graphtext.text.vocabulary import TokenSettings, tokenize

CPU = torch.device("cpu")
ROWS = tickets(150)
TOKENS = tokenize(ROWS["text"].tolist(), np.arange(150), TokenSettings("unicode", False, 1))
TRUTH, CLASSES = pd.factorize(ROWS["label"], sort=True)
TARGETS = Targets(
    list(CLASSES), np.where(np.arange(150) < 120, TRUTH, -1), np.arange(100), np.arange(100, 120)
)
TUNED = TrainingSettings("squared_hinge", "nesterov", None, True, (1,), 2, 0, 60, 30)
ADAM = TrainingSettings("cross_entropy", "adam", None, False, (1,), 0.02, 0, 60, 10)
LSTM = LstmSettings(hidden=24, epochs=6)


def fit(training=TUNED, layout="words", targets=TARGETS, seed=0, windows=(2, 5, 20), **changes):
    graphs = {
        str(w): as_word_graph("", sequential_graph(TOKENS, WindowSettings(w)), TOKENS.words)
        for w in windows
    }
    tensor = build_tensor(TOKENS, graphs, TensorSettings(layout, 20))
    return Trainer(tensor, targets, model_settings(hidden=32, **changes), training, CPU).fit(seed)


@pytest.mark.parametrize(("training", "layout"), [(TUNED, "words"), (ADAM, "joint")])
@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"windows": (5,)},
        {"windows": (2, 5)},
        {"exchange": False},
        {"shared_weights": True},
        {"merge": "attention"},
        {"merge": "max"},
        {"merge": "mean"},
    ],
    ids=str,
)
def test_every_variant_learns(training, layout, changes):
    scores = fit(training, layout, **changes).scores
    assert (scores.argmax(1) == TRUTH)[120:].mean() >= 0.9


@pytest.fixture
def trained_networks():
    """The network of each training step, in order."""
    seen = []

    def note(module, _):
        if isinstance(module, TensorGCN) and module.training:
            seen.append(module)

    with register_module_forward_pre_hook(note):
        yield seen


@pytest.mark.parametrize("training", [TUNED, ADAM], ids=["nesterov", "adam"])
def test_weight_decay_does_not_erase_merged_edges(training, trained_networks):
    few = replace(training, weight_decay=1e-3, epochs=10, refit=False)
    fit(few, "joint", merge="attention")
    attention = trained_networks[-1].attention
    without_gradient = attention.weight[attention.edges == 0]
    assert without_gradient.unique().tolist() == pytest.approx([1 / 3])


def test_a_seed_fixes_the_result_and_leaves_torchs_own_state_alone():
    state = torch.get_rng_state()
    first = fit()
    assert torch.equal(state, torch.get_rng_state())
    assert_array_equal(first.scores, fit().scores)
    assert not np.array_equal(first.scores, fit(seed=1).scores)


def test_the_lowest_validation_loss_chooses_the_weight_and_the_epoch():
    alone = [fit(replace(TUNED, graph_weights=(w,), refit=False)) for w in (0, 1, 8)]
    best = min(alone, key=lambda trial: min(trial.history["validation_loss"]))
    chosen = fit(replace(TUNED, graph_weights=(0, 1, 8)))
    assert chosen.choices == best.choices
    assert chosen.choices.epochs == np.argmin(best.history["validation_loss"]) + 1
    assert not np.array_equal(chosen.scores, best.scores)  # it was refit


def test_accuracy_can_choose_the_epoch_and_early_epochs_can_be_barred():
    y = TARGETS.y.copy()
    y[100:104] = (y[100:104] + 1) % 3  # so that the loss turns up as the network grows sure
    noisy, patient = replace(TARGETS, y=y), replace(ADAM, patience=60)
    by_loss = fit(patient, "joint", noisy)
    losses, accuracies = (by_loss.history[f"validation_{n}"] for n in ("loss", "accuracy"))
    late = fit(replace(patient, min_epochs=55, patience=1), "joint", noisy)
    assert by_loss.choices.epochs < 55 <= late.choices.epochs
    assert fit(replace(ADAM, min_epochs=900, epochs=3), "joint").choices.epochs == 3

    by_accuracy = fit(replace(patient, monitor="accuracy"), "joint", noisy)
    assert by_accuracy.choices.epochs == np.lexsort((losses, np.negative(accuracies)))[0] + 1


def test_averaging_saves_the_moving_average_of_the_weights(trained_networks, request):
    seen = []
    hook = register_optimizer_step_post_hook(
        lambda *_: seen.append(trained_networks[-1].bias.detach().clone().numpy())
    )
    request.addfinalizer(hook.remove)
    averaged = replace(TUNED, averaging=0.6, epochs=8, min_epochs=8)
    for refit in (False, True):
        saved = fit(replace(averaged, refit=refit)).scorer.bias
        mean = 0
        for epoch, bias in enumerate(seen[-8:], 1):
            mean += max(0.4, 2 / (epoch + 1)) * (bias - mean)
        assert saved == pytest.approx(mean, abs=1e-6)
        assert saved != pytest.approx(seen[-1], abs=1e-4)


def test_the_exchange_has_its_own_start_and_rate_and_the_last_layer_its_own_decay():
    _, tensor = random_tensor(np.random.default_rng(0), "joint")
    inputs = GraphInputs(tensor, 1, model_settings(exchange_start="identity"), CPU)
    network = TensorGCN(inputs, 4)
    initialise(network, None, None)
    assert torch.equal(network.inter2, torch.eye(4).expand(3, 4, 4) / 2)
    settings = replace(ADAM, weight_decay=1, exchange_rate=0.5, decay_last_layer=False)
    steps = adam(network, settings).param_groups  # intra1, inter1, intra2, inter2
    assert [step["lr"] for step in steps] == [0.02, 0.01, 0.02, 0.01]
    assert [step["weight_decay"] for step in steps] == [1, 1, 0, 0]


@pytest.mark.parametrize("changes", [{"normalise": False}, {"initial_score_std": 1}], ids=str)
def test_the_words_layout_refuses_the_joint_ones_settings(changes):
    with pytest.raises(GraphtextError, match=r"tensor\.layout=joint"):
        fit(**changes)


def test_balanced_weights_favour_a_rare_class():
    rare = np.flatnonzero(TRUTH[:100] == 0)
    train = np.setdiff1d(np.arange(100), rare[2:])
    targets = replace(TARGETS, train=train, validation=train[:0])
    plain, balanced = (
        fit(replace(TUNED, class_weight=weight, epochs=10), targets=targets).scores[TRUTH == 0, 0]
        for weight in (None, "balanced")
    )
    assert balanced.mean() > plain.mean() + 0.2


def test_divergence_names_the_setting():
    with pytest.raises(GraphtextError, match=r"not finite.*training\.learning_rate"):
        fit(replace(TUNED, learning_rate=1e30))


def test_the_squared_hinge_is_summed_over_classes():
    scores = torch.tensor([[0.5, -2.0, 1.0]])
    losses = TARGETS.task.losses(scores, torch.tensor([0]), "squared_hinge")
    assert losses.tolist() == [0.5**2 + 0 + 2.0**2]


def test_the_lstm_learns_from_training_documents_alone(monkeypatch):
    monkeypatch.setattr(lstm, "BATCH_SIZE", 8)  # as the corpus is tiny
    monkeypatch.setattr(lstm, "LEARNING_RATE", 0.02)
    vectors = np.random.default_rng(0).normal(size=(len(TOKENS.words), 16)).astype(np.float32)
    _, history = train_lstm(TOKENS, vectors, TARGETS, LSTM, CPU)
    assert max(history["validation_accuracy"]) >= 0.9

    y = TARGETS.y.copy()
    y[100:120] = (y[100:120] + 1) % 3
    once = replace(LSTM, epochs=1)
    one, other = (
        train_lstm(TOKENS, vectors, t, once, CPU)[0] for t in (TARGETS, replace(TARGETS, y=y))
    )
    np.testing.assert_equal(one.weights, other.weights)

    wider = encoder(one, ["a new word", *TOKENS.words], np.vstack([vectors[:1], vectors]), CPU)
    ids = torch.tensor([[3, 1, 4]])
    assert torch.equal(wider(ids + 1), encoder(one, TOKENS.words, vectors, CPU)(ids))


def test_the_lstm_starts_no_epoch_after_enough_steps():
    vectors = np.ones((len(TOKENS.words), 4), np.float32)
    settings = replace(LSTM, enough_steps=5, precision="auto")  # an epoch has 4
    assert len(train_lstm(TOKENS, vectors, TARGETS, settings, CPU)[1]["train_loss"]) == 2


def test_the_word_vectors_optimiser_is_sparse_adam():
    torch.manual_seed(0)
    plain = torch.nn.Embedding(9, 4, sparse=True)
    ours = RowAdam(plain.weight.clone(), 0.1)
    optimizer = torch.optim.SparseAdam(plain.parameters(), 0.1)
    for _ in range(6):
        rows, gradient = torch.randperm(9)[:4], torch.randn(4, 4)
        optimizer.zero_grad()
        plain(rows).backward(gradient)
        optimizer.step()
        ours.step(rows, gradient)
    torch.testing.assert_close(ours.table, plain.weight.detach())


def test_the_temperature_is_recovered_and_a_few_documents_give_no_certainty():
    random = np.random.default_rng(0)
    scores = random.normal(size=(5000, 4))
    y = (scores / 0.4 + random.gumbel(size=scores.shape)).argmax(1)
    assert fit_temperature(scores, y) == pytest.approx(0.4, rel=0.07)
    assert probabilities(np.eye(3), fit_temperature(np.eye(3), np.arange(3))).max() < 0.85


def test_the_baseline_learns_and_survives_texts_without_words():
    texts, labels = ROWS["text"].tolist(), ROWS["label"].tolist()
    assert predict_with_baseline(texts[:120], labels[:120], texts[120:], None) == labels[120:]
    assert predict_with_baseline(["..", "-", ","], ["a", "a", "b"], ["?"], None) == ["a"]
    for pair in (["👍", "😡"], ["🇩🇪", "🇪🇩"], ["x", "y"], ["€", "$"], ["上海", "海上"]):
        assert predict_with_baseline(pair * 2, ["a", "b"] * 2, pair, None) == ["a", "b"]
