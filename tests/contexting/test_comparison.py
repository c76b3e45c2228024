"""The paired test, as a page of results and a run's summary show it."""

import numpy as np
import pandas as pd
import pytest

from graphtext import GraphtextError
from graphtext.models.paired import paired_test
from graphtext.models.tasks import SINGLE_LABEL
from graphtext.platform.reproduction.answers import pack_answers
from graphtext.platform.reproduction.page import table_lines
from graphtext.platform.reproduction.tables import check_tables

ROWS = {
    "alone": {"label": "Alone", "shows": "encoder"},
    "mix": {"label": "Mix", "against": "alone"},
    "other": {"label": "Other", "params": "eta=1", "against": "mix"},
}
TABLE = {"title": "T", "corpora": {"mr": "MR"}, "seeds": 1, "samples": 3, "rows": ROWS}


def record(ours, encoder):
    rows = {"seed": 0, "row": range(len(ours)), "predicted_label": np.where(ours, "a", "b")}
    predictions = pd.DataFrame(rows | {"label_by_encoder": np.where(encoder, "a", "b")})
    right = pack_answers(predictions, pd.DataFrame({"label": ["a"] * len(ours)}), SINGLE_LABEL)
    plain = {"seconds": 1, "hardware": "CPU", "more_params": ""}
    return plain | {"accuracy": [ours.mean()], "right": right}


def test_samples_are_pooled_and_rows_are_tested_in_pairs():
    table = check_tables({"t": TABLE})["t"]
    mix, alone, other = np.random.default_rng(0).random((3, 3, 101)) < 0.7
    runs = table.cell(table.rows["mix"], "mr")
    assert [run.params for run in runs] == [f"seed={n},split.seed={n}" for n in range(3)]
    records = {str(run): record(*right) for run, *right in zip(runs, mix, alone, strict=True)}
    records["mr tensorgcn eta=1,seed=1,split.seed=1"] = record(other[1], alone[1])

    text = "\n".join(table_lines("t", table, records))
    assert f"| Alone | {100 * alone.mean():.2f} ± " in text
    assert f"| Mix | **{100 * mix.mean():.2f}** ± " in text
    for name, test in (("Alone", paired_test(mix, alone)), ("Mix", paired_test(other[1], mix[1]))):
        (line,) = (line for line in text.splitlines() if f"gain over: {name}" in line)
        assert f"| {100 * test.difference:+.2f} (" in line
        assert f"p = {test.p_value:.2g})" in line

    for kept in records.values():  # as the release wrote them
        del kept["right"]
    assert "gain" not in "\n".join(table_lines("t", table, records))


def test_a_comparison_with_no_such_row_is_refused():
    with pytest.raises(GraphtextError, match="no row 'alone'"):
        check_tables({"t": TABLE | {"rows": {"mix": ROWS["mix"]}}})
