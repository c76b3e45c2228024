"""Reuse of stages, and real processes that are killed, fill the disk, or run at once."""

import hashlib
import json
import shutil
import signal
import time

import pytest
from support import QUICK, finish, graphtext, mlflow_runs, stages, start

from graphtext.platform.cache.code_identity import code_identity

# A builder that misbehaves as FAULT says, between the sequential graph and the tensor.
BUILDER = """
import os, pathlib, signal, time
import numpy as np

def faulty(tokens):
    fault = os.environ.get("FAULT")
    if fault in ("full", "dies writing"):
        import resource  # which Windows lacks
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))
    if fault == "dies writing":
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    if fault == "waits":
        pathlib.Path(f"waiting-{os.getpid()}").touch()
        deadline = time.time() + 300
        while not pathlib.Path("go").exists() and time.time() < deadline:
            time.sleep(0.05)
    return np.ones((len(tokens.words),) * 2)
"""
FAULTY = f"{QUICK},refit_on_all=false,graphs=sequential+unsound,builders.unsound=faults.faulty"


def train(parameters, out="out"):
    return graphtext(
        "train", "--model=tensorgcn", "tickets.csv", "--out", out, "--params", parameters
    ).output


def kedro(project, parameters, *flags, **environment):
    arguments = ("run", "--pipelines=tensorgcn", "--params", f"corpus=tickets.csv,{parameters}")
    return start("kedro", *arguments, *flags, folder=project, **environment)


def wait_until_waiting(project, *processes):
    while len(list(project.glob("waiting-*"))) < len(processes):
        assert all(process.poll() is None for process in processes)
        time.sleep(0.05)


def test_only_what_depends_on_a_change_runs_again(trained, project):
    shutil.copytree(
        trained.root, project, dirs_exist_ok=True, ignore=shutil.ignore_patterns("mlflow")
    )
    computed, reused = stages(train(trained.parameters))
    assert not computed
    assert reused == stages(trained.output)[0]
    run = mlflow_runs(project)[1][-1]
    assert run.data.tags["stage.parse"] == "reused"
    assert {"lstm.hidden", "parsing.model"} <= run.data.params.keys()
    assert {
        "accuracy",
        "validation_loss",
        "graph.words",
        "seconds.parse",
    } <= run.data.metrics.keys()

    graphs = {f"build_{name}_graph" for name in ("sequential", "syntactic", "semantic")}
    slow = {"parse", "train_lstm", "tune", "pack_tensor", "train", *graphs}
    for change, again in (
        ("seeds=1", {"train"}),
        ("sequential.window=3", {"build_sequential_graph", "tune", "pack_tensor", "train"}),
    ):
        assert stages(train(f"{trained.parameters},{change}"))[0] & slow == again


def test_an_edited_corpus_or_a_damaged_version_is_not_reused(project):
    train(QUICK)
    (file,) = project.glob("data/04_feature/sequential_graph/*/*/record.safetensors")
    file.write_bytes(file.read_bytes()[:-8] + bytes(8))
    assert stages(train(QUICK))[0] == {"build_sequential_graph"}
    corpus = project / "tickets.csv"
    corpus.write_text(corpus.read_text("utf-8").replace("parcel", "packet"), "utf-8")
    assert {"split", "preprocess", "train"} <= stages(train(QUICK))[0]


def test_a_stages_code_includes_what_it_imports_late_and_nothing_else():
    from graphtext.reports.drawing import write_report
    from graphtext.tensorgcn.nodes import train
    from graphtext.text.parsers.nodes import parse

    assert {"graphtext.tensorgcn.sparse", "torch"} <= code_identity(train).keys()
    assert "graphtext.text.vocabulary:stop-words.txt" in code_identity(train)
    assert "graphtext.reports.page:report.html.jinja" in code_identity(write_report)
    assert not [name for name in code_identity(parse) if name.startswith("graphtext.tensorgcn")]


