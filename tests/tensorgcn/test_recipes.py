"""`reproduced` and `authors`, from a table to a saved model."""

import json
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import ROOT, SMALL_LSTM, conllu, graphtext, tickets

from graphtext import load
from graphtext.core.nested import flatten
from graphtext.platform.config.loader import ConfigLoader, parse_params
from graphtext.platform.sweeps.tables import load_tables

# A refit would learn the test words from the validation rows, and not from the graphs.
NO_REFIT = "recipe=reproduced,transductive=true,training.refit=false"
CLASSES = ("red", "green", "blue")
SEEN, UNSEEN = (
    {label: [f"{label}{kind}{letter}" for letter in "abcdefghijklmnop"] for label in CLASSES}
    for kind in ("old", "new")
)


def only_the_graphs_tell():
    """Test documents share no word with training ones.

    Each unlabelled document has every word once, so its edges to words say nothing. Only its
    order does, which keeps a class's words together.
    """
    random, rows = np.random.default_rng(0), []
    for split, words in (("train", SEEN), ("validation", UNSEEN), ("test", UNSEEN)):
        for label in CLASSES * 30:
            rows.append((" ".join(random.choice(words[label], 5, replace=False)), label, split))
    for _ in range(12):
        runs = [random.permutation(SEEN[c] + UNSEEN[c]) for c in random.permutation(CLASSES)]
        rows.append((" ".join(np.concatenate(runs)), "", "train"))
    return pd.DataFrame(rows, columns=["text", "label", "split"])


def random_graph(tokens):
    size = len(tokens.words)
    return np.random.default_rng(0).random((size, size)) < 0.2


def train(table, parameters):
    """Return the test accuracy."""
    table.to_csv("table.csv", index=False)
    Path("table.conllu").write_text("".join(map(conllu, table["text"])))
    light = f"parser=conllu,parsing.conllu=table.conllu,vectors=null,{SMALL_LSTM}"
    graphtext(
        "train",
        "--model=tensorgcn",
        "table.csv",
        "--out",
        "model",
        "--params",
        f"{light},{parameters}",
    )
    return json.loads(Path("model/metrics.json").read_bytes())["accuracy"]


def format_version():
    return json.loads(Path("model/model.json").read_bytes())["format_version"]


def test_reproduced_learns_what_only_the_word_graphs_carry(project):
    table = only_the_graphs_tell()
    assert train(table, NO_REFIT) >= 0.95
    new = [" ".join(UNSEEN[label][:7]) for label in CLASSES]
    assert load("model").predict(new) == list(CLASSES)
    assert format_version() >= 3


def test_with_random_graphs_reproduced_can_only_guess(project):
    graphs = ("sequential", "syntactic", "semantic")
    random = ",".join(f"builders.{name}={__name__}.random_graph" for name in graphs)
    assert train(only_the_graphs_tell(), f"{NO_REFIT},{random}") < 0.6


def test_authors_learns_and_keeps_a_late_epoch(project):
    shorter = "training.epochs=150,training.min_epochs=140,training.learning_rate=0.002"
    assert train(tickets(), f"recipe=authors,{shorter},refit_on_all=false") >= 0.9
    assert format_version() >= 3


@pytest.mark.parametrize("corpus", ["mr", "r8", "r52", "ohsumed", "20ng", "pydocs"])
def test_the_authors_three_graphs_share_a_window(corpus):
    given = ConfigLoader(
        str(ROOT / "conf"), None, {"recipe": "authors", "corpus": corpus}
    ).parameters
    windows = {given.sequential.window, given.syntactic.pmi_window, given.semantic.pmi_window}
    assert windows == {20 if corpus == "pydocs" else 7}


def test_each_row_of_the_path_makes_one_change_unless_it_says_otherwise(project):
    def settings(row):
        given = ConfigLoader("conf", None, parse_params(row.params)).parameters
        unread = {"recipe": True, "model": {"document_attention"}}  # no row merges edges
        return {(name, str(value)) for name, value in flatten(given.model_dump(exclude=unread))}

    rows = [(name, settings(row)) for name, row in load_tables()["path"].rows.items()]
    changed = {name: len(after - before) for (_, before), (name, after) in pairwise(rows)}
    assert {name: n for name, n in changed.items() if n != 1} == {
        "semantic": 2,
        "stopping": 2,
        "reproduced": 6,
    }
