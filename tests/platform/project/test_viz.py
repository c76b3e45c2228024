"""What `kedro viz` shows of a user's CSV."""

import json
import os
import shlex
import shutil
import tomllib
from functools import partial
from importlib.metadata import EntryPoint
from pathlib import Path

import pytest
from support import ROOT, graphtext, mlflow_runs, stages, tickets
from viz_support import open_viz


@pytest.fixture
def viz(kedro, project):
    return partial(open_viz, project)


def paste(kedro, command):
    program, *arguments = shlex.split(command)
    assert program == "kedro"
    return stages(kedro(*arguments))


def assert_code_and_layers(shown):
    """Check every pipeline in the menu."""
    order = ["raw", "intermediate", "primary", "feature", "model_input", "models", "model_output"]
    for name in ("__default__", "tensorgcn", "linear", "contexting", "blend", "auto"):
        page = shown.of(name)
        assert [node for node, code in page.code.items() if "def " not in (code or "")] == []
        assert page.layers == [layer for layer in (*order, "reporting") if layer in page.layers]
        assert {"primary", "feature"} <= set(page.layers)


def column(dataset, name):
    return [row[dataset.preview["columns"].index(name)] for row in dataset.preview["data"]]


def test_it_shows_the_last_finished_run_whole(kedro, project, viz):
    broken = ("run", "--params", "sequential.window=4,training.learning_rate=1e30")
    kedro(*broken, succeeds=False)
    plan = viz()
    assert (plan.previewed, plan.seconds, plan.layers[0]) == ({"corpus"}, {}, "raw")

    rows = tickets(90, seed=3)
    rows.to_csv("mine.csv", index=False)
    train = (
        "train",
        "--model=tensorgcn",
        "mine.csv",
        "--out=out",
        "--params",
        "refit_on_all=true,sequential.window=2",
    )
    computed = stages(graphtext(*train).output)[0]
    kedro(*broken, succeeds=False)
    Path("conf/local/parameters.yml").write_text("corpus: tickets.csv\ntuning: {trials: 3}")
    tickets(9).to_csv("mine.csv", index=False)

    shown = viz()
    assert shown.stages == computed == shown.of("tensorgcn").stages
    assert "all_rows.refit" in computed
    assert shown.previewed == shown.data.keys() >= {"report", "word_neighbours", "all_rows.fits"}
    assert column(shown.data["corpus"], "text") == column(shown.data["texts"], "text")
    assert column(shown.data["corpus"], "label") == list(rows["label"][:50])
    assert shown.data["corpus"].filepath == "mine.csv"
    assert shown.parameters["sequential"]["window"] == 2
    assert (shown.layers[0], shown.layers[-1]) == ("raw", "reporting")

    assert_code_and_layers(shown)
    assert shown.code["evaluate"].startswith("def score_model(")

    assert shown.seconds.keys() >= computed
    assert min(shown.seconds[name] for name in computed) > 0
    assert all(0 < d.stats["file_size"] == shown.sizes[name] for name, d in shown.data.items())
    assert shown.data["corpus"].stats["rows"] == shown.data["texts"].stats["rows"] == 90
    words = json.loads(shown.data["graph_summary"].preview)["words"]
    assert shown.data["sequential_graph"].stats["rows"] == words

    for name in ("contexting", "blend", "auto", "predict"):
        other = shown.of(name)
        assert other.layers
        assert other.previewed == other.data.keys() & shown.previewed != other.data.keys()
        assert all(other.data[n].preview == shown.data[n].preview for n in other.previewed)

    written = Path(".viz/stats.json").stat().st_mtime_ns
    assert viz().stages == computed
    assert Path(".viz/stats.json").stat().st_mtime_ns == written  # or --autoreload never rests

    asked = viz(seeds=2)
    assert ("tune" in asked.stages, asked.previewed, asked.seconds) == (True, {"corpus"}, {})
    command = "kedro run --to-nodes='split' --pipelines=tensorgcn --params seeds=2"
    assert asked.commands["split"] == command

    shutil.rmtree("data/runs")  # as when only MLflow knows the run
    tracked = viz()
    assert (tracked.stages, tracked.parameters) == (computed, shown.parameters)
    assert tracked.previewed == shown.previewed
    assert tracked.seconds == pytest.approx(shown.seconds)


