from pathlib import Path
from types import SimpleNamespace

import pytest
from support import QUICK, finish, graphtext, mlflow_runs, start, tickets

from graphtext.platform.failures import Failure, one_message


def refusal(*arguments):
    output = graphtext(
        "train", "--model=tensorgcn", *arguments, "--out", "out", succeeds=False
    ).output
    assert output.count("Error:") == 1
    assert not Path("out").exists()
    return output


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ("seedss=3", "Unknown parameter 'seedss'. Did you mean 'seeds'?"),
        ("window=5", "Did you mean 'sequential.window' or 'document_graphs.window'?"),
        ("trainig.epochs=5", "'training.epochs'"),
        ("training.learning_rte=1", "Did you mean 'training.learning_rate'?"),
        ("model.dropout=1.5", "model.dropout=1.5 is not valid: it should be less than 1"),
        ("training.learning_rate=.nan", "training.learning_rate=nan is not valid"),
        ("training.graph_weights=1+-2", "none below 0"),
        ("seeds=0", "seeds=0 is not valid"),
        ("model=3", "model is a group of parameters"),
        ("recipe=papre", "Did you mean 'paper'?"),
        ("graphs=sequential+sintactic", "Did you mean 'syntactic'?"),
        ("parser=spacey", "Did you mean 'spacy'?"),
        ("device=gpu", "Use auto, cpu, cuda"),
        ("device=cuda:99", "CUDA devices"),
        ("builders.sequential=no.such", "cannot be imported"),
        ("builders.sequential=os.getcwd", "takes `tokens` first"),
        ("split.test_fraction=0", "no test set"),
        ("seeds", "cannot be read"),
    ],
)
def test_a_bad_parameter_stops_the_run_before_any_stage(project, parameters, message):
    output = refusal("tickets.csv", "--params", parameters)
    assert message in output
    assert "[1/" not in output


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"label": "same"}, "only one class"),
        ({"label": [f"id{row}" for row in range(150)]}, "look like ids"),
        ({"split": "test"}, "training split of bad is empty"),
        (
            {"label": ["a"] * 100 + ["b"] * 50, "split": ["train"] * 100 + ["test"] * 50},
            "one class",
        ),
    ],
)
def test_data_that_cannot_be_learned_stops_at_the_first_stage(project, change, message):
    tickets().assign(**change).to_csv("bad.csv", index=False)
    output = refusal("bad.csv")
    assert message in output
    assert "[2/" not in output


def test_an_unknown_corpus_and_a_failed_download(project, monkeypatch):
    assert "ohsumed" in refusal("r9")
    monkeypatch.setenv("GRAPHTEXT_MIRROR", str(project / "nowhere"))
    assert "download" in refusal("r8")


def test_a_folder_that_is_not_a_model_is_refused_before_training(project):
    output = graphtext(
        "train", "--model=tensorgcn", "tickets.csv", "--out", "conf", succeeds=False
    ).output
    assert "not a graphtext model" in output
    assert "[1/" not in output


def test_under_kedro_a_diverged_run_is_one_message_and_a_failed_run(project):
    parameters = f"corpus=tickets.csv,{QUICK},training.learning_rate=1e30"
    code, output = finish(
        start("kedro", "run", "--pipeline=tensorgcn", "--params", parameters, folder=project)
    )
    assert code == 1
    assert output.splitlines()[-1].startswith("Error: The loss is not finite")
    assert "Traceback" not in output
    assert output.count("not finite") == 1
    run = mlflow_runs(project)[1][0]
    assert run.info.status == "FAILED"
    assert "not finite" in run.data.tags["error"]


@pytest.mark.parametrize(
    ("system", "said", "message"),
    [
        ("win32", "DefaultCPUAllocator: not enough memory: you tried", "ran out of memory"),
        ("win32", "I/O error: Disk full. (os error 112)", "The disk is full"),
        ("linux", "I/O error: No space left on device (os error 28)", "The disk is full"),
        ("linux", "I/O error: Host is down (os error 112)", "^I/O error"),
    ],
)
def test_a_full_disk_or_memory_is_known_in_each_systems_words(monkeypatch, system, said, message):
    monkeypatch.setattr("graphtext.platform.failures.sys", SimpleNamespace(platform=system))
    with pytest.raises((Failure, RuntimeError), match=message), one_message():
        raise RuntimeError(said)
