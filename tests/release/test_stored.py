"""What each release stored, used by today's code."""

import json
from pathlib import Path

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest
from release.use_release import TEXTS, configuration, contents, describe_run, load_version
from support import graphtext, mlflow_runs
from viz_support import open_viz

from graphtext import load

LAYER = "own_parts.Residual"


@pytest.mark.parametrize("name", ["tuned", "paper", "blend", "contexting"])
def test_a_saved_model_gives_the_same_probabilities(old_project, name):
    model, then = load(name), old_project.models[name]
    np.testing.assert_allclose(model.predict_proba(TEXTS), then["probabilities"], atol=1e-5)
    assert list(model.predict(TEXTS)) == then["labels"]


def test_every_version_of_every_dataset_opens_whole(old_project):
    catalog = configuration("conf")["catalog"]
    written = {name for name, _, _ in old_project.versions}
    assert {"prefix_graph", "all_rows.tensor", "head", "network_weights", "report"} <= written
    for name, version, then in old_project.versions:
        assert contents(load_version(catalog, name, version), then) == then, name


def test_every_run_and_logged_model_opens(old_project):
    client, _ = mlflow_runs(old_project.root)
    served = []
    for run_id, then in old_project.runs.items():
        assert describe_run(client, run_id) == then
        for model_id in then["models"]:
            model = mlflow.pyfunc.load_model(client.get_logged_model(model_id).artifact_location)
            served.append(model.predict(pd.DataFrame({"text": TEXTS[:1]}))["confidence"][0])
    saved = [max(model["probabilities"][0]) for model in old_project.models.values()]
    np.testing.assert_allclose(sorted(served), sorted(saved), atol=1e-4)


def test_kedro_viz_shows_its_runs_as_they_were(old_project, warnings_shown):
    runs = [run for run in mlflow_runs(old_project.root)[1] if run.info.run_id in old_project.runs]
    assert len(runs) == len(old_project.models)
    for run in runs[:2]:  # ConTextING's, and the blend's, which has TensorGCN's stages
        shown, tags = open_viz(old_project.root, from_run=run.info.run_id), run.data.tags
        assert shown.stages == {tag[6:] for tag in tags if tag.startswith("stage.")}
        assert shown.seconds.keys() >= shown.stages
        written = {tag[8:] for tag in tags if tag.startswith("version.")}
        assert shown.previewed == written | {"corpus"}
        assert shown.parameters["recipe"] == run.data.params["recipe"]
        assert shown.parameters["seeds"] == int(run.data.params["seeds"])
        assert shown.layers
    assert warnings_shown == []


@pytest.mark.parametrize(
    ("name", "change"), [("tuned", "reuse=false"), ("contexting", f"contexting.layer={LAYER}")]
)
def test_a_run_goes_on_in_the_project_with_its_own_parts(old_project, tmp_path, name, change):
    before = {run.info.run_id for run in mlflow_runs(old_project.root)[1]}
    out = tmp_path / "out"
    arguments = old_project.models[name]["arguments"]
    graphtext("train", "tickets.csv", "--out", out, *arguments, "--params", change)

    (run,) = (r for r in mlflow_runs(old_project.root)[1] if r.info.run_id not in before)
    assert run.info.status == "FINISHED"
    now, then = (json.loads(Path(folder, "metrics.json").read_bytes()) for folder in (out, name))
    assert now["documents"] == then["documents"]
    assert now["graph"]["edges"] == then["graph"]["edges"]
    if name == "tuned":
        assert min(now["graph"]["edges"][graph] for graph in ("prefix", "syntactic")) > 0
        assert (now["model"], "sampled" in now["parsing"]) == ("tensorgcn", False)
    else:
        assert LAYER in graphtext("explain", out, TEXTS[0], succeeds=False).output
    assert load(out, trust_layer=LAYER).predict_proba(TEXTS).shape == (len(TEXTS), 3)
    graphtext("storage")
    assert all(any(Path("data").glob(f"*/{n}/{v}")) for n, v, _ in old_project.versions)
