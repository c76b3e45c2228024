"""What a run leaves: its folder, its catalog entries and its MLflow record."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import QUICK, ROOT, SMALL_LSTM, graphtext, mlflow_runs, stages, tickets

from graphtext import load
from graphtext.reports.evaluation import was_trained_on


def metrics_in(folder):
    return json.loads((Path(folder) / "metrics.json").read_bytes())


def test_metrics(trained):
    metrics = metrics_in(trained.model)
    accuracies = [seed["accuracy"] for seed in metrics["seeds"]]
    assert metrics["accuracy"] == pytest.approx(np.mean(accuracies))
    assert metrics["accuracy_std"] == pytest.approx(np.std(accuracies, ddof=1))
    assert min(metrics["accuracy"], metrics["macro_f1"], metrics["baseline"]["accuracy"]) > 0.9
    assert list(metrics["graph"]["edges"]) == ["sequential", "syntactic", "semantic"]
    assert all(edges > 0 and edges % 2 == 0 for edges in metrics["graph"]["edges"].values())
    assert metrics["documents"] == {"train": 109, "validation": 12, "test": 30, "unlabelled": 1}
    assert (metrics["setting"], metrics["graph"]["documents"]) == ("inductive", 122)
    assert "LSTM validation accuracy" in trained.output
    assert "they are one class, 'billing'" in trained.output


def test_an_unlabelled_row_joins_the_graph_and_gets_a_prediction(trained):
    rows = pd.read_csv(trained.model / "predictions.csv").set_index("split")
    assert rows.loc["unlabelled", "predicted_label"] == "delivery"
    assert rows["confidence"].between(0, 1).all()
    assert "rain" in load(trained.model).words


def test_the_catalog_holds_only_open_formats(trained):
    files = [file for file in trained.root.glob("data/0[2-8]_*/**/*") if file.is_file()]
    assert {f.suffix for f in files} == {
        ".json",
        ".parquet",
        ".safetensors",
        ".png",
        ".svg",
        ".html",
        ".md",
    }


def test_mlflow_has_the_run_and_its_seeds(trained):
    client, runs = mlflow_runs(trained.root, nested=True)
    run, metrics = runs[-1], metrics_in(trained.model)
    logged = run.data.metrics
    assert run.info.status == "FINISHED"
    assert (run.data.params["sequential.window"], run.data.params["seeds"]) == ("20", "2")
    assert logged["accuracy"] == metrics["accuracy"]
    assert logged["baseline.accuracy"] == metrics["baseline"]["accuracy"]
    assert logged["graph.edges.semantic"] == metrics["graph"]["edges"]["semantic"]
    assert logged["lstm.validation_accuracy"] == metrics["lstm"]["validation_accuracy"]
    assert logged["seconds.parse"] > 0
    assert (trained.root / "data/03_primary/tokens" / run.data.tags["version.tokens"]).is_dir()
    assert len(client.get_metric_history(run.info.run_id, "validation_loss")) > 30
    assert len(client.list_artifacts(run.info.run_id, "plots")) == 4
    seeds = [r for r in runs if r.data.tags.get("mlflow.parentRunId") == run.info.run_id]
    seeds = [seed for seed in seeds if "seed" in seed.data.params]  # the others are trials
    assert sorted(seed.data.params["seed"] for seed in seeds) == ["0", "1"]
    assert not (trained.root / "mlruns").exists()


@pytest.mark.slow
def test_outside_a_project_the_home_folder_holds_the_data(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/home/data/mlflow/mlflow.db")
    tickets(12).to_csv("few.csv", index=False)
    graphtext(
        "train", "--model=tensorgcn", "few.csv", "--out", "out", "--balanced", "--params", QUICK
    )
    assert sorted(path.name for path in tmp_path.iterdir()) == ["few.csv", "home", "out"]
    assert mlflow_runs(tmp_path / "home")[1][0].data.params["training.class_weight"] == "balanced"


@pytest.mark.parametrize("recipe", ["tuned", "paper"])
def test_shuffling_the_test_labels_changes_no_graph_weight_or_prediction(project, recipe):
    rows = tickets().assign(split=["train"] * 120 + ["test"] * 30)
    settings = f"recipe={recipe},{SMALL_LSTM},training.epochs=9,transductive=true,reuse=false"
    settings += ",tuning.trials=2"
    for _ in range(2):
        rows.to_csv("tickets.csv", index=False)
        graphtext("train", "--model=tensorgcn", "tickets.csv", "--out", "out", "--params", settings)
        rows.loc[120:, "label"] = np.random.default_rng(0).permutation(rows["label"][120:])

    def differs(dataset):
        one, other = (file.read_bytes() for file in dataset.glob("*/manifest.json"))
        return one != other

    changed = {dataset.name for dataset in project.glob("data/0[2-7]_*/*") if differs(dataset)}
    assert changed == {"answers"}


@pytest.mark.parametrize("recipe", ["tuned", "textgcn"])
def test_a_given_test_set_stays_out_and_is_scored_by_the_saved_model(project, recipe):
    test = tickets(30, seed=3)
    test["text"] += " zebra"
    test.loc[:4, "label"] = "login"
    test.loc[5, "text"] = "..."
    test.to_csv("test.csv", index=False)
    command = (
        "train",
        "--model=tensorgcn",
        "tickets.csv",
        "--test",
        "test.csv",
        "--out",
        "out",
        "--params",
    )
    graphtext(*command, f"recipe={recipe},{QUICK}")
    model, metrics = load("out"), metrics_in("out")
    assert "zebra" not in model.words
    assert (metrics["setting"], metrics["refit_on_all"]) == ("inductive", False)
    scored = test[~was_trained_on(model, test["text"])]
    assert metrics["accuracy"] == (model.predict(scored["text"]) == scored["label"]).mean()
    assert metrics["accuracy"] > 0.75

    graphtext(*command, f"recipe={recipe},{QUICK},transductive=true")
    assert "zebra" in load("out").words
    assert metrics_in("out")["setting"] == "transductive"


def test_after_our_own_split_is_scored_the_model_learns_from_every_row(project):
    rows = tickets()
    rows["text"] += [f" mark{row}" for row in rows.index]
    rows.to_csv("tickets.csv", index=False)
    for out, refit in (("all", "true"), ("part", "false")):
        settings = f"{QUICK},tokens.min_count=1,refit_on_all={refit}"
        graphtext("train", "--model=tensorgcn", "tickets.csv", "--out", out, "--params", settings)
    marks = [sum(word.startswith("mark") for word in load(out).words) for out in ("all", "part")]
    assert marks == [150, 120]
    assert metrics_in("all")["seeds"] == metrics_in("part")["seeds"]


def test_a_few_shot_budget_holds_for_the_saved_model(project):
    graphtext(
        "train",
        "--model=tensorgcn",
        "tickets.csv",
        "--out",
        "out",
        "--params",
        f"{QUICK},split.few_shot=5",
    )
    assert load("out").about["labelled"] == 15
    assert not metrics_in("out")["refit_on_all"]
    assert not list(project.glob("data/*/all_rows.*"))


def test_notes_on_test_rows_come_from_the_model_that_was_scored(project):
    rows = tickets()
    rows.loc[:59, "text"] = [f"unique{row}" for row in range(60)]
    every_word = f"{QUICK},tokens.min_count=1"
    rows.to_csv("tickets.csv", index=False)
    graphtext("train", "--model=tensorgcn", "tickets.csv", "--out", "out", "--params", every_word)
    tested = pd.read_csv("out/predictions.csv")
    unseen = tested["text"].str.startswith("unique")
    assert unseen.any()
    assert (tested["prediction_note"] == "no known word").tolist() == unseen.tolist()
    assert set(load("out").notes(tested["text"])) == {""}


def test_the_fourth_graph_of_the_docs_trains_beside_the_others(project):
    page = (ROOT / "docs" / "extending.md").read_text("utf-8").split("## Add a graph")[1]
    code, parameters = (
        re.search(f"```{kind}\n(.*?)```", page, re.S)[1] for kind in ("python", "yaml")
    )
    (project / "my_graphs.py").write_text(code)
    (project / "conf/local/parameters.yml").write_text(parameters)
    command = (
        "train",
        "--model=tensorgcn",
        "tickets.csv",
        "--out",
        "out",
        "--params",
        f"{SMALL_LSTM},training.epochs=9,tuning.trials=1",
    )
    graphtext(*command)
    edges = metrics_in("out")["graph"]["edges"]
    assert list(edges) == ["sequential", "syntactic", "semantic", "prefix"]
    assert edges["prefix"] > 0

    (project / "my_graphs.py").write_text(code + "\nEDITED = True\n")
    assert stages(graphtext(*command).output)[0] == {
        "build_prefix_graph",
        "draft_build_prefix_graph",
        "all_rows.build_prefix_graph",
    }


def test_the_stages_are_listed_only_with_verbose(project, monkeypatch):
    monkeypatch.delenv("GRAPHTEXT_VERBOSE")
    train = ("train", "tickets.csv", "--out=out", "--model=linear", "--params", QUICK)
    quiet = graphtext(*train).output
    assert stages(quiet) == (set(), set())
    assert "tickets: 108 train" in quiet
    assert "Accuracy" in quiet
    assert "edges:" not in quiet

    verbose = graphtext(*train, "--verbose").output
    computed, reused = stages(verbose)
    assert (computed, "train" in reused, "edges:" in verbose) == (set(), True, True)
    again = graphtext(*train).output
    assert stages(again) == (set(), set())
    assert f"Reused {len(reused)} of {len(reused)} stages" in again
