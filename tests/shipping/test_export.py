import json
import re
import subprocess
import sys
from dataclasses import fields, replace
from importlib.metadata import PathDistribution
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest
import requests
from click.testing import CliRunner
from support import ROOT, graphtext, run_isolated, tickets

from graphtext import Classifier, load
from graphtext.classifier.folder import save
from graphtext.contexting.inference import store
from graphtext.contexting.model import ConTextING
from graphtext.core.devices import CPU, seeded
from graphtext.models.tasks import SINGLE_LABEL, MultiLabel
from graphtext.platform.serving import REQUIREMENTS
from graphtext.shipping import export
from graphtext.shipping.command import commands_for
from graphtext.shipping.onnx_contexting import OnnxContexting
from graphtext.shipping.tracing import trace_contexting
from graphtext.text.encoders.pretrained import build_encoder

FIXTURES = ROOT / "tests/fixtures"
SAVED = FIXTURES / "model-v2-tuned"
TEXTS = ["My invoice is unpaid, the invoice!", "the parcel is late 📦", "", "zebra"]


def installed(wheel, folder):
    with ZipFile(wheel) as archive:
        archive.extractall(folder)
    return PathDistribution(next(folder.glob("*.dist-info")))


def test_a_trained_model_runs_alone_and_its_wheel_holds_none_of_its_texts(trained, tmp_path):
    assert "graphtext-model predict" in graphtext("export", trained.model, "-o", "dist/").output
    (wheel,) = Path("dist").iterdir()
    distribution = installed(wheel, tmp_path / "site")
    assert {file.name for file in distribution.files}.isdisjoint({"predictions.csv", "report.html"})
    assert all(
        file.locate().stat().st_size == file.size for file in distribution.files if file.hash
    )
    needs = {re.match(r"[\w-]+", need)[0] for need in distribution.requires if ";" not in need}
    assert needs == {"click", "numpy", "psutil", "regex", "safetensors", "scipy", "tqdm"}
    assert "Private :: Do Not Upload" in distribution.metadata.get_all("Classifier")
    assert [script.name for script in distribution.entry_points] == ["graphtext-model"]
    program = f"""
import json, numpy, graphtext_model
model, texts = graphtext_model.load(), [*{TEXTS!a}, None, numpy.nan]
labels = [model.predict(given) for given in (texts, iter(texts), numpy.array(texts, object))]
refusals = []
for method, given in ((model.predict_table, texts), (model.predict, dict(text=texts))):
    try:
        method(given)
    except graphtext_model.GraphtextError as error:
        refusals.append(str(error))
numbers = model.predict_proba(texts).tolist(), model.explain(texts[0]).words
print(json.dumps([labels, *numbers, model.notes(texts)[-2:], refusals]))
"""
    labels, probabilities, words, notes, refusals = run_isolated(
        program, tmp_path / "site", "graphtext_model", *needs
    )
    model, texts = load(trained.model), [*TEXTS, None, np.nan]
    assert labels == [model.predict(texts)] * 3
    assert probabilities == model.predict_proba(texts).tolist()
    assert words == model.explain(TEXTS[0]).words
    assert notes == ["empty text"] * 2
    assert [refusal.startswith("Tables need pandas") for refusal in refusals] == [True, True]
    assert "[tables]" in refusals[0]


def test_the_code_is_copied_unchanged_and_the_same_model_gives_the_same_wheel():
    first, second = (export.export(SAVED, Path(out), "dist") for out in ("first", "second"))
    assert (first.name, first.read_bytes()) == (second.name, second.read_bytes())
    with ZipFile(first) as archive:
        parts = (name.partition("/_graphtext/") for name in archive.namelist())
        copies = {part[2]: archive.read("".join(part)) for part in parts if part[2]}
    assert copies.pop("__init__.py") == b""
    assert copies == {name: (ROOT / "src/graphtext" / name).read_bytes() for name in copies}
    assert {"tensorgcn/predict.py", "text/stop-words.txt"} <= copies.keys()
    assert copies.keys().isdisjoint({"tensorgcn/train.py", "blend/predict.py", "corpus/reading.py"})


def test_a_multi_label_model_runs_alone(tmp_path):
    model = load(SAVED)
    save(replace(model, task_settings=MultiLabel().settings(model.labels)), "tags")
    installed(export.export(Path("tags"), Path("dist"), "tags"), tmp_path / "site")
    program = f"""
import json, tags
print(json.dumps([tags.load().predict({TEXTS!a}), tags.load().explain("invoice").label]))
"""
    found = run_isolated(program, tmp_path / "site", "tags", *export.LIBRARIES)
    assert found == [load("tags").predict(TEXTS), "billing"]
    assert isinstance(found[0][0], list)


def test_a_model_logged_to_mlflow_imports_only_its_requirements(trained):
    program = f"""
import json
from graphtext.platform.serving import load
print(json.dumps(load({str(trained.model)!a}).predict_table({TEXTS!a})["predicted_label"].tolist()))
"""
    found = run_isolated(
        program, ROOT / "src", "graphtext", *REQUIREMENTS, "dateutil", "six"
    )  # pandas'
    assert found == load(trained.model).predict(TEXTS)


