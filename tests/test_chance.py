"""Random labels cannot be learned. So a score far above chance, or a high confidence, is a leak."""

import re

import numpy as np
import pandas as pd
import pytest
from support import QUICK, SMALL_LSTM, mlflow_runs

from graphtext.platform.config.loader import parse_params
from graphtext.platform.session.train import run_pipeline

CLASSES = 10
LIMIT = 0.28  # chance, 0.1, plus four standard errors for the fewest texts that are scored
SCORE = re.compile("accuracy|f1|precision|recall")
# These rest on a few rows, are the upper end of an interval, or are times.
NOT_A_SCORE = re.compile(r"per_class|calibration\.|interval\.1|seconds")
WORDS = """
apple anchor bread bridge candle carpet castle cloud coffee desert doctor eagle engine farmer finger
forest garden guitar hammer harbour honey island jacket kitchen ladder lemon letter market mirror
monkey needle ocean orange pencil pepper piano planet pocket rabbit river rocket saddle school
shadow silver spider summer table tiger tunnel valley violin wagon window winter wizard yellow zebra
"""

HELD_OUT = "split.test_fraction=0.3,split.validation_fraction=0.4"
LSTM = f"graphs=sequential+semantic,vectors=null,{SMALL_LSTM},training.epochs=30"
MEMORISES = "finetuning.freeze_embeddings=false,finetuning.learning_rate=0.01,finetuning.patience=6"
MODELS = {
    "linear": ("linear", f"{QUICK},refit_on_all=false"),
    "tuned": ("tensorgcn", f"{LSTM},tuning.trials=3,seeds=2"),
    "reproduced": ("tensorgcn", f"{LSTM},recipe=reproduced"),
    "paper": ("tensorgcn", f"{LSTM},recipe=paper,model.hidden=32,training.learning_rate=0.05"),
    "transductive": ("tensorgcn", f"{QUICK},recipe=textgcn,model.hidden=32,transductive=true"),
    "blend": ("blend", f"{QUICK},blend.precision=float32,split.cross_validate=false"),
    "few labels": ("blend", "blend.precision=float32,split.cross_validate=true"),
    "contexting": ("contexting", f"{MEMORISES},finetuning.epochs=6,finetuning.batch_size=8"),
}
RECIPES = {"reproduced", "paper", "transductive"}  # TensorGCN again, so they run only with copies


def random_texts(random, count):
    return [" ".join(random.choice(WORDS.split(), 7, replace=False)) for _ in range(count)]


def random_table(copies):
    """160 texts with random labels, and 60 with none. A copy has its original's label."""
    random = np.random.default_rng(0)
    labels = random.permutation([f"class{row % CLASSES}" for row in range(160)])
    table = pd.DataFrame({"text": random_texts(random, 220), "label": [*labels, *[""] * 60]})
    if copies:
        near = [f"{text} (ticket {random.integers(10**5, 10**6)})" for text in table["text"]]
        table = pd.concat([table, table[::2], table.assign(text=near)[1::2]])
    return table.sample(frac=1, random_state=0)


def numbers(value, path=""):
    """Yield each number in nested dictionaries and lists, with its path."""
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from numbers(item, f"{path}.{key}")
    elif isinstance(value, float | int):
        yield path, value


def train(project, model, settings):
    """Return the run's datasets, and every score that it reports, by its path."""
    given = parse_params(f"corpus=random.csv,{settings}")
    outputs = run_pipeline(model, given, to_outputs=["predictions"]).outputs
    reported = {
        "metrics": outputs["metrics"].load(),
        "mlflow": [run.data.metrics for run in mlflow_runs(project, nested=True)[1]],
    }
    scores = {
        path: value
        for path, value in numbers(reported)
        if SCORE.search(path) and not NOT_A_SCORE.search(path)
    }
    assert {".metrics.accuracy", ".metrics.baseline.accuracy"} <= scores.keys()
    return outputs, scores


@pytest.mark.parametrize(
    ("name", "copies"),
    [(name, True) for name in MODELS] + [(name, False) for name in MODELS if name not in RECIPES],
)
def test_with_random_labels_every_score_and_confidence_is_near_chance(
    project, request, name, copies
):
    random_table(copies).to_csv("random.csv", index=False)
    model, settings = MODELS[name]
    if key := {"blend": "blend.encoder", "contexting": "encoder"}.get(model):
        settings += f",{key}={request.getfixturevalue('tiny')}"
    outputs, scores = train(project, model, f"{HELD_OUT},{settings}")
    assert any(path.startswith(".mlflow") and "validation" in path for path in scores)
    assert {path: value for path, value in scores.items() if value > LIMIT} == {}

    new = outputs["model"].load().predict_table(random_texts(np.random.default_rng(1), 50))
    rows = pd.concat([outputs["predictions"].load(), new.assign(split="new")])
    assert rows.groupby("split")["confidence"].median().max() < LIMIT
    assert rows["confidence"].max() < 0.6
    listed = rows[rows["label"].fillna("") != ""]
    assert (listed["label"] == listed["predicted_label"]).mean() < LIMIT


def test_with_no_validation_rows_no_training_score_stands_in(project):
    random_table(copies=False).to_csv("random.csv", index=False)
    scores = train(project, "tensorgcn", f"{LSTM},split.validation_fraction=0,seeds=2")[1]
    assert max(scores.values()) < LIMIT


@pytest.mark.parametrize("name", ["linear", "few labels"])
def test_random_sets_of_labels_score_no_more_than_giving_every_label(project, tiny, name):
    """Each label is on a tenth of the rows, so giving them all has an F1 of 0.18."""
    table, random = random_table(copies=True), np.random.default_rng(0)
    table = table[table["label"] != ""]
    originals = table["text"].str.partition(" (")[0]
    others = {text: f";other{random.integers(CLASSES)}" for text in originals}
    table.assign(label=table["label"] + originals.map(others)).to_csv("random.csv", index=False)
    model, settings = MODELS[name]
    settings += f",blend.encoder={tiny},read.label_separator=;"
    scores = train(project, model, f"{HELD_OUT},{settings}")[1]
    assert ".metrics.micro_f1" in scores
    assert max(scores.values()) < LIMIT
