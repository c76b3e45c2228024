"""Only the rows drawn at random are scored, and every label trains."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import QUICK, graphtext, tickets

import graphtext as package
from graphtext.corpus.splits.fair_sample import fair_sample
from graphtext.corpus.table import Corpus
from graphtext.labelling.suggestions import suggest_rows


def marked(**counts):
    marks = [name.replace("unmarked", "") for name, count in counts.items() for _ in range(count)]
    return pd.DataFrame({"label": "a", "split": "", "chosen_by": marks})


@pytest.mark.parametrize(
    ("counts", "fair", "warns"),
    [
        ({"unmarked": 30, "random": 20}, None, False),
        ({"random": 20, "model": 20, "person": 5, "unmarked": 40}, 20, False),
        ({"random": 20, "model": 20, "unmarked": 500}, 520, False),
        ({"random": 3, "model": 20, "unmarked": 30}, 33, False),
        ({"random": 3, "model": 20}, None, True),
    ],
)
def test_which_rows_are_fair(counts, fair, warns):
    rows = marked(**counts)
    found = fair_sample(rows, np.arange(len(rows)))
    assert (None if found.rows is None else found.rows.sum(), bool(found.warnings)) == (fair, warns)


def test_a_copy_of_a_chosen_row_is_not_fair():
    groups = np.append(np.arange(12), 0)
    assert np.flatnonzero(~fair_sample(marked(random=12, model=1), groups).rows).tolist() == [0, 12]


def test_random_rows_are_uniform_though_the_others_are_not():
    random = np.random.default_rng(0)
    points = random.normal(size=(200, 16)).astype(np.float32)
    points[:150] = 0.5 * points[:150] + 3 * np.eye(16)[random.integers(3, size=150)]
    texts = [" ".join(map("".join, random.choice([*"abcdefgh"], (5, 6)))) for _ in points]
    corpus = Corpus("", pd.DataFrame({"text": texts, "label": "", "split": "", "origin": ""}))
    batches = [suggest_rows(corpus, points, 12, seed)["chosen_by"] for seed in range(60)]
    assert batches[0].tolist() == ["model", "random"] * 6
    chosen = pd.concat(batches)
    assert np.mean(chosen.index[chosen == "random"] >= 150) == pytest.approx(0.25, abs=0.06)


def test_the_picks_do_not_depend_on_the_random_rows_labels():
    random = np.random.default_rng(0)
    classes = random.integers(3, size=300)
    points = (random.normal(size=(300, 16)) + 3 * np.eye(16)[classes]).astype(np.float32)
    rows = tickets(300).assign(split="", origin="", chosen_by="", label="")
    rows.loc[:59, "label"] = classes[:60].astype(str)
    rows.loc[:59, "chosen_by"] = ["random", "model"] * 30

    def picks(wrong):
        label = rows["label"].mask(rows["chosen_by"] == wrong, np.resize(["0", "1", "2"], 300))
        return suggest_rows(Corpus("", rows.assign(label=label)), points, 40).index.tolist()

    assert picks("random") == picks("none") != picks("model")


def test_the_marks_survive_more_rounds_and_an_audit():
    truth = tickets(200)
    pile, files = truth[["text"]], []
    for _ in range(2):
        batch = package.suggest(pile, 30, labels=files, encoder="none")
        files.append(batch.assign(label=truth["label"]))
    marks = pd.concat(files)["chosen_by"].sort_index()
    assert marks.value_counts().to_dict() == {"model": 30, "random": 30}
    doubts = package.audit(pile, labels=files, encoder="none")
    labelled = package.add_labels(pile, doubts)
    assert labelled["chosen_by"][marks.index].tolist() == marks.tolist()
    again = package.suggest(labelled, 10, encoder="none")
    assert again["chosen_by"].tolist() == ["model", "random"] * 5


@pytest.mark.parametrize("several", [False, True])
@pytest.mark.parametrize("model", ["linear", "blend"])
def test_hard_chosen_rows_train_but_do_not_move_the_score(project, encoder, model, several):
    rows, random = tickets(300).assign(chosen_by="random"), np.random.default_rng(0)
    words = (" ".join(map("".join, random.choice([*"abcdefgh"], (4, 5)))) for _ in range(60))
    rows.loc[60:119, ["text", "chosen_by"]] = [[text, "model"] for text in words]
    rows.loc[60:62, "label"] = "rare"
    if several:
        rows["label"] = rows["label"].replace({"login": "login;urgent"})
    rows[:120].to_csv("round.csv", index=False)
    rows[["text"]].to_csv("pile.csv", index=False)
    flags = ["--params", f"{QUICK},blend.encoder={encoder}", *["--task=multi"] * several]
    graphtext("train", "pile.csv", "--labels=round.csv", f"--model={model}", "-o", "m", *flags)

    metrics, saved = json.loads(Path("m/metrics.json").read_bytes()), package.load("m")
    assert any("60 labelled rows that were drawn at random" in n for n in metrics["notes"])
    scored = pd.read_csv("m/predictions.csv").dropna(subset="label")
    assert set(scored["text"]) <= set(rows["text"][:60])
    assert metrics["accuracy"] > 0.75  # it is near 0.6 with the chosen rows
    assert len(scored) >= 24
    assert saved.route(0.5).rows <= 60
    assert ("rare" in saved.labels, saved.about["labelled"]) == (True, 120)
