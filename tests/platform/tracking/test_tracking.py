"""What a run records in MLflow, and that a failing store never costs a model."""

import json
import signal
import socket
import sqlite3
import sys
import threading
from contextlib import closing, suppress
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import psutil
import pytest
from flaky_server import flaky_server
from kedro.io import MemoryDataset, Version
from kedro.io.core import generate_timestamp
from support import QUICK, ROOT, finish, graphtext, mlflow_runs, start, tickets

from graphtext import GraphtextError, load
from graphtext.core.progress import show_progress
from graphtext.platform.cache.storage import Storage
from graphtext.platform.config.loader import ConfigLoader
from graphtext.platform.datasets import JsonDataset, ModelDataset
from graphtext.platform.mlflow_store import finished_runs, open_store
from graphtext.platform.serving import fetch_model
from graphtext.platform.tracking.tracker import nested_under, parent_run, tracked

SAVED = ROOT / "tests/fixtures/model-v2-tuned"
PASSWORD = "hunter%402"


@pytest.fixture(scope="module")
def parameters():
    return ConfigLoader(str(ROOT / "conf"), "base").parameters


@pytest.fixture
def data(project):
    return project / "data"


@pytest.fixture
def server(data, tmp_path, monkeypatch):
    """It serves the project's own database, so `mlflow_runs` shows what it took."""
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    with flaky_server(data / "mlflow/mlflow.db", tmp_path / "served", monkeypatch) as flaky:
        address = flaky.address.replace("//", f"//alice:{PASSWORD}@")
        monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
        yield flaky


def stage(name, numbers=None, **outputs):
    return SimpleNamespace(
        name=name, reused=False, seconds=1.0, outputs=outputs, numbers=numbers or {}
    )


def stored(kind, data, name, value):
    dataset = kind(
        filepath=(data / "08_reporting" / name).as_posix(),
        version=Version(None, generate_timestamp()),
    )
    dataset.save(value)
    return dataset


def curve(data, run_id, name):
    return [point.value for point in mlflow_runs(data.parent)[0].get_metric_history(run_id, name)]


def record_model(data, parameters):
    with tracked(Storage(data), "tensorgcn", parameters) as tracker:
        tracker.record(stage("package", model=stored(ModelDataset, data, "model", load(SAVED))))
        tracker.record(stage("last"))
    return tracker.run_id


def test_two_runs_on_a_users_file_can_be_told_apart_and_compared(project, monkeypatch):
    from mlflow import register_model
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
    assert model.tags["run"] == run.info.run_name
    assert model.params == run.data.params
    assert {m.key: m.value for m in model.metrics}["accuracy"] == metrics["seeds"][0]["accuracy"]
    assert len(client.get_metric_history(run.info.run_id, "accuracy")) == 1
    assert len(list((project / "data/mlflow").rglob("MLmodel"))) == 2  # one for each run
    monkeypatch.setenv("MLFLOW_TRACKING_URI", client.tracking_uri)
    register_model(f"runs:/{run.info.run_id}/model", "tickets")
    texts = pd.DataFrame({"text": ["my parcel is late", "wrong invoice"]})
    for uri in (f"runs:/{run.info.run_id}/model", model.model_uri, "models:/tickets/1"):
        labels = load_model(uri).predict(texts)["predicted_label"].tolist()
        assert labels == load("out").predict(texts["text"])


@pytest.mark.parametrize(("accuracy", "ending"), [(0.9, []), (0.95, [0.95])])
def test_a_curve_ends_on_the_chosen_epoch_and_then_on_the_models_own_accuracy(
    data, parameters, accuracy, ending
):
    history = {"validation_accuracy": [0.5, 0.9, 0.7], "loss": [3, 1, 2]}
    fit = SimpleNamespace(seed=0, history=history, choices=SimpleNamespace(epochs=2))
    validation = {"seeds": [{"seed": 0, "accuracy": accuracy}]}
    with tracked(Storage(data), "mine", parameters) as tracker:
        tracker.record(stage("train", fits=MemoryDataset(SimpleNamespace(seeds=[fit]))))
        tracker.record(stage("calibrate", validation=MemoryDataset(validation)))
    assert curve(data, tracker.run_id, "loss") == [3, 1, 2, 1]
    assert curve(data, tracker.run_id, "validation_accuracy") == [0.5, 0.9, 0.7, 0.9, *ending]


