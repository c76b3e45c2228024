import multiprocessing
import os
import random
import subprocess
import sys
from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import graphtext
from graphtext.classifier import model as model_module
from graphtext.models.word_scorer import Scorer
from graphtext.tensorgcn.predict import WordClassifier
from graphtext.text.pairs import find_pairs
from graphtext.text.tokens import TOKENIZERS
from graphtext.text.vocabulary import TokenSettings, count_ids, tokenize

FIXTURES = Path(__file__).parents[1] / "fixtures"
EXTRAS = ["", "Don't", "…", "🙂", "快递", "e\u0301", "0170 123 456", "a@b.org", "unseen"]


@pytest.fixture(autouse=True)
def small_batches_in_threads(monkeypatch):
    monkeypatch.setattr(model_module, "THREADED_BATCH", 200)
    monkeypatch.setattr("graphtext.text.lookup.MIN_SCAN_CHARACTERS", 1000)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1, 2}, raising=False)


def texts_of(words, number=700):
    choose = random.Random(0)
    return [" ".join(choose.choices(words + EXTRAS, k=choose.randrange(12))) for _ in range(number)]


def invented(cleaning):
    texts, draw = texts_of([*"abcdefg"], 200), np.random.default_rng(0)
    tokens = tokenize(texts, np.arange(len(texts)), TokenSettings(cleaning, False, 1))
    pairs, words = find_pairs(tokens, 0.7), len(tokens.words)
    table, pair_table = (draw.random((n, 3), np.float32) for n in (words, len(pairs.keys)))
    idf, bias = draw.random(words, np.float32), draw.random(3, np.float32)
    scorer = Scorer(idf, bias, table, None, pairs, pair_table)
    return WordClassifier(labels=[*"xyz"], words=tokens.words, cleaning=cleaning, scorer=scorer)


def plain_scores(model, text):
    def weighed(ids, idf, table):
        weights = {i: (1 + np.log(n)) * (1 + idf[i]) for i, n in Counter(ids).items()}
        length = np.linalg.norm(list(weights.values()))
        return sum(weight / length * table[i] for i, weight in weights.items())

    scorer, pairs, keys = model.scorer, model.scorer.pairs, model.scorer.pairs.keys.tolist()
    ids = [model.words.index(w) for w in TOKENIZERS[model.cleaning](text) if w in model.words]
    places = [keys.index(key) for a, b in pairwise(ids) if (key := a << 32 | b) in keys]
    of_pairs = pairs.weight * weighed(places, pairs.idf, scorer.pair_table)
    return scorer.bias + weighed(ids, scorer.idf, scorer.table) + of_pairs


@pytest.mark.parametrize("cleaning", TOKENIZERS)
def test_many_texts_get_the_scores_of_the_formula(cleaning):
    model, texts = invented(cleaning), texts_of([*"abcdefgh"])
    plain = np.array([plain_scores(model, text) for text in texts])
    np.testing.assert_allclose(model.decision_function(iter(texts)), plain, rtol=1e-5)
    assert model.predict(pd.Series(texts)) == [model.labels[best] for best in plain.argmax(1)]


@pytest.mark.parametrize("name", ["model-v1-tuned", "model-v1-paper", "model-v2-tuned"])
def test_a_released_model_labels_many_texts_as_it_labels_a_few(name):
    model = graphtext.load(FIXTURES / name)
    texts = texts_of(model.words[:40], 240)
    few = [model.predict_table(texts[at : at + 8], probabilities=True) for at in range(0, 240, 8)]
    together = model.predict_table(texts, probabilities=True)
    pd.testing.assert_frame_equal(together, pd.concat(few, ignore_index=True), atol=1e-6)


@pytest.mark.parametrize("words", [5, 2**31 - 1])
def test_ids_are_counted_for_each_document(words):
    documents = [[], [4, 0, 4], [4], [], [words - 1, 0, 0], []]
    ids = np.array([word for document in documents for word in document], np.int32)
    counts = count_ids(ids, np.cumsum([0, *map(len, documents)]), words)
    rows = [slice(*ends) for ends in pairwise(counts.indptr)]
    found = [list(zip(counts.indices[row], counts.data[row], strict=True)) for row in rows]
    assert found == [sorted(Counter(document).items()) for document in documents]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_labels_many_texts_after_its_parent():
    model, texts = invented("unicode"), texts_of([*"abc"])
    labels = model.predict(texts)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: os._exit(model.predict(texts) != labels), daemon=True
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_labelling_a_list_imports_no_heavy_library():
    program = (
        "import sys, graphtext; model = graphtext.load(sys.argv[1]); model.explain('a'); "
        "model.predict(['a b'] * 9000); model.predict_proba(['a']); print(*sys.modules)"
    )
    command = [sys.executable, "-c", program, FIXTURES / "model-v2-tuned"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert "numpy" in imported
    assert {"pandas", "pyarrow", "numba", "torch", "scipy.linalg"}.isdisjoint(imported)
