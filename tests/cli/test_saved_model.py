import csv
import json
import tracemalloc
from pathlib import Path

import pytest
from support import graphtext, tickets


def write(name, rows):
    with Path(name).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)


def read(name):
    with Path(name).open(newline="", encoding="utf-8-sig") as file:
        return list(csv.reader(file))


def test_predict_keeps_every_row_and_column_and_writes_no_formula(trained):
    rows = [
        ["id", "body", "note", "confidence"],
        ["007", "My parcel is late,\nagain", "a longer note than the body ever is", "high"],
        ["NA", "", "=1+1", ""],
        ["-3", "@zzz", "ü", "low"],
    ]
    write("new.csv", rows)
    result = graphtext("predict", trained.model, "new.csv", "-o", "out.csv")
    header, *lines = read("out.csv")
    assert header == [
        *("id", "body", "note", "input_confidence"),
        *("predicted_label", "confidence", "prediction_note", "in_scope"),
    ]
    assert [line[:4] for line in lines] == [
        rows[1],
        ["NA", "", "'=1+1", ""],
        ["-3", "'@zzz", "ü", "low"],
    ]
    assert lines[0][4] == "delivery"
    assert [line[6] for line in lines] == ["", "empty text", "no known word"]
    assert "Wrote 3 rows" in result.stderr

    piped = graphtext("predict", trained.model, "new.csv", "--top-k", 2, "--min-confidence", 1)
    lines = list(csv.DictReader(piped.stdout.splitlines(keepends=True)))
    assert [line["predicted_label"] for line in lines] == ["", "", ""]
    assert lines[0]["predicted_label_2"] in ("billing", "login")


def test_predict_needs_no_more_memory_for_a_longer_file(trained):
    peaks = []
    for copies in (400, 2000):
        write("long.csv", [["text"], *[[text * 20] for text in tickets(12)["text"]] * copies])
        tracemalloc.start()
        graphtext("predict", trained.model, "long.csv", "-o", "out.csv")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert len(read("out.csv")) == 24_001
    assert peaks[1] < 1.5 * peaks[0]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("missing.csv", "-o", "out.csv"), "does not exist"),
        (("new.csv", "-o", "new.csv"), "replace the input"),
        (("new.csv", "-o", "out.xls"), "End its name with .xlsx"),
        (("new.csv", "-o", "out.csv", "--text", "nope"), "no column 'nope'"),
    ],
)
def test_a_failed_predict_destroys_nothing(trained, arguments, cause):
    write("new.csv", [["text"], ["hello"]])
    write("out.csv", [["earlier"]])
    assert cause in graphtext("predict", trained.model, *arguments, succeeds=False).stderr
    assert (read("new.csv"), read("out.csv")) == ([["text"], ["hello"]], [["earlier"]])


def test_evaluate_finds_the_models_columns_and_names_unseen_labels(trained):
    rows = tickets(30, seed=5)
    rows["label"] = rows["label"].str.upper()
    rows.loc[:2, "label"] = "returns"
    rows.rename(columns={"text": "Body", "label": "Queue"}).assign(category="other").to_csv(
        "more.csv"
    )
    assert "'returns' (3)" in graphtext("evaluate", trained.model, "more.csv").stdout
    metrics = json.loads(graphtext("evaluate", trained.model, "more.csv", "--json").stdout)
    assert metrics["accuracy"] == pytest.approx(0.9)
    assert metrics == json.loads(Path("more-evaluation/metrics.json").read_bytes())
    assert "never saw" in Path("more-evaluation/report.html").read_text("utf-8")
    refused = graphtext("evaluate", trained.model, "more.csv", "-o", trained.model, succeeds=False)
    assert "holds other results" in refused.stderr


def test_explain_shows_both_sides(trained):
    text = "my password is locked and invalid, not my parcel"
    words_for, against = graphtext("explain", trained.model, text).stdout.split("Against:")
    assert words_for.startswith("login")
    assert "password" in words_for
    assert "parcel" in against
    assert "empty text" in graphtext("explain", trained.model, "").stdout
    assert (
        json.loads(graphtext("explain", trained.model, text, "--json").stdout)["label"] == "login"
    )


def test_inspect_prints_only_json(trained):
    summary = json.loads(graphtext("inspect", trained.root / "tickets.csv", "--json").stdout)
    assert summary["rows"] == 152
    assert summary["labels"] == {"billing": 50, "delivery": 50, "login": 51}
