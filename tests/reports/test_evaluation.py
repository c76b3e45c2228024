from dataclasses import replace

from support import ROOT, tickets

from graphtext.classifier.folder import load, save
from graphtext.classifier.learned import checksums_of
from graphtext.corpus.table import Corpus
from graphtext.labelling.comparison import NamedModel, compare_models
from graphtext.reports.evaluation import evaluate_model


def test_an_old_model_warns_only_if_the_corpus_has_the_same_name(warnings_shown):
    model = load(ROOT / "tests/fixtures/model-v1-tuned")
    rows = tickets(9).assign(origin="here")
    assert evaluate_model(model, Corpus("another", rows))[0]["trained_on"] is None
    assert not warnings_shown
    metrics, _ = evaluate_model(model, Corpus(model.about["corpus"], rows))
    assert "If these are the same rows" in metrics["warnings"][0]
    corpus = Corpus(model.about["corpus"], rows.assign(split=""))
    (note,) = compare_models([NamedModel("A", model)] * 2, [corpus] * 2).summary["notes"]
    assert note.startswith("A was trained on a corpus called")


def test_evaluating_and_comparing_count_the_texts_that_were_trained_on(warnings_shown):
    corpus = Corpus("new", tickets(9).assign(origin="here", split=""))
    old = load(ROOT / "tests/fixtures/model-v1-tuned")
    known = [f" {text.upper()}" for text in corpus.rows["text"][:4]]
    save(replace(old, text_checksums=checksums_of([*known, "", "another"])), "model")
    metrics, rows = evaluate_model(load("model"), corpus)
    rest = (rows["label"] == rows["predicted_label"])[4:].mean()
    assert metrics["trained_on"] == {"rows": 4, "other_rows": 5, "other_accuracy": rest}
    assert warnings_shown == metrics["warnings"] != []
    models = NamedModel("A", old), NamedModel("B", load("model"))
    notes = compare_models(models, (corpus, corpus)).summary["notes"]
    assert notes == ["B was trained on 4 of these 9 rows, so its score here is too high."]
