"""MLflow's list of runs says what changed and whether it helped, wherever the project is moved."""

import json
import shutil
import socket
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from support import QUICK, ROOT, graphtext, mlflow_runs, tickets

from graphtext import load
from graphtext.platform.cache.storage import Storage
from graphtext.platform.config.loader import ConfigLoader
from graphtext.platform.mlflow_store import open_store, status_of, store_uri
from graphtext.platform.serving import fetch_model, log_model
from graphtext.platform.tracking import mlflow_process
from graphtext.platform.tracking import tracker as tracking
from graphtext.platform.tracking.mlflow_client import Recorded
from graphtext.platform.tracking.run_identity import DATA, LABELS, Identity, shown

SAVED = ROOT / "tests/fixtures/model-v2-tuned"
DEFAULTS = {"pipeline": "tensorgcn", "corpus": "in/bank.csv", "recipe": "tuned"}
DEFAULTS |= {"sequential.window": "20", "lstm.epochs": "9", "training.epochs": "200"}


def identity(changed=(), content="a", labels="600", **others):
    parameters = DEFAULTS | dict(changed) | others
    data = {DATA: content, LABELS: labels}
    return Identity(parameters, parameters["corpus"], dict(changed), data)


SHORT = {"training.epochs": "40"}
BOTH = SHORT | {"sequential.window": "5"}


@pytest.mark.parametrize(
    ("before", "now", "name"),
    [
        (identity(), identity(SHORT), "epochs=40 tensorgcn bank.csv"),
        (identity(SHORT), identity(BOTH), "window=5 epochs=40 tensorgcn bank.csv"),
        (identity(BOTH), identity(SHORT), "window=20 epochs=40 tensorgcn bank.csv"),
        (identity(SHORT), identity(SHORT), "its name"),
        (identity(SHORT), identity(SHORT, pipeline="blend"), "blend epochs=40 bank.csv"),
        (identity(), identity(corpus="mail.csv", content="b", **SHORT), "mail.csv tensorgcn"),
        (identity(), identity(content="b", labels="700"), "700 labels tensorgcn bank.csv"),
        (identity(BOTH), identity(SHORT, corpus="mail.csv"), "mail.csv epochs=40 tensorgcn"),
        (identity(), identity({"lstm.epochs": "2"}), "lstm.epochs=2 tensorgcn bank.csv"),
        (identity(), identity(content="b"), "edited data tensorgcn bank.csv"),
        (identity(), identity({"recipe": "paper"}, **SHORT), "recipe=paper tensorgcn bank.csv"),
        (identity(), identity(**SHORT), "epochs=40 tensorgcn bank.csv"),  # in conf/base
    ],
)
def test_a_name_leads_with_what_differs_from_the_run_before(before, now, name):
    assert now.name(Recorded("id", "its name", before.parameters, before.tags)) == name


def test_settings_are_written_briefly_and_without_credentials():
    settings = {"blend.encoder": "org/mini", "test": "https://a:pw@host/t.csv?key=1"}
    assert shown(settings | dict.fromkeys("abcd", 1)) == "encoder=mini test=t.csv a=1 b=1 +2 more"


def test_two_runs_on_a_users_file_can_be_told_apart_and_compared(project):
    from mlflow.pyfunc import load_model

    tickets(60).to_csv("tickets.csv", index=False)
    settings = f"{QUICK},refit_on_all=false,training.epochs=12"
    graphtext("train", "--model=tensorgcn", "tickets.csv", "-o", "out", "--params", settings)
    graphtext(
        "train", "--model=tensorgcn", "tickets.csv", "-o", "out", "--params", f"{settings},seeds=2"
    )
    client, (seed_1, seed_0, run, first) = mlflow_runs(project, nested=True)
    metrics = json.loads(Path("out/metrics.json").read_bytes())

    names = [each.info.run_name for each in (seed_0, seed_1, run)]
    assert [name[:7] for name in names] == ["seed 0 ", "seed 1 ", "seeds=2"]
    assert "training.epochs=12" in first.data.tags["changed"]
    for each, result in zip(
        (run, seed_0, seed_1), metrics["seeds"][:1] + metrics["seeds"], strict=True
    ):
        assert list(each.data.metrics)[:2] == ["accuracy", "macro_f1"]
        assert each.data.metrics["validation_accuracy"] == result["validation_accuracy"]
        assert each.data.tags["mlflow.source.name"] == "graphtext train"
        assert each.inputs.dataset_inputs[0].dataset == first.inputs.dataset_inputs[0].dataset
    dataset = run.inputs.dataset_inputs[0].dataset
    assert json.loads(dataset.source) == {"uri": str(project / "tickets.csv")}

    model = client.get_logged_model(
        client.get_run(run.info.run_id).outputs.model_outputs[0].model_id
    )
    assert model.name.startswith("seeds=2 ")
    assert model.params == run.data.params
    assert {m.key: m.value for m in model.metrics}["accuracy"] == metrics["accuracy"]
    assert len(client.get_metric_history(run.info.run_id, "accuracy")) == 1
    files = [file.stat().st_size for file in (project / "data/mlflow").rglob("*") if file.is_file()]
    assert Storage(project / "data").usage()[-1].size < 0.8 * sum(files)  # linked, and counted once
    texts = pd.DataFrame({"text": ["my parcel is late", "wrong invoice"]})
    for place in (f"{run.info.artifact_uri}/model", model.artifact_location):
        labels = load_model(place).predict(texts)["predicted_label"].tolist()
        assert labels == load("out").predict(texts["text"])