def test_it_shows_reused_stages_slices_and_the_projects_own(kedro, project, mine, viz):
    whole = stages(kedro("run", "--params", "mine.below=2"))[0]
    first = mlflow_runs(project)[1][0].info.run_id
    shown = viz()
    assert shown.stages == whole
    assert shown.of("mine").stages == {"find_unsure"}
    assert shown.parameters["mine"] == {"below": 2}
    assert shown.data["unsure_rows"].stats["rows"] == 30
    assert "unsure_rows" in shown.previewed
    os.utime("data/08_reporting/unsure.csv")  # as a later run would, before it failed
    assert "unsure_rows" not in viz().previewed
    kedro("run", "--pipelines=mine", "--params", "mine.below=0")
    shown = viz()
    assert (shown.stages, shown.parameters["mine"]) == (whole, {"below": 0})
    assert shown.data["unsure_rows"].stats["rows"] == 0
    flags = f"--pipelines=tensorgcn,mine --params from_run={first},mine.below=0"
    assert shown.commands["unsure_rows"] == f"kedro run --to-outputs=unsure_rows {flags}"

    kedro("run", "--pipelines=predict", "--params", "predict.input=tickets.csv,predict.top_k=2")
    shown = viz()
    assert shown.stages == whole | {"label_texts"}
    assert shown.parameters["predict"]["top_k"] == 2
    assert column(shown.data["new_texts"], "text") == column(shown.data["labelled_texts"], "text")
    assert paste(kedro, shown.commands["label_texts"]) == (set(), {"label_texts"})

    computed, reused = stages(kedro("run", "--to-nodes=train", "--params", "training.epochs=9"))
    shown = viz()
    assert (shown.stages, shown.reused) == (computed | reused, reused)
    assert {name for name, seconds in shown.seconds.items() if not seconds} >= reused > set()
    assert shown.parameters["training"]["epochs"] == 9
    assert "metrics" not in shown.data
    assert shown.of("mine").previewed.isdisjoint({"predictions", "unsure_rows", "unsure"})
    assert viz(from_run=first).stages == whole

    assert "write_report" in kedro("registry", "describe", "blend")


def test_it_shows_the_model_that_auto_chose(kedro, project, viz, encoder):
    tickets(45).to_csv("few.csv", index=False)
    output = graphtext("train", "few.csv", "--out=out", "--model=auto", "--encoder", encoder).output
    shown = viz()
    assert shown.stages == stages(output)[0] == shown.of("auto").stages
    assert "cross_validate" in shown.stages
    assert shown.nodes - shown.stages == {"choose_encoder"}
    assert shown.previewed == shown.data.keys()
    assert shown.parameters["blend"]["encoder"] == encoder
    assert shown.layers
    assert shown.of("tensorgcn").previewed.isdisjoint({"tensor", "fits", "sequential_graph"})
    assert_code_and_layers(shown)

    for name, stage in (("evaluate", "evaluate"), ("blend_scores", "cross_validate")):
        assert " --pipelines=blend " in shown.commands[name]
        computed, reused = paste(kedro, shown.commands[name])  # conf/ names another corpus
        assert (computed, stage in reused) == (set(), True)
    assert "--pipelines=contexting" in shown.of("contexting").commands["subwords"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("viz run --no-browser --params from_run=nope", "from_run=nope is not a finished run"),
        ("viz --params=seedz=2", "Unknown parameter 'seedz'"),
        ("viz run --pipeline linar", "Unknown model or pipeline 'linar'"),
        ("viz run --params from_run=last", None),
        ("viz --help --params seedz=2", None),
    ],
)
def test_wrong_parameters_stop_it_with_one_line(kedro, project, capsys, arguments, message):
    from kedro.framework.startup import bootstrap_project

    packaging = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    (place,) = packaging["entry-points"]["kedro.cli_hooks"].values()
    hooks = EntryPoint("", place, "").load()
    start = partial(hooks.before_command_run, bootstrap_project(project), arguments.split())
    if message is None:
        start()
        return
    with pytest.raises(SystemExit, match="1"):
        start()
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_it_shows_a_run_that_found_themes(kedro, project, viz):
    found = kedro("run", "--pipelines=discover", "--params", "corpus=tickets.csv,encoder=none")
    assert "150 texts in 12 themes" in found
    shown = viz()
    assert {"find_themes", "list_themes"} <= shown.stages
    assert "broad_theme" in shown.data["themed_rows"].preview["columns"]
    computed, reused = paste(kedro, shown.commands["find_themes"])
    assert (computed, "find_themes" in reused) == (set(), True)
