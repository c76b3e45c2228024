"""The release's MLflow store, in a project that has been copied elsewhere."""

import shutil

import numpy as np
import pytest
from release.use_release import TEXTS, describe_run

from graphtext import load
from graphtext.platform.mlflow_store import open_store
from graphtext.platform.serving import fetch_model

pytestmark = pytest.mark.xdist_group("release")


def test_every_run_and_model_follows_the_folder(old_project, tmp_path):
    data = tmp_path / "elsewhere/data"
    shutil.copytree(old_project.root / "data/mlflow", data / "mlflow")
    client, _ = open_store(data)
    for run_id, then in old_project.runs.items():
        assert describe_run(client, run_id) == then
        places = [client.get_logged_model(model).artifact_location for model in then["models"]]
        for place in (client.get_run(run_id).info.artifact_uri, *places):
            assert place.startswith(data.as_uri())

    first = next(run_id for run_id, run in reversed(old_project.runs.items()) if run["models"])
    model = load(fetch_model(f"runs:/{first}/model", data, tmp_path / "got"))
    then = next(iter(old_project.models.values()))
    np.testing.assert_allclose(model.predict_proba(TEXTS), then["probabilities"], atol=1e-5)
