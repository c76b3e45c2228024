"""`graphtext reproduce`, on a table of the test's own."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from support import QUICK, ROOT, graphtext, mlflow_runs, stages, tickets

from graphtext.platform.config.loader import ConfigLoader, parse_params
from graphtext.platform.reproduction import running
from graphtext.platform.reproduction.page import END, START, write_page
from graphtext.platform.reproduction.records import read_records, write_records
from graphtext.platform.reproduction.tables import check_tables, plan

TABLE = f"""
mine:
  title: Mine
  corpora: {{absent.csv: Absent, tickets.csv: Tickets}}
  params: {QUICK},refit_on_all=false,training.epochs=3
  seeds: 2
  rows:
    baseline: {{label: SVM, shows: baseline}}
    wide: {{label: Wide, published: [null, 91.5]}}
    narrow: {{label: Narrow, params: sequential.window=2, seeds: 1}}
    theirs: {{label: Theirs, model: null, published: [60, 50]}}
"""
MINE = ("reproduce", "mine", "--corpus", "tickets.csv")


@pytest.fixture
def table(project):
    (project / "conf/local/tables.yml").write_text(TABLE)
    rows = tickets()
    rows.loc[::5, "label"] = "login"
    rows.to_csv("tickets.csv", index=False)


def test_a_table_is_run_resumed_and_written(project, table, monkeypatch):
    page, record_of = Path("results.md"), running.record_of
    page.write_text(f"Before\n{START}\nstale\n{END}\nAfter\n")
    graphtext(*MINE, "--row", "wide")
    assert "| Wide |" in page.read_text("utf-8")
    assert "Narrow" not in page.read_text("utf-8")
    listed = graphtext(*MINE, "--list").stdout.splitlines()
    assert [line[:5] for line in listed] == ["done ", "to do"]

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(running, "record_of", interrupt)
    graphtext(*MINE, succeeds=False)
    monkeypatch.setattr(running, "record_of", record_of)
    output = graphtext(*MINE).output
    assert "1 of 2 runs are recorded already" in output
    assert not stages(output)[0]

    wide, text = mlflow_runs(project)[1][-1].data.metrics, page.read_text("utf-8")
    score = f"**{100 * wide['accuracy']:.2f}** ± {100 * wide['accuracy_std']:.2f}"
    assert f"| Wide | {score} (2, " in text
    assert f"| SVM | {100 * wide['baseline.accuracy']:.2f} |\n" in text
    assert "| *published* | 91.50 |\n| Narrow | **" in text
    assert "| *Theirs, published* | 50.00 |\n" in text
    assert ("reproduce mine`" in text, "tensorgcn-3" in text, "Absent" in text) == (
        True,
        False,
        False,
    )
    assert f", on {torch.get_num_threads()} thread" in text
    assert (text[:7], text[-6:], "stale" in text) == ("Before\n", "After\n", False)
    seconds = sum(value for name, value in wide.items() if name.startswith("seconds."))
    recorded = json.loads(Path("results.json").read_bytes())["runs"].values()
    assert np.round(seconds) in [run["seconds"] for run in recorded]
    for more in (("--seeds", 3), ("--params", "seed=5")):
        assert "done" not in graphtext(*MINE, "--list", *more).stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["tensorgcn3"], "Did you mean 'tensorgcn-3'"),
        (["mine", "--corpus", "r8"], "no corpus 'r8'"),
        (["mine", "--row", "theirs"], "no row 'theirs'"),
        (["mine", "--params", "devise=cpu"], "Did you mean 'device'"),
        (["mine", "--out", "tickets.csv"], "must be a Markdown file"),
        (["mine", "--out", "notes.md"], "so it is kept"),
        (["mine", "--out", "other.md"], "not a record of runs"),
    ],
)
def test_a_mistake_is_explained_and_destroys_nothing(project, table, arguments, message):
    for name in ("notes.md", "other.json"):
        Path(name).write_text("mine")
    assert message in graphtext("reproduce", *arguments, succeeds=False).output
    assert [file.read_text("utf-8") for file in project.glob("*.[mj][ds]*")] == ["mine", "mine"]


def test_every_packaged_run_has_valid_parameters(project):
    tables, named = running.known_tables(), graphtext("reproduce").stdout
    for name, table in tables.items():
        assert name in named
        assert all(len(row.published) in (0, len(table.corpora)) for row in table.rows.values())
    for params in {run.params for table in tables.values() for run in table.runs((), ())}:
        assert ConfigLoader("conf", None, parse_params(params)).parameters


def test_a_run_from_before_its_defaults_changed_is_marked_and_run_again(tmp_path):
    rows = {
        "changed": {"label": "Changed", "since": "0.10", "published": [60, 70]},
        "same": {"label": "Same", "params": "recipe=paper", "published": [60, 70]},
        "unrun": {"label": "Unrun", "params": "seed=1", "published": [1, 2]},
    }
    tables = check_tables(
        {"t": {"title": "T", "corpora": {"a": "A", "b": "B"}, "seeds": 1, "rows": rows}}
    )
    record = {"accuracy": [0.5], "seconds": 1, "hardware": "a CPU", "more_params": ""}
    versions = {
        "a tensorgcn": "0.9.0",
        "b tensorgcn": "0.10.0",
        "a tensorgcn recipe=paper": "0.9.0",
    }
    records = {run: record | {"graphtext": version} for run, version in versions.items()}
    work = running.Reproduction(tmp_path / "results.md", tables)
    write_records(work.file, records)
    write_page(work.page, tables, records)
    assert work.page.read_text("utf-8").split("\n\n")[-3:-1] == [
        "`graphtext reproduce t`, on a CPU. † is with the defaults of version 0.9.0.",
        "|  | A | B |\n|---|---|---|\n"
        "| Changed | **50.00** (1, 1 s) † | **50.00** (1, 1 s) |\n"
        "| Same | **50.00** (1, 1 s) | – |\n"
        "| *published* | 60.00 | 70.00 |",
    ]
    done = [str(run) for run in plan(tables, ["t"], (), ()) if work.is_done(run)]
    assert done == ["a tensorgcn recipe=paper", "b tensorgcn"]


def test_the_published_page_is_what_its_records_give(tmp_path):
    published = (ROOT / "docs/results.md").read_text("utf-8")
    (page := tmp_path / "results.md").write_text(published, "utf-8")
    write_page(page, running.known_tables(), read_records(ROOT / "docs/results.json"))
    assert page.read_text("utf-8") == published
