"""A project keeps its runs' files when it is moved or copied."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from support import ROOT

from graphtext import load
from graphtext.platform.mlflow_store import open_store
from graphtext.platform.serving import fetch_model
from graphtext.platform.tracking.logged_model import log_model

SAVED = ROOT / "tests/fixtures/model-v2-tuned"


def addresses(data):
    with closing(sqlite3.connect(data / "mlflow/mlflow.db")) as store:
        return "\n".join(line for line in store.iterdump() if "file:" in line)


@pytest.fixture
def with_a_model(project):
    """Return the id of a run that has a logged model and a registered version of it."""
    client, experiment = open_store(project / "data")
    run_id = client.create_run(experiment).info.run_id
    client.log_text(run_id, "the report", "report.html")
    log_model(client, run_id, SAVED, {}, {}, [], run_id)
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