@pytest.mark.parametrize("fault", ["hangs", "hangs up"])
def test_the_command_saves_its_model_and_exits_when_the_server_never_answers(project, fault):
    """MLflow's own timeout is a day here, so the command must not wait for it, even to exit."""

    def hang_up():
        with suppress(OSError):
            while True:
                silent.accept()[0].close()

    with socket.create_server(("127.0.0.1", 0)) as silent:
        if fault == "hangs up":
            threading.Thread(target=hang_up, daemon=True).start()
        process = start(
            "graphtext",
            "train",
            "--model=linear",
            "tickets.csv",
            "-o",
            "out",
            "--params",
            QUICK,
            folder=project,
            MLFLOW_TRACKING_URI=f"http://alice:{PASSWORD}@127.0.0.1:{silent.getsockname()[1]}",
            MLFLOW_HTTP_REQUEST_TIMEOUT="86400",
            GRAPHTEXT_MLFLOW_WAIT="2",
        )
        code, output = finish(process)
    assert code == 0, output
    assert load("out").predict(["my parcel is late"]) == ["delivery"]
    assert output.count("Warning: The MLflow store at MLFLOW_TRACKING_URI failed") == 1
    assert "record is missing" in output
    assert [word for word in ("hunter", "Traceback", "Retrying") if word in output] == []


@pytest.mark.parametrize("begins", [0, 1, 3], ids=["start", "middle", "end"])
def test_after_an_outage_the_record_is_complete(server, data, parameters, warnings_shown, begins):
    server.fault = lambda path: 502 if begins == 0 else None
    with tracked(Storage(data), "mine", parameters) as tracker:
        for number in (1, 2, 3):
            if number == begins:
                server.fault = lambda path: 502
            tracker.record(stage(f"s{number}", {"loss": 1 / number}))
        server.fault = lambda path: None
    (run,) = mlflow_runs(data.parent)[1]
    assert (run.info.run_id, run.info.status) == (tracker.run_id, "FINISHED")
    assert curve(data, tracker.run_id, "loss") == [1, 1 / 2, 1 / 3]
    assert run.data.params["pipeline"] == "mine"
    assert {"stage.s1", "stage.s2", "stage.s3"} <= run.data.tags.keys()
    assert len(warnings_shown) == 1
    assert not list(data.glob("running/*.txt"))


def test_a_nested_run_that_ended_in_an_outage_is_sent_with_its_parent(
    server, data, parameters, warnings_shown
):
    with parent_run(Storage(data), "sweep", "key") as parent:
        server.fault = lambda path: 502
        with nested_under(parent, {"seed": "1"}), tracked(Storage(data), "mine", parameters) as one:
            one.record(stage("one", {"loss": 0.5}))
        server.fault = lambda path: None
    child, _ = mlflow_runs(data.parent, nested=True)[1]
    assert (child.info.run_id, child.info.status) == (one.run_id, "FINISHED")
    assert (child.data.tags["mlflow.parentRunId"], child.data.metrics["loss"]) == (parent.id, 0.5)
    assert len(warnings_shown) == 1


def test_a_lost_answer_makes_no_second_run(server, data, parameters):
    answers = iter(["lose the answer"])
    server.fault = lambda path: next(answers, None) if path.endswith("runs/create") else None
    run_id = record_model(data, parameters)
    (run,) = mlflow_runs(data.parent)[1]
    assert not list(answers)
    assert (run.info.run_id, run.info.status) == (run_id, "FINISHED")
    assert load(fetch_model(f"runs:/{run_id}/model", data, Path("got"))).labels


@pytest.mark.parametrize("fault", ["hang", 403, "locked"])
def test_a_run_that_could_not_be_closed_is_failed_by_the_next(
    server, data, parameters, warnings_shown, monkeypatch, fault
):
    monkeypatch.setenv("GRAPHTEXT_MLFLOW_WAIT", "3")
    if fault == "locked":
        monkeypatch.delenv("MLFLOW_TRACKING_URI")
    open_store(data)
    with (
        closing(sqlite3.connect(data / "mlflow/mlflow.db")) as other_program,
        tracked(Storage(data), "tensorgcn", parameters) as tracker,
    ):
        if fault == "locked":
            other_program.execute("BEGIN EXCLUSIVE")
        else:
            server.fault = lambda path: fault
        tracker.record(stage("one"))
    assert len(warnings_shown) == 1
    server.fault = lambda path: None
    monkeypatch.delenv("GRAPHTEXT_MLFLOW_WAIT")
    with tracked(Storage(data), "tensorgcn", parameters):
        pass
    assert [run.info.status for run in mlflow_runs(data.parent)[1]] == ["FINISHED", "FAILED"]


