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
from scipy.sparse import csr_array
from support import ROOT, graphtext, tickets

from graphtext import GraphtextError, load
from graphtext.contexting.inference import store
from graphtext.contexting.model import ConTextING
from graphtext.core.devices import CPU, seeded
from graphtext.models.tasks import SINGLE_LABEL, MultiLabel
from graphtext.platform.serving import REQUIREMENTS
from graphtext.shipping import export
from graphtext.shipping.command import commands_for
from graphtext.shipping.onnx_contexting import OnnxContexting
from graphtext.shipping.stand_ins import Absent, SparseRows
from graphtext.shipping.tracing import graph_of
from graphtext.text.encoders.pretrained import build_encoder

FIXTURES = ROOT / "tests/fixtures"
SAVED = FIXTURES / "model-v2-tuned"
TEXTS = ["My invoice is unpaid, the invoice!", "the parcel is late 📦", "", "zebra"]


def installed(wheel, folder):
    with ZipFile(wheel) as archive:
        archive.extractall(folder)
    return PathDistribution(next(folder.glob("*.dist-info")))


def alone(program, folder, *modules):
    """Run `program` with `folder` on its path, where only `modules` can be imported."""
    command = [sys.executable, "-c", export.ALONE + program, folder, *modules]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_a_trained_model_runs_alone_and_its_wheel_holds_none_of_its_texts(trained, tmp_path):
    assert "graphtext-model predict" in graphtext("export", trained.model, "-o", "dist/").output
    (wheel,) = Path("dist").iterdir()
    distribution = installed(wheel, tmp_path / "site")
    assert {file.name for file in distribution.files}.isdisjoint({"predictions.csv", "report.html"})
    assert all(
        file.locate().stat().st_size == file.size for file in distribution.files if file.hash
    )
    needs = {re.match(r"[\w-]+", need)[0] for need in distribution.requires if ";" not in need}
    assert needs.isdisjoint({"torch", "kedro", "mlflow", "spacy", "pandas", "scipy"})
    program = f"""
import json, graphtext_model
model, texts = graphtext_model.load(), {[*TEXTS, None]!a}
try:
    model.predict_table(texts)
except graphtext_model.GraphtextError as error:
    answers = model.predict(texts), model.predict_proba(texts).tolist()
    print(json.dumps([*answers, model.explain(texts[0]).words, str(error)]))
"""
    labels, probabilities, words, refusal = alone(
        program, tmp_path / "site", "graphtext_model", *export.NEEDED
    )
    model = load(trained.model)
    assert labels == model.predict([*TEXTS, None])
    assert np.allclose(probabilities, model.predict_proba([*TEXTS, None]), rtol=0, atol=1e-6)
    assert words == pytest.approx(model.explain(TEXTS[0]).words, abs=1e-6)
    assert "[tables]" in refusal


def test_a_model_logged_to_mlflow_imports_only_its_requirements(trained):
    program = f"""
import json
from graphtext.platform.serving import load
print(json.dumps(load({str(trained.model)!a}).predict_table({TEXTS!a})["predicted_label"].tolist()))
"""
    found = alone(program, ROOT / "src", "graphtext", *REQUIREMENTS, "dateutil", "six")  # pandas'
    assert found == load(trained.model).predict(TEXTS)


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
    finally:
        server.terminate()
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
    model = replace(saved, settings=settings, weights=store(network), eta=0.3)
    vars(model)["task"] = task
    own = {field.name: getattr(model, field.name) for field in fields(model)}
    exported = OnnxContexting(graph=graph_of(model), **own)
    texts = [*TEXTS, "late parcel " * 300, "my my my", "parcel", *tickets(6)["text"]]
    expected = model.decision_function(texts)
    assert np.allclose(exported.decision_function(texts), expected, rtol=0, atol=1e-5)


@pytest.mark.parametrize("name", ["model-v2-blend", "model-v1-contexting"])
def test_an_encoder_is_exported_with_no_torch(tmp_path, name):
    wheel = export.export(FIXTURES / name, Path("dist"))  # this runs it alone
    needs = " ".join(installed(wheel, tmp_path).requires)
    assert re.search(r"onnxruntime\S*<2", needs)
    assert re.search(r"tokenizers\S*<1", needs)  # which has another interface
    assert "torch" not in needs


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


def test_no_wheel_is_written_if_its_code_fails_or_disagrees(monkeypatch):
    for old, new, cause in (
        (r"^import regex$", "import regex, sklearn", "No module named 'sklearn'"),
        (r"/ temperature$", "/ 9", "probabilities differ"),
    ):
        with monkeypatch.context() as patch:
            patch.setitem(export.IMPORTS, old, new)
            assert cause in graphtext("export", SAVED, succeeds=False).output
    assert not Path("dist").exists()


@pytest.mark.parametrize("seed", range(20))
def test_sparse_rows_agree_with_scipy(seed):
    random = np.random.default_rng(seed)
    shape, count = tuple(random.integers(1, 9, 2)), seed * 3
    rows, columns = (
        np.sort(random.integers(shape[0], size=count)),
        random.integers(shape[1], size=count),
    )
    values = random.integers(1, 9, count).astype(np.float32)
    table = random.normal(size=(shape[1], 3)).astype(np.float32)
    expected = csr_array((values, (rows, columns)), shape)
    ours = SparseRows((expected.data, expected.indices, expected.indptr), shape)
    assert ours.nnz == expected.nnz
    assert np.allclose(ours @ table, expected @ table, atol=1e-5)
    assert np.array_equal(ours.sum(axis=1), expected.sum(axis=1))
    assert ours.sum() == expected.sum()


def test_an_absent_library_has_classes_but_no_objects():
    pd = Absent("pandas")
    assert not isinstance([], pd.DataFrame | pd.Series)
    with pytest.raises(GraphtextError, match="needs pandas"):
        pd.DataFrame({})
    rows = SparseRows((np.ones(1), np.zeros(1, int), np.arange(2)), (1, 1))
    for other in (rows, np.ones(1)):
        with pytest.raises(GraphtextError, match="needs scipy"):
            rows @ other
