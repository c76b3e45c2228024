"""The fourth model of the docs, from outside the package."""

import os
from pathlib import Path

import pytest
import requests
from support import BIN, graphtext, mlflow_runs, serving, stages, tickets

from graphtext import GraphtextError, load

TRUST = "my_model.Centroids"


def test_it_trains_saves_loads_and_serves(kedro, project, examples):
    (code,), (parameters,) = (examples("own-model.md", kind) for kind in ("python", "yaml"))
    assert len(code.splitlines()) <= 60
    Path("my_model.py").write_text(code)
    with Path("conf/local/parameters.yml").open("a") as file:
        file.write(parameters)
    assert "train_centroids" in stages(kedro("run", "--pipelines=centroids"))[0]
    output = graphtext("train", "tickets.csv", "--model", "centroids", "--out", "out").output
    assert not stages(output)[0]
    assert "Nearest centroid" in Path("out/report.html").read_text("utf-8")
    client, (run, _) = mlflow_runs(project)
    assert run.data.metrics["accuracy"] > 0.8
    assert run.data.params["centroids.longest"] == "4"
    assert "sequential.window" not in run.data.params

    with pytest.raises(GraphtextError, match=f"a custom class, {TRUST}"):
        load("out")
    model, rows = load("out", trust=TRUST), tickets(9, seed=4)
    assert model.temperature < 1  # cosines are far too timid without calibration
    assert model.explain("the invoice").words["invoice"] > 0
    assert model.predict_table([" "])["prediction_note"][0] == "empty text"
    assert "Accuracy" in graphtext("evaluate", "out", "tickets.csv", "--trust", TRUST).output
    with serving(
        *("mlflow", "models", "serve", "-m", f"runs:/{run.info.run_id}/model"),
        *("--env-manager", "local"),
        folder=project,
        ready="ping",
        MLFLOW_TRACKING_URI=client.tracking_uri,
        PATH=f"{BIN}{os.pathsep}{os.environ['PATH']}",
        GRAPHTEXT_TRUST=TRUST,
    ) as address:
        body = {"inputs": rows["text"].tolist()}
        answers = requests.post(f"{address}/invocations", json=body, timeout=60).json()
    assert [a["predicted_label"] for a in answers["predictions"]] == model.predict(rows["text"])

    graphtext("train", "--model=tensorgcn", "tickets.csv", "--out", "out")
    assert not list(Path("out").glob("weights.*"))
    wrong = kedro("run", "--pipelines=centroids", "--params", "centroids.size=1", succeeds=False)
    assert "size" in wrong
