"""The tables that the labelling commands return: `row`, the user's own columns, then results."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from ..core.errors import GraphtextError
from ..corpus.formats.frame import frame_grid
from ..corpus.formats.registry import open_table
from ..corpus.labels.matching import ROW, cell_key
from ..corpus.labels.sets import split_names
from ..corpus.output.own_columns import prefix_clashing_names
from ..corpus.table import CHOSEN_BY, Corpus, ReadOptions
from ..models.tasks import task_of

GUESS_COLUMNS = ("suggested_label", "suggested_confidence")
SUGGEST_COLUMNS = (*GUESS_COLUMNS, CHOSEN_BY)
AUDIT_COLUMNS = (
    *GUESS_COLUMNS,
    "disputed",
    "doubt",
    "similar_rows",
    "similar_text",
    "audit_note",
)
COMPARE_COLUMNS = (
    "predicted_label_a",
    "confidence_a",
    "predicted_label_b",
    "confidence_b",
    "right",
)


def with_user_columns(corpus: Corpus, results: pd.DataFrame) -> pd.DataFrame:
    """Put `row` and the user's columns before `results`, which is indexed like `corpus.rows`."""
    cells = user_cells(corpus).iloc[results.index]
    if CHOSEN_BY in cells and CHOSEN_BY in results:
        cells[CHOSEN_BY] = results[CHOSEN_BY].to_numpy()
        results = results.drop(columns=CHOSEN_BY)
    location = {ROW: cells.index.to_numpy()}
    if has_several_files(corpus):
        location["origin"] = corpus.rows["origin"].iloc[results.index].to_numpy()
    names = prefix_clashing_names([*cells.columns], [*location, *results.columns])
    cells = cells.set_axis(names, axis=1).set_axis(results.index)
    return pd.concat([pd.DataFrame(location, index=results.index), cells, results], axis=1)


def for_python(corpus: Corpus, table: pd.DataFrame, frame: pd.DataFrame | None) -> pd.DataFrame:
    """Convert a table from `with_user_columns`, whose cells are text, for a caller in Python.

    An empty label becomes a missing value. If the corpus was read from `frame` alone, the table
    also gets that frame's index, values and types back.
    """
    if frame is not None and not has_several_files(corpus):
        table = _with_original_values(corpus, table, frame)
    else:
        table = table.reset_index(drop=True)
    label = corpus.label_column or "label"
    if label in table and (frame is None or label not in frame):
        table[label] = table[label].mask(table[label].str.strip() == "")
    return table


def is_unedited_output(file: Path, corpus: Corpus) -> bool:
    """Return whether a labelling command wrote `file` for this corpus, and nobody changed it."""
    with suppress(GraphtextError):
        table = open_table(file, ReadOptions(), [], True, (ROW,))
        for results in (SUGGEST_COLUMNS, AUDIT_COLUMNS, COMPARE_COLUMNS):
            expected = with_user_columns(corpus, corpus.rows[[]].reindex(columns=results))
            if table.header == list(expected.columns):
                own = [at for at, name in enumerate(table.header) if name not in results]
                rows = expected.iloc[:, own].astype(str).to_numpy().tolist()
                known = {tuple(map(cell_key, cells)) for cells in rows}
                return all(tuple(cell_key(r.cells[at]) for at in own) in known for r in table.rows)
    return False


def label_header(corpus: Corpus) -> str:
    """Return the name of the one column of labels in a table from `with_user_columns`."""
    if corpus.cells is None:
        return "label"
    if corpus.label_column is None:  # the file has no header
        return next(name for name in corpus.cells.columns[::-1] if name not in corpus.other_columns)
    if corpus.label_column not in corpus.cells:
        raise GraphtextError(
            f"{corpus.name} has a column for each label, but the page needs them in one. Use "
            "`graphtext suggest`, or name a new column, as in --label tags."
        )
    return corpus.label_column


def row_names(corpus: Corpus, positions: np.ndarray) -> list[str]:
    """Name rows as the user would look them up: "row 12", or by file if that is ambiguous."""
    if corpus.cells is None or has_several_files(corpus):
        return list(corpus.rows["origin"].iloc[positions])
    return [f"{ROW} {number}" for number in corpus.cells.index[positions]]


def user_cells(corpus: Corpus) -> pd.DataFrame:
    """Return the user's cells, indexed by row number. A folder's documents are numbered from 1."""
    if corpus.cells is not None:
        return corpus.cells
    rows = corpus.rows.filter(["origin", "text", "label", CHOSEN_BY])
    rows["label"] = rows["label"].map(task_of(rows["label"]).shown)
    return rows.set_axis(pd.RangeIndex(1, len(rows) + 1))


def has_several_files(corpus: Corpus) -> bool:
    """A further file, or a test file, shows in the row numbers, which start again."""
    return corpus.cells is not None and bool((np.diff(corpus.cells.index) <= 0).any())


def _with_original_values(corpus: Corpus, table: pd.DataFrame, frame: pd.DataFrame) -> pd.DataFrame:
    """Give `table` the index of `frame`, and its value in every cell that no new label changed."""
    table = table.copy()
    current_text = user_cells(corpus).iloc[table.index]
    original = frame.iloc[current_text.index - 1]
    original_text = pd.DataFrame([row.cells for row in frame_grid(original, "").rows], dtype=object)
    for column in range(frame.shape[1] if len(original) else 0):
        unchanged = original_text[column].to_numpy() == table.iloc[:, 1 + column].to_numpy()
        values = original.iloc[:, column].set_axis(table.index)
        if not unchanged.all():
            values = _with_new_labels(values, unchanged, table.iloc[:, 1 + column])  # 0 is `row`
        table.isetitem(1 + column, values)
    # The named levels of the index were read as columns.
    levels = [name for name in frame.index.names if name is not None and name not in frame]
    return table.drop(columns=list(map(str, levels)), errors="ignore").set_axis(original.index)


def _with_new_labels(values: pd.Series, unchanged: np.ndarray, cells: pd.Series) -> pd.Series:
    """Fill in the changed `cells`, as numbers or lists if the other values are of that type."""
    new, old = cells[~unchanged], values.dropna()
    if old.map(pd.api.types.is_list_like).any():
        new = new.map(split_names)
    elif len(old) and values.dtype.kind in "iuf":
        with suppress(ValueError):
            new = pd.to_numeric(new)
    return values.astype(object).mask(~unchanged, new.astype(object)).infer_objects()
