"""`graphtext reproduce`."""

import json
import os
import subprocess
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
import yaml
from kedro.io import MemoryDataset
from support import QUICK, ROOT, graphtext, mlflow_runs, tickets

from graphtext.models.paired import paired_test
from graphtext.platform.config.loader import ConfigLoader, parse_params
from graphtext.platform.sweeps import reproduce
from graphtext.platform.sweeps.page import END, START, write_page
from graphtext.platform.sweeps.records import make_record, read_records, write_records
from graphtext.platform.sweeps.tables import load_tables, select_runs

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
RECORD = {
    "accuracy": [0.5],
    "seconds": 1,
    "hardware": "a CPU",
    "more_params": "",
    "graphtext": "0.10.0",
}


@pytest.fixture
def table(project):
    (project / "conf/local/tables.yml").write_text(TABLE)
    rows = tickets()
    rows.loc[::5, "label"] = "login"
    rows.to_csv("tickets.csv", index=False)


def add_table(rows, **settings):
    """Give the project the table `t`."""
    table = {"title": "T", "corpora": {"a": "A", "b": "B"}, "seeds": 1, "rows": rows, **settings}
    Path("conf/local/tables.yml").write_text(yaml.safe_dump({"t": table}, sort_keys=False))


def page_of(records):
    write_page(Path("results.md"), load_tables(), records)
    return Path("results.md").read_text("utf-8")


def test_a_table_is_run_resumed_and_written(project, table, monkeypatch):
    page = Path("results.md")
    page.write_text(f"Before\n{START}\nstale\n{END}\nAfter\n")
    graphtext(*MINE, "--row", "wide")
    assert "| Wide |" in page.read_text("utf-8")
    assert "Narrow" not in page.read_text("utf-8")
    listed = graphtext(*MINE, "--list").stdout.splitlines()
    assert [line[:5] for line in listed] == ["done ", "to do"]

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(reproduce, "make_record", interrupt)
        graphtext(*MINE, succeeds=False)
    assert "1 of 2 runs are recorded already" in graphtext(*MINE).output
    resumed, _, first = mlflow_runs(project)[1]
    assert {v for name, v in resumed.data.tags.items() if name.startswith("stage.")} == {"reused"}

    wide, text = first.data.metrics, page.read_text("utf-8")
    assert f"| Wide | {100 * wide['accuracy']:.2f} ± {100 * wide['accuracy_std']:.2f} (2, " in text
    assert f"| SVM | {100 * wide['baseline.accuracy']:.2f} |\n" in text
    assert (
        f"| *published* | 91.50 |\n| Narrow | {100 * resumed.data.metrics['accuracy']:.2f} (1,"
        in text
    )
    assert "| *Theirs, published* | 50.00 |\n" in text
    assert "`graphtext reproduce mine`" in text
    assert "tensorgcn-3" not in text
    assert "Absent" not in text
    assert f"Every run was on {torch.get_num_threads()} thread" in text
    assert (text[:7], text[-6:], "stale" in text) == ("Before\n", "After\n", False)
    seconds = sum(value for name, value in wide.items() if name.startswith("seconds."))
    recorded = json.loads(Path("results.json").read_bytes())["runs"].values()
    assert np.round(seconds) in [run["seconds"] for run in recorded]
    for more in (("--seeds", 3), ("--params", "seed=5")):
        assert "done" not in graphtext(*MINE, "--list", *more).stdout

    graphtext(*MINE, "--row", "narrow", "--again")
    assert len(mlflow_runs(project)[1]) == 4


