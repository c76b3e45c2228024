"""The store stays bounded, and each score in it is what its name says."""

import os
from types import SimpleNamespace

import pandas as pd
import pytest
from kedro.io import MemoryDataset, Version
from kedro.io.core import generate_timestamp
from support import QUICK, ROOT, graphtext, mlflow_runs, tickets

from graphtext import GraphtextError, load
from graphtext.classifier.card import describe_model
from graphtext.corpus.labels.sets import set_cell
from graphtext.platform.cache.storage import Storage, size_of
from graphtext.platform.config.loader import ConfigLoader
from graphtext.platform.datasets import ModelDataset
from graphtext.platform.mlflow_store import open_store
from graphtext.platform.serving import fetch_model
from graphtext.platform.tracking.pruning import prune_runs
from graphtext.platform.tracking.tracker import nested_under, parent_run, tracked

FIXTURES = ROOT / "tests/fixtures"
SEEDS = [
    {"seed": 0, "accuracy": 0.7, "macro_f1": 0.6, "validation_accuracy": 0.5},
    {"seed": 1, "accuracy": 0.9, "macro_f1": 0.8, "validation_accuracy": 0.7},
]
METRICS = {"accuracy": 0.8, "macro_f1": 0.7, "baseline": {"accuracy": 0.4}, "seeds": SEEDS}


@pytest.fixture(scope="module")
def parameters():
    return ConfigLoader(str(ROOT / "conf"), "base").parameters


@pytest.fixture
def data(project):
    return project / "data"


@pytest.fixture
def record(data, parameters):
    """Record a run that wrote these values, and perhaps one of the saved models."""

    def run(model=None, **values):
        outputs = {name: MemoryDataset(value) for name, value in values.items()}
        if model:
            place, version = data / "08_reporting/model", Version(None, generate_timestamp())
            outputs["model"] = ModelDataset(filepath=place.as_posix(), version=version)
            outputs["model"].save(load(FIXTURES / model))
        stage = SimpleNamespace(name="all", reused=False, seconds=1, outputs=outputs, numbers={})
        with tracked(Storage(data), "mine", parameters) as tracker:
            tracker.record(stage)
        return tracker.run_id

    return run


def loads(uri, data):
    return bool(load(fetch_model(uri, data, data.parent / "got")).labels)


def test_the_same_train_again_adds_little_and_pruning_frees_old_runs(project, data, monkeypatch):
    from mlflow.pyfunc import load_model

    def train(*settings):
        given = ",".join([QUICK, "refit_on_all=false", *settings])
        graphtext("train", "--model=linear", "tickets.csv", "-o", "out", "--params", given)
        return size_of(data)

    train("seed=1")
    first, second = train(), train()
    client, runs = mlflow_runs(project)
    model = size_of(next(data.glob("mlflow/artifacts/models/*")))
    assert second - first < 300_000 < model / 3
    assert all(loads(f"runs:/{run.info.run_id}/model", data) for run in runs)

    assert "2 pruned runs" in graphtext("storage", "--prune").stdout
    last = runs[0].info.run_id
    assert [run.info.run_id for run in mlflow_runs(project)[1]] == [last]
    assert {path.name for path in data.glob("mlflow/artifacts/*")} == {last, "models"}
    assert len([*data.glob("mlflow/artifacts/models/*"), *data.glob("runs/*")]) == 2
    assert client.get_run(runs[1].info.run_id).data.metrics == runs[1].data.metrics
    monkeypatch.setenv("MLFLOW_TRACKING_URI", client.tracking_uri)
    served = load_model(f"runs:/{last}/model").predict(pd.DataFrame({"text": ["late parcel"]}))
    assert served["predicted_label"].tolist() == ["delivery"]


def test_a_blend_is_stored_once_and_a_file_system_without_links_gets_copies(
    data, record, monkeypatch, warnings_shown
):
    def refuse(*paths):
        raise PermissionError

    record("model-v2-blend")
    record("model-v2-blend")
    weights = list(data.glob("mlflow/artifacts/models/**/encoder/model.safetensors"))
    assert [file.stat().st_nlink for file in weights] == [2, 2]
    monkeypatch.setattr(os, "link", refuse)
    assert loads(f"runs:/{record('model-v2-blend')}/model", data)
    assert not warnings_shown


