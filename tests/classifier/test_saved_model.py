import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import ROOT, tickets

import graphtext
from graphtext.classifier import folder
from graphtext.classifier.folder import save

TEXTS = tickets(30, seed=9)["text"].tolist()
RELEASED = ROOT / "tests" / "fixtures"


@pytest.fixture
def model():
    return graphtext.load(RELEASED / "model-v1-tuned")


@pytest.fixture
def copy(tmp_path):
    return Path(shutil.copytree(RELEASED / "model-v1-tuned", tmp_path / "copy"))


@pytest.mark.parametrize("name", sorted(folder.name for folder in RELEASED.glob("model-*")))
def test_released_models_predict_as_they_did_also_after_saving_again(name, tmp_path):
    """These folders are never made again: every later release has to load them."""
    expected = json.loads((RELEASED / "expected.json").read_bytes())
    model = graphtext.load(RELEASED / name)
    chances = model.predict_proba(expected["texts"])
    np.testing.assert_allclose(chances, expected[name], atol=1e-4)
    save(model, tmp_path / "again")
    assert np.array_equal(
        graphtext.load(tmp_path / "again").predict_proba(expected["texts"]), chances
    )


def test_a_moved_model_predicts_with_no_heavy_library(trained, tmp_path):
    shutil.copytree(trained.model, tmp_path / "moved")
    program = (
        "import sys, graphtext\n"
        "print(graphtext.load('moved').predict(['my refund is overdue']))\n"
        "print({'torch', 'spacy', 'kedro', 'mlflow', 'numba', 'sklearn'} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert output.splitlines() == ["['billing']", "set()"]
    kinds = {file.suffix for file in trained.model.iterdir()}
    assert kinds == {".json", ".safetensors", ".md", ".html", ".csv"}


@pytest.mark.parametrize(
    "name", ["model.json", "labels.json", "vocabulary.json", "scorer.json", "scorer.safetensors"]
)
@pytest.mark.parametrize("damage", ["missing", "cut", "other"])
def test_a_damaged_folder_gets_a_clear_error(copy, name, damage):
    file = copy / name
    content = file.read_bytes()
    file.unlink()
    if damage != "missing":
        file.write_bytes(content[: len(content) // 2] if damage == "cut" else b'["x"]')
    with pytest.raises(graphtext.GraphtextError, match=r"damaged|not a graphtext model"):
        graphtext.load(copy)


def test_a_newer_format_asks_for_an_upgrade(copy):
    manifest = json.loads((copy / "model.json").read_bytes())
    (copy / "model.json").write_text(json.dumps({**manifest, "format_version": 99}))
    with pytest.raises(graphtext.GraphtextError, match=r"version 99.*Upgrade"):
        graphtext.load(copy)


def test_saving_replaces_only_a_model_and_keeps_the_users_files(model, copy, tmp_path):
    (copy / "notes.txt").write_text("mine")
    (copy / "report.html").write_text("of the old model")
    save(model, copy)
    assert (copy / "notes.txt").read_text("utf-8") == "mine"
    assert not (copy / "report.html").exists()

    other = tmp_path / "other"
    other.mkdir()
    (other / "model.json").write_text('{"another": "program"}')
    for place in (other, other / "model.json", other / "model.json" / "below"):
        with pytest.raises(graphtext.GraphtextError, match="Choose a new or empty folder"):
            save(model, place)
    assert [file.name for file in other.iterdir()] == ["model.json"]


def test_a_failed_save_leaves_the_old_model(model, copy, monkeypatch):
    before = {file.name: file.read_bytes() for file in copy.iterdir()}
    monkeypatch.setattr(folder, "model_card", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        save(model, copy)
    assert {file.name: file.read_bytes() for file in copy.iterdir()} == before
    assert list(copy.parent.iterdir()) == [copy]


def test_a_prediction_does_not_depend_on_its_batch(model):
    together = model.predict_proba(TEXTS * 80)
    np.testing.assert_allclose(together[-30:], np.vstack([model.predict_proba([t]) for t in TEXTS]))
    assert model.predict([]) == []
    with pytest.raises(graphtext.GraphtextError, match="list of texts"):
        model.predict("one text")


def test_marks_runners_up_and_abstaining(model):
    table = model.predict_table(["my parcel is lost", " ", None, "zzz qqq"], 9, min_confidence=0.6)
    assert table["predicted_label"].tolist() == ["delivery", "", "", ""]
    assert [note.split(";")[0] for note in table["prediction_note"]] == [
        *("", "empty text", "empty text", "no known word")
    ]
    confidences = table[["confidence", "confidence_2", "confidence_3"]].to_numpy()
    np.testing.assert_allclose(confidences.sum(1), 1)
    assert (np.diff(confidences) <= 0).all()
    assert model.predict_table([""])["predicted_label"][0] in model.labels


def test_an_explanation_adds_up(model):
    why = model.explain("My invoice and refund are overdue, not the parcel.")
    assert why.label == "billing"
    assert why.words["invoice"] > 0 > why.words["parcel"]
    assert sum(why.words.values()) + why.prior == pytest.approx(why.score, abs=1e-5)
    assert model.explain("invoice parcel", "DELIVERY").words["parcel"] > 0
    with pytest.raises(graphtext.GraphtextError, match="Did you mean 'login'"):
        model.explain("text", "logn")