def test_the_other_runs_go_on_after_one_fails(project):
    rows = {
        "wild": {"label": "Wild", "params": "training.learning_rate=1e30"},
        "tame": {"label": "Tame"},
    }
    add_table(rows, corpora={"tickets.csv": "Tickets"}, params=QUICK)
    output = graphtext("reproduce", "t", "--scores-only", succeeds=False).output
    assert "1 of 2 runs failed" in output
    text = Path("results.md").read_text("utf-8")
    assert ("| Tame |" in text, "| Wild |" in text) == (True, False)
    assert not list(Path("data").rglob("report.html"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["tensorgcn3"], "Did you mean 'tensorgcn-3'"),
        (["mine"], "absent.csv"),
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
    files = [*project.glob("*.md"), *project.glob("*.json")]
    assert [file.read_text("utf-8") for file in files] == ["mine", "mine"]


def test_a_comparison_with_no_such_row_is_refused(project):
    add_table({"mix": {"label": "Mix", "against": "alone"}})
    assert "no row 'alone'" in graphtext("reproduce", succeeds=False).output


def test_every_packaged_run_has_valid_parameters(project):
    tables, listed = load_tables(), graphtext("reproduce").stdout
    for name, table in tables.items():
        assert name in listed
        assert all(len(row.published) in (0, len(table.corpora)) for row in table.rows.values())
    for params in {run.params for run in select_runs(tables, tables)}:
        assert ConfigLoader("conf", None, parse_params(params)).parameters


def test_a_run_from_before_its_defaults_changed_is_marked_and_run_again(project):
    add_table(
        {
            "changed": {"label": "Changed", "since": "0.10", "published": [60, 70]},
            "same": {"label": "Same", "params": "recipe=paper", "published": [60, 70]},
            "unrun": {"label": "Unrun", "params": "seed=1", "published": [1, 2]},
        }
    )
    old = RECORD | {"graphtext": "0.9.0"}
    records = {"a tensorgcn": old, "b tensorgcn": RECORD, "a tensorgcn recipe=paper": old}
    assert page_of(records).split("\n\n")[-3:-1] == [
        "`graphtext reproduce t`, with version 0.9.0 or 0.10.0. "
        "† used the older defaults of 0.9.0.",
        "|  | A | B |\n|---|---|---|\n"
        "| Changed | 50.00 (1, 1 s) † | 50.00 (1, 1 s) |\n"
        "| Same | 50.00 (1, 1 s) | – |\n"
        "| *published* | 60.00 | 70.00 |",
    ]
    write_records(Path("results.json"), records)
    listed = graphtext("reproduce", "t", "--list").stdout.splitlines()
    assert [line for line in listed if line.startswith("done")] == [
        "done   a tensorgcn recipe=paper, seeds=1",
        "done   b tensorgcn, seeds=1",
    ]


def test_a_table_names_its_machines_and_params_if_they_differ(project):
    add_table({"only": {"label": "Only"}})
    other = RECORD | {"hardware": "a GPU", "more_params": "seed=5"}
    text = page_of({"a tensorgcn": RECORD, "b tensorgcn": other})
    assert ", on a CPU; or a GPU, with `--params seed=5`." in text
    assert "Every run was on" not in text


def test_the_first_marker_chooses_the_tables_and_rows(project):
    add_table({"one": {"label": "One"}, "two": {"label": "Two", "params": "seed=2"}})
    records = dict.fromkeys(["a tensorgcn", "a tensorgcn seed=2", "pydocs linear"], RECORD)
    write_records(Path("results.json"), records)
    page, recorded_run = Path("results.md"), ("reproduce", "pydocs", "--row", "linear")
    page.write_bytes(b"caf\xe9 " + f"{START.replace('start', 'start t:two')}{END}".encode())
    assert "will not show pydocs" in graphtext(*recorded_run).output
    text = page.read_bytes()
    assert (b"| Two |" in text, b"| One |" in text, b"pydocs" in text) == (True, False, False)
    assert text.startswith(b"caf\xe9 ")
    assert read_records(Path("results.json")) == records

    page.write_bytes(text.replace(b"t:two", b"t:twoo"))
    output = graphtext(*recorded_run, succeeds=False).output
    assert "Correct the first marker" in output
    assert "Did you mean 'two'" in output


def record_of(correct, encoder_correct):
    """Return the record of a run with these right answers, for the model and for its encoder."""
    predictions = {
        "seed": 0,
        "row": range(len(correct)),
        "predicted_label": np.where(correct, "a", "b"),
        "label_by_encoder": np.where(encoder_correct, "a", "b"),
    }
    scores = {"accuracy": correct.mean()}
    outputs = {
        "test_predictions": pd.DataFrame(predictions),
        "answers": pd.DataFrame({"label": ["a"] * len(correct), "split": "test"}),
        "training_labels": pd.DataFrame({"label": ["a", "b"], "split": "train"}),
        "metrics": {"seeds": [scores], "baseline": scores, "graph": None, "device": "cpu"},
    }
    datasets = {name: MemoryDataset(value) for name, value in outputs.items()}
    return make_record(SimpleNamespace(outputs=datasets, seconds={}), "")


def test_samples_are_pooled_and_rows_are_compared_in_pairs(project):
    rows = {
        "alone": {"label": "Alone", "shows": "encoder"},
        "mix": {"label": "Mix", "against": "alone"},
        "other": {"label": "Other", "params": "eta=1", "against": "mix"},
    }
    add_table(rows, samples=3)
    mix, alone, other = np.random.default_rng(0).random((3, 3, 101)) < 0.7
    records = {
        f"a tensorgcn seed={n},split.seed={n}": record_of(mix[n], alone[n]) for n in range(3)
    }
    records["a tensorgcn eta=1,seed=1,split.seed=1"] = record_of(other[1], alone[1])

    text = page_of(records)
    assert f"| Alone | {100 * alone.mean():.2f} ± " in text
    assert f"| Mix | {100 * mix.mean():.2f} ± " in text
    for name, test in (("Alone", paired_test(mix, alone)), ("Mix", paired_test(other[1], mix[1]))):
        (line,) = (line for line in text.splitlines() if f"gain over: {name}" in line)
        assert f"| {100 * test.difference:+.2f} (" in line
        assert f"p={test.p_value:.2g})" in line

    for record in records.values():  # version 0.1.0 did not always record them
        del record["right"]
    assert "gain" not in page_of(records)


def test_the_results_of_the_last_release_open_and_resume(project):
    for name in ("results.md", "results.json"):
        command = ["git", "show", f"3f5de92:docs/{name}"]
        try:
            Path(name).write_bytes(subprocess.check_output(command, cwd=ROOT))
        except (OSError, subprocess.CalledProcessError):
            if os.environ.get("CI"):
                raise
            pytest.skip("needs git, and commit 3f5de92 in this checkout's history")
    before = json.loads(Path("results.json").read_bytes())
    output = graphtext("reproduce", "tensorgcn-3", "--row", "textgcn").output
    assert "5 of 5 runs are recorded already" in output
    assert json.loads(Path("results.json").read_bytes()) == before
    text = Path("results.md").read_text("utf-8")
    assert "| `textgcn` | 76.45 ± 0.11 (10, 2 min) |" in text
    assert "| +0.06 (-0.42 to +0.54, p=0.91) |" in text


def test_the_published_page_is_what_its_records_give():
    published = (ROOT / "docs/results.md").read_text("utf-8")
    Path("results.md").write_text(published, "utf-8")
    assert page_of(read_records(ROOT / "docs/results.json")) == published
