"""A run says which TensorGCN it trained."""

import json

import pytest
from support import mlflow_runs

from graphtext.platform.config.loader import ConfigLoader, parse_params
from graphtext.platform.project import packaged_conf
from graphtext.tensorgcn.departures import departures

PAPER = "recipe=paper,parser=corenlp,vectors=glove.6B.300d.txt"


def departures_of(given):
    return departures(ConfigLoader(packaged_conf(), "base", parse_params(given)).parameters)


def test_the_papers_own_settings_have_none():
    assert departures_of(PAPER) == []


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ("parser=spacy", "spacy parses"),
        ("model.hidden=64", "width 64"),
        ("graphs=sequential+semantic", "graphs sequential+semantic"),
        ("semantic.weighting=ppmi,syntactic.weighting=ppmi", "ppmi edge weights"),
        ("tensor.pair_weight=1", "word pairs as inputs"),
        ("training.refit=true", "a refit with the validation rows"),
        ("training.patience=50,model.dropout=0.8", "its own dropout and stopping"),
    ],
)
def test_each_change_is_named_alone(change, named):
    assert departures_of(f"{PAPER},{change}") == [named]


@pytest.mark.parametrize("corpus", ["mr", "r8", "r52", "ohsumed", "20ng"])
def test_reproduced_has_no_input_that_the_paper_lacks(corpus):
    assert not [d for d in departures_of(f"recipe=reproduced,corpus={corpus}") if "input" in d]


def test_the_console_the_report_and_mlflow_give_the_same_line(trained):
    (line,) = (line for line in trained.output.splitlines() if "recipe tuned" in line)
    assert "word pairs as inputs" in line
    assert line in (trained.model / "report.html").read_text("utf-8")
    assert mlflow_runs(trained.root)[1][-1].data.tags["recipe"] == line


def test_the_default_parses_every_document_and_trains_by_epochs(trained):
    metrics = json.loads((trained.model / "metrics.json").read_bytes())
    assert metrics["parsing"].keys() == {"parser", "documents", "failed", "dependencies"}
    assert metrics["parsing"]["documents"] == sum(metrics["documents"].values())
    assert "penalty" not in metrics["seeds"][0]
