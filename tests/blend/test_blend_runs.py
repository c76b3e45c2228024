"""The blend end to end, with a real, small encoder."""

import json
import shutil
from pathlib import Path

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest
from support import QUICK, graphtext, mlflow_runs, stages, tickets

from graphtext import GraphTextClassifier, GraphtextError, load
from graphtext.platform.config.loader import ConfigLoader, parse_params


def test_from_a_table_to_every_command(project, encoder, browser):
    test = tickets(30, seed=3)
    test.loc[0, "text"], test.loc[1, "text"] = "", "the zebra courier " * 200
    test.to_csv("test.csv", index=False)
    command = ("train", "tickets.csv", "--test", "test.csv", "--params", f"{QUICK},seeds=2")
    graphtext(*command, "-o", "alone", "--model", "linear")
    mine = shutil.copytree(encoder, "mine")
    output = graphtext(*command, "-o", "out", "--model", "blend", "--encoder", mine).output
    assert {"train", "pack_tensor"} <= stages(output)[1]
    metrics, alone = (json.loads(Path(f, "metrics.json").read_bytes()) for f in ("out", "alone"))
    assert (metrics["model"], metrics["accuracy"] > 0.85) == ("blend", True)
    assert metrics["classifiers"]["graph"]["accuracy"] == pytest.approx(alone["accuracy"])
    assert metrics["classifiers"]["encoder"]["accuracy"] > 0.8
    page = browser.new_page()
    page.goto((project / "out/report.html").as_uri())
    assert "encoder weight" in page.locator("#facts").inner_text()

    shutil.rmtree(mine)
    shutil.move("out", "moved")
    scored = pd.read_csv("moved/predictions.csv", keep_default_na=False)
    graphtext("predict", "moved", "test.csv", "-o", "labelled.csv")
    again = pd.read_csv("labelled.csv")
    assert again["predicted_label"].tolist() == scored["predicted_label"].tolist()
    np.testing.assert_allclose(again["confidence"], scored["confidence"], atol=2e-4)
    evaluated = json.loads(graphtext("evaluate", "moved", "test.csv", "--json").stdout)
    assert evaluated["accuracy"] == metrics["seeds"][0]["accuracy"]
    why = json.loads(graphtext("explain", "moved", "so " * 300 + "my parcel", "--json").stdout)
    assert next(iter(why["words"])) == "parcel"  # though the encoder never gets that far

    client, runs = mlflow_runs(project)
    (run,) = (r for r in runs if "seconds.embed_texts" in r.data.metrics)
    assert run.data.metrics["chosen.encoder_weight"] == metrics["seeds"][0]["encoder_weight"]
    assert (run.data.params["blend.encoder"], "eta" in run.data.params) == ("mine", False)
    logged = client.get_logged_model(
        client.get_run(run.info.run_id).outputs.model_outputs[0].model_id
    )
    served = mlflow.pyfunc.load_model(logged.artifact_location).predict(test[["text"]])
    np.testing.assert_allclose(served["confidence"], scored["confidence"], atol=2e-4)

    graphtext("train", "--model=linear", "tickets.csv", "-o", "moved", "--params", QUICK)
    assert not {"encoder", "head.json"} & {file.name for file in Path("moved").iterdir()}


def test_after_the_score_both_halves_learn_from_every_row(project, encoder):
    flags = ("--model", "blend", "--encoder", encoder, "--params", f"{QUICK},blend.weight=0.3")
    graphtext("train", "tickets.csv", "-o", "out", *flags)
    model = load("out")
    assert (len(model.head.landmarks), model.about["labelled"]) == (150, 150)
    assert model.encoder_weight == 0.3


def test_the_estimator_labels_words_that_it_never_saw(encoder):
    rows, settings = tickets(60), {"tuning.trials": 0, "tensor.vector_weight": 0}
    model = GraphTextClassifier(
        model="blend", encoder=encoder, graphs="sequential", params=settings
    )
    model.fit(rows["text"], rows["label"]).save("saved")
    texts = ["invoices payments refunds", "parcels couriers shipments", "passwords usernames"]
    assert model.predict(texts).tolist() == load("saved").predict(texts) == list(model.classes_)
    assert model.model_.notes([*texts[:1], ""]) == ["", "empty text"]
    assert model.model_.predict([]) == []


def test_the_encoder_follows_the_language_and_bad_settings_are_explained(project):
    def blend(text):
        return ConfigLoader("conf", None, parse_params(text)).parameters.blend

    assert blend("recipe=paper").encoder.endswith("all-mpnet-base-v2")
    assert "multilingual" in blend("language=de").encoder
    assert blend("language=de,encoder=mine").encoder == "mine"
    for weight in (2, "half"):
        with pytest.raises(GraphtextError, match=f"blend.weight={weight}.* from 0 to 1, or auto"):
            blend(f"blend.weight={weight}")
