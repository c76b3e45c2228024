"""Validation rows choose no feature, and are scored as new texts are."""

import numpy as np
import pandas as pd
import pytest
from support import QUICK, SMALL_LSTM, tickets

from graphtext.platform.config.loader import parse_params
from graphtext.platform.session.train import run_pipeline


def run(table, model, settings, output):
    table.to_csv("table.csv", index=False)
    given = parse_params(f"corpus=table.csv,refit_on_all=false,{settings}")
    return run_pipeline(model, given, to_outputs=[output]).outputs


def test_a_word_pair_that_needs_a_validation_row_to_count_is_no_feature(project):
    """Each class has two texts, which start with the same two of a few common words."""
    random, words = np.random.default_rng(0), [f"w{a}{b}" for a in "abcdef" for b in "abcdefgh"]
    rows = []
    for label in range(300):
        start = random.choice(words, 2, replace=False)
        for split in ("train", ("validation", "test")[label % 2]):
            text = " ".join([*start, *random.choice(words, 4)])
            rows.append((text, f"class{label}", split))
    table = pd.DataFrame(rows, columns=["text", "label", "split"])
    metrics = run(table, "linear", f"{QUICK},training.refit=false", "metrics")["metrics"].load()
    assert metrics["seeds"][0]["validation_accuracy"] == pytest.approx(metrics["accuracy"], abs=0.1)


@pytest.mark.parametrize(
    ("model", "settings"),
    [
        ("linear", f"{QUICK},tokens.min_count=2"),
        ("tensorgcn", f"graphs=semantic,vectors=null,{SMALL_LSTM},tuning.trials=2"),
        ("tensorgcn", "graphs=sequential,recipe=paper,model.hidden=16"),
    ],
)
def test_a_text_scores_the_same_as_a_validation_row_and_as_a_new_one(project, model, settings):
    table = tickets(60).assign(split=["train"] * 36 + ["validation"] * 12 + ["test"] * 12)
    table.loc[36:47, "text"] += " quokka wombat"
    outputs = run(table, model, f"{settings},training.refit=false,training.epochs=8", "model")
    saved, rows = outputs["model"].load(), np.arange(36, 48)
    assert "quokka" not in saved.words
    validated = outputs["scores"].load().at(rows).values[0]
    np.testing.assert_allclose(validated, saved.decision_function(table["text"][rows]), atol=1e-4)
