"""The labelling commands, as docs/labelling.md gives them, and their Python forms."""

import inspect
import json
import re
import shlex
import textwrap
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
import yaml
from scipy.stats import binomtest
from sklearn.metrics import f1_score
from sklearn.preprocessing import MultiLabelBinarizer
from support import QUICK, ROOT, graphtext, tickets

import graphtext as package
from graphtext import GraphtextError
from graphtext.classifier.folder import save
from graphtext.corpus.output.writing import write_rows
from graphtext.labelling.comparison import Comparison
from graphtext.models.tasks import MULTI_LABEL
from graphtext.platform.config.loader import parse_params
from graphtext.reports.evaluation import evaluate_file, evaluate_model

GUIDE = (ROOT / "docs" / "labelling.md").read_text("utf-8")
SAVED = ROOT / "tests" / "fixtures" / "model-v2-tuned"
OFFLINE = ("--encoder", "none")


def sheet(name):
    return pd.read_csv(name, keep_default_na=False)


def test_the_guide_and_the_docstrings_examples(project, encoder):
    settings = parse_params(f"{QUICK},blend.encoder={encoder}")
    Path("conf/local/parameters.yml").write_text(yaml.safe_dump(settings))
    truth = tickets(460).rename(columns={"text": "Body"}).rename_axis("Id").reset_index()
    truth[:400].drop(columns="label").to_csv("tickets.csv", index=False)
    truth[400:].to_csv("checked.csv", index=False)
    truth[400:].drop(columns="label").to_csv("new.csv", index=False)

    outputs = {}
    for line in re.findall(r"^graphtext (.*)", GUIDE, re.M):
        command, *_, out = arguments = shlex.split(line)
        outputs[out] = graphtext(*arguments).output
        if command == "suggest":
            rows = sheet(out)
            assert set(rows["label"]) == {""}
            assert list(rows["row"] - 2) == list(rows["Id"])
            rows["label"] = list(truth["label"][rows["Id"]])
            if out == "round1.csv":
                rows.loc[0, "label"] = min({"billing", "login"} - {rows["label"][0]})
            rows.to_csv(out, index=False)
        if command == "audit":
            rows = sheet(out)
            assert rows["Id"][0] == sheet("round1.csv")["Id"][0]
            assert rows["suggested_label"][0] == truth["label"][rows["Id"][0]]
            rows.loc[0, "label"] = rows["suggested_label"][0]
            rows.to_csv(out, index=False)

    first, second = sheet("round1.csv"), sheet("round2.csv")
    assert set(first["Id"]).isdisjoint(second["Id"])
    assert (second["suggested_label"] == second["label"]).mean() > 0.8
    assert all("400 texts already embedded" in outputs[out] for out in ("round2.csv", "first"))
    assert f"Took {len(first) + len(second)} labels from doubts.csv" in outputs["second"]
    assert "on 60 documents" in outputs["differences.csv"]
    assert list(sheet("differences.csv").columns[:4]) == ["row", "Id", "Body", "label"]
    routed = sheet("routed.csv")["predicted_label"]
    assert (routed == truth["label"][400:].to_numpy())[routed != ""].mean() > 0.9

    names = {}
    exec(re.search(r"```python\n(.*?)```", GUIDE, re.S)[1], names)
    labels = names["labelled"]["label"].dropna()
    assert labels.to_dict() == truth["label"][[*first["Id"], *second["Id"]]].to_dict()
    assert list(names["batch"].index) == list(names["batch"]["Id"])

    documented = (package.audit, package.add_labels, package.compare, Comparison, package.suggest)
    for item in (evaluate_file, evaluate_model, *documented):
        example = re.search(r"```python\n(.*?) *```", inspect.getdoc(item), re.S)[1]
        exec(textwrap.dedent(example), {"graphtext": package})


@pytest.mark.parametrize("name", ["next.csv", "next.xlsx"])
def test_a_sheet_is_replaced_only_until_it_holds_work(name):
    table = tickets(40)
    table.loc[6:, "label"] = ""
    table.loc[7, "text"] = "=1+1 is my invoice"
    table.to_csv("t.csv", index=False)
    for _ in range(2):
        graphtext("suggest", "t.csv", "-n", 40, "-o", name, *OFFLINE)
    unfilled = graphtext("audit", "t.csv", "--labels", name, *OFFLINE)
    assert f"{name} has no label filled in" in unfilled.stderr
    assert len(unfilled.stdout.splitlines()) == 1 + 6

    rows = package.suggest("t.csv", 40, encoder="none")
    rows.loc[0, "label"] = "billing"
    write_rows(rows, Path(name))
    before = Path(name).read_bytes()
    for out, message in ((name, "may hold your work"), ("t.csv", "replace the input")):
        assert message in graphtext("suggest", "t.csv", "-o", out, *OFFLINE, succeeds=False).output
    assert Path(name).read_bytes() == before


