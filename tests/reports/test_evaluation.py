from dataclasses import replace

from support import ROOT, tickets

from graphtext.classifier.folder import load, save
from graphtext.corpus.splits.copies import training_checksums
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


def test_evaluating_and_comparing_leave_out_the_texts_that_were_trained_on(warnings_shown):
    corpus = Corpus("new", tickets(9).assign(origin="here", split=""))
    corpus.rows.loc[8, "label"] = "billing"
    old = load(ROOT / "tests/fixtures/model-v1-tuned")
    known = corpus.rows[:4].assign(text=lambda rows: "RE: " + rows["text"] + " (ticket 123456)")
    save(replace(old, text_checksums=training_checksums(known)), "model")
    metrics, rows = evaluate_model(load("model"), corpus)
    right = rows["label"] == rows["predicted_label"]
    assert metrics["accuracy"] == right[4:].mean() != right.mean()
    assert metrics["trained_on"] == {
        "rows": 4,
        "other_rows": 5,
        "other_accuracy": right[4:].mean(),
        "all_rows_accuracy": right.mean(),
    }
    assert rows["trained_on"].tolist() == [True] * 4 + [False] * 5
    assert warnings_shown == metrics["warnings"] != []
    models = NamedModel("A", old), NamedModel("B", load("model"))
    summary = compare_models(models, (corpus, corpus)).summary
    assert summary["notes"] == ["Left out 4 rows that a model was trained on."]
    assert summary["a"]["accuracy"] == summary["b"]["accuracy"] == metrics["accuracy"]

    seen = Corpus("new", corpus.rows[:4])
    assert "says nothing of new texts" in evaluate_model(load("model"), seen)[0]["warnings"][0]
    notes = compare_models(models, (seen, seen)).summary["notes"]
    assert notes == ["B was trained on 4 of these 4 rows, so its score here is too high."]
