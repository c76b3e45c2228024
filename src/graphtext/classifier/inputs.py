"""What Python callers give as texts: any iterable, a pandas column, or a table."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ..core.errors import GraphtextError
from ..core.lazy import pd
from ..corpus.cells import cell_text, listed, quoted
from ..corpus.columns.choosing import Columns, joined_text
from ..corpus.columns.layout import Table, find_table
from ..corpus.columns.names import TEXT_NAMES
from ..corpus.formats.frame import frame_grid

log = logging.getLogger(__name__)

Texts = Iterable[Any]


def as_texts(texts: Texts, columns: Sequence[str] = ()) -> Iterator[str]:
    """Return a string for each item or row. A missing one is empty.

    Of a table, the `columns` are read, or those of them that it has, or else `text_columns_of` it.
    """
    if isinstance(texts, list | tuple) and set(map(type, texts)) == {str}:
        return iter(texts)
    texts = as_pandas(texts)
    if isinstance(texts, pd.Series):
        return map(as_text, texts.tolist())
    if isinstance(texts, pd.DataFrame):
        table, chosen = _choose(texts, columns)
        return (joined_text(table, row, chosen) for row in table.rows)
    if isinstance(texts, str | bytes):
        raise GraphtextError("Expected a list of texts, but got one text. Pass [text] instead.")
    try:
        return map(as_text, texts)
    except TypeError:
        raise GraphtextError(f"Expected a list of texts, but got {texts!r:.60}.") from None


def as_text(item: Any) -> str:
    """Return nothing for a missing value, and a row's cells joined."""
    if isinstance(item, str):
        return item
    if isinstance(item, np.ndarray | list | tuple):
        return "\n".join(filter(None, map(as_text, item)))
    if isinstance(item, bytes):
        return cell_text(item)
    return "" if pd.isna(item) is True else str(item)


def as_pandas(texts: Any) -> Any:
    """Turn a dict of columns, a list of records, or Arrow's or Polars' data into pandas'."""
    if hasattr(texts, "to_pandas"):
        return texts.to_pandas()
    are_records = isinstance(texts, list) and texts and isinstance(texts[0], Mapping)
    if not (are_records or isinstance(texts, Mapping)):
        return texts
    try:
        return pd.DataFrame(texts if are_records else dict(texts))
    except (ValueError, TypeError, AttributeError) as error:
        raise GraphtextError(
            "Expected a list of records or a dict of equally long columns, such as "
            f"{{'text': ['one', 'two']}} ({error})."
        ) from None


def index_of(texts: Texts) -> pd.Index | None:
    texts = as_pandas(texts)
    return texts.index if isinstance(texts, pd.Series | pd.DataFrame) else None


def text_columns_of(texts: Texts) -> tuple[str, ...]:
    """Name the columns that `as_texts` would read, for a model to look for in later tables.

    That is the column headed `text`. Without one, it is the column that would be chosen in a
    file, with any other column of prose that does not repeat, such as a subject.
    """
    texts = as_pandas(texts)
    if isinstance(texts, pd.Series):
        return (texts.name,) if isinstance(texts.name, str) else ()
    if not isinstance(texts, pd.DataFrame):
        return ()
    table, chosen = _choose(texts, ())
    names = tuple(table.header[index] for index in chosen)
    if unread := [quoted(str(n)) for i, n in enumerate(texts.columns) if i not in chosen]:
        log.warning("The text is %s. Left out: %s.", listed(map(quoted, names)), listed(unread))
    return names if all(names) else ()


def _choose(frame: pd.DataFrame, wanted: Sequence[str]) -> tuple[Table, list[int]]:
    if frame.columns.empty:
        raise GraphtextError("The table has no columns. Give it one of texts.")
    table = find_table(frame_grid(frame, "the table"), None, set(), [])
    columns = Columns(table, table.sample)
    if present := [index for name in wanted for index in columns.all_headed([name])]:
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
    return table, [first] if columns.keys[first] in TEXT_NAMES[0] else sorted({first, *varied})
