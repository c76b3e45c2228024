"""`graphtext sweep`, and the function `sweep`."""

import os
import shlex
from pathlib import Path

import pandas as pd
import pytest
from support import QUICK, graphtext, mlflow_runs, tickets

from graphtext.cli.training import parameters_of, train
from graphtext.platform.config.loader import parse_params
from graphtext.platform.sweeps import Point, Sweep, sweep
from graphtext.platform.sweeps.points import run_point

WINDOWS = {"sequential.window": [2, 20]}


def children(project, parent):
    runs = mlflow_runs(project, nested=True)[1]
    return [run for run in runs if run.data.tags.get("mlflow.parentRunId") == parent]


def test_points_are_ranked_without_test_labels_and_the_best_is_named(project):
    grid = ("--grid", "training.learning_rate=1e30,1e-6,0.02")
    result = graphtext("sweep", "tickets.csv", *grid, "--params", QUICK, "-o", "table.csv")
    table = pd.read_csv("table.csv")
    assert table["training.learning_rate"].tolist() == [0.02, 1e-6, 1e30]
    assert table["error"].isna().tolist() == [True, True, False]
    assert "not finite" in table["error"][2]
    assert result.stdout.splitlines()[3].split() == ["-", "1e+30", "failed"]

    (parent,) = mlflow_runs(project)[1]
    runs = {run.info.run_id: run for run in children(project, parent.info.run_id)}
    best, _, failed = (runs[run_id] for run_id in table["run_id"])
    assert (best.info.run_name, failed.info.status) == ("learning_rate=0.02", "FAILED")
    for run in (best, parent):
        assert next(iter(run.data.metrics)) == "validation.accuracy"
        assert run.inputs.dataset_inputs[0].dataset.name == "tickets.csv"
        logged = run.data.metrics["validation.log_loss"]
        assert logged == pytest.approx(table["validation_log_loss"][0])
    assert best.data.tags["stage.build_sequential_graph"] == "reused"
    assert not any("version.metrics" in run.data.tags for run in runs.values())

    command = "graphtext train tickets.csv --out model --model tensorgcn --params"
    assert result.stdout.splitlines()[-1] == f"{command} {QUICK},training.learning_rate=0.02"


def test_a_sweep_resumes_without_new_runs_until_the_data_changes(project, monkeypatch):
    def run():
        return sweep("tickets.csv", WINDOWS, parameters=parse_params(QUICK))

    def stop_at_the_second(point, until):
        if point.values["sequential.window"] == 20:
            raise KeyboardInterrupt
        return run_point(point, until)

    with monkeypatch.context() as patch:
        patch.setattr("graphtext.platform.sweeps.search.run_point", stop_at_the_second)
        with pytest.raises(KeyboardInterrupt):
            run()
    (killed,) = mlflow_runs(project)[1]
    (first,) = children(project, killed.info.run_id)
    assert killed.info.status == "KILLED"

    resumed = run()
    (parent,) = mlflow_runs(project)[1]
    ids = {point.run_id for point in resumed.points}
    assert (parent.info.run_id, parent.info.status) == (killed.info.run_id, "FINISHED")
    assert "error" not in parent.data.tags
    assert first.info.run_id in ids
    assert sorted(ids) == sorted(run.info.run_id for run in children(project, resumed.run_id))

    tickets(seed=1).to_csv("tickets.csv", index=False)
    changed = run()
    assert ids.isdisjoint(point.run_id for point in changed.points)
    assert changed.best.log_loss != resumed.best.log_loss


def test_a_grid_over_the_split_warns_and_points_with_nothing_held_out_fail(project):
    grid = ("--grid", "split.seed=0,1", "--params", f"{QUICK},split.few_shot=1")
    output = graphtext("sweep", "tickets.csv", *grid, succeeds=False).output
    assert "different validation rows" in output
    assert "Every point of the sweep failed. The first: No row could be held out" in output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--grid model.dropout=0.1,1.5", "The point model.dropout=1.5 cannot run"),
        ("--grid sequential.windw=5,10", "Did you mean 'sequential.window'?"),
        ("--grid corpus=absent.csv", "absent.csv cannot run"),
        ("--grid seed=0,1 --model tensorgnc", "Did you mean 'tensorgcn'?"),
        ("--grid split.validation_fraction=0", "holds out no validation rows"),
        ("--grid eta=0.1,0.2", "that tensorgcn does not read"),
        ("--grid seed=1,2,recipe=paper", "its own option"),
        ("--grid seed=1,2 --encoder some/name", "has no encoder"),
        ("--grid seed", "cannot be read"),
        ("--grid seed=1 --grid seed=2", "names seed twice"),
        ("--grid seed=1,2 -o tickets.csv", "over the data"),
        ("--grid seed=1,2 -o conf", "cannot be written"),
        (" ".join(f"--grid p{n}=1,2,3,4,5,6,7,8,9,10" for n in range(12)), "1,000,000,000,000"),
    ],
)
def test_a_bad_grid_is_refused_before_any_point_runs(project, arguments, message):
    output = graphtext("sweep", "tickets.csv", *arguments.split(), succeeds=False).output
    assert message in output
    assert not list(Path("data").glob("ledger/*"))


@pytest.mark.parametrize(
    "labels", [{"label": "007"}, {"label": ("C++", "a,b"), "label_files": ("next 1.csv",)}]
)
@pytest.mark.skipif(os.name == "nt", reason="splits the command as a POSIX shell does")
def test_the_train_command_gives_back_the_same_parameters(labels):
    parameters = {
        "corpus": "my tickets.csv",
        "test": "it's, a test.csv",
        "read": {"text": ("Title, short", "C++"), **labels, "date_format": "%d/%m"},
        "graphs": "sequential+semantic",
        "tensor": {"neighbours": None},
        "options": {"mine": {"code": "no", "pair": "a,b", "on": True, "rate": 1e-6}},
    }
    points = [
        Point("less accurate", "blend", {}, {}, accuracy=0.5, log_loss=0.1),
        Point("higher loss", "blend", {}, {}, accuracy=0.9, log_loss=0.4),
        Point("best", "blend", {}, parameters, accuracy=0.9, log_loss=0.3),
    ]
    command = Sweep("blend", points).train_command()
    options = train.make_context("train", shlex.split(command)[2:]).params
    assert (options.pop("model"), options.pop("out")) == ("blend", Path("model"))
    assert parameters_of(**options) == parameters
