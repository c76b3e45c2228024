import json

from corpus.samples import HEADER, ROWS, read, save

from graphtext.corpus.inspection import corpus_warnings, describe, inspect_corpus


def test_counts_include_duplicates_and_each_fault_has_its_place(tmp_path):
    train = [("Good film", "pos"), ("good  FILM", "neg"), ("", "neg"), ("", "pos"), ("Dull", "neg")]
    train += [("Dull", "")]
    test = save(tmp_path / "test.csv", [HEADER, ("dull", "neg"), ("Odd", "other")])
    summary = inspect_corpus(read(save(tmp_path / "train.csv", [HEADER, *train]), test))

    assert json.loads(json.dumps(summary)) == summary
    assert (summary["format_version"], summary["rows"], summary["unlabelled"]) == (1, 8, 1)
    assert summary["labels"] == summary["tiny_classes"] == {"neg": 4, "pos": 2, "other": 1}
    assert summary["conflicting_labels"]["examples"][0]["labels"] == ["pos", "neg"]
    assert corpus_warnings(summary) == [
        "2 rows with no text: see train.csv, row 4.",
        "3 rows repeating an earlier text, or nearly so: "
        "see train.csv, row 2 and train.csv, row 3.",
        "1 text with conflicting labels: see train.csv, row 2 and train.csv, row 3.",
        "1 test row with text that is also in the training data: "
        "see train.csv, row 6 and test.csv, row 2.",
        "3 classes with under 5 examples: 'neg' (4), 'pos' (2), 'other' (1).",
        "1 class found only in the test set, and so never predicted: 'other'.",
    ]


def test_clean_data_has_no_warnings(tmp_path):
    rows = [(f"ticket number {n}", "ab"[n % 2]) for n in range(10)]
    summary = inspect_corpus(read(save(tmp_path / "data.csv", [HEADER, *rows])))
    assert corpus_warnings(summary) == []
    assert describe(summary).startswith("data: 10 rows, 2 classes")


def test_data_that_cannot_be_trained_on_is_still_described(tmp_path):
    summary = inspect_corpus(read(save(tmp_path / "data.csv", [HEADER, ROWS[0], ROWS[2]])))
    assert "only one class" in describe(summary)


def test_users_text_cannot_drive_the_terminal(tmp_path):
    rows = [HEADER, ("\x1b[2Jgone \x9b1m", "a\x1b]0;title\x07"), ("\u202eback", "b\rc"), *ROWS]
    summary = inspect_corpus(read(save(tmp_path / "da\x9bta.jsonl", rows)))
    shown = describe(summary) + "".join(corpus_warnings(summary))
    assert not set(shown) & set("\x1b\x9b\x07\r\u202e")
    assert "\\x1b[2Jgone" in shown
