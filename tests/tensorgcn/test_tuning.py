"""The search for TensorGCN's settings, alone and in a run."""

import json
from dataclasses import astuple, replace

import pytest
from support import SMALL_LSTM, graphtext, mlflow_runs

from graphtext.core.errors import GraphtextError
from graphtext.platform.config.loader import ConfigLoader, parse_params
from graphtext.tensorgcn import trials
from graphtext.tensorgcn.train import Trainer
from graphtext.tensorgcn.tuning import Candidate, search

START = Candidate(3, 1, 100, 0.5)
VALUES = {
    "graph_weight": (8, 0, 1, 3),
    "vector_weight": (0, 0.5),
    "neighbours": (30, None, 300),
    "threshold": (0.8,),
}


def walk(goal, budget):
    tried = []

    def distance(candidate):
        tried.append(candidate)
        pairs = zip(astuple(candidate), astuple(goal), strict=True)
        return sum(abs((1000 if a is None else a) - (1000 if b is None else b)) for a, b in pairs)

    return search(START, VALUES, budget, distance), tried


@pytest.mark.parametrize("goal", [START, Candidate(1, 0, None, 0.8), Candidate(8, 0.5, 30, 0.5)])
def test_the_search_finds_the_lowest_loss_and_tries_nothing_twice(goal):
    best, tried = walk(goal, 1000)
    assert best == goal
    assert len(tried) == len(set(tried)) < 20


def test_the_budget_counts_trials_and_every_setting_gets_its_turn():
    assert walk(START, 1)[1] == [START]
    tried = walk(START, 5)[1]
    assert len(tried) == 5
    assert all(len(set(column)) == 2 for column in zip(*map(astuple, tried), strict=True))


def test_with_no_word_graph_its_shape_is_not_tuned():
    tried = walk(Candidate(0, 1, 100, 0.5), 1000)[1]
    assert {(c.neighbours, c.threshold) for c in tried if not c.graph_weight} == {(100, 0.5)}


def test_a_value_that_the_user_set_is_not_tuned(project):
    def tuning(text):
        return ConfigLoader("conf", None, parse_params(text)).parameters.tuning

    assert tuning("tensor.neighbours=100").neighbours == () != tuning("seed=1").neighbours
    assert tuning("tensor.neighbours=5,tuning.neighbours=9+null").neighbours == (9, None)
    (project / "conf/local/recipes").mkdir()
    (project / "conf/local/recipes/my.yml").write_text("{extends: tuned, semantic: {threshold: 0}}")
    assert (tuning("recipe=my").thresholds, tuning("recipe=my").trials) == ((), 0)
    assert tuning("tuning.neighbours=9+30").trials == 8
    assert tuning("tuning.neighbours=9+30,tuning.trials=0").trials == 0
    assert tuning("recipe=paper").trials == tuning("seed=1").trials == 0
    with pytest.raises(GraphtextError, match="cosines"):
        tuning("tuning.thresholds=0.2+5")


def test_each_trial_is_in_mlflow_and_the_best_is_the_model(trained):
    metrics = json.loads((trained.model / "metrics.json").read_bytes())
    lines, runs = metrics["tuning"]["trials"], mlflow_runs(trained.root, nested=True)[1]
    best = min(lines, key=lambda line: line["validation_loss"])
    assert metrics["tuning"]["chosen"].items() <= best.items()
    assert metrics["seeds"][0]["validation_loss"] == best["validation_loss"]
    assert {seed["graph_weight"] for seed in metrics["seeds"]} == {best["graph_weight"]}
    logged = [run.data for run in runs if "trial.neighbours" in run.data.params][::-1]
    assert [t.metrics["validation_loss"] for t in logged] == [n["validation_loss"] for n in lines]
    assert sorted(trial.tags["chosen"] for trial in logged) == ["False"] * 4 + ["True"]


def test_the_chosen_settings_give_the_model_that_setting_them_gives(project, monkeypatch):
    """The last trial is made to win, after one that fails."""
    chosen, choose = Candidate(8, 0.5, 4, 0.8), Trainer.choose

    def last_wins(start, values, budget, loss_of):
        assert loss_of(start) < loss_of(Candidate(7, 1, 100, 0.5)) == float("inf")
        loss_of(chosen)
        return chosen

    def rigged(trainer, seed):
        (weight,) = trainer.training.graph_weights
        if weight == 7:
            raise GraphtextError("No memory.")
        fit = choose(trainer, seed)
        return replace(fit, choices=replace(fit.choices, validation_loss=1 / weight))

    monkeypatch.setattr(trials, "search", last_wins)
    monkeypatch.setattr(Trainer, "choose", rigged)
    common = f"{SMALL_LSTM},graphs=sequential+semantic,training.epochs=9"
    by_hand = (
        "tuning.trials=0,training.graph_weights=8,tensor.vector_weight=0.5,tensor.neighbours=4,"
        "semantic.threshold=0.8"
    )
    output = graphtext(
        "train",
        "--model=tensorgcn",
        "tickets.csv",
        "-o",
        "tuned",
        "--params",
        f"{common},tuning.trials=3",
    ).output
    assert "is skipped. No memory." in output
    graphtext(
        "train", "--model=tensorgcn", "tickets.csv", "-o", "set", "--params", f"{common},{by_hand}"
    )
    one, other = (project / name / "scorer.safetensors" for name in ("tuned", "set"))
    assert one.read_bytes() == other.read_bytes()
