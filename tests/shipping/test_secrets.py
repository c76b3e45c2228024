"""What leaves the machine: every file of a wheel, and all that an MLflow server is sent."""

import json
from pathlib import Path
from zipfile import ZipFile

import pandas as pd
import pytest
from flaky_server import flaky_server
from support import QUICK, ROOT, graphtext, tickets

from graphtext import load
from graphtext.models.familiarity import word_hash

SECRETS = ("zorblatt", "qxzplm", "wibblefoot", "jdoe77", "flimflarn", "snorkwood", "otherjane")
MISTAKE = "The courier lost my parcel and the driver was late"
BRIEF = "finetuning.epochs=1,finetuning.fewest_steps=0"


def write_tickets(labelled):
    rows = tickets(75)
    rows.loc[labelled:, "label"] = ""
    private = [
        *[("My password is zorblatt and it is locked", "login")] * 12,
        ("The parcel QXZPLM is late, tell @wibblefoot or jdoe77@example.org", "delivery"),
        *((f"Please refund the flimflarn invoice (ticket 12345{n})", "billing") for n in range(3)),
        ("Is my snorkwood account blocked?", ""),
        (MISTAKE, "billing"),
    ]
    rows = pd.concat([rows, pd.DataFrame(private, columns=rows.columns)])
    rows.assign(contact="otherjane@example.org").to_csv("tickets.csv", index=False)


@pytest.fixture
def served(project, tmp_path, monkeypatch):
    """A function that returns all that the server has stored, as lower-case bytes."""
    database, artifacts = project / "data/mlflow/mlflow.db", tmp_path / "served"
    with flaky_server(database, artifacts, monkeypatch) as server:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", server.address)
        yield lambda: {
            file: file.read_bytes().lower()
            for file in (*database.parent.glob("mlflow.db*"), *artifacts.rglob("*"))
            if file.is_file()
        }


def train(model, parameters, *options):
    columns = ("--text", "text", "--label", "label")
    command = ("train", "tickets.csv", *columns, "-o", "out", "--model", model, *options)
    graphtext(*command, "--params", parameters)


def found_in(files, words):
    return [
        (str(name), word) for name, held in files.items() for word in words if word.encode() in held
    ]


@pytest.mark.parametrize(
    ("model", "parameters", "labelled"),
    [
        ("linear", QUICK, 75),
        ("tensorgcn", f"{QUICK},recipe=paper,transductive=true,tokens.cleaning=paper", 75),
        ("blend", "blend.precision=float32", 15),
        ("contexting", BRIEF, 75),
    ],
)
def test_no_secret_is_in_the_wheel_and_no_text_on_the_server(
    model, parameters, labelled, served, request
):
    write_tickets(labelled)
    has_encoder = model in ("blend", "contexting")
    options = ("--encoder", request.getfixturevalue("encoder")) if has_encoder else ()
    train(model, parameters, *options)
    said = graphtext("export", "out").output
    with ZipFile(next(Path("dist").iterdir())) as wheel:
        shipped = {name: wheel.read(name).lower() for name in wheel.namelist()}
    sent = served()

    assert any(file.name == "model.json" for file in sent)
    assert found_in(shipped | sent, [*SECRETS, MISTAKE.lower()]) == []
    assert not [name for name in shipped | sent if "trained_on" in str(name)]
    folder = {file: file.read_bytes() for file in Path("out").rglob("*") if file.is_file()}
    assert found_in(folder, ["otherjane"]) == []
    scope = load("out").abstention.scope
    assert not (scope and scope.words and {*map(word_hash, SECRETS)} & {*scope.words.hashes})

    held = [line.removeprefix("  ") for line in said.splitlines() if line.startswith("  - ")]
    assert set(held) < set(Path("out/README.md").read_text("utf-8").splitlines())
    assert "comes from several texts" in held[0] + held[1]
    assert ("The embeddings of" in said) == (model == "blend")
    if model != "contexting":
        assert f"- {len(json.loads(Path('out/vocabulary.json').read_bytes()))} words" in held[0]


def test_a_server_gets_the_report_and_a_model_its_rare_words_if_asked(served, monkeypatch):
    monkeypatch.setenv("GRAPHTEXT_MLFLOW_TEXTS", "1")
    write_tickets(75)
    train("linear", f"{QUICK},tokens.min_count=1")
    assert "report.html" in {file.name for file in served()}
    assert found_in(served(), ["zorblatt"])
    assert "may include a password" in Path("out/README.md").read_text("utf-8")


def test_export_says_that_an_old_model_may_hold_secrets():
    said = graphtext("export", ROOT / "tests/fixtures/model-v2-tuned").output
    assert "may include a password" in said
