"""Nothing of the user's is lost to `predict -o`, `evaluate -o` or a model saved again."""

import json
import os
import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd
import pytest
from support import ROOT, graphtext, tickets

from graphtext import GraphtextError, load
from graphtext.classifier.folder import save, write_model
from graphtext.classifier.overwriting import check_table_target
from graphtext.classifier.replacement import replacing

RELEASED = ROOT / "tests" / "fixtures"
HEADER = "origin,split,text,label,predicted_label,confidence,prediction_note\n"
FOLDER = Path("model")


def contents(folder="."):
    return {str(p): p.read_bytes() for p in Path(folder).rglob("*") if p.is_file()}


def train(model, rows="new"):
    """Write what `graphtext train` does."""
    with replacing(FOLDER) as fresh:
        write_model(model, fresh)
        (fresh / "metrics.json").write_text("{}")
        (fresh / "predictions.csv").write_text(HEADER + rows)


@pytest.fixture
def model():
    model = replace(load(RELEASED / "model-v2-tuned"), text_columns=("text",), label_column="label")
    train(model, "old")
    tickets(6)[["text"]].to_csv("new.csv", index=False)
    return model


@pytest.mark.parametrize(
    ("source", "target", "cause"),
    [
        ("new.csv", "linked.csv", "replace the input"),
        ("documents", "documents/inner/a.txt", "replace the input"),
        ("new.csv", "model/model.json", "belongs to the model"),
        ("new.csv", "documents/../model/scorer.safetensors", "belongs to the model"),
        ("new.csv", "model/README.md", "belongs to the model"),
        ("new.csv", "released/encoder/config.json", "belongs to the model"),
        ("new.csv", "tickets.csv", "holds labelled rows"),
    ],
)
def test_predict_refuses_to_replace(model, source, target, cause):
    os.link("new.csv", "linked.csv")
    Path("documents/inner").mkdir(parents=True)
    Path("documents/inner/a.txt").write_text("my parcel is late")
    shutil.copytree(RELEASED / "model-v2-blend", "released")
    tickets(6).to_csv("tickets.csv")
    before = contents()
    assert cause in graphtext("predict", FOLDER, source, "-o", target, succeeds=False).stderr
    assert contents() == before


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("tickets.csv", "out.xlsx"),
        ("tickets.csv", "model/predictions.csv"),
        ("documents", "documents/out.csv"),
    ],
)
def test_the_same_predict_runs_twice(model, source, target):
    tickets(1).to_csv("tickets.csv")
    Path("documents").mkdir()
    Path("documents/a.txt").write_text("my refund is overdue")
    for _ in range(2):
        graphtext("predict", FOLDER, source, "-o", target)
    read = partial(pd.read_excel, engine="openpyxl") if target.endswith("xlsx") else pd.read_csv
    assert read(target)["predicted_label"].tolist() == ["billing"]
    with pytest.raises(GraphtextError, match="may hold your work"):
        check_table_target(Path(target), [], overwrite=False)


def test_a_file_with_no_rows_still_gets_its_header(model):
    Path("none.csv").write_text("id,text\n")
    graphtext("predict", FOLDER, "none.csv", "-o", "out.parquet")
    assert list(pd.read_parquet("out.parquet"))[:3] == ["id", "text", "predicted_label"]


def test_training_again_keeps_what_the_user_wrote_or_edited(model, warnings_shown):
    train(model)
    assert (warnings_shown, (FOLDER / "predictions.csv").read_text("utf-8")) == ([], HEADER + "new")
    mine = ["README.md", "predictions.csv", "encoder/notes.txt", "head.json"]
    (FOLDER / "encoder").mkdir()
    for name in mine:
        with (FOLDER / name).open("a") as file:
            file.write("mine")
    for _ in range(2):
        train(load(RELEASED / "model-v2-blend"))
    train(model, "newest")
    mine[-1] = "head.yours.json"
    assert all((FOLDER / name).read_text("utf-8").endswith("mine") for name in mine)
    assert (FOLDER / "predictions.graphtext.csv").read_text("utf-8") == HEADER + "newest"
    assert "The new one is README.graphtext.md" in warnings_shown[0]
    ours = {file.name for file in (RELEASED / "model-v2-tuned").iterdir()}
    ours |= {"metrics.json", "README.graphtext.md", "predictions.graphtext.csv"}
    assert set(contents(FOLDER)) == {str(FOLDER / name) for name in (*mine, *ours)}
    assert load(FOLDER).labels == model.labels


