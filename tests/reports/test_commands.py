"""The commands in a report run when they are pasted."""

import html
import json
import re
import shlex
from pathlib import Path

import pandas as pd
from support import graphtext, mlflow_runs, tickets

from graphtext.corpus.table import ReadOptions
from graphtext.reports.commands import Invocation, with_arguments


def commands_in(page):
    return [html.unescape(found) for found in re.findall("<code[^>]*>(.*?graphtext .*?)</", page)]


def completed(command, *run):
    page = with_arguments(f"<code>graphtext {command}</code>".encode(), Invocation(*run))
    return commands_in(page.decode())[0]


def test_a_command_gets_the_flags_that_it_has_and_an_output_that_is_free():
    Path("-a.csv").touch()
    Path("answers.csv").touch()
    read = ReadOptions(("<b>", "$x"), "Queue", header=False, label_files=("l.csv",), classes="c")
    run = "my model", "-a.csv", read, {"balanced": True, "test": None}
    text, labels = "--text '<b>' --text '$x'", "--label Queue --no-header"
    assert completed("predict --precision 0.9", *run) == (
        f"graphtext predict 'my model' ./-a.csv {text} --no-header --precision 0.9 "
        "-o answers.new.csv"
    )
    assert completed("audit", *run) == (
        f"graphtext audit ./-a.csv {text} {labels} --labels l.csv -o audit.csv"
    )
    assert "--classes c --balanced --labels l.csv --model b " in completed("train --model b", *run)


def test_a_command_shows_no_password_and_no_home_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path / "ann"))
    monkeypatch.chdir(Path(tmp_path.anchor, "usr"))
    run = str(tmp_path / "ann" / "a b"), "s3://ann:secret@bucket/a.csv?key=1", ReadOptions()
    assert completed("predict", *run).startswith("graphtext predict ~/'a b' s3://bucket/a.csv -o")


def test_a_test_file_with_training_rows_and_the_commands_of_its_report(project):
    rows = tickets(400).rename(columns={"text": "What's up", "label": "Queue"})
    train, test = rows[:200].copy(), rows[200:].copy()
    train.loc[150:, "Queue"] = None
    train.loc[30, "Queue"] = "login"
    test.loc[:279, "What's up"] = [f"Please look into case {'x' * n}" for n in range(1, 81)]
    copies = train[:150:3].assign(**{"What's up": lambda rows: "RE: " + rows["What's up"]})
    train.to_csv("my tickets.csv", index=False)
    pd.concat([test, copies]).to_csv("test.csv", index=False)
    flags = "--text", "What's up", "--test=test.csv", "--model=linear", "--params=vectors=null"
    output = graphtext("train", "my tickets.csv", *flags, "-o", "a model").output

    metrics = json.loads(Path("a model/metrics.json").read_bytes())
    predictions = pd.read_csv("a model/predictions.csv")
    assert set(predictions["split"][predictions["text"].str.startswith("RE: ")]) == {"seen"}
    unseen = predictions[predictions["split"] == "test"]
    accuracy = (unseen["label"] == unseen["predicted_label"]).mean()
    assert metrics["accuracy"] == accuracy < metrics["trained_on"]["all_rows_accuracy"]
    assert round(metrics["baseline"]["accuracy"] * len(unseen), 6).is_integer()
    assert f"Accuracy {accuracy:.2%}" in output
    assert f"accuracy {accuracy:.2%}" in Path("a model/README.md").read_text()
    assert mlflow_runs(project)[1][0].data.metrics["accuracy"] == accuracy
    page = Path("a model/report.html").read_text()
    assert f"of {len(unseen)} test rows ({accuracy:.1%})" in page

    commands = {shlex.split(line)[1]: shlex.split(line)[1:] for line in commands_in(page)}
    assert commands.keys() >= {"predict", "audit", "train"}
    quick = {"train": ["--model=linear", "--params=vectors=null"], "suggest": ["--encoder=none"]}
    for name, arguments in commands.items():
        graphtext(*arguments, *quick.get(name, ()))
        assert Path(arguments[-1]).exists()
