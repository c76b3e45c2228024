"""The whole of a long text counts, up to a limit that `prediction_note` reports."""

import json
import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose
from support import MINILM, ROOT, graphtext, tickets

from graphtext import load
from graphtext.blend.embedding import sentence_reader
from graphtext.blend.passages import needs_sentences
from graphtext.blend.sentences import embed, restore_encoder
from graphtext.classifier.withholding import CUT, count_withheld
from graphtext.core.devices import CPU
from graphtext.shipping.command import commands_for
from graphtext.text.encoders.pretrained import PretrainedEncoder
from graphtext.text.encoders.subwords import MAX_TOKENS

BOILERPLATE = " ".join(runpy.run_path(str(ROOT / "benchmarks/boilerplate.py"))["SENTENCES"])
TOO_LONG = "My parcel is late. " * 1000


@pytest.mark.parametrize(
    "text",
    [BOILERPLATE, "parcel " * 700, "包裹迟到了。" * 90, "a.\n" * 300],
    ids=["sentences", "no full stop", "Chinese", "tiny lines"],
)
def test_the_windows_hold_every_token_once(hub, text):
    reader = sentence_reader(PretrainedEncoder(MINILM), 256)
    subwords, whole = reader.read([text]), replace(reader, longest=MAX_TOKENS).read([text])
    windows = np.split(subwords.ids, subwords.bounds(0))[1:-1]
    assert (len(windows) > 1, subwords.longest_window <= 256) == (True, True)
    assert np.concatenate([w[1:-1] for w in windows]).tolist() == whole.ids[1:-1].tolist()
    assert reader.cuts([text, TOO_LONG]) == [False, True]


def test_a_request_counts_wherever_it_is(project, encoder):
    requests = tickets(30, seed=3)
    last = [f"{BOILERPLATE} {text}" for text in requests["text"]]
    test = pd.DataFrame({"text": [*last, TOO_LONG], "label": [*requests["label"], "delivery"]})
    test.to_csv("test.csv", index=False)
    flags = ("--model", "blend", "--encoder", encoder, "--test", "test.csv", "-o", "out")
    alone = "graphs=sequential,tuning.trials=0,tensor.vector_weight=0,blend.weight=1"
    graphtext("train", "tickets.csv", *flags, "--params", alone)

    model, scored = load("out"), pd.read_csv("out/predictions.csv", keep_default_na=False)
    first = [f"{text}\n{BOILERPLATE}" for text in requests["text"]]
    assert_allclose(model.predict_proba(last), model.predict_proba(first), atol=0.02)
    assert (model.predict(last) == requests["label"]).mean() > 0.8
    table = model.predict_table(test)
    assert_allclose(table["confidence"], scored["confidence"], atol=2e-4)
    for notes in (table["prediction_note"], scored["prediction_note"]):
        assert notes.str.contains(CUT).tolist() == [False] * 30 + [True]


@pytest.mark.parametrize("name", ["model-v2-blend", "model-v1-contexting"])
def test_an_earlier_model_reads_only_the_start_and_says_so(name):
    model = load(ROOT / "tests/fixtures" / name, device="cpu")
    texts = ["my parcel", TOO_LONG, TOO_LONG + "My invoice is wrong."]
    subwords = model.reader.read(texts)
    assert np.diff(subwords.offsets)[1:].tolist() == [model.reader.longest] * 2
    if name.endswith("blend"):
        network = restore_encoder(model.encoder.config, model.encoder.encoder, CPU)
        found = model.embeddings(model.features(texts))
        assert_allclose(found, embed(network, subwords), atol=1e-5)

    assert model.predict_table(texts)["prediction_note"].tolist() == ["", CUT, CUT]
    Path("new.txt").write_text("\n".join(texts))
    output = CliRunner().invoke(commands_for(lambda: model), ["predict", "new.txt"]).output
    assert [json.loads(line)["prediction_note"] for line in output.splitlines()] == ["", CUT, CUT]


def test_the_note_withholds_nothing():
    assert count_withheld({CUT: 2, f"no known word; {CUT}": 1}, True, True) == 1


def test_only_short_texts_or_boilerplate_call_for_sentences():
    sentences = tickets(600)["text"].tolist()
    essays = [" ".join(f"{n} {s}" for s in sentences[n : n + 10]) for n in range(0, 600, 10)]
    assert needs_sentences(sentences + essays)
    assert not needs_sentences([essay.replace(". ", ", ").replace("? ", ", ") for essay in essays])
    assert needs_sentences([f"{essays[0]} {sentence}" for sentence in sentences])