@pytest.mark.parametrize("fault", ["refuses", "corrupt", "read-only", "unknown scheme"])
def test_a_store_that_cannot_be_opened_is_one_warning(
    server, data, parameters, warnings_shown, monkeypatch, fault
):
    server.fault = lambda path: 403
    database = data / "mlflow/mlflow.db"
    if fault == "unknown scheme":
        address = server.address.replace("http://", "x://a:hu/nter@")
        monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
    elif fault != "refuses":
        monkeypatch.delenv("MLFLOW_TRACKING_URI")
        content = bytearray(database.read_bytes())
        content[18] = 3  # SQLite will not write this file format, even for root
        database.write_bytes(content if fault == "read-only" else b"not a database" * 100)
    assert record_model(data, parameters) is None
    with pytest.raises(GraphtextError, match="cannot be opened") as refusal:
        open_store(data)
    assert ["The run goes on" in warning for warning in warnings_shown] == [True]
    assert "nter" not in f"{warnings_shown}{refusal.value}"


@pytest.mark.parametrize("fault", [500, "hang"])
def test_uploads_that_fail_lose_nothing_else(
    server, data, parameters, warnings_shown, monkeypatch, fault
):
    monkeypatch.setenv("GRAPHTEXT_MLFLOW_WAIT", "3")
    monkeypatch.setenv("GRAPHTEXT_MLFLOW_TEXTS", "1")
    server.fault = lambda path: fault if "mlflow-artifacts" in path else None
    with tracked(Storage(data), "mine", parameters) as tracker:
        tracker.record(stage("one", {"loss": 0.5}, report=MemoryDataset("Plain words.")))
        tracker.record(stage("package", model=stored(ModelDataset, data, "model", load(SAVED))))
    client, (run,) = mlflow_runs(data.parent)
    assert (run.info.status, run.data.tags["stage.package"]) == ("FINISHED", "computed")
    assert run.data.metrics["loss"] == 0.5
    models = client.search_logged_models([run.info.experiment_id])
    assert [str(model.status) for model in models] == (["FAILED"] if fault == 500 else [])
    assert len(warnings_shown) == 1
    assert "hunter" not in warnings_shown[0]


@pytest.mark.skipif(sys.platform == "win32", reason="sends a signal to a thread")
def test_ctrl_c_after_the_last_stage_ends_only_the_wait(server, data, parameters, capfd):
    def interrupt(path):
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        server.fault = lambda path: "hang"
        return "hang"

    show_progress()
    with tracked(Storage(data), "mine", parameters) as tracker:
        tracker.record(stage("one"))
        server.fault = interrupt
    assert "record is incomplete" in capfd.readouterr().err


def test_an_old_server_gets_the_model_as_artifacts(server, data, parameters, warnings_shown):
    from mlflow.pyfunc import load_model

    server.fault = lambda path: 404 if "logged-models" in path or "runs/outputs" in path else None
    uri, texts = f"runs:/{record_model(data, parameters)}/model", ["late parcel", "my invoice"]
    served = load_model(uri).predict(pd.DataFrame({"text": texts}))
    assert served["predicted_label"].tolist() == load(SAVED).predict(texts)
    assert load(fetch_model(uri, data, Path("got"))).predict(texts) == load(SAVED).predict(texts)
    assert not warnings_shown


def test_a_wait_that_is_no_number_is_an_error(data, parameters, monkeypatch):
    monkeypatch.setenv("GRAPHTEXT_MLFLOW_WAIT", "soon")
    with pytest.raises(GraphtextError, match="GRAPHTEXT_MLFLOW_WAIT=soon is not valid"):
        record_model(data, parameters)