@pytest.mark.slow
def test_a_wheel_serves_on_loopback_and_logs_no_text(tmp_path):
    saved = FIXTURES / "model-v1-paper"
    wheel = export.export(saved, Path("dist"), "Ticket.Router", "v2.0")
    assert wheel.name == "ticket_router-2.0-py3-none-any.whl"
    installed(wheel, tmp_path)
    command = [sys.executable, "-m", "ticket_router", "serve", "--port", "0"]
    server = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    try:
        address = re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0]
        answer = requests.post(f"{address}/predict?text=zebra", json={"texts": TEXTS}, timeout=60)
        pages = [requests.get(address + path, timeout=60).text for path in ("/", "/try.js")]
    finally:
        server.terminate()
    assert ("<textarea" in pages[0], "fetch(" in pages[1]) == (True, True)
    assert answer.json()["predictions"] == load(saved).predict_table(TEXTS).to_dict("records")
    assert "zebra" not in server.communicate()[0]


@pytest.mark.parametrize(
    ("variant", "layer", "task"),
    [
        ("joint", "gated", SINGLE_LABEL),
        ("joint", "gat", MultiLabel()),
        ("concat", "gcn", SINGLE_LABEL),
        ("frozen", "sage", SINGLE_LABEL),
        ("encoder_only", "gated", SINGLE_LABEL),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_contextings_graph_scores_as_torch_does(variant, layer, task):
    saved = load(FIXTURES / "model-v1-contexting", device="cpu")
    settings = replace(saved.settings, variant=variant, layer=layer)
    with seeded(0, CPU):
        network = ConTextING(build_encoder(saved.weights.config), 3, settings, task)
    reader = replace(saved.reader, max_tokens=100)  # so that a long text has several windows
    model = replace(saved, reader=reader, settings=settings, weights=store(network), eta=0.3)
    vars(model)["task"] = task
    own = {field.name: getattr(model, field.name) for field in fields(model)}
    exported = OnnxContexting(graph=trace_contexting(model), **own)
    texts = [*TEXTS, "late parcel " * 300, "my my my", "parcel", *tickets(6)["text"]]
    expected = model.decision_function(texts)
    assert np.allclose(exported.decision_function(texts), expected, rtol=0, atol=1e-5)


@pytest.mark.parametrize("name", ["model-v2-blend", "model-v1-contexting"])
@pytest.mark.slow
def test_an_encoder_is_exported_with_no_torch(tmp_path, name):
    wheel = export.export(FIXTURES / name, Path("dist"))  # this runs it alone
    needs = " ".join(installed(wheel, tmp_path / "site").requires)
    assert re.search(r"onnxruntime\S*<2", needs)
    assert re.search(r"tokenizers\S*<1", needs)  # which has another interface
    assert "torch" not in needs
    package = wheel.name.partition("-")[0]
    program = f"import {package}; print({package}.load().explain('late').score)"
    libraries = (*export.LIBRARIES, *export.ENCODER_LIBRARIES)
    score = run_isolated(program, tmp_path / "site", package, *libraries)
    assert score == pytest.approx(load(FIXTURES / name).explain("late").score, abs=1e-4)


def test_the_command_answers_each_line():
    model = load(SAVED)
    main, lines = commands_for(lambda: model), "\r\n".join(TEXTS).encode("utf-8-sig")
    Path("new.txt").write_bytes(lines)
    for arguments in (["predict"], ["predict", "new.txt"]):
        output = CliRunner().invoke(main, arguments, lines).output
        answers = list(map(json.loads, output.splitlines()))
        assert [answer["predicted_label"] for answer in answers] == model.predict(TEXTS)
        assert [a["prediction_note"] for a in answers] == ["", "", "empty text", "no known word"]
    Path("new.csv").write_text("text\nlate parcel\n")
    for file, cause in (("new.csv", "not a .txt file"), ("-", "Line 2 is not UTF-8")):
        result = CliRunner().invoke(main, ["predict", file], b"parcel\ncaf\xe9")
        assert (result.exit_code, cause in result.output) == (1, True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([SAVED, "--name", "9 lives"], "cannot name a package"),
        ([SAVED, "--name", "json"], "would hide"),
        ([SAVED, "--version", "new"], "not a version"),
        ([SAVED, "-o", "model.whl"], "not a folder"),
        (["missing"], "no such folder"),
    ],
)
def test_what_cannot_be_exported_is_explained(arguments, cause):
    assert cause in graphtext("export", *arguments, succeeds=False).output
    assert not list(Path().iterdir())


def test_no_wheel_is_written_if_its_code_needs_another_library(monkeypatch):
    monkeypatch.setattr(export, "LIBRARIES", tuple(set(export.LIBRARIES) - {"regex"}))
    assert "No module named 'regex'" in graphtext("export", SAVED, succeeds=False).output
    assert not Path("dist").exists()


def test_no_wheel_is_written_if_its_code_gives_other_probabilities(monkeypatch):
    monkeypatch.setattr(Classifier, "predict_proba", lambda _, texts: np.ones((len(texts), 3)) / 3)
    assert "probabilities differ" in graphtext("export", SAVED, succeeds=False).output
    assert not Path("dist").exists()
