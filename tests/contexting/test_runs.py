"""ConTextING end to end, with a real, small encoder."""

import json
import os
import shutil
import signal
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.numpy import load_file
from support import CHINESE, finish, graphtext, mlflow_runs, stages, start, tickets

from graphtext import GraphTextClassifier, GraphtextError, load
from graphtext.contexting.model import ConTextING

ROWS = tickets(66)
BRIEF = {"finetuning.epochs": 3, "finetuning.fewest_steps": 0, "finetuning.batch_size": 8}
PARAMS = ",".join(f"{name}={value}" for name, value in BRIEF.items())
# After only two layers, [CLS] knows little of its text.
SLOW_STARTER = {"finetuning.learning_rate": 5e-4, "finetuning.epochs": 6, "finetuning.patience": 6}

LAYER = """
import torch

class Scaled(torch.nn.Module):
    def __init__(self, width):
        super().__init__()
        self.scale = torch.nn.Parameter(torch.ones(width))

    def forward(self, h, edge_index, edge_weight):
        return h * self.scale
"""


class Refusing(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_error(403)

    do_GET = do_HEAD


def fit(encoder, **changes):
    estimator = GraphTextClassifier(model="contexting", encoder=encoder, params=BRIEF | changes)
    return estimator.fit(ROWS["text"][:54], ROWS["label"][:54])


def train(encoder, parameters=PARAMS, out="out"):
    model = ("--model", "contexting", "--encoder", encoder)
    return ("train", "tickets.csv", *model, "--out", out, "--params", parameters)


def test_from_a_table_to_every_command(project, encoder, browser):
    rows = tickets(100)
    rows.loc[0, "text"], rows.loc[1, "text"] = "", "my parcel is late " * 30
    rows.to_csv("tickets.csv", index=False)
    settings = f"{PARAMS},subwords.longest=32,eta=auto,seeds=2,finetuning.batch_size=71"
    settings += ",finetuning.fewest_steps=24"  # the graph's classifier starts from zero
    output = graphtext(*train(shutil.copytree(encoder, "mine"), settings)).output
    assert "1 document had over 32 tokens" in output
    metrics = json.loads(Path("out/metrics.json").read_bytes())
    assert metrics["documents"]["train"] == 72  # so the last batch holds one document
    assert (metrics["model"], metrics["setting"]) == ("contexting", "inductive")
    assert metrics["accuracy"] > 0.8
    assert list(metrics["classifiers"]) == ["encoder", "graph"]

    client, runs = mlflow_runs(project)
    logged = runs[-1].data.metrics
    assert {"accuracy", "baseline.accuracy", "validation_loss", "chosen.eta"} <= logged.keys()
    plots = [file.path for file in client.list_artifacts(runs[-1].info.run_id, "plots")]
    assert "plots/feature_map.svg" in plots
    page = browser.new_page()
    page.goto((project / "out/report.html").as_uri())
    assert page.get_by_alt_text("t-SNE").evaluate("image => image.naturalWidth") > 0

    computed, reused = stages(
        graphtext(*train("mine", f"{settings},eta=0.3,seeds=1", "other")).output
    )
    assert {"tokenize_subwords", "build_document_graphs"} <= reused
    assert "fine_tune" in computed

    shutil.rmtree("mine")
    shutil.move("out", "moved")
    scored = pd.read_csv("moved/predictions.csv", keep_default_na=False)
    again = load("moved").predict_table(scored["text"])
    assert again["predicted_label"].tolist() == scored["predicted_label"].tolist()
    np.testing.assert_allclose(again["confidence"], scored["confidence"], atol=2e-4)
    graphtext("predict", "moved", "tickets.csv", "-o", "labelled.csv")
    labelled = pd.read_csv("labelled.csv")
    assert (labelled["prediction_note"][0], len(labelled)) == ("empty text", 100)
    assert "Accuracy" in graphtext("evaluate", "moved", "tickets.csv").stdout
    why = load("moved").explain("Well, the parcel")
    assert (why.label, next(iter(why.words))) == ("delivery", "parcel")
    assert "without that word" in graphtext("explain", "moved", "the parcel").stdout

    from mlflow.pyfunc import load_model

    served = load_model(
        client.get_logged_model(runs[-1].outputs.model_outputs[0].model_id).artifact_location
    )
    assert served.predict(scored[["text"]])["predicted_label"].equals(again["predicted_label"])


@pytest.mark.parametrize(
    "changes",
    [
        {"contexting.variant": "concat", "contexting.layer": "gat"},
        {"contexting.variant": "graph_only", "contexting.layer": "sage", "subwords.units": "word"},
        {"contexting.variant": "frozen_tuned", "contexting.layer": "gcn"},
        {"contexting.variant": "encoder_only", "subwords.clean": True} | SLOW_STARTER,
    ],
    ids=str,
)
def test_variants_learn(encoder, changes):
    assert fit(encoder, **changes).score(ROWS["text"][54:], ROWS["label"][54:]) > 0.8


def test_chinese_gets_the_multilingual_encoder(hub):
    settings = BRIEF | {"contexting.variant": "frozen", "subwords.clean": True}
    estimator = GraphTextClassifier(model="contexting", language="zh", params=settings)
    model = estimator.fit(CHINESE["text"], CHINESE["label"]).model_
    assert "multilingual" in model.about["encoder"]
    assert (model.language, model.reader.part_read("包裹丢了")) == ("zh", "包 裹 丢 了")
    assert model.predict(["我的快递丢了", "发票不对"]) == ["物流", "账单"]
    assert next(iter(model.explain("为什么快递").words)) in "快递"


def test_a_frozen_encoder_reads_each_document_once_and_stays_as_it_was(encoder, monkeypatch):
    encoded, encode = [], ConTextING.encode
    monkeypatch.setattr(
        ConTextING, "encode", lambda net, b: encoded.append(b.ids) or encode(net, b)
    )
    model = fit(encoder, **{"contexting.variant": "frozen"}).model_
    sentences = sum(int(((ids > 0).sum(1) > 6).sum()) for ids in encoded)  # not its top words
    assert sentences == 54
    np.testing.assert_equal(model.weights.encoder, load_file(f"{encoder}/model.safetensors"))


def test_accumulation_and_bfloat16_change_little(tiny):
    steady = {"contexting.dropout": 0, "finetuning.epochs": 1, "finetuning.precision": "float32"}
    whole, parts, half = (
        fit(tiny, **steady | change).model_.decision_function(ROWS["text"])
        for change in ({}, {"finetuning.batch_tokens": 40}, {"finetuning.precision": "bfloat16"})
    )
    np.testing.assert_allclose(parts, whole, atol=1e-3)
    np.testing.assert_allclose(half, whole, atol=0.05)
    assert not np.array_equal(half, whole)


def test_a_killed_run_resumes_and_ends_as_an_unbroken_one(project, tiny):
    settings = (
        f"{PARAMS},finetuning.epochs=4,finetuning.patience=null,finetuning.checkpoint_seconds=0"
    )
    process = start("graphtext", *train(tiny, settings), folder=project)
    for line in process.stdout:
        if "epoch 1: validation" in line:
            time.sleep(0.05)
            process.kill()
    assert finish(process)[0] == (1 if os.name == "nt" else -signal.SIGKILL)
    output = graphtext(*train(tiny, settings)).output
    assert "resumed at step" in output
    assert " left" in output
    assert not list(project.glob("data/checkpoints/*"))
    graphtext(*train(tiny, f"{settings},reuse=false", "unbroken"))
    for name in ("metrics.json", "network.safetensors", "encoder/model.safetensors"):
        assert (project / "out" / name).read_bytes() == (project / "unbroken" / name).read_bytes()


def test_a_users_layer_has_to_be_named_again_to_load(project, tiny):
    (project / "my_layers.py").write_text(LAYER)
    graphtext(*train(tiny, f"{PARAMS},contexting.layer=my_layers.Scaled,split.few_shot=5"))
    metrics = json.loads(Path("out/metrics.json").read_bytes())
    assert metrics["documents"]["train"] + metrics["documents"]["validation"] == 15
    assert metrics["graph"]["unseen_test_words"] > 0
    for other in (None, "my_layers.Other"):
        with pytest.raises(GraphtextError, match="name it again"):
            load("out", trust_layer=other)
    assert (
        "For:" in graphtext("explain", "out", "parcel", "--trust-layer", "my_layers.Scaled").stdout
    )


def test_a_failed_download_names_its_fix(project, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HOME": str(tmp_path)}
        code, output = finish(start("graphtext", *train("some/encoder"), folder=project, **hub))
        server.shutdown()
    assert code == 1
    assert "download failed" in output
    assert "Traceback" not in output


def test_failures_name_their_fix(project, tiny, monkeypatch):
    (project / "empty").mkdir()
    assert "config.json" in graphtext(*train("empty"), succeeds=False).output
    assert "name is wrong" in graphtext(*train("not a/valid/name"), succeeds=False).output
    assert "or auto" in graphtext(*train(tiny, "eta=2"), succeeds=False).output
    monkeypatch.setattr(ConTextING, "encode", lambda *_: torch.empty(2**50))
    assert "finetuning.batch_tokens" in graphtext(*train(tiny), succeeds=False).output


def test_with_no_validation_every_document_trains_and_the_run_warns(project, tiny):
    ROWS.to_csv("tickets.csv", index=False)
    output = graphtext(
        *train(tiny, f"{PARAMS},split.few_shot=5,split.validation_fraction=0")
    ).output
    metrics = json.loads(Path("out/metrics.json").read_bytes())
    assert (metrics["documents"]["train"], metrics["documents"]["validation"]) == (15, 0)
    assert "No document is held out for validation" in output