def test_a_curve_ends_on_the_chosen_epoch_and_then_on_the_models_own_accuracy():
    curves = tracking._closed({"validation_accuracy": [0.5, 0.9, 0.7], "loss": [3, 1, 2]}, 2)
    assert curves == {"validation_accuracy": [0.5, 0.9, 0.7, 0.9], "loss": [3, 1, 2, 1]}
    assert tracking._ending_on(curves, 0.9) == curves
    assert tracking._ending_on(curves, 0.95)["validation_accuracy"][-2:] == [0.9, 0.95]
    assert tracking._ending_on({}, 0.8) == {"validation_accuracy": [0.8]}


def addresses(data):
    with closing(sqlite3.connect(data / "mlflow/mlflow.db")) as store:
        return "\n".join(line for line in store.iterdump() if "file:" in line)


@pytest.fixture
def with_a_model(project):
    """A run, its model and a registered version, stored as the first release stored them."""
    client, experiment = open_store(project / "data")
    run_id = client.create_run(experiment).info.run_id
    client.log_text(run_id, "the report", "report.html")
    log_model(SAVED, client, experiment, run_id)
    logged = client.get_run(run_id).outputs.model_outputs[0].model_id
    client.create_registered_model("tickets")
    client.create_model_version("tickets", client.get_logged_model(logged).artifact_location)
    return run_id


@pytest.mark.parametrize("how", ["moved", "copied", "written to the old place"])
def test_a_project_keeps_its_runs_in_another_folder(project, with_a_model, tmp_path, how):
    old, new = project / "data", tmp_path / "größer als" / "data"
    shutil.copytree(old, new)
    then = addresses(old), sorted(old.rglob("*"))
    if how == "moved":
        shutil.rmtree(old)
    elif how != "copied":
        shutil.rmtree(new / "mlflow/artifacts")

    for uri in (f"runs:/{with_a_model}/model", "models:/tickets/1"):
        assert load(fetch_model(uri, new, tmp_path / "got")).labels == load(SAVED).labels
    assert old.as_uri() not in addresses(new)
    client, experiment = open_store(new)
    assert [file.path for file in client.list_artifacts(with_a_model)] == ["report.html"]
    assert client.create_run(experiment).info.artifact_uri.startswith(new.as_uri())
    assert how == "moved" or (addresses(old), sorted(old.rglob("*"))) == then


def test_a_move_that_fails_changes_no_address_and_other_places_are_left(project, tmp_path):
    client, experiment = open_store(project / "data")
    client.create_run(experiment)
    elsewhere = (tmp_path / "shared/artifacts").as_uri()
    client.create_run(client.create_experiment("theirs", elsewhere))
    new = shutil.copytree(project / "data", tmp_path / "new/data")
    with closing(sqlite3.connect(new / "mlflow/mlflow.db")) as store:
        store.execute(
            "CREATE TRIGGER no BEFORE UPDATE ON experiments BEGIN SELECT RAISE(FAIL, 'full'); END"
        )
        then = addresses(new)
        with pytest.raises(Exception, match="cannot be opened: full"):
            open_store(new)
        assert addresses(new) == then
        store.execute("DROP TRIGGER no")
    open_store(new)
    assert addresses(new) == then.replace(project.as_uri(), new.parent.as_uri())
    assert addresses(new).count(elsewhere) == 2


def test_a_taken_port_is_one_error_and_no_address():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        output = graphtext("mlflow", "--port", port, succeeds=False).output
    assert output.startswith(f"Error: Cannot listen on port {port}: ")
    assert "--port" in output
    assert "http" not in output


def test_mlflows_own_process_records_a_run_and_its_death_is_a_warning(
    project, monkeypatch, warnings_shown
):
    client, data = mlflow_process.ClientProcess(), project / "data"
    monkeypatch.setattr(tracking, "new_client", lambda: client)
    parameters = ConfigLoader(str(ROOT / "conf"), "base").parameters
    with tracking.tracked(Storage(data), "tensorgcn", parameters) as tracker:
        tracker.run.outbox.flush()
        with pytest.raises(mlflow_process.StoreError, match="not found") as refusal:
            client.set_tag("0" * 32, "a", "b")
        assert status_of(refusal.value) == 404
        assert not warnings_shown
        client._child.kill()
    store, (run,) = mlflow_runs(project)
    assert store.tracking_uri == store_uri(data)
    assert (run.info.run_id, run.data.params["pipeline"]) == (tracker.run_id, "tensorgcn")
    assert ["has ended" in warning for warning in warnings_shown] == [True]