def test_pruning_keeps_all_that_a_user_could_want(data, record, monkeypatch):
    from mlflow.entities import LoggedModelInput

    client, experiment = open_store(data)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", client.tracking_uri)
    old = record("model-v2-tuned", metrics=METRICS)
    by_run, by_model, used, newest = (record("model-v2-tuned") for _ in range(4))
    tagged, going, last = record(), record(), record()

    def model_of(run_id):
        return client.get_run(run_id).outputs.model_outputs[0].model_id

    client.create_registered_model("tickets")
    client.create_model_version("tickets", f"runs:/{by_run}/model")
    client.create_model_version("tickets", f"models:/{model_of(by_model)}")
    client.delete_run(by_run)
    client.set_tag(tagged, "keep", "")
    client.update_run(going, "RUNNING")
    theirs = client.create_run(experiment).info.run_id
    client.log_inputs(theirs, models=[LoggedModelInput(model_of(used))])
    client.set_terminated(theirs)
    elsewhere = client.create_experiment("elsewhere", (data.parent / "theirs").as_uri())
    outside = client.create_run(elsewhere, tags={"graphtext.version": "0"}).info.run_id
    client.set_terminated(outside, "FAILED")

    for variable in ("MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI"):
        with monkeypatch.context() as patch:
            patch.setenv(variable, f"sqlite:///{data.parent}/shared.db")
            assert prune_runs(data, 0) == (set(), set())
    deleted, kept = prune_runs(data, 1)
    assert kept == {by_run, by_model, used, newest, tagged, going, last, theirs, outside}
    assert (old in deleted, len(deleted)) == (True, 3)  # with its two seeds
    assert prune_runs(data, 0)[0] == {newest, last}
    for uri in ("models:/tickets/1", "models:/tickets/2", f"runs:/{used}/model"):
        assert loads(uri, data)
    with pytest.raises(GraphtextError, match="is not in the MLflow store"):
        loads(f"runs:/{old}/model", data)


def test_storage_counts_every_file_once_and_names_the_home_folder(project, data, tmp_path):
    names = ["07_model_output/labelled.csv", "cache/embed/a/b", "runs/c", "ledger/d", "mlflow/e"]
    (data / "mlflow/mlflow.db").unlink()
    for file in [*(data / name for name in names), tmp_path / "home/data/mlflow/f"]:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(bytes(1_000_000))
    os.link(data / "mlflow/e", data / "cache/link")
    output = graphtext("storage").stdout
    assert f"5.0 MB in {data}\n" in output
    assert f"1.0 MB in {tmp_path / 'home/data'}," in output


def test_the_logged_model_and_its_card_have_the_saved_seeds_scores(data, record):
    run_id = record("model-v2-tuned", metrics=METRICS)
    client = open_store(data)[0]
    model = client.get_logged_model(client.get_run(run_id).outputs.model_outputs[0].model_id)
    own = {"accuracy": 0.7, "macro_f1": 0.6, "baseline.accuracy": 0.4, "validation.accuracy": 0.5}
    assert {metric.key: metric.value for metric in model.metrics} == own
    assert [point.value for point in client.get_metric_history(run_id, "accuracy")] == [0.8]

    validation = {"seeds": [{"seed": 0, "temperature": 1}]}
    corpus = {"name": "tickets", "text_columns": (), "label_column": None}
    metrics = METRICS | {"setting": "inductive", "refit_on_all": False}
    facts = describe_model(tickets(6).assign(split="train"), validation, corpus, "tuned", metrics)
    assert [facts["about"]["scores"][name] for name in ("accuracy", "macro_f1")] == [0.7, 0.6]


@pytest.mark.parametrize(
    ("labels", "split", "more", "measure"),
    [
        (["a", "b"], "validation", {}, "accuracy"),
        (["a", "b"], "train", {"fold": [0, 1]}, "accuracy"),
        (["a", "b"], "train", {}, None),
        ([["a"], ["a", "b"]], "validation", {}, "r_precision"),
    ],
    ids=["held out", "folds", "training rows", "multi-label"],
)
def test_a_validation_score_is_named_for_what_it_measures(
    data, record, labels, split, more, measure
):
    cells = [label if isinstance(label, str) else set_cell(label) for label in labels]
    history = {"validation_accuracy": [0.5], "validation_loss": [1.0]}
    fit = SimpleNamespace(seed=0, history=history, choices=SimpleNamespace(epochs=1))
    record(
        training_labels=pd.DataFrame({"split": ["train", split], "label": cells, **more}),
        lstm_history={"validation_accuracy": [0.5]},
        fits=SimpleNamespace(seeds=[fit]),
        validation={"accuracy": 0.6, "log_loss": 1.0},
        metrics=METRICS | {"lstm": {"validation_accuracy": 0.5}},
    )
    runs = mlflow_runs(data.parent, nested=True)[1]
    logged = {name for run in runs for name in run.data.metrics if "validation" in name}
    curves = ("validation_", "chosen.validation_", "lstm.validation_", "lstm.epoch.validation_")
    scores = {f"{prefix}{measure}" for prefix in ("validation.", *curves)}
    assert logged == (scores | {"validation.log_loss", "validation_loss"} if measure else set())


def test_a_sweep_names_its_best_score_as_its_points_do(data, record):
    labels = pd.DataFrame({"split": ["train", "validation"], "label": set_cell(["a", "b"])})
    with parent_run(Storage(data), "sweep", "key") as parent:
        with nested_under(parent, {"seed": "1"}):
            record(training_labels=labels)
        parent.log({"validation": {"accuracy": 0.5}})
    assert mlflow_runs(data.parent)[1][0].data.metrics == {"validation.r_precision": 0.5}
