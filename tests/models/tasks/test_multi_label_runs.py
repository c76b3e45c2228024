import json
import random
from contextlib import chdir

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient
from support import QUICK, TIMES, TOPICS, graphtext

from graphtext import GraphTextClassifier, load
from graphtext.platform.config.loader import parse_params
from graphtext.platform.serving import ServedModel
from graphtext.shipping.server import create_app

BOTH = "My invoice is overdue and my parcel is late"


def tagged(count, seed=0):
    """Tickets on no, one or two topics."""
    chance, rows = random.Random(seed), {}
    while len(rows) < count:
        tags = chance.sample(sorted(TOPICS), chance.choice([0, 1, 1, 2, 2]))
        parts = (" is ".join(chance.choice(w.split()) for w in TOPICS[tag]) for tag in tags)
        text = f"Hello, {' and '.join(parts) or 'all is well'} {chance.choice(TIMES)}"
        rows[f"{text} {chance.randrange(9)}"] = ";".join(tags) or "[]"
    return pd.DataFrame({"text": list(rows), "tags": list(rows.values())})


def table(path):
    return pd.read_csv(path, keep_default_na=False, dtype=str)


pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tags")
    rows = tagged(200)
    rows.loc[len(rows)] = [BOTH, ""]
    rows.to_csv(folder / "tags.csv", index=False)
    graphtext("init", folder)
    with chdir(folder):
        graphtext("train", "--model=tensorgcn", "tags.csv", "--out", "model", "--params", QUICK)
    return folder / "model"


def test_training_scores_each_label_beside_the_svms(run):
    metrics = json.loads((run / "metrics.json").read_text("utf-8"))
    assert min(metrics["micro_f1"], metrics["macro_f1"], metrics["baseline"]["micro_f1"]) > 0.9
    assert list(metrics["per_class"]) == sorted(TOPICS)
    assert "Micro F1" in (run / "report.html").read_text(encoding="utf-8")
    rows = table(run / "predictions.csv").set_index("text")
    assert {"[]", "billing|delivery"} < set(rows["label"])
    assert sorted(rows.loc[BOTH, "predicted_label"].split("|")) == ["billing", "delivery"]


def test_the_saved_model_keeps_its_thresholds(run):
    model, manifest = load(run), json.loads((run / "model.json").read_text("utf-8"))
    assert manifest["format_version"] >= 3  # the first release would take it for single-label
    texts = tagged(50, seed=1)["text"]
    thresholds = [manifest["task"]["labels"][label]["threshold"] for label in model.labels]
    expected = [[*np.array(model.labels)[row > thresholds]] for row in model.predict_proba(texts)]
    assert list(map(sorted, model.predict(texts))) == expected
    assert model.predict(["Hello, all is well today"]) == [[]]


def test_evaluate_reads_labels_in_another_form_and_spelling(run):
    rows = tagged(40, seed=2)
    rows.loc[0, "text"] += ", and someone has used my card"
    flags = {name.upper(): rows["tags"].str.contains(name).astype(int) for name in TOPICS}
    rows[["text"]].assign(**flags, fraud=[1] + [0] * 39).to_csv("new.csv", index=False)
    metrics = json.loads(graphtext("evaluate", run, "new.csv", "--json").stdout)
    assert metrics["micro_f1"] > 0.9
    assert metrics["unseen_labels"] == {"fraud": 1}
    refused = graphtext("evaluate", run, "new.csv", "--task", "single", succeeds=False)
    assert "The model is multi-label" in refused.output


def test_an_explanation_adds_up_to_the_labels_own_score(run):
    model = load(run)
    explanation = model.explain(BOTH, "delivery")
    assert explanation.words["parcel"] > 0.5 > explanation.words["invoice"]
    own = model.decision_function([BOTH])[0, model.labels.index("delivery")]
    assert sum(explanation.words.values()) + explanation.prior == pytest.approx(own, abs=1e-4)


def test_predict_writes_the_labels_their_confidences_and_every_probability(run):
    pd.DataFrame({"text": [BOTH, "Hello, all is well today"]}).to_csv("new.csv", index=False)
    graphtext("predict", run, "new.csv", "-o", "out.csv", "--probabilities")
    both, none = table("out.csv").to_dict("records")
    labels, chances = (both[key].split("|") for key in ("predicted_label", "label_confidences"))
    assert sorted(labels) == ["billing", "delivery"]
    assert [*map(float, chances)] == [float(both[f"probability_{label}"]) for label in labels]
    assert float(both["probability_login"]) < 0.5 < float(none["confidence"])
    assert none["predicted_label"] == none["label_confidences"] == ""


def test_both_servers_give_what_the_model_does(run):
    model = load(run)
    expected = model.predict_table([BOTH], probabilities=True).to_dict("records")
    served = ServedModel(model).predict(pd.DataFrame({"text": [BOTH]}), {"probabilities": True})
    assert served.to_dict("records") == expected
    body = {"texts": [BOTH], "probabilities": True}
    assert (
        TestClient(create_app(model)).post("/predict", json=body).json()["predictions"] == expected
    )


@pytest.mark.parametrize(
    ("kind", "params"),
    [("blend", QUICK), ("contexting", "finetuning.epochs=2,finetuning.fewest_steps=0")],
)
def test_the_encoders_models_learn_sets_and_are_saved_whole(encoder, kind, params):
    rows = tagged(190)
    texts, sets = rows["text"].tolist(), [sorted({*t.split(";")} - {"[]"}) for t in rows["tags"]]
    settings = parse_params(f"{params},finetuning.batch_size=16,split.validation_fraction=0.2")
    fitted = GraphTextClassifier(model=kind, encoder=encoder, params=settings)
    assert fitted.fit(texts[:150], sets[:150]).score(texts[150:], sets[150:]) > 0.8
    fitted.save("saved")
    assert list(map(sorted, load("saved").predict(texts[150:]))) == fitted.predict(texts[150:])
