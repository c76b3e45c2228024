"""A failing MLflow store never costs a model, and an outage loses nothing of the record."""

from itertools import count
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import psutil
import pytest
from flaky_server import flaky_server
from kedro.io import MemoryDataset, Version
from kedro.io.core import generate_timestamp
from support import QUICK, ROOT, graphtext, mlflow_runs

from graphtext import GraphtextError, load
from graphtext.platform.cache.storage import Storage
from graphtext.platform.config.loader import ConfigLoader
from graphtext.platform.datasets import JsonDataset, ModelDataset
from graphtext.platform.mlflow_store import finished_runs, open_store
from graphtext.platform.serving import fetch_model
from graphtext.platform.tracking import outbox
from graphtext.platform.tracking.tracker import Tracker, tracked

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
    monkeypatch.setattr(outbox, "PAUSE_SECONDS", 0.02)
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


def record_model(data, parameters):
    with tracked(Storage(data), "tensorgcn", parameters) as tracker:
        tracker.record(stage("package", model=stored(ModelDataset, data, "model", load(SAVED))))
        tracker.record(stage("last"))
    return tracker.run_id


def test_a_server_that_is_down_for_good_costs_no_model(server, monkeypatch, capfd):
    monkeypatch.setenv("GRAPHTEXT_MLFLOW_WAIT", "1")
    server.fault = lambda path: 503
    output = graphtext(
        "train", "--model=tensorgcn", "tickets.csv", "-o", "out", "--params", QUICK
    ).output
    assert load("out").predict(["my parcel is late"]) == ["delivery"]
    assert output.count("Warning: The MLflow store at MLFLOW_TRACKING_URI does not answer") == 1
    assert "record is missing" in output
    assert "hunter" not in output + "".join(capfd.readouterr())


@pytest.mark.parametrize("begins", [0, 1, 3], ids=["start", "middle", "end"])
def test_after_an_outage_the_record_is_whole(server, data, parameters, warnings_shown, begins):
    """The server is down until the last stage is over, so no stage can have waited for it."""
    with_outage = lambda path: 502  # noqa: E731
    server.fault = with_outage if begins == 0 else server.fault
    with tracked(Storage(data), "mine", parameters) as tracker:
        for number in (1, 2, 3):
            tracker.run.outbox.flush()
            server.fault = with_outage if number == begins else server.fault
            tracker.record(stage(f"s{number}", {"loss": 1 / number}))
        refusals = count()
        server.fault = lambda path: 502 if next(refusals) < 6 else None
    client, (run,) = mlflow_runs(data.parent)
    assert (run.info.run_id, run.info.status) == (tracker.run_id, "FINISHED")
    assert [m.value for m in client.get_metric_history(tracker.run_id, "loss")] == [1, 1 / 2, 1 / 3]
    assert run.data.params["pipeline"] == "mine"
    assert len(warnings_shown) == 1
    assert not list(data.glob("running/*.txt"))


def test_a_lost_answer_makes_no_second_run_or_model(server, data, parameters, capfd):
    losing = {"runs/create", "runs/outputs", "runs/update", "MLmodel"}

    def fault(path):
        for ending in [ending for ending in losing if path.endswith(ending)]:
            losing.remove(ending)
            return "lose the answer"
        return None

    server.fault = fault
    run_id = record_model(data, parameters)
    client, (run,) = mlflow_runs(data.parent)
    assert not losing
    assert (run.info.run_id, run.info.status) == (run_id, "FINISHED")
    assert len(client.search_logged_models([run.info.experiment_id])) == 1
    assert load(fetch_model(f"runs:/{run_id}/model", data, Path("got"))).labels
    assert "hunter" not in "".join(capfd.readouterr())


@pytest.mark.parametrize("fault", ["hang", 403])
def test_a_run_that_could_not_be_closed_is_failed_by_the_next(
    server, data, parameters, warnings_shown, monkeypatch, fault
):
    monkeypatch.setenv("GRAPHTEXT_MLFLOW_WAIT", "1")
    with tracked(Storage(data), "tensorgcn", parameters) as tracker:
        tracker.run.outbox.flush(120)
        server.fault = lambda path: fault
        tracker.record(stage("one"))
    assert len(warnings_shown) == 1
    server.fault = lambda path: None
    monkeypatch.delenv("GRAPHTEXT_MLFLOW_WAIT")
    with tracked(Storage(data), "tensorgcn", parameters):
        pass
    assert [run.info.status for run in mlflow_runs(data.parent)[1]] == ["FINISHED", "FAILED"]


@pytest.mark.parametrize("fault", ["refuses", "broken file", "unknown scheme"])
def test_a_store_that_cannot_be_opened_is_one_warning(
    server, data, parameters, warnings_shown, monkeypatch, fault
):
    server.fault = lambda path: 403
    if fault == "broken file":
        monkeypatch.delenv("MLFLOW_TRACKING_URI")
        (data / "mlflow/mlflow.db").write_text("not a database" * 100)
    elif fault == "unknown scheme":
        monkeypatch.setenv(
            "MLFLOW_TRACKING_URI", server.address.replace("http://", "x://a:hu/nter@")
        )
    with tracked(Storage(data), "tensorgcn", parameters) as tracker:
        tracker.record(stage("one"))
    with pytest.raises(GraphtextError, match="cannot be opened") as refusal:
        open_store(data)
    assert tracker.run_id is None
    assert ["cannot be opened" in warning for warning in warnings_shown] == [True]
    assert "nter" not in f"{warnings_shown}{refusal.value}"


def test_uploads_that_always_fail_lose_nothing_else(server, data, parameters, warnings_shown):
    server.fault = lambda path: 500 if "mlflow-artifacts" in path else None
    record_model(data, parameters)
    (run,) = mlflow_runs(data.parent)[1]
    assert (run.info.status, run.data.tags["stage.last"]) == ("FINISHED", "computed")
    assert ["did not take part" in warning for warning in warnings_shown] == [True]
    assert "hunter" not in warnings_shown[0]


def test_an_old_server_gets_the_model_as_artifacts(server, data, parameters, warnings_shown):
    from mlflow.pyfunc import load_model

    server.fault = lambda path: 404 if "logged-models" in path or "runs/outputs" in path else None
    uri, texts = f"runs:/{record_model(data, parameters)}/model", ["late parcel", "my invoice"]
    served = load_model(uri).predict(pd.DataFrame({"text": texts}))
    assert served["predicted_label"].tolist() == load(SAVED).predict(texts)
    assert load(fetch_model(uri, data, Path("got"))).predict(texts) == load(SAVED).predict(texts)
    assert ["older than MLflow 3" in warning for warning in warnings_shown] == [True]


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


def test_a_value_that_the_store_refuses_loses_no_other(data, parameters, warnings_shown):
    tracker = Tracker(*open_store(data), "tensorgcn", parameters)
    tracker.run.log({"kept": 1}, parameters={"seed": "changed", "also": "kept"})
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
