"""`graphtext doctor`."""

import sys
from pathlib import Path

import pytest
import torch
from corenlp_stand_in import corenlp
from mlflow.entities import ViewType
from support import conllu, graphtext, mlflow_runs

from graphtext import Classifier

NO_PARSER = "graphs=sequential"


def doctor(params, *flags, succeeds):
    """Return "status: detail" for each check's name."""
    output = graphtext("doctor", "--params", params, *flags, succeeds=succeeds).stdout
    lines = (line.split(maxsplit=2) for line in output.splitlines())
    return {words[1]: f"{words[0]}: {words[2]}" for words in lines if words[0] in ("ok", "FAILED")}


def test_a_working_machine_passes_and_keeps_no_run(project):
    with corenlp() as server:
        found = doctor(f"device=cpu,parser=corenlp,parsing.server={server.address}", succeeds=True)
    assert list(found) == ["Install", "Parameters", "Device", "Parser", "MLflow"]
    assert found["Device"] == "ok: cpu, as asked"
    assert found["Parser"] == "ok: corenlp, for 'en': 8 dependencies in a sentence"

    again = doctor(NO_PARSER, "--language", "de", succeeds=True)  # its experiment is now deleted
    assert "wrote, read" in again["MLflow"]
    assert again["Parser"].startswith("ok: not run")
    assert "'de'" in again["Parser"]
    client = mlflow_runs(project)[0]
    users = client.get_experiment_by_name("graphtext").experiment_id
    assert client.search_runs([users], run_view_type=ViewType.ALL) == []
    assert {e.name for e in client.search_experiments()} == {"Default", "graphtext"}
    assert not list(project.rglob("trial.txt"))


def test_each_failure_names_its_fix_and_the_other_checks_go_on(project, monkeypatch):
    monkeypatch.setitem(sys.modules, "graphtext.platform.session.in_memory", None)
    monkeypatch.setenv("CORENLP_HOME", ".")
    Path("data/mlflow/artifacts").write_text("a file where the folder should be")
    found = doctor("device=cuda:99,parser=corenlp", succeeds=False)
    assert [name for name in found if found[name].startswith("ok")] == ["Parameters"]
    assert found["Install"].startswith("FAILED: ModuleNotFoundError")
    assert "In a clone of graphtext, run: pip install" in found["Install"]
    assert "Use device=auto" in found["Device"]
    assert "mvn -q -f" in found["Parser"]
    assert "does not keep a run" in found["MLflow"]

    assert "Did you mean 'parser'" in doctor("parsr=stanza", succeeds=False)["Parameters"]
    Path("own.conllu").write_text(conllu("my own sentence"))
    own = doctor("device=cpu,parser=conllu,parsing.conllu=own.conllu", succeeds=False)
    assert own["Parser"] == "ok: conllu: read your parses"


def test_a_model_that_answers_wrongly_fails_the_check(project, monkeypatch):
    monkeypatch.setattr(Classifier, "predict", lambda *_: ["billing", "billing"])
    found = doctor(f"device=cpu,{NO_PARSER}", succeeds=False)
    assert "did not learn two obvious classes" in found["Install"]


def test_a_broken_gpu_fails_although_auto_would_use_the_cpu(project, monkeypatch):
    def ones(*sizes, real_ones=torch.ones, **options):
        if str(options.get("device")).startswith("cuda"):
            raise RuntimeError("CUDA error: no kernel image is available")
        return real_ones(*sizes, **options)

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", ones)
    found = doctor(f"device=auto,{NO_PARSER}", succeeds=False)["Device"]
    assert found.startswith("FAILED")
    assert "no kernel image" in found


@pytest.mark.cuda
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_a_model_is_trained_on_a_working_gpu(project):
    assert doctor(NO_PARSER, succeeds=True)["Device"].startswith("ok: cuda: trained a model")
