import json
import logging
import socket
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from fastapi.testclient import TestClient
from support import ROOT, graphtext

from graphtext import load
from graphtext.models.abstention import Abstention
from graphtext.shipping.bodies import MAX_BYTES, MAX_CHARACTERS, MAX_EXPLAINED_CHARACTERS, MAX_TEXTS
from graphtext.shipping.command import Routing, commands_for
from graphtext.shipping.server import create_app

SAVED = ROOT / "tests/fixtures/model-v2-tuned"
TEXTS = ["unpaid invoice", "delayed parcel 📦", "", "zebra"]
JSON = {"Content-Type": "application/json"}
SECRET = "my card is 4111"


@pytest.fixture(scope="module")
def client():
    return TestClient(create_app(load(SAVED)))


def test_answers_are_the_models(client):
    model, options = load(SAVED), {"top_k": 2, "min_confidence": 0.6}
    answer = client.post("/predict", json={"texts": TEXTS, **options}).json()
    assert answer["predictions"] == model.predict_table(TEXTS, **options).to_dict("records")
    assert client.post("/predict", json={"texts": []}).json() == {"predictions": []}
    explained = client.post("/explain", json={"text": TEXTS[0], "label": "login"}).json()
    assert explained == vars(model.explain(TEXTS[0], "login"))
    assert client.get("/health").json()["labels"] == model.labels
    assert set(client.get("/openapi.json").json()["paths"]) == {"/predict", "/explain", "/health"}
    assert "openapi.json" in client.get("/docs").text


def test_a_precision_withholds_the_unsure_and_says_what_to_expect(routable):
    post = TestClient(create_app(routable)).post
    answer = post("/predict", json={"texts": TEXTS, "precision": 0.9})
    sure, _, empty, _ = answer.json()["predictions"]
    assert (sure["predicted_label"], empty["predicted_label"]) == ("billing", "")
    assert (sure["precision_promised"], sure["expected_coverage"] > 0.5) == (True, True)


@pytest.mark.parametrize(
    ("route", "body", "status", "cause"),
    [
        ("predict", {"texts": SECRET}, 422, "texts: Input should be a valid list"),
        ("predict", {"texts": [SECRET, 3]}, 422, "texts.1: Input should be a valid string"),
        ("predict", {"texts": [SECRET, None]}, 422, "texts.1"),
        ("predict", {"texts": ["\ud800"]}, 422, "texts.0"),
        ("predict", {"texts": [], "\ud800": 1}, 422, "valid string"),
        ("predict", {"text": SECRET}, 422, "texts: Field required"),
        ("predict", {"texts": [], "topk": 2}, 422, "topk"),
        ("predict", {"texts": [], "min_confidence": float("nan")}, 422, "min_confidence"),
        ("predict", {"texts": [SECRET], "reject_unknown": True}, 422, "Train it again"),
        ("predict", [SECRET], 422, "The body"),
        ("predict", b"", 422, "The body"),
        ("predict", b'{"texts": ["my card is 4111"', 400, "not JSON"),
        ("predict", b'{"texts": ["caf\xe9"]}', 400, "not UTF-8"),
        pytest.param("predict", b"[" * 1900, 400, "nested too deep", id="deep"),
        pytest.param("predict", b"[" * 100_000, 413, "too many values", id="deeper"),
        pytest.param("predict", b"1" * 100_000, 400, "huge number", id="number"),
        ("predict", {"texts": [], **dict.fromkeys(range(3000), 0)}, 413, "too many values"),
        ("predict", {"texts": ["\\", [0] * 3000]}, 413, "too many values"),
        ("predict", {"texts": ["a" * (MAX_CHARACTERS + 1)]}, 413, "at most 250000 characters"),
        ("predict", {"texts": ["\ufdfa" * 20_000]}, 413, "360,000 characters once normalised"),
        ("predict", {"texts": ["\ufdfa" * 10_000] * 50}, 413, "too long once normalised"),
        ("explain", {"text": "\ufdfa" * 2000}, 413, "36,000 characters once normalised"),
        ("explain", {"text": "a", "label": "a" * 2000}, 413, "label: String should have at most"),
        ("predict", {"texts": [SECRET] * (MAX_TEXTS + 1)}, 413, "at most 1000 items"),
        ("predict", {"texts": ["a" * MAX_BYTES]}, 413, "Too Large"),
        (
            "explain",
            {"text": "a" * (MAX_EXPLAINED_CHARACTERS + 1)},
            413,
            "at most 20000 characters",
        ),
        ("explain", {"text": SECRET, "label": "biling"}, 422, "Did you mean 'billing'"),
    ],
)
def test_a_bad_request_is_told_why_and_is_not_quoted(client, route, body, status, cause):
    content = body if isinstance(body, bytes) else json.dumps(body)
    answer = client.post(f"/{route}", content=content, headers=JSON)
    assert (answer.status_code, cause in answer.text) == (status, True), answer.text
    assert SECRET not in answer.text


