"""The linear model as a kind of its own."""

import json
from pathlib import Path

import pytest
from support import graphtext, mlflow_runs, stages, tickets

from graphtext import load
from graphtext.core.errors import GraphtextError
from graphtext.platform.config.loader import ConfigLoader, parse_params

NETWORKS = {"parse", "train_lstm", "build_syntactic_graph", "build_semantic_graph"}


def pairs_of_neighbours(tokens):
    return tokens.counts().T @ tokens.counts()


def test_it_runs_no_parser_or_lstm_and_is_called_linear_everywhere(project):
    output = graphtext("train", "tickets.csv", "--model", "linear", "-o", "out").output
    assert stages(output)[0] >= {"build_sequential_graph", "train"}
    assert stages(output)[0].isdisjoint(NETWORKS)
    metrics, model = json.loads(Path("out/metrics.json").read_bytes()), load("out")
    assert (metrics["model"], model.kind, model.about["graphs"]) == (
        "linear",
        "linear",
        ["sequential"],
    )
    assert metrics["seeds"][0]["penalty"] > 0
    unseen = tickets(30, seed=5)
    assert (model.predict(unseen["text"]) == unseen["label"]).mean() > 0.9
    for text in (
        output,
        *(Path("out", name).read_text("utf-8") for name in ("README.md", "report.html")),
    ):
        assert "TensorGCN" not in text

    logged = mlflow_runs(project)[1][0].data
    assert (logged.params["pipeline"], logged.params["graphs"]) == ("linear", "sequential")
    assert {"parser", "lstm.hidden", "model.hidden", "training.optimizer"}.isdisjoint(logged.params)
    assert logged.tags["changed"] == "nothing"

    again = graphtext(
        "train", "tickets.csv", "--model", "linear", "-o", "out", "--params", "model.hidden=8"
    )
    assert "Only --model tensorgcn reads model.hidden" in again.output
    assert json.loads(Path("out/metrics.json").read_bytes())["seeds"] == metrics["seeds"]


def test_it_keeps_a_graph_of_the_users_that_needs_neither(project):
    def parameters(given):
        return ConfigLoader("conf", None, parse_params(given)).parameters

    own = f"builders.mine={__name__}.pairs_of_neighbours"
    assert parameters(f"{own},graphs=semantic+mine+sequential").linear_graphs == (
        "mine",
        "sequential",
    )
    assert parameters("graphs=syntactic").linear_graphs == ("sequential",)
    with pytest.raises(GraphtextError, match="no longer a setting"):
        parameters("training.penalties=1+0")
