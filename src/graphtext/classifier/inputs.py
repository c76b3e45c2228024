"""Turning what Python callers pass as texts into strings: an iterable, a Series or a table."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ..core.errors import GraphtextError
from ..core.lazy import import_pandas, pandas_is_imported, pd
from ..corpus.cells import cell_text, listed, quoted
from ..corpus.columns.choosing import Columns, joined_text
from ..corpus.columns.layout import Table, find_table
from ..corpus.columns.names import TEXT_NAMES
from ..corpus.formats.frame import frame_grid
from ..relations.model import Rows

log = logging.getLogger(__name__)

Texts = Iterable[Any]


def as_texts(texts: Texts, columns: Sequence[str] = ()) -> Iterator[str]:
    """Return a string for each item, or for each row of a table. A missing value becomes "".

    From a table, this reads those of `columns` that it has. If it has none of them, the text
    columns are chosen by their headers and content.
    """
    if isinstance(texts, list | tuple) and set(map(type, texts)) == {str}:
        return iter(texts)
    if isinstance(texts, Rows):
        return iter(texts.texts)
    texts = as_pandas(texts)
    if pandas_is_imported() and isinstance(texts, pd.Series):
        return map(as_text, texts.tolist())
    if pandas_is_imported() and isinstance(texts, pd.DataFrame):
        table, chosen = _choose_columns(texts, columns)
        return (joined_text(table, row, chosen) for row in table.rows)
    if isinstance(texts, str | bytes):
        raise GraphtextError("Expected a list of texts, but got one text. Pass [text] instead.")
    try:
        return map(as_text, texts)
    except TypeError:
        raise GraphtextError(f"Expected a list of texts, but got {texts!r:.60}.") from None


def as_text(item: Any) -> str:
    """Convert one item to a string. A missing value becomes "", and a row's cells are joined."""
    if isinstance(item, str):
        return item
    if isinstance(item, np.ndarray | list | tuple):
        return "\n".join(filter(None, map(as_text, item)))
    if isinstance(item, bytes):
        return cell_text(item)
    return "" if _is_missing(item) else str(item)


def _is_missing(item: Any) -> bool:
    if pandas_is_imported():
        return pd.isna(item) is True
    return item is None or bool(item != item)  # NaN and NaT differ from themselves


def as_pandas(texts: Any) -> Any:
    """Convert a dict of columns, a list of dicts, or Arrow or Polars data to pandas.

    Anything else is returned unchanged.
    """
    are_records = isinstance(texts, list) and texts and isinstance(texts[0], Mapping)
    if not (are_records or isinstance(texts, Mapping) or hasattr(texts, "to_pandas")):
        return texts
    pandas = import_pandas()
    if hasattr(texts, "to_pandas"):
        return texts.to_pandas()
    try:
        return pandas.DataFrame(texts if are_records else dict(texts))
    except (ValueError, TypeError, AttributeError) as error:
        raise GraphtextError(
            "Expected a list of records or a dict of equally long columns, such as "
            f"{{'text': ['one', 'two']}} ({error})."
        ) from None


def index_of(texts: Texts) -> pd.Index | None:
    return texts.index if isinstance(texts, pd.Series | pd.DataFrame) else None


def text_columns_of(texts: Texts) -> tuple[str, ...]:
    """Return the names of the columns to train on. The model looks for them in later tables.

    If there is a column `text`, it is the only one. Otherwise they are the column that would be
    chosen in a file, and any other column of prose whose values do not repeat, such as a subject.
    """
    texts = as_pandas(texts)
    if isinstance(texts, pd.Series):
        return (texts.name,) if isinstance(texts.name, str) else ()
    if not isinstance(texts, pd.DataFrame):
        return ()
    table, chosen = _choose_columns(texts, ())
    names = tuple(table.header[index] for index in chosen)
    unread = [quoted(str(name)) for index, name in enumerate(texts.columns) if index not in chosen]
    if unread:
        log.warning("The text is %s. Left out: %s.", listed(map(quoted, names)), listed(unread))
    return names if all(names) else ()


def _choose_columns(frame: pd.DataFrame, wanted: Sequence[str]) -> tuple[Table, list[int]]:
    """Return the frame as a `Table`, and the indices of its text columns."""
    if frame.columns.empty:
        raise GraphtextError("The table has no columns. Give it a column of texts.")
    table = find_table(frame_grid(frame, "the table"), None, set(), [])
    columns = Columns(table, table.sample)
    if present := [index for name in wanted for index in columns.find_all([name])]:
        return table, present
    if frame.shape[1] == 1 or isinstance(frame.columns, pd.RangeIndex):
        return table, list(range(frame.shape[1]))
    prose = [i for i, column in enumerate(columns.profiles) if column.is_prose]
    varied = [] if wanted else [index for index in prose if not columns.profiles[index].repeats]
    try:
        first = columns.text()
    except GraphtextError:
        if varied:
            return table, varied
        trained = f" The model was trained on {listed(map(quoted, wanted))}." if wanted else ""
        raise GraphtextError(
            f"Cannot tell which column of the table holds the texts.{trained} {columns.menu()} "
            "Pass that column alone, as in table['body']."
        ) from None
    is_named_text = columns.keys[first] in TEXT_NAMES[0]
    return table, [first] if is_named_text else sorted({first, *varied})