def test_with_no_network_spelling_stands_in_unless_an_encoder_was_named(
    monkeypatch, warnings_shown
):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(Path("empty").resolve()))
    table = tickets(60)
    table.loc[7, "label"] = "login"
    assert package.audit(table).index[0] == 7
    assert "by their spelling" in warnings_shown[-1]
    with pytest.raises(GraphtextError, match="cannot be loaded"):
        package.audit(table, encoder="no/such-encoder")


def test_a_frame_keeps_its_index_and_its_types():
    table = tickets(30).assign(day=pd.date_range("2020", periods=30), row=1.5)
    table["label"] = pd.factorize(table["label"])[0]
    table = table.set_axis(pd.Index([f"k{n}" for n in range(30)], name="key"))
    given = table.assign(label=table["label"].where(table.index < "k2"))
    batch = package.suggest(given, 4, encoder="none")
    assert list(batch.columns[:5]) == ["row", "text", "label", "day", "input_row"]
    assert batch["label"].isna().all()
    pd.testing.assert_series_equal(batch["day"], table["day"][batch.index])

    batch["label"] = table["label"]
    filled = package.add_labels(given, batch)
    expected = given.assign(label=given["label"].fillna(batch["label"]))
    pd.testing.assert_frame_equal(filled.drop(columns="chosen_by"), expected, check_freq=False)


def test_a_list_of_texts_gains_labels_and_loses_no_row():
    texts = ["My parcel is late", None, "I was charged twice", "I cannot log in"]
    filled = package.add_labels(texts, pd.DataFrame({"row": [3], "label": ["billing"]}))
    assert list(filled["text"].fillna("")) == [text or "" for text in texts]
    assert filled["label"].dropna().to_dict() == {2: "billing"}


@pytest.mark.parametrize(
    ("options", "message"), [({"n": 0}, "whole number"), ({"encodr": "x"}, "mean 'encoder'")]
)
def test_bad_options_are_explained(options, message):
    with pytest.raises(GraphtextError, match=message):
        package.suggest(["one text", "another"], **options)


def test_compare_counts_what_each_model_predicts():
    checked, model = tickets(60, seed=1).assign(id=range(60)), package.load(SAVED)
    save(replace(model, labels=["LOGIN", "DELIVERY", "BILLING"]), Path("a"))
    save(model, Path("b"))
    checked.to_csv("checked.csv", index=False)
    result = graphtext("compare", "a", "b", "checked.csv", "--json", "-o", "rows.csv")

    a, b = (pd.Series(package.load(name).predict(checked["text"])).str.lower() for name in "ab")
    wins, losses = (((x == checked["label"]) & (a != b)).sum() for x in (b, a))
    summary = json.loads(result.stdout)
    assert (summary["only_b_right"], summary["only_a_right"]) == (wins, losses)
    assert summary["p_value"] == pytest.approx(binomtest(wins, wins + losses).pvalue)
    assert list(sheet("rows.csv")["id"]) == list(checked["id"][a != b])
    assert [name.lower() for name in summary["per_class"]][2:] == ["delivery"]
    assert "B leads by" in str(package.compare("a", "b", checked))
    assert "They tie" in graphtext("compare", "b", "b", "checked.csv").output
    with pytest.raises(GraphtextError, match="Neither model knows"):
        package.compare("a", "b", checked.assign(label=["web", "mail"] * 30))
    refusal = graphtext("compare", "a", "b", "checked.csv", "-o", "a/model.json", succeeds=False)
    assert "belongs to the model" in refusal.output


def test_compare_takes_several_labels():
    single, checked = package.load(SAVED), tickets(40, seed=1)
    good = replace(single, task_settings=MULTI_LABEL.settings(single.labels))
    bad = replace(good, labels=single.labels[::-1])
    sets = checked.assign(label=[[label] for label in checked["label"]])
    sets.at[0, "label"] = ["billing", "login"]
    found, binarizer = package.compare(bad, good, sets), MultiLabelBinarizer(classes=single.labels)
    truth = binarizer.fit_transform(sets["label"])
    a, b = (binarizer.transform(model.predict(sets["text"])) for model in (bad, good))
    margin = f1_score(truth, b, average="micro") - f1_score(truth, a, average="micro")
    assert found.summary["difference"] == pytest.approx(margin)
    assert found.summary["p_value"] < 0.01
    assert list(found.rows.index) == list(sets.index[(a != b).any(axis=1)])
    with pytest.raises(GraphtextError, match="cannot be compared"):
        package.compare(single, good, sets)