def test_a_users_own_parameters_and_datasets_are_recorded(data, parameters, warnings_shown):
    own = {"a(b)": 1, "a[b]": 2, "../up": 3, "n" * 300: 4, "long": "x" * 9000, "odd": "\0\ud800"}
    own["source"] = f"postgresql://alice:{PASSWORD}@db/texts"
    parameters = parameters.model_copy(deep=True)
    parameters.own["mine"] = own
    validation = stored(
        JsonDataset, data, "validation", {"accuracy": 0.5, "log_loss": 2, "rows": 3}
    )
    outputs = {"metrics": {"r2": 0.25, "seeds": 3}, "report": "Plain words.", "model": object()}
    with tracked(Storage(data), "mine", parameters) as tracker:
        stock = {name: MemoryDataset(value) for name, value in outputs.items()}
        tracker.record(stage("own", {"f1@5": 0.75}, validation=validation, **stock))
    client, (run,) = mlflow_runs(data.parent)
    assert sum("mine" in name for name in run.data.params) == len(own)
    assert "hunter" not in str(run.data.tags) + run.info.run_name
    assert run.data.params["mine.source"] == "postgresql://db/texts"
    logged = {name.partition("-")[0]: value for name, value in run.data.metrics.items()}
    assert logged == {
        **{"r2": 0.25, "seeds": 3, "f1_5": 0.75, "seconds.own": 1},
        **{"validation.accuracy": 0.5, "validation.log_loss": 2},
    }
    files = {file.path for file in client.list_artifacts(tracker.run_id)}
    assert files == {"metrics.json", "report.txt"}
    assert not warnings_shown
    assert [found[:2] for found in finished_runs(data)] == [
        (tracker.run_id, {"validation": validation.pinned})
    ]


def test_a_write_that_the_store_refuses_loses_no_other(data, parameters, warnings_shown):
    with tracked(Storage(data), "tensorgcn", parameters) as tracker:
        tracker.run.log({"kept": 1}, parameters={"seed": "changed"})
        tracker.run.log(parameters={"also": "kept"})
        tracker.record(stage("one"))
    run = mlflow_runs(data.parent)[0].get_run(tracker.run_id).data
    assert (run.metrics["kept"], run.params["also"], run.params["seed"]) == (1, "kept", "0")
    assert len(warnings_shown) == 1


def test_models_are_fetched_by_run_version_and_alias(data, parameters):
    first = record_model(data, parameters)
    with tracked(Storage(data), "tensorgcn", parameters) as bare:
        bare.record(stage("one", table=stored(JsonDataset, data, "table", 1)))
    with pytest.raises(KeyError), tracked(Storage(data), "tensorgcn", parameters) as failed:  # noqa: PT012
        failed.record(stage("one", table=stored(JsonDataset, data, "table", 2)))
        raise KeyError
    assert [found[0] for found in finished_runs(data)] == [bare.run_id, first]

    client = open_store(data)[0]
    logged = client.get_run(first).outputs.model_outputs[0].model_id
    client.create_registered_model("tickets")
    client.create_model_version("tickets", f"runs:/{first}/model", first)
    client.set_registered_model_alias("tickets", "best", "1")
    before = set(Path().iterdir())
    for uri in (
        f"runs:/{first}/model",
        "models:/tickets/1",
        "models:/tickets@best",
        f"models:/{logged}",
    ):
        assert load(fetch_model(uri, data, data / "got")).labels == load(SAVED).labels
    assert not list((data / "got").rglob("*.py"))
    assert set(Path().iterdir()) == before
    for uri, message in {
        "models:/tickets": "names no model",
        "models:/tickets/2": "is not in the MLflow store",
        "models:/tickets@worst": "is not in the MLflow store",
        "runs:/abc/model": "is not in the MLflow store",
        f"runs:/{bare.run_id}/model": "holds no graphtext model",
    }.items():
        with pytest.raises(GraphtextError, match=message):
            fetch_model(uri, data, data / "got")


def test_looking_makes_no_store_and_a_new_one_is_closed_when_renamed(tmp_path, monkeypatch):
    data, open_when_renamed, replace = tmp_path / "data", [], Path.replace
    assert list(finished_runs(data)) == []
    with pytest.raises(GraphtextError, match="there is no MLflow store"):
        fetch_model("models:/tickets/1", data, tmp_path / "got")
    assert not data.exists()

    def watched(path, target):
        open_when_renamed.append(str(path) in [f.path for f in psutil.Process().open_files()])
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", watched)
    client, experiment = open_store(data)
    assert open_when_renamed == [False]
    assert client.get_experiment(experiment).name == "graphtext"
