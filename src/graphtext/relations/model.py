"""The links and columns in a saved model, which adjust its text scores for new rows.

A new row is *recognised* if a known row has both its id and its text. It then keeps that row's
links. Any other row is a new node, and in its own batch its id means that node.
"""

from __future__ import annotations

import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from ..core.errors import GraphtextError
from ..corpus.cells import counted, listed, quoted
from .cells import IdIndex
from .column_views import ColumnViews
from .link_views import LinkViews
from .links import UNTYPED, Links, sparse_links
from .views import Views
from .weights import Weights


@dataclass(frozen=True)
class Rows:
    """Texts to label, with their other cells and their links. Iterating gives the texts."""

    texts: list[str]
    cells: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by the model's own headers
    links: Links | None = None
    notes: list[str] = field(default_factory=list)  # receives what the user should be told

    def __iter__(self) -> Iterator[str]:
        return iter(self.texts)


@dataclass(frozen=True)
class Relations:
    """All that a model keeps of its links and columns. C is the number of classes.

    It keeps only the graphs that are used. The links come first, in `tables` and `weights` too.
    """

    id_column: str | None
    link_types: list[str]  # all that it was trained with
    column_names: list[str]  # likewise
    ids: list[str]  # of the known rows, if any link is used
    checksums: np.ndarray  # [known]: of their texts
    labels: csr_array  # [known, C]
    links: list[LinkViews]
    columns: list[ColumnViews]
    tables: np.ndarray  # [graphs or 1, inputs, message]: from a text's inputs to its messages
    centres: np.ndarray  # [graphs or 1, message]: the labelled rows' mean message
    weights: Weights

    @property
    def headers(self) -> list[str]:
        """The columns that it reads from a table, besides the text."""
        ids = [self.id_column] if self.id_column and self.links else []
        return list(dict.fromkeys([*ids, *(column.name for column in self.columns)]))

    def messages(self, inputs: Any) -> np.ndarray:
        """Return what each text tells the rows linked to it: [rows, types, message]."""
        messages = np.zeros((inputs.shape[0], len(self.links), self.tables.shape[2]), np.float32)
        for graph in range(len(self.links)):
            table = graph % len(self.tables)
            messages[:, graph] = inputs @ self.tables[table] - self.centres[table]
        return messages

    def views(self, rows: Rows, messages: Any) -> Views:
        """Return what each graph says of `rows`. Only links need their `messages`."""
        edges, empty = self.edges(rows), [""] * len(rows.texts)
        found = [graph.views(edges[at], messages[:, at]) for at, graph in enumerate(self.links)]
        for graph in self.columns:
            cells = rows.cells.get(graph.name, empty)
            read = graph.column.read(cells)
            found.append(graph.views(read))
            rows.notes.extend(graph.column.unread_note(cells, read))
        values, present = zip(*found, strict=True)
        return Views(np.stack(values, 1), np.stack(present, 1))

    def edges(self, rows: Rows) -> list[csr_array]:
        """Return the rows' links of each type, [rows, known + rows]."""
        if not self.links:
            return []
        known, count = len(self.ids), len(rows.texts)
        shape, ids = (count, known + count), self._ids_of(rows)
        same = self._index.find(ids)
        is_recognised = (same >= 0) & (self.checksums[same] == checksums_of(rows.texts))
        recognised, nodes = np.flatnonzero(is_recognised), known + np.arange(count)
        nodes[recognised] = same[recognised]
        given = self._given_links(rows, ids, nodes) if rows.links else None
        found = []
        for graph in self.links:
            stored = graph.adjacency[same[recognised]].tocoo()
            parts = [(recognised[stored.row], stored.col, stored.data)]
            parts += [given[graph.name]] if given else []
            starts, ends, weights = map(np.concatenate, zip(*parts, strict=True))
            found.append(sparse_links(starts, ends, weights, shape))
        if rows.links and len(rows.links.ends) and not any(edges.nnz for edges in found):
            rows.notes.append(f"No link of {rows.links.name} reaches any of the rows to label.")
        return found

    def require_match(self, rows: Rows) -> None:
        """Refuse a table of links in which none joins two rows, whether known or new."""
        if self.links and rows.links and len(rows.links.ends):
            ids = self._ids_of(rows)
            nodes, _ = self._find(rows.links, ids, np.arange(len(ids)))
            rows.links.require_match(nodes, ids, self.id_column or "")

    def _ids_of(self, rows: Rows) -> list[str]:
        cells = rows.cells.get(self.id_column or "")
        if cells is None and rows.links and len(rows.links.ends):
            raise GraphtextError(
                f"The rows to label have no column {quoted(self.id_column or '')}, so no link can "
                "name them. Add their ids under that header, or name their column with --id."
            )
        return [""] * len(rows.texts) if cells is None else [cell.strip() for cell in cells]

    def _find(
        self, links: Links, ids: list[str], nodes: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the node that each of `links.ids` names, and its row in the batch. -1 is none."""
        batch = IdIndex(ids)
        is_known_exactly = self._index.exactly(links.ids) >= 0
        places = np.where(is_known_exactly, batch.exactly(links.ids), batch.find(links.ids))
        named = np.where(places >= 0, np.append(nodes, -1)[places], self._index.find(links.ids))
        return named, places

    def _given_links(
        self, rows: Rows, ids: list[str], nodes: np.ndarray
    ) -> dict[str, tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Return each type's entries: a row of the batch, the node it is linked to, a weight."""
        links = rows.links
        assert links is not None
        require_distinct(ids, [f"row {row} to label" for row in range(1, len(ids) + 1)])
        named, places = self._find(links, ids, nodes)
        rows.notes.extend(links.unknown_note(named))
        both_ways = np.concatenate([links.ends, links.ends[:, ::-1]])
        starts, ends = places[both_ways[:, 0]], named[both_ways[:, 1]]
        weights, kinds = np.tile(links.weights, 2), np.tile(links.kinds, 2)
        kept = (starts >= 0) & (ends >= 0) & (ends != named[both_ways[:, 0]]) & (weights > 0)
        types, entries = np.array(self._types_of(links, rows.notes), object), {}
        for graph in self.links:
            chosen = kept & (types == graph.name)[kinds]
            entries[graph.name] = starts[chosen], ends[chosen], weights[chosen]
        return entries

    def _types_of(self, links: Links, notes: list[str]) -> list[str]:
        """Return the model's type for each of `links.types`. With one type, none is needed."""
        if len(self.link_types) == 1 and [UNTYPED] in (links.types, self.link_types):
            return self.link_types * len(links.types)
        if strangers := [name for name in links.types if name not in self.link_types]:
            known = f"The model knows the types {listed(map(quoted, self.link_types), 20)}."
            if strangers == links.types:
                raise GraphtextError(
                    f"No link of {links.name} has a known type. {known} Write them in a column "
                    "'type'."
                )
            types = f"{counted(len(strangers), 'type')} in {links.name}"
            notes.append(
                f"Left out the links of {types}: {listed(map(quoted, strangers))}. {known}"
            )
        return links.types

    @cached_property
    def _index(self) -> IdIndex:
        return IdIndex(self.ids)


def checksums_of(texts: Sequence[str]) -> np.ndarray:
    """Return a checksum of each text that ignores its spacing."""
    encoded = ("".join(text.split()).encode(errors="replace") for text in texts)
    return np.fromiter(map(zlib.crc32, encoded), np.uint32, len(texts))


def require_distinct(ids: Sequence[str], origins: Sequence[str]) -> None:
    """Refuse an id that two rows have, since a link could mean either."""
    first: dict[str, int] = {}
    for row, id_ in enumerate(ids):
        if id_ and first.setdefault(id_, row) != row:
            raise GraphtextError(
                f"The id {quoted(id_)} is in both {origins[first[id_]]} and {origins[row]}, so a "
                "link could mean either. Give each row its own id, or name another column with "
                "--id."
            )
