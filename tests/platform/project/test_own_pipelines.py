"""A Kedro user's own pipelines, parameters, datasets and hooks."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from support import graphtext, mlflow_runs, stages, tickets

from graphtext.platform.project import PROJECT_FILE

HOOKS = """
from pathlib import Path
from kedro.framework.hooks import hook_impl

class Notes:
    def note(self, line):
        with Path("hooks.txt").open("a") as file:
            print(line, file=file)

    @hook_impl
    def after_context_created(self): self.note("context")
    @hook_impl
    def after_catalog_created(self): self.note("catalog")
    @hook_impl
    def after_node_run(self, node): self.note(node.name)
    @hook_impl
    def after_pipeline_run(self): self.note("end")

class Shouts:
    @hook_impl
    def before_node_run(self, node, inputs):
        if node.name == "preprocess":
            return {"texts": inputs["texts"].assign(text="only this")}

HOOKS = (Notes(),)
"""
NODES = """
from functools import partial
from kedro.pipeline import Node, Pipeline

def count(rows, extra): return len(rows) + extra
def read_all(parts): return sum(len(load()) for load in parts.values())

def create_pipeline():
    return Pipeline([
        Node(partial(count, extra=0), "table", "rows", name="rows"),
        Node(lambda rows: {"twice": 2 * rows}, "rows", "twice", name="twice"),
        Node(read_all, "parts", "parted", name="parted"),
        Node(partial(count, extra=1), "table", "again", name="again", tags="always_run"),
    ])