@pytest.mark.parametrize("name", ["model-v1-contexting", "model-v2-blend"])
def test_a_folder_with_no_checksums_of_its_reports_keeps_its_readme_and_predictions(model, name):
    expected = set(contents(FOLDER))
    shutil.rmtree(FOLDER)
    shutil.copytree(RELEASED / name, FOLDER)
    for report in ("metrics.json", "predictions.csv", "README.md"):
        (FOLDER / report).write_text("old")
    train(model)
    aside = {str(FOLDER / name) for name in ("README.graphtext.md", "predictions.graphtext.csv")}
    assert set(contents(FOLDER)) == expected | aside
    kept = {Path(name).name for name, content in contents(FOLDER).items() if content == b"old"}
    assert kept == {"README.md", "predictions.csv"}
    assert not (FOLDER / "encoder").exists()


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_training_again_keeps_permissions(model):
    modes = {FOLDER: 0o700, FOLDER / "predictions.csv": 0o600, FOLDER / "model.json": 0o640}
    for path, mode in modes.items():
        path.chmod(mode)
    train(model)
    assert {path: path.stat().st_mode & 0o777 for path in modes} == modes


def test_any_change_to_a_model_is_noticed_and_training_mends_it(model):
    files = sorted(file.name for file in FOLDER.iterdir())
    manifest = json.loads((FOLDER / "model.json").read_bytes())
    assert sorted([*manifest["sha256"], *manifest["reports"], "model.json"]) == files
    damage = [(name, (FOLDER / name).read_bytes() + b" ") for name in manifest["sha256"]]
    damage += [
        ("labels.json", json.dumps(model.labels[::-1]).encode()),
        ("model.json", json.dumps(manifest | {"temperature": 9}).encode()),
        ("model.json", json.dumps(manifest | {"sha256": 1, "model": []}).encode()),
        ("model.json", b'{"format": "grap'),
        ("model.json", None),
    ]
    for name, content in damage:
        (FOLDER / name).unlink() if content is None else (FOLDER / name).write_bytes(content)
        with pytest.raises(GraphtextError, match=r"damaged|no model\.json"):
            load(FOLDER)
        train(model, "old")
        assert load(FOLDER).labels == model.labels
        assert not list(FOLDER.glob("*yours*"))


def test_a_model_loads_without_its_reports_and_with_other_line_ends(model):
    save(model, "copy")
    Path("copy/README.md").unlink()
    for file in Path("copy").glob("*.json"):
        file.write_bytes(b"\r\n".join(file.read_bytes().splitlines()) + b"\r\n")
    assert load("copy").labels == model.labels


def test_evaluate_keeps_other_columns_and_the_users_edits(model):
    tickets(6).assign(id=list("abcdef")).to_csv("more.csv", index=False)
    for _ in range(2):
        graphtext("evaluate", FOLDER, "more.csv", "-o", "scores")
    assert len(contents("scores")) == 3
    assert pd.read_csv("scores/predictions.csv")["id"].tolist() == list("abcdef")
    Path("scores/predictions.csv").write_text("mine")
    graphtext("evaluate", FOLDER, "more.csv", "-o", "scores")
    assert Path("scores/predictions.csv").read_text("utf-8") == "mine"
    assert len(pd.read_csv("scores/predictions.graphtext.csv")) == 6
