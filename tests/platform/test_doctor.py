"""`graphtext doctor`. Its jobs for the device are themselves tested in tests/gpu."""

from pathlib import Path

import numpy as np
import pytest
import torch
from corenlp_stand_in import corenlp
from mlflow.entities import ViewType
from support import conllu, graphtext, mlflow_runs

from graphtext.core import devices
from graphtext.platform.doctor import checks, device_jobs
from graphtext.platform.doctor.device_jobs import JOBS, Job


@pytest.fixture(autouse=True)
def one_job(monkeypatch):
    monkeypatch.setattr(device_jobs, "JOBS", {"LSTM": JOBS["LSTM"]})


def doctor(params, succeeds):
    lines = graphtext("doctor", "--params", params, succeeds=succeeds).stdout.splitlines()
    return {line[8:36].strip(): f"{line[:8].strip()}: {line[36:]}" for line in lines}


def test_a_sound_machine_passes_and_keeps_no_run(project):
    with corenlp() as server:
        found = doctor(f"device=cpu,parser=corenlp,parsing.server={server.address}", True)
    assert list(found) == ["Install", "Parameters", "Device", "LSTM", "Parser", "MLflow"]
    assert found["Parser"] == "ok: corenlp, for 'en': 8 dependencies in a sentence"
    assert "wrote, read" in checks.check_store(project / "data")  # its experiment is now deleted
    client = mlflow_runs(project)[0]
    users = client.get_experiment_by_name("graphtext").experiment_id
    assert client.search_runs([users], run_view_type=ViewType.ALL) == []
    assert {e.name for e in client.search_experiments()} == {"Default", "graphtext"}
    assert not list(project.rglob("trial.txt"))


def test_each_failure_names_its_fix_and_the_others_go_on(project, monkeypatch):
    monkeypatch.setattr(checks, "check_install", lambda: __import__("a_lost_library"))
    monkeypatch.setenv("CORENLP_HOME", ".")
    Path("data/mlflow/artifacts").write_text("a file where the folder should be")
    found = doctor("device=cuda:99,parser=corenlp", False)
    assert [name for name in found if found[name].startswith("ok")] == ["Parameters"]
    assert "'a_lost_library'. In a clone of graphtext, run: pip install" in found["Install"]
    assert "Use device=auto" in found["Device"]
    assert "mvn -q -f" in found["Parser"]
    assert "does not keep a run" in found["MLflow"]

    assert "Did you mean 'parser'" in doctor("parsr=stanza", False)["Parameters"]
    assert doctor("device=cpu,graphs=sequential", False)["Parser"].startswith("ok: not run")
    Path("own.conllu").write_text(conllu("my own sentence"))
    own = doctor("device=cpu,parser=conllu,parsing.conllu=own.conllu", False)
    assert own["Parser"] == "ok: conllu: read your parses"


def test_a_device_that_computes_wrongly_fails(monkeypatch):
    def off_by(error):
        return Job(lambda device: np.arange(3) + (error if device.index else 0), 1e-3)

    jobs = {"close": off_by(2e-4), "far": off_by(0.5), "nan": off_by(np.nan)}
    monkeypatch.setattr(device_jobs, "JOBS", jobs)
    monkeypatch.setattr(devices, "resolve_device", lambda _: torch.device("cpu", 1))
    _, close, far, nan = checks.check_device("cuda")
    assert (close.passed, far.passed, nan.passed) == (True, False, False)
    assert "differs from the CPU by 0.0002" in close.detail
    assert "device=cpu" in far.detail