def test_punctuation_in_a_text_is_not_counted_as_json(client):
    assert client.post("/predict", json={"texts": ['",[{\\' * 9] * MAX_TEXTS}).status_code == 200


def test_too_large_an_answer_is_refused_and_a_large_one_arrives_whole():
    model = replace(load(SAVED), labels=[letter * 20_000 for letter in "abc"])
    post, body = TestClient(create_app(model)).post, {"probabilities": True}
    refused = post("/predict", json={"texts": TEXTS * 250, **body})
    assert (refused.status_code, "texts at a time" in refused.text) == (413, True)
    expected = model.predict_table(TEXTS * 5, **body).to_dict("records")
    assert post("/predict", json={"texts": TEXTS * 5, **body}).json()["predictions"] == expected


@pytest.fixture(scope="module")
def routable():
    confidence = np.linspace(0.4, 1, 1000)
    return replace(load(SAVED), abstention=Abstention(confidence, confidence > 0.7, None))


@pytest.mark.parametrize("routing", [{"precision": 0.9}, {"min_confidence": 0.7}])
def test_a_caller_can_only_tighten_the_operators_routing(routable, routing):
    client = TestClient(create_app(routable, Routing(**routing)))
    expected = routable.predict_table(TEXTS, **routing)["predicted_label"].tolist()
    assert (expected[0], expected[-1]) == ("billing", "")

    def labels(**options):
        answer = client.post("/predict", json={"texts": TEXTS, **options}).json()
        return [row["predicted_label"] for row in answer["predictions"]]

    for looser in ({}, {"precision": None, "min_confidence": 0}, {"precision": 0.5}):
        assert labels(**looser) == expected
    assert labels(min_confidence=1) == [""] * len(TEXTS)
    assert client.get("/health").json()["routing"].items() >= routing.items()
    explained = [client.post("/explain", json={"text": text}).json() for text in TEXTS]
    assert [answer["label"] for answer in explained] == expected
    assert explained[-1]["best_guess"] == routable.predict(TEXTS)[-1]


def test_a_wheels_predict_routes_as_the_table_does(routable):
    main, lines = commands_for(lambda: routable), "\n".join(TEXTS)
    output = CliRunner().invoke(main, ["predict", "--precision", "0.9"], lines).stdout
    answers = list(map(json.loads, output.splitlines()))
    assert all(answer.pop("probabilities") for answer in answers)
    assert answers == routable.predict_table(TEXTS, precision=0.9).to_dict("records")


def test_a_routing_that_the_model_cannot_give_stops_the_command():
    refused = graphtext("serve", SAVED, "--port", 0, "--reject-unknown", succeeds=False).output
    assert ("Train it again" in refused, "Serving" in refused) == (True, False)
    for command in (["predict"], ["serve", "--port", "0"]):
        main = commands_for(lambda: load(SAVED))
        result = CliRunner().invoke(main, [*command, "--reject-unknown"], "parcel")
        assert (result.exit_code, "cannot reject unknown" in result.output) == (1, True)


def test_a_form_and_a_long_body_of_unstated_length_are_refused(client):
    assert client.post("/predict", data={"texts": "a"}).status_code == 415
    chunks = iter([b" " * MAX_BYTES, b"{}"])
    assert client.post("/predict", content=chunks, headers=JSON).status_code == 413


def test_a_failure_is_logged_without_its_text(client, monkeypatch, caplog):
    monkeypatch.setattr(type(load(SAVED)), "features", lambda self, texts: int(texts[0]))
    monkeypatch.setattr(logging.getLogger("graphtext"), "propagate", True)
    assert client.post("/predict", json={"texts": [SECRET]}).status_code == 500
    assert "ValueError" in caplog.text
    assert SECRET not in caplog.text


def test_a_port_in_use_is_explained():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = graphtext("serve", SAVED, "--port", taken.getsockname()[1], succeeds=False)
    assert "Cannot listen on 127.0.0.1" in result.output