"""
ENTRIES = """
table: {type: pandas.CSVDataset, filepath: tickets.csv}
parts: {type: partitions.PartitionedDataset, path: parts, dataset: pandas.CSVDataset}
rows: {type: MemoryDataset}
"{name}": {type: json.JSONDataset, filepath: "data/{name}.json"}
"""


def last_run(project):
    return mlflow_runs(project)[1][0].data


def test_the_docs_pipeline_is_reused_and_tracked(kedro, project, mine):
    assert "- mine" in kedro("registry", "list")
    computed = stages(kedro("run", "--pipelines=mine", "--params", "mine.below=2"))[0]
    assert {"train", "find_unsure"} <= computed
    assert "write_report" not in computed
    written, run = project / "data/08_reporting/unsure.csv", last_run(project)
    assert len(pd.read_csv(written)) == run.metrics["unsure.rows"] == 30
    assert (run.params["pipeline"], run.params["mine.below"]) == ("mine", "2")

    def again(*parameters):
        return stages(kedro("run", "--pipelines=mine", "--params", ",".join(parameters)))[0]

    assert again("mine.below=2") == set()
    assert last_run(project).metrics["unsure.rows"] == 30
    assert again("mine.below=0") == {"find_unsure"}
    assert again("mine.below=2") == {"find_unsure"}  # the file holds another run's rows
    written.unlink()
    assert again("mine.below=2") == {"find_unsure"}
    mine.write_text(mine.read_text("utf-8").replace("len(unsure)", "-len(unsure)"), "utf-8")
    assert again("mine.below=2") == {"find_unsure"}
    assert again("mine.below=1.5", "from_run=last", "sequential.window=3") == {"find_unsure"}
    assert {"find_unsure", "write_report"} <= stages(kedro("run"))[0]


@pytest.mark.filterwarnings("ignore:.*made from a 'partial' function")
def test_only_nodes_whose_inputs_can_be_hashed_are_reused(kedro, project, mine):
    mine.write_text(NODES)
    (project / "conf/base/catalog_mine.yml").write_text(ENTRIES)
    (project / "parts").mkdir()
    always = {"rows", "parted", "again"}
    for size, computed in ((150, {"twice"}), (150, set()), (60, {"twice"})):
        for file in ("tickets.csv", "parts/one.csv"):
            tickets(size).to_csv(file, index=False)
        assert stages(kedro("run", "--pipelines=mine"))[0] == always | computed
        assert json.loads(Path("data/twice.json").read_text("utf-8")) == {"twice": 2 * size}
        assert last_run(project).metrics["parted"] == size


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("local/parameters.yml", "seedss: 3", "Did you mean 'seeds'?"),
        ("local/parameters.yml", "window: 3", "Did you mean 'sequential.window'"),
        ("local/parameters.yml", "my_own: {a: 1}", "Unknown model"),
        ("base/parameters_mine.yml", "window: 3", "Unknown model"),
    ],
)
def test_a_slip_in_our_parameters_is_told_from_the_projects_own(kedro, file, text, message):
    with Path("conf", file).open("a") as handle:
        handle.write(text)
    output = kedro("run", "--pipelines=none", succeeds=False)
    assert message in output


def test_a_query_is_the_corpus_and_stock_datasets_take_our_outputs(kedro, project, examples):
    def fill(count):
        rows = tickets(count).set_axis(["body", "queue"], axis=1)
        with closing(sqlite3.connect("tickets.db")) as database:
            rows.to_sql("tickets", database, if_exists="replace")

    Path("conf/local/credentials.yml").write_text("warehouse: {con: 'sqlite:///tickets.db'}")
    Path("conf/local/catalog.yml").write_text(
        examples("extending.md", "yaml")[2]
        + "predictions: {type: pandas.CSVDataset, filepath: rows.csv}\n"
        + "metrics: {type: json.JSONDataset, filepath: metrics.json}\n"
    )
    fill(100)
    kedro("run")
    metrics = json.loads(Path("metrics.json").read_text("utf-8"))
    assert (len(pd.read_csv("rows.csv")), metrics["setting"]) == (20, "inductive")
    assert last_run(project).metrics["accuracy"] == metrics["accuracy"] > 0.8
    assert not stages(kedro("run"))[0]
    fill(50)
    assert "train" in stages(kedro("run", "--to-nodes", "train"))[0]
    assert "30 test" in kedro("run", "--to-nodes", "split", "--params", "corpus=tickets.csv")
    Path("tickets.db").write_bytes(b"")
    assert "no such table" in kedro("run", succeeds=False)


def test_hooks_fire_and_one_that_replaces_inputs_is_not_hidden_by_reuse(kedro, catalog):
    settings = Path("project/settings.py")
    settings.write_text(settings.read_text("utf-8") + HOOKS, "utf-8")
    kedro("run", "--to-nodes", "preprocess")
    assert Path("hooks.txt").read_text("utf-8").split() == [
        "context",
        "catalog",  # to plan the run
        "catalog",
        "split",
        "preprocess",
        "end",
    ]
    graphtext("train", "--model=tensorgcn", "tickets.csv", "--out", "out")
    assert Path("hooks.txt").read_text("utf-8").split()[-2:] == ["write_report", "end"]
    settings.write_text(settings.read_text("utf-8").replace("(Notes(),)", "(Shouts(),)"), "utf-8")
    kedro("run", "--to-nodes", "preprocess")
    assert catalog().load("tokens").words == ["only", "this"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--only-missing-outputs", "already computes only what is missing"),
        ("--runner=ThreadRunner", "Drop --runner"),
        ("--pipelines=blend,tensorgcn", "one at a time"),
        ("--pipelines=tensorgnc", "Did you mean 'tensorgcn'?"),
        ("--tags=none", "no nodes"),
        ("--nodes=trian", "trian"),
        ("--from-inputs=none", "none"),
        ("--load-versions=none:1", "not found in the catalog"),
        ("--load-versions=tokens:1", "no whole version"),
        ("--env=none", "Unknown environment"),
        ("--params=from_run=abc --pipelines=predict", "not a finished run"),
        ("--pipelines=predict", "Train a model first"),
    ],
)
def test_a_flag_that_cannot_work_is_refused_with_the_reason(kedro, flags, message):
    output = kedro("run", *flags.split(), succeeds=False)
    assert message in output
    assert "[1/" not in output


@pytest.mark.filterwarnings("ignore:Option '--async' is deprecated")
def test_async_saves_in_threads(kedro, monkeypatch):
    from threading import current_thread, main_thread

    from graphtext.platform.datasets import RecordDataset

    threads, write = [], RecordDataset.write
    monkeypatch.setattr(
        RecordDataset, "write", lambda *given: (threads.append(current_thread()), write(*given))
    )
    Path("run.yml").write_text("run: {to_nodes: preprocess}")
    assert stages(kedro("run", "--async", "--config", "run.yml"))[0] == {"split", "preprocess"}
    assert len(threads) == 1
    assert threads[0] is not main_thread()


def test_init_gives_an_old_project_a_package_and_keeps_its_configuration(tmp_path):
    (tmp_path / "json/conf").mkdir(parents=True)
    (tmp_path / "json/pyproject.toml").write_text(PROJECT_FILE)
    graphtext("init", "json")
    assert (tmp_path / "json/my_json/settings.py").is_file()
    assert not any((tmp_path / "json/conf").iterdir())
    assert "is kept" in graphtext("init", "json", succeeds=False).output
