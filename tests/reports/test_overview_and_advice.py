"""The report's opening paragraphs and its advice agree with the scored rows."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from reports.scored import answered, metrics_of

from graphtext import load
from graphtext.models.abstention import Abstention
from graphtext.models.routing import choose_route
from graphtext.models.tasks import MULTI_LABEL
from graphtext.reports.advice import next_steps
from graphtext.reports.overview import opening
from graphtext.reports.page import ReportCharts, render_report
from graphtext.reports.summary import headline

JARGON = re.compile("F1|macro|micro|inductive|SVM|TF-IDF|p.value|calibrat|interval", re.IGNORECASE)
CONFIDENCE = np.linspace(1, 0.4, 300)
ROWS = answered(CONFIDENCE, np.arange(300) < 210)


def advice(metrics, rows, review=None, held=None):
    return " ".join(f"{s.title} {s.text}" for s in next_steps(metrics, rows, review, held))


@pytest.mark.parametrize(
    ("theirs", "p_value", "verdict"),
    [
        (0.6, 0.001, "got 180 right (60.0%). The model is ahead, by more than chance"),
        (0.69, 0.5, "The model is ahead, but on this many rows that could be chance"),
        (0.8, 0.001, "The baseline is ahead, by more"),
        (0.7, 1, "The two are tied"),
    ],
)
def test_the_opening_gives_counts_and_a_verdict_in_plain_words(theirs, p_value, verdict):
    metrics = metrics_of(ROWS, split="given", baseline={"accuracy": theirs, "p_value": p_value})
    good, against = opening(metrics, ROWS)
    assert "210 of 300 test rows (70.0%)" in good
    assert "expect 65% to 75%" in good
    assert verdict in against
    assert "commonest label would get 200 right" in against
    assert not JARGON.search(good + against + advice(metrics, ROWS))


def test_cross_validated_rows_are_not_called_test_rows():
    good, _ = opening(metrics_of(ROWS, split="cross-validation"), ROWS)
    assert "210 of 300 labelled rows" in good
    assert "set aside" not in good


def test_sets_of_labels_are_counted_by_label_and_by_row():
    rows = pd.DataFrame(
        {"label": ["a|b", "a", "[]", "c"], "predicted_label": ["a", "a", "", "a|b"]}
    )
    (good,) = opening(metrics_of(rows, MULTI_LABEL), rows)
    assert "found 2 of 4 (50.0%)" in good
    assert "every label right on 2 of 4 labelled rows" in good


def test_the_threshold_is_the_one_that_predict_will_use():
    held = Abstention(CONFIDENCE, np.arange(300) < 240, None)
    route = choose_route(held.confidence, held.right, 0.95)
    said = advice(metrics_of(ROWS), ROWS, held=held)
    assert (
        f"--precision 0.95` aims at 95% right answers, by leaving rows below {route.threshold:.1%}"
        in said
    )
    assert f"gets 210 of {route.answered} " in said
    assert "falls short" in said
    assert "helped to choose" not in said
    assert "helped to choose" in advice(metrics_of(ROWS, split="stratified"), ROWS, held=held)


def test_the_table_of_thresholds_has_the_advised_precision():
    model = load(Path(__file__).parents[1] / "fixtures" / "model-v2-tuned")
    model = replace(model, abstention=Abstention(CONFIDENCE, np.arange(300) < 240, None))
    page = render_report(metrics_of(ROWS), ROWS, model, ReportCharts(b""), None).decode()
    (row,) = (line for line in page.splitlines() if "(<code>--precision 0.95</code>)" in line)
    route = model.route(0.95)
    assert f">{route.threshold:.3f} " in row
    assert f"210 of {route.answered} " in row


def test_with_no_promise_the_threshold_is_one_that_worked_or_none():
    said = advice(metrics_of(ROWS), ROWS, held=Abstention(np.ones(3), np.ones(3, bool), None))
    assert "--min-confidence 0.7`" in said
    assert "answers 150 (50.0%), and gets 150 of 150" in said
    assert "picked on these same rows" in said
    unsorted = answered(CONFIDENCE, np.arange(300) % 2 == 0)
    assert "Have a person check" in advice(metrics_of(unsorted), unsorted)
    perfect = answered(CONFIDENCE, np.ones(300, bool))
    assert not advice(metrics_of(perfect), perfect)


@pytest.mark.parametrize(("before", "said"), [(0.6, "Label more rows."), (0.695, "Expect little")])
def test_more_labels_are_advised_while_the_curve_rises(before, said):
    curve = [{"labels": 500, "score": before}, {"labels": 1000, "score": 0.7}]
    assert advice(metrics_of(ROWS), ROWS, {"rows": 1000, "curve": curve}).startswith(said)


@pytest.mark.parametrize(
    ("trained_on", "said", "rows"),
    [
        ({"rows": 0}, "(70.0%). On more texts", "on 300 test documents"),
        ({"rows": 9, "other_rows": 300}, "(70.0%). On more texts", "on 300 test documents"),
        ({"rows": 300}, "had learned from 300", "on 300 documents that it was trained on"),
        (None, "only if it was not trained on those rows", "on 300 documents."),
    ],
)
def test_a_score_on_training_texts_is_not_offered_as_a_forecast(trained_on, said, rows):
    metrics = metrics_of(ROWS, trained_on=trained_on)
    assert said in opening(metrics, ROWS)[0]
    assert "scored 64.0% on rows that" in opening(metrics, ROWS, {"accuracy": 0.64})[1]
    assert rows in headline(metrics)
    assert ("Score it on new rows" in advice(metrics, ROWS)) == (trained_on == {"rows": 300})