def test_a_library_in_any_folder_counts_by_version_and_a_module_beside_it_by_content(
    tmp_path, monkeypatch
):
    files = {
        "placed/__init__.py": "from placed import inner",
        "placed/inner.py": "",
        "placed_alone.py": "",
        "placed-1.5.dist-info/METADATA": "Name: placed\nVersion: 1.5\n",
        "placed-1.5.dist-info/RECORD": "placed_alone.py,,\nplaced/__init__.py,,\nplaced/inner.py,,",
        "inner.py": "",
        "uses_placed.py": "def build():\n    import placed, placed_alone, inner\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    found = code_identity(__import__("uses_placed").build)
    assert found.keys() == {"uses_placed", "inner", "placed", "placed_alone"}
    assert (found["placed"], found["placed_alone"]) == ("1.5", "unknown")
    assert found["inner"] == hashlib.sha256(b"").hexdigest()


def test_no_slow_stage_depends_on_the_reports(project):
    from graphtext.platform.config.loader import ConfigLoader
    from graphtext.platform.config.registry import create_pipelines

    slow = {"parse", "train_lstm", "tune", "train", "fine_tune", "embed_texts"}
    searching = ConfigLoader("conf", runtime_params={"tuning": {"trials": 2}})
    pipelines = create_pipelines(searching.parameters, True).values()
    found = {node.name: node.func for p in pipelines for node in p.nodes if node.name in slow}
    assert found.keys() == slow
    for name, function in found.items():
        assert not [module for module in code_identity(function) if ".reports" in module], name


def test_load_versions_and_a_sliced_run_use_the_right_inputs(project):
    edges = []
    for window in (2, 20):
        train(f"{QUICK},sequential.window={window}")
        edges.append(mlflow_runs(project)[1][0].data.metrics["graph.edges.sequential"])
    narrow = mlflow_runs(project)[1][1].data.tags["version.sequential_graph"]
    for parameters, flags in (
        (f"{QUICK},sequential.window=2", ["--from-nodes", "pack_tensor"]),
        (QUICK, ["--load-versions", f"sequential_graph:{narrow}"]),
    ):
        code, output = finish(kedro(project, parameters, *flags))
        assert code == 0, output
        assert (
            mlflow_runs(project)[1][0].data.metrics["graph.edges.sequential"]
            == edges[0]
            != edges[1]
        )


@pytest.mark.parametrize("fault", ["waits", "dies writing", "full"])
def test_a_broken_run_goes_on_from_its_last_whole_stage(project, fault):
    (project / "faults.py").write_text(BUILDER)
    process = kedro(project, FAULTY, FAULT=fault)
    if fault == "waits":
        wait_until_waiting(project, process)
        assert "A run is using" in graphtext("storage", "--prune", succeeds=False).output
        process.kill()
    code, output = finish(process)
    assert code == {"waits": -signal.SIGKILL, "dies writing": -signal.SIGXFSZ, "full": 1}[fault]
    assert ("The disk is full" in output) == (fault == "full")
    assert "Traceback" not in output
    assert bool(list(project.rglob(".partial-*"))) == (fault == "dies writing")

    computed, reused = stages(train(FAULTY))
    assert {"preprocess", "build_sequential_graph"} <= reused
    assert "build_unsound_graph" in computed
    assert [run.info.status for run in mlflow_runs(project)[1]] == ["FINISHED", "FAILED"]
    train(f"{FAULTY},reuse=false", out="unbroken")
    for name in ("metrics.json", "scorer.safetensors"):
        assert (project / "out" / name).read_bytes() == (project / "unbroken" / name).read_bytes()
    graphtext("storage", "--prune")
    assert not list(project.rglob(".partial-*"))


def test_two_runs_at_once_keep_to_their_own_outputs(project):
    (project / "faults.py").write_text(BUILDER)
    shutil.rmtree(project / "data/mlflow")  # so that they race to make the store, too
    settings = {f"out{window}": f"{FAULTY},sequential.window={window}" for window in (2, 20)}
    processes = [
        start(
            "graphtext",
            "train",
            "--model=tensorgcn",
            "tickets.csv",
            "-o",
            out,
            "--params",
            parameters,
            folder=project,
            FAULT="waits",
        )
        for out, parameters in settings.items()
    ]
    wait_until_waiting(project, *processes)  # both sequential graphs are written, neither is read
    (project / "go").touch()
    for code, output in map(finish, processes):
        assert code == 0, output
    results = []
    for out, parameters in settings.items():
        train(f"{parameters},reuse=false", out="alone")
        results.append(json.loads((project / out / "metrics.json").read_bytes()))
        assert results[-1] == json.loads((project / "alone/metrics.json").read_bytes())
    assert results[0]["graph"] != results[1]["graph"]


def test_pruning_keeps_what_the_last_run_used(project):
    for window in (2, 20, 2):
        train(f"{QUICK},sequential.window={window}")

    def versions(*flags):
        lines = graphtext("storage", *flags).stdout.splitlines()
        return next(line.split()[1] for line in lines if "/sequential_graph" in line)

    assert (versions(), versions("--prune")) == ("2", "1")
    assert not stages(train(f"{QUICK},sequential.window=2"))[0]
    assert "build_sequential_graph" in stages(train(QUICK))[0]
