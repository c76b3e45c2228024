"""Several files as one corpus."""

import json
from pathlib import Path

import pandas as pd
import pytest
from support import QUICK, ROOT, graphtext, tickets

import graphtext as package
from graphtext import GraphtextError, ReadOptions
from graphtext.corpus.reading import read_corpus

SAVED = ROOT / "tests/fixtures/model-v2-tuned"


def read(first, *others, **options):
    return read_corpus(Path(first), ReadOptions(more_files=others, **options))


def test_files_of_other_formats_and_spellings_give_what_one_file_does():
    table = tickets(60).assign(id=range(60))
    table.to_csv("all.csv", index=False)
    table[:20].to_csv("jan.csv", index=False)
    table[20:40][["id", "label", "text"]].rename(columns=str.upper).to_excel(
        "feb.xlsx", index=False
    )
    march = table[40:].assign(label=table["label"].str.title())
    march.rename(columns={"label": "Category"}).to_csv("mar.csv", index=False, sep=";")
    whole, parts = read("all.csv"), read("jan.csv", "feb.xlsx", "mar.csv")
    assert parts.rows[["text", "label"]].equals(whole.rows[["text", "label"]])
    assert list(parts.cells) == list(whole.cells)
    assert parts.cells["id"].tolist() == whole.cells["id"].tolist()
    assert parts.rows["origin"][20] == "feb.xlsx, row 2"


@pytest.mark.parametrize("order", [1, -1])
def test_a_file_with_no_label_column_is_unlabelled(order):
    tickets(30).to_csv("old.csv", index=False)
    new = tickets(20, seed=1).assign(branch=["north", "south"] * 10)
    new.drop(columns="label").to_csv("new.csv", index=False)
    if order == -1:
        with pytest.raises(GraphtextError, match="'branch' in the first file"):
            read("new.csv", "old.csv")
    rows = read(*["old.csv", "new.csv"][::order], label="label" if order == -1 else None).rows
    assert (rows["label"] == "").tolist() == rows["origin"].str.startswith("new").tolist()


def test_a_file_given_twice_is_refused():
    tickets(30).to_csv("a.csv", index=False)
    with pytest.raises(GraphtextError, match="given twice"):
        read("a.csv", "./a.csv")


def test_suggested_rows_find_their_way_back_to_files_of_one_name():
    files, table = [Path("jan/t.csv"), Path("feb/t.csv")], tickets(40)
    for file, part in zip(files, (table[:20], table[20:]), strict=True):
        file.parent.mkdir()
        part[["text"]].to_csv(file, index=False)
    batch = package.suggest(files, 30, encoder="none")
    assert {origin.partition(",")[0] for origin in batch["origin"]} == {"t.csv", "feb/t.csv"}
    batch["label"] = batch["text"].map(table.set_index("text")["label"])
    labels = package.add_labels(files, batch)["label"].dropna()
    assert labels.tolist() == table["label"][table["text"].isin(batch["text"])].tolist()


def test_predict_joins_the_columns_names_the_file_and_spares_every_input():
    pd.DataFrame({"id": [1], "text": ["My parcel is late"]}).to_csv("a.csv", index=False)
    pd.DataFrame({"Text": ["Refund my invoice"], "site": ["x"]}).to_csv("b.csv", index=False)
    graphtext("predict", SAVED, "a.csv", "b.csv", "-o", "out.csv")
    out = pd.read_csv("out.csv", dtype=str, keep_default_na=False)
    assert out.iloc[:, :4].to_dict("list") == {
        "id": ["1", ""],
        "text": ["My parcel is late", "Refund my invoice"],
        "site": ["", "x"],
        "source": ["a.csv", "b.csv"],
    }
    for command in (("predict", SAVED), ("suggest",), ("discover",)):
        refusal = graphtext(*command, "a.csv", "b.csv", "-o", "b.csv", succeeds=False)
        assert "would replace the input" in refusal.output


def test_train_evaluate_and_the_reports_commands_take_them_all(project):
    tickets(60, seed=1).replace({"login": "access"}).to_csv("next.csv", index=False)
    both = ("tickets.csv", "next.csv", "--rename", "login=access")
    graphtext("train", *both, "--model=linear", "-o", "model", "--params", QUICK)
    assert package.load("model").labels == ["access", "billing", "delivery"]
    assert "tickets.csv next.csv" in Path("model/report.html").read_text("utf-8")
    assert json.loads(graphtext("inspect", *both, "--json").stdout)["rows"] == 210
    assert json.loads(graphtext("evaluate", "model", *both, "--json").stdout)["accuracy"] > 0.9
