"""Routing and scope as users meet them: the command, Python and the served model."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import QUICK, graphtext, tickets

from graphtext import GraphTextClassifier, GraphtextError, load
from graphtext.classifier.folder import save
from graphtext.core.nested import flatten
from graphtext.platform.config.loader import parse_params

FOREIGN = ["Who won the football match in Madrid?", "Give me a recipe for the apple pie"]
TEXTS = [*tickets(60, seed=7)["text"], *FOREIGN, "zzz qqq", ""]


def fitted(texts, labels, **given):
    params = dict(flatten(parse_params(f"{QUICK},split.validation_fraction=0.28")))
    return GraphTextClassifier(model="linear", params=params).fit(texts, labels, **given)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("abstention") / "model", tickets()
    fitted(rows["text"], rows["label"]).save(folder)
    return folder


def read(name):
    return pd.read_csv(name, keep_default_na=False, encoding="utf-8-sig")


def test_a_foreign_text_is_marked_and_on_request_withheld(saved):
    model = load(saved)
    marked, rejected = model.predict_table(TEXTS), model.predict_table(TEXTS, reject_unknown=True)
    assert marked["predicted_label"].tolist() == model.predict(TEXTS)
    assert "best_guess" not in marked
    notes = marked["prediction_note"].tolist()
    assert notes[60:] == ["out of scope", "out of scope", "no known word", "empty text"]
    assert notes[:60].count("") >= 52

    withheld = rejected["predicted_label"] == ""
    assert withheld.equals(marked["in_scope"] < 0.5)
    assert withheld.equals(rejected["prediction_note"].str.contains("out of scope"))
    assert (rejected["predicted_label"] + rejected["best_guess"]).tolist() == model.predict(TEXTS)
    assert list(model.predict_table([], reject_unknown=True)) == list(rejected)


REWORDED = [
    "my parcel is late",
    "The courier lost my parcel",
    "My invoice is wrong, I want a refund",
]


@pytest.mark.parametrize("count", [18, 60])
def test_a_few_texts_from_a_template_do_not_put_plain_wordings_out_of_scope(count):
    rows = tickets(count)
    table = fitted(rows["text"], rows["label"]).predict_table([*REWORDED, *FOREIGN])
    assert table["prediction_note"].tolist()[:3] == ["", "", ""]
    assert table["in_scope"][:3].min() > table["in_scope"][3:].max()


def test_the_command_routes_and_says_how_many(saved):
    pd.DataFrame({"id": range(len(TEXTS)), "text": TEXTS}).to_csv("new.csv", index=False)
    said = graphtext("predict", saved, "new.csv", "-o", "a.csv", "--precision", 0.8).output
    model, table = load(saved), read("a.csv")
    route, answered = model.route(0.8), table["predicted_label"] != ""
    assert route.promised
    assert route.rows == 42
    assert str(route) in " ".join(said.split())
    assert f"Answered {answered.sum()} of them" in said
    sure = model.predict_proba(TEXTS).max(axis=1) >= route.threshold
    assert answered.tolist() == [*sure[:-2], False, False]
    assert (table["best_guess"] != "").equals(~answered)

    said = graphtext("predict", saved, "new.csv", "--precision", 0.99).output
    assert " ".join(said.split()).count("too few labels to promise 99% precision") == 1


def test_a_precision_that_the_held_out_rows_miss_is_refused_and_writes_nothing(saved):
    model = load(saved)
    half_right = np.arange(len(model.abstention.right)) % 2 == 0
    save(replace(model, abstention=replace(model.abstention, right=half_right)), "poor")
    tickets(3).to_csv("new.csv", index=False)
    asked = ("predict", "poor", "new.csv", "-o", "a.csv", "--precision", 0.99)
    assert graphtext(*asked, succeeds=False).output.count("cannot reach 99% precision") == 1
    assert not Path("a.csv").exists()


def test_a_saved_model_judges_as_it_did(saved):
    model = load(saved)
    save(model, "again")
    asked = {"top_k": 2, "precision": 0.8, "reject_unknown": True}
    assert load("again").predict_table(TEXTS, **asked).equals(model.predict_table(TEXTS, **asked))
    Path("again/abstention.safetensors").unlink()
    with pytest.raises(GraphtextError, match="damaged"):
        load("again")


@pytest.mark.parametrize("option", [("--precision", 0.9), ("--reject-unknown",)])
def test_a_released_model_says_what_it_cannot_do_and_spoils_nothing(option):
    shutil.copytree(Path(__file__).parents[1] / "fixtures" / "model-v2-tuned", "old")
    tickets(3).to_csv("new.csv", index=False)
    graphtext("predict", "old", "new.csv", "-o", "a.csv")
    before = read("a.csv")
    assert list(before)[-3:] == ["predicted_label", "confidence", "prediction_note"]
    result = graphtext("predict", "old", "new.csv", "-o", "a.csv", *option, succeeds=False)
    assert "Train it again" in result.output
    assert read("a.csv").equals(before)


def test_a_model_of_a_handful_of_rows_says_that_it_has_no_scope(saved):
    model = load(saved)
    model = replace(model, abstention=replace(model.abstention, scope=None))
    with pytest.raises(GraphtextError, match="Label more rows"):
        model.predict_table(TEXTS, reject_unknown=True)


def test_a_served_model_takes_the_same_options(saved):
    import mlflow.pyfunc
    from fastapi.testclient import TestClient
    from mlflow import MlflowException

    from graphtext.platform.serving import export_model
    from graphtext.shipping.server import create_app

    model, rows = load(saved), pd.DataFrame({"text": TEXTS})
    with export_model(saved) as folder:
        served = mlflow.pyfunc.load_model(folder)
        assert served.predict(rows).equals(model.predict_table(TEXTS))
        asked = {"top_k": 2, "precision": 0.8, "reject_unknown": True}
        route = {"expected_coverage": model.route(0.8).coverage, "precision_promised": True}
        expected = model.predict_table(TEXTS, **asked).assign(**route)
        assert served.predict(rows, asked).equals(expected)
        for bad in ({"precision": 95.0}, {"top_k": 0}):
            with pytest.raises(MlflowException) as refused:
                served.predict(rows, bad)
            assert refused.value.get_http_status_code() == 400
    post = TestClient(create_app(model)).post
    answers = post("/predict", json={"texts": TEXTS, **asked}).json()["predictions"]
    assert answers == expected.to_dict("records")
    assert post("/predict", json={"texts": TEXTS, "precision": 95}).status_code == 422


def test_a_blend_judges_by_its_encoder_and_learns_from_examples(project, encoder):
    known = tickets(180)
    known[known["label"] != "login"].to_csv("two.csv", index=False)
    logins = known["text"][known["label"] == "login"].tolist()
    pd.DataFrame({"id": range(30), "Text": logins[:30]}).to_csv("other.csv", sep=";", index=False)
    options = ("--model", "blend", "--encoder", encoder, "--params", f"{QUICK},blend.weight=0")
    margins = []
    for examples in ((), ("--out-of-scope", "other.csv")):
        graphtext("train", "--model=tensorgcn", "two.csv", "-o", "model", *options, *examples)
        model = load("model")
        ours = model.predict_table(tickets(90, seed=9).query("label != 'login'")["text"])
        assert (ours["in_scope"] >= 0.5).mean() > 0.85
        assert set(model.predict_table(FOREIGN)["prediction_note"]) == {"out of scope"}
        margins.append(model.predict_table(logins[30:])["in_scope"].mean())
    assert (model.abstention.scope.examples, model.abstention.scope.words) == (30, None)
    assert model.route(0.8).rows == 10 + 24  # for validation, and the test rows of the refit
    assert margins[1] < margins[0] / 2


def test_the_estimator_takes_examples(saved):
    rows, new = tickets(), ["Please check my invoice prize today."]
    spam = [f"Please check my {word} prize today." for word in ("big", "cash", "new", "top")]
    estimator = fitted(rows["text"], rows["label"], out_of_scope=spam)
    assert estimator.predict_table(new, reject_unknown=True)["best_guess"][0] == "billing"
    assert (estimator.predict_proba(TEXTS) == load(saved).predict_proba(TEXTS)).all()
    with pytest.raises(GraphtextError, match="hold no text"):
        fitted(rows["text"], rows["label"], out_of_scope=[" "])


def test_with_few_labels_every_one_counts_as_held_out(encoder):
    rows = tickets(90)
    estimator = GraphTextClassifier(model="blend", encoder=encoder)
    model = estimator.fit(rows["text"], rows["label"].where(rows.index < 30)).model_
    assert model.route(0.8).rows == model.abstention.scope.rows == 30
    in_scope = model.predict_table(TEXTS)["in_scope"]
    assert in_scope[60:].max() < in_scope[:60].min()
    assert (in_scope[:60] >= 0.5).mean() > 0.85


def test_several_labels_are_routed_as_one_decision():
    one, other = tickets(120), tickets(121, seed=3)[1:].reset_index(drop=True)
    texts = [*one["text"], *(one["text"] + " " + other["text"])]
    labels = [*zip(one["label"], strict=True), *zip(one["label"], other["label"], strict=True)]
    model = fitted(texts, list(map(list, labels))).model_
    assert model.route(0.8).promised
    table = model.predict_table([texts[120], *FOREIGN], reject_unknown=True)
    assert set(table["predicted_label"][0].split("|")) == set(labels[120])
    assert table["prediction_note"].tolist() == ["", "out of scope", "out of scope"]
