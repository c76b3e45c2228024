"""The stages from a corpus and a file of links to one graph for each type of link and column."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..core.errors import GraphtextError
from ..core.memory import require_memory
from ..corpus.cells import Row, quoted
from ..corpus.columns.choosing import Columns
from ..corpus.columns.layout import Table
from ..corpus.formats.decoding import explain_os_errors
from ..corpus.formats.frame import frame_table
from ..corpus.formats.registry import open_table, side_encoding
from ..corpus.limits import check_size
from ..corpus.sources import as_corpus
from ..corpus.streaming import UnopenedFile
from ..corpus.table import Corpus, ReadOptions
from .cells import IdIndex, value_key
from .columns import Column, ColumnGraph
from .holdouts import RowCells
from .links import HEADERS, UNTYPED, LinkGraph, Links, check_types, link_columns
from .model import require_distinct

MAX_COLUMNS = 50
MAX_LINK_BYTES = 1_000_000_000  # of the file
BYTES_PER_LINK = 150  # at the peak of a run
MAX_LISTED_IDS = 1000  # unknown ones, in metrics.json
LINK_GRAPH, COLUMN_GRAPH = "link_graph_", "column_graph_"  # these start the datasets' names


def graph_datasets(options: ReadOptions) -> dict[str, str]:
    """Return the dataset of each type of link, and then of each column, with the user's name."""
    types = (options.link_types or (UNTYPED,)) if options.links else ()
    named = [(LINK_GRAPH, name) for name in types] + [(COLUMN_GRAPH, n) for n in options.columns]
    datasets: dict[str, str] = {}
    for number, (start, name) in enumerate(dict.fromkeys(named), 1):
        dataset = start + ("_".join(re.findall("[a-z0-9]+", name.lower()))[:40] or str(number))
        while dataset in datasets:
            dataset += f"_{number}"
        datasets[dataset] = name
    return datasets


def select_cells(loaded: Any, options: ReadOptions, test: str | None) -> RowCells:
    """Take the column of ids, and each column that was named, from the corpus."""
    corpus = as_corpus(loaded, options, test)
    if corpus.cells is None:
        raise GraphtextError(
            f"{corpus.name} has no columns, so it cannot take --links or --column. Give a table, "
            "such as a CSV file."
        )
    if len(options.columns) > MAX_COLUMNS:
        raise GraphtextError(f"Name at most {MAX_COLUMNS} columns with --column.")
    rows, origins = corpus.rows, corpus.rows["origin"].tolist()
    id_column, ids = None, []
    if options.links:
        id_column = _header(corpus, options.id or "id", "--id")
        ids = corpus.cells[id_column].str.strip().tolist()
        require_distinct(ids, origins)
    columns: dict[str, Column] = {}
    for name in dict.fromkeys(options.columns):
        header = _header(corpus, name, "--column")
        if header not in corpus.other_columns or any(c.name == header for c in columns.values()):
            raise GraphtextError(
                f"{quoted(header)} is already read, as the text, the label, the split or another "
                f"--column. Drop --column {quoted(name)}."
            )
        written = corpus.cells[header].tolist()
        if not any(map(str.strip, written)):
            raise GraphtextError(f"The column {quoted(header)} is empty. Drop it from --column.")
        columns[name] = Column.of(header, written, origins, options.date_format)
    cells = {name: corpus.cells[column.name].tolist() for name, column in columns.items()}
    groups = pd.factorize(rows["group"].mask(rows["group"] == ""))[0] if "group" in rows else None
    dates = rows["date"].to_numpy().astype(np.int64) if "date" in rows else None
    return RowCells(id_column, ids, columns, cells, groups, dates)


def _header(corpus: Corpus, name: str, flag: str) -> str:
    """Return the header of the column that the user named, loosely or by its number."""
    assert corpus.cells is not None
    sample = [Row(0, list(cells)) for cells in corpus.cells.head(20).to_numpy()]
    table = Table(corpus.name, "row", list(corpus.cells.columns), sample, iter(()))
    return table.header[Columns(table, sample).named(name, flag)]


@contextmanager
def open_links(source: Any, encoding: str | None) -> Iterator[Table]:
    """Open what the catalog gave as links: an `UnopenedFile`, or a DataFrame."""
    if isinstance(source, pd.DataFrame):
        yield frame_table(source, "the table of links")
    elif isinstance(source, UnopenedFile):
        with source.copy() as path:
            if path.is_dir():
                raise GraphtextError(f"{path} is a folder. --links takes a table of links.")
            with explain_os_errors(path):
                check_size(path.name, path.stat().st_size, MAX_LINK_BYTES)
            options = ReadOptions(encoding=side_encoding(path, encoding))
            headers = tuple(name for names in HEADERS.values() for name in names)
            yield open_table(path, options, [], labelled=False, headers=headers)
    else:
        raise GraphtextError(
            f"The links are a {type(source).__name__}. Give a pandas DataFrame, or a file's path."
        )


def read_links(source: Any, encoding: str | None = None) -> Links:
    """Read a file of links by its path or address, or as `open_links` takes it."""
    with open_links(UnopenedFile(source, {}) if isinstance(source, str) else source, encoding) as t:
        return Links.of(t)


def link_types(source: Any, encoding: str | None) -> list[str]:
    """Return the types in a table of links, which decide a run's stages."""
    with open_links(source, encoding) as table:
        first, second, _, kind = link_columns(table)
        if kind is None:
            return [UNTYPED]
        links = (cells for _, cells in table.rows if cells[first].strip() or cells[second].strip())
        types = {value_key(cell) or UNTYPED for cell in {cells[kind] for cells in links}}
        return check_types(sorted(types), table.name) or [UNTYPED]


@dataclass(frozen=True)
class MatchedLinks:
    links: Links
    rows: np.ndarray  # [ids]: the corpus's row for each of `links.ids`, or -1
    size: int  # the corpus's rows

    def preview(self) -> dict[str, Any]:
        return {"id": self.links.ids[:100], "row": self.rows[:100]}


def match_links(
    source: Any, cells: RowCells, encoding: str | None
) -> tuple[MatchedLinks, dict[str, Any]]:
    """Read the links, and find the rows that they name. The summary lists the ids that none has."""
    links = read_links(source, encoding)
    require_memory("Following the links", {"use fewer links": BYTES_PER_LINK * len(links.ends)})
    rows = IdIndex(cells.ids).find(links.ids)
    links.require_match(rows, cells.ids, cells.id_column or "")
    count, unknown = links.unknown(rows)
    summary = {
        "read": len(links.ends),
        "with_unknown_id": count,
        "unknown_ids": unknown[:MAX_LISTED_IDS],
        "warnings": links.unknown_note(rows),
    }
    return MatchedLinks(links, rows, len(cells.ids)), summary


def build_link_graph(matched: MatchedLinks, *, name: str) -> LinkGraph:
    return LinkGraph.of(matched.links, matched.rows, matched.size, value_key(name))


def build_column_graph(cells: RowCells, *, name: str) -> ColumnGraph:
    return ColumnGraph.of(cells.columns[name], cells.cells[name])
