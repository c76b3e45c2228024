"""Taking from a table the ids and columns that a model reads beside the texts, and its links."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ..core.errors import GraphtextError
from ..core.lazy import pandas_is_imported, pd
from ..corpus.cells import listed, quoted
from ..corpus.columns.choosing import Columns
from ..corpus.columns.layout import Table
from ..corpus.columns.names import name_key
from ..corpus.formats.frame import frame_table
from ..relations.links import Links
from ..relations.model import Relations, Rows
from .inputs import Texts, as_pandas, as_text, as_texts

NO_LINKS = "This model was trained without links, so it cannot use any. Train it with --links."


def takes_links(relations: Relations | None) -> bool:
    """Return whether a model was trained with links, even if it then left them out."""
    return bool(relations and relations.link_types)


def as_rows(
    texts: Texts, links: Any, relations: Relations | None, text_columns: Sequence[str]
) -> Rows | None:
    """Return what a caller passed as `Rows`, or None if the model can use only the texts."""
    if isinstance(texts, Rows):
        links = texts.links
    if links is not None and not takes_links(relations):
        raise GraphtextError(NO_LINKS)
    if relations is None or not relations.headers:
        return None
    if isinstance(texts, Rows):
        return texts
    frame = as_pandas(texts)
    if not (pandas_is_imported() and isinstance(frame, pd.DataFrame)):
        return None if links is None else Rows(list(as_texts(frame)), {}, as_links(links))
    table = frame_table(frame, "the table")
    written = [row.cells for row in table.rows]
    given = None if links is None else as_links(links)
    strings = list(as_texts(frame, text_columns))
    return rows_of(relations, strings, table.header, lambda at: [r[at] for r in written], given)


def one_row(row: Any) -> Texts:
    """Return one text, or one row of a table, as a batch."""
    if isinstance(row, Rows):
        return row
    if pandas_is_imported() and isinstance(row, pd.Series):
        row = row.to_dict()
    return [row if isinstance(row, Mapping) else as_text(row)]


def rows_of(
    relations: Relations | None,
    texts: list[str],
    header: Sequence[str],
    column: Callable[[int], Sequence[str]],
    links: Links | None = None,
) -> Rows:
    """Find the model's columns under a table's `header`. `column` returns one by its index."""
    if relations is None:
        return Rows(texts, {}, links)
    columns = Columns(Table("", "", list(header), [], iter(())), [])
    found = {name: columns.headed(name) for name in relations.headers}
    cells = {name: column(indices[0]) for name, indices in found.items() if indices}
    notes = []
    if missing := [graph.name for graph in relations.columns if graph.name not in cells]:
        notes.append(
            f"The rows have no column {listed(map(quoted, missing))}, which the model reads."
        )
    if relations.links and links is None:
        notes.append("The model reads links, and none were given, so no new row has any.")
    return Rows(texts, cells, links, notes)


def rows_in(
    relations: Relations | None,
    texts: pd.Series,
    cells: pd.DataFrame | None,
    links: Links | None = None,
) -> Rows:
    """Like `rows_of`, for `cells` that hold text and are in the order of `texts`."""
    table = pd.DataFrame() if cells is None else cells
    header = list(table.columns)
    return rows_of(relations, texts.tolist(), header, lambda at: table.iloc[:, at].tolist(), links)


def named_rows(
    relations: Relations | None,
    texts: list[str],
    ids: Sequence[str] | None,
    cells: Mapping[str, Sequence[str]],
    links: Links | None,
) -> Rows:
    """Make rows from parts that a caller has named. A part that the model lacks is refused."""
    names = relations.column_names if relations else []
    keys = {name_key(name): name for name in names} | {name: name for name in names}
    for name in cells:
        if name not in keys and name_key(name) not in keys:
            known = f"It has {listed(map(quoted, names), 50)}." if names else "It reads none."
            raise GraphtextError(f"The model was trained with no column {quoted(name)}. {known}")
    found = {keys.get(name) or keys[name_key(name)]: column for name, column in cells.items()}
    if ids is not None:
        if not (relations and relations.id_column):
            raise GraphtextError(NO_LINKS)
        found[relations.id_column] = ids
    return Rows(texts, found, links)


def as_links(links: Any) -> Links:
    """Read a table of links, or a list of (source, target) pairs."""
    if isinstance(links, Links):
        return links
    return Links.of(frame_table(links_frame(links), "the table of links"))


def links_frame(links: Any) -> pd.DataFrame:
    frame = as_pandas(links)
    if isinstance(frame, list | tuple) and all(_is_pair(item) for item in frame):
        frame = pd.DataFrame(list(frame), columns=["source", "target"], dtype=object)
    if not isinstance(frame, pd.DataFrame):
        raise GraphtextError(
            f"Expected the links as a table, or as a list of pairs, but got {links!r:.60}. Read a "
            "file first, as in pandas.read_csv('links.csv', dtype=str)."
        )
    return frame


def _is_pair(item: Any) -> bool:
    return isinstance(item, list | tuple) and len(item) == 2
