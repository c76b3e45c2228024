"""Results in the user's own columns, under the row numbers that the user sees."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from ..core.errors import GraphtextError
from ..corpus.formats.frame import frame_grid
from ..corpus.formats.registry import open_table
from ..corpus.labels.matching import ROW, cell_key
from ..corpus.labels.sets import split_names
from ..corpus.output.own_columns import names_beside
from ..corpus.table import Corpus, ReadOptions
from ..models.tasks import task_of

# The last columns of each command's table.
RESULTS = (
    ("suggested_label", "suggested_confidence"),
    (
        *("suggested_label", "suggested_confidence", "disputed", "doubt"),
        *("similar_rows", "similar_text", "audit_note"),
    ),
    ("predicted_label_a", "confidence_a", "predicted_label_b", "confidence_b", "right"),
)


def own_table(corpus: Corpus) -> pd.DataFrame:
    """Return the user's cells by row number. A folder's documents are numbered in order."""
    if corpus.cells is not None:
        return corpus.cells
    rows = corpus.rows[["origin", "text", "label"]]
    rows["label"] = rows["label"].map(task_of(rows["label"]).shown)
    return rows.set_axis(pd.RangeIndex(1, len(rows) + 1))


def in_own_columns(corpus: Corpus, results: pd.DataFrame) -> pd.DataFrame:
    """Put `row` and the user's columns before `results`, which is indexed as `corpus.rows` is."""
    own = own_table(corpus).iloc[results.index]
    lead = {ROW: own.index.to_numpy()}
    if _has_two_files(corpus):
        lead["origin"] = corpus.rows["origin"].iloc[results.index].to_numpy()
    names = names_beside([*own.columns], [*lead, *results.columns])
    own = own.set_axis(names, axis=1).set_axis(results.index)
    return pd.concat([pd.DataFrame(lead, index=results.index), own, results], axis=1)


def in_frame(corpus: Corpus, results: pd.DataFrame, frame: pd.DataFrame | None) -> pd.DataFrame:
    """Turn a table from `in_own_columns` into Python's form, in which no label is a missing value.

    If the corpus is `frame`, its index comes back, and so do the values that no label changed.
    """
    own, start = own_table(corpus), 1 + _has_two_files(corpus)
    results, places = results.copy(), results.index
    as_text = own.iloc[places]
    is_whole = frame is not None and not _has_two_files(corpus)
    if frame is not None and is_whole:
        given = frame.iloc[as_text.index - 1]
        unchanged = pd.DataFrame([row.cells for row in frame_grid(given, "").rows], dtype=object)
        for at in range(frame.shape[1] if len(given) else 0):
            same = unchanged[at].to_numpy() == as_text.iloc[:, at].to_numpy()
            column = given.iloc[:, at].set_axis(places)
            if not same.all():
                column = _with_labels(column, same, results.iloc[:, start + at])
            results.isetitem(start + at, column)
        levels = [name for name in frame.index.names if name is not None and name not in frame]
        results = results.drop(columns=list(map(str, levels)), errors="ignore")
        results.index = given.index
    name = corpus.label_column or "label"
    if name in results and (frame is None or name not in frame):
        results[name] = results[name].mask(results[name].str.strip() == "")
    return results if is_whole else results.reset_index(drop=True)


def _with_labels(column: pd.Series, same: np.ndarray, cells: pd.Series) -> pd.Series:
    """New labels take the type of the old: numbers among numbers, and lists among lists."""
    new, old = cells[~same], column.dropna()
    if old.map(pd.api.types.is_list_like).any():
        new = new.map(split_names)
    elif len(old) and column.dtype.kind in "iuf":
        with suppress(ValueError):
            new = pd.to_numeric(new)
    return column.astype(object).mask(~same, new.astype(object)).infer_objects()


def holds_no_work(file: Path, corpus: Corpus) -> bool:
    """Say whether `file` is one of our tables for this corpus, with nothing written into it."""
    with suppress(GraphtextError):
        table = open_table(file, ReadOptions(), [], True, (ROW,))
        for results in RESULTS:
            whole = in_own_columns(corpus, corpus.rows[[]].reindex(columns=results))
            if table.header == list(whole.columns):
                width = len(table.header) - len(results)
                ours = whole.iloc[:, :width].astype(str).to_numpy().tolist()
                lines = {tuple(map(cell_key, line)) for line in ours}
                return all(tuple(map(cell_key, row.cells[:width])) in lines for row in table.rows)
    return False


def places_of(corpus: Corpus, rows: np.ndarray) -> list[str]:
    """Say where a person finds each of `rows`."""
    if corpus.cells is None or _has_two_files(corpus):
        return list(corpus.rows["origin"].iloc[rows])
    return [f"{ROW} {number}" for number in corpus.cells.index[rows]]


def _has_two_files(corpus: Corpus) -> bool:
    """Whether a test file follows, with row numbers of its own."""
    return corpus.cells is not None and bool((np.diff(corpus.cells.index) <= 0).any())
