"""A user's table of links, and the graph that each type of link makes.

A link joins two rows both ways. A repeated link counts once, with its largest weight. A link from
a row to itself, or with the weight 0, is dropped.
"""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from ..core.errors import GraphtextError
from ..corpus.cells import counted, listed, quoted
from ..corpus.columns.choosing import Columns
from ..corpus.columns.layout import Table
from .cells import decimal_mark, parse_numbers, value_key

# The headers of each column, best first.
HEADERS = {
    "source": ("source", "source id", "from", "src"),
    "target": ("target", "target id", "to", "dst"),
    "weight": ("weight",),
    "type": ("type",),
}
UNTYPED = "links"  # the type of a link that has none
MAX_TYPES = 20
MAX_WEIGHT = 1e30  # so that sums of weights fit in float32


@dataclass(frozen=True)
class Links:
    """The rows of a table of links. Each id and type is stored once."""

    name: str  # of the table, for messages
    ids: list[str]
    types: list[str]
    ends: np.ndarray  # [links, 2]: positions in `ids`
    weights: np.ndarray  # [links]
    kinds: np.ndarray  # [links]: positions in `types`

    @classmethod
    def of(cls, table: Table) -> Self:
        """Read a table of `source` and `target`, with an optional `weight` and `type`."""
        source, target, weight, kind = link_columns(table)
        ids: dict[str, int] = {}
        types: dict[str, int] = {}
        weights: dict[str, int] = {}
        codes, numbers = array("i"), array("i")
        for number, cells in table.rows:
            first, second = cells[source].strip(), cells[target].strip()
            if first or second:
                codes.append(ids.setdefault(first, len(ids)))
                codes.append(ids.setdefault(second, len(ids)))
                cell = "" if weight is None else cells[weight]
                codes.append(weights.setdefault(cell, len(weights)))
                codes.append(types.setdefault("" if kind is None else cells[kind], len(types)))
                numbers.append(number)
        parts = np.frombuffer(codes, np.intc).reshape(-1, 4)

        written = [cell.strip() or "1" for cell in weights]
        values = parse_numbers(written, decimal_mark(written))
        if len(bad := np.flatnonzero(~((values >= 0) & (values < MAX_WEIGHT)))):
            number = numbers[(parts[:, 2] == bad[0]).argmax()]
            raise GraphtextError(
                f"{table.name}, {table.unit} {number} has the weight {quoted(written[bad[0]])}. "
                "Write a number that is not negative, or leave it empty for 1."
            )
        keys = [value_key(cell) or UNTYPED for cell in types]
        names = check_types(sorted(set(keys)), table.name)
        kinds = np.array([names.index(key) for key in keys], np.int8)[parts[:, 3]]
        weighed = values.astype(np.float32)[parts[:, 2]]
        return cls(table.name, list(ids), names, parts[:, :2].copy(), weighed, kinds)

    def unknown(self, rows: np.ndarray) -> tuple[int, list[str]]:
        """Count the links that name an unknown id, and list those ids. `rows` is -1 for each."""
        count = int((rows[self.ends] < 0).any(1).sum())
        return count, [self.ids[at] for at in np.flatnonzero(rows < 0).tolist()]

    def unknown_note(self, rows: np.ndarray) -> list[str]:
        """Return `unknown` as a sentence, if there is any such link."""
        count, ids = self.unknown(rows)
        left_out = f"Left out {counted(count, 'link')} of {self.name}"
        return [f"{left_out}, as no row has the id {listed(map(quoted, ids))}."] if count else []

    def require_match(self, rows: np.ndarray, ids: Sequence[str], id_column: str) -> None:
        """Refuse a table in which no link joins two rows. `ids` are those of the rows."""
        if not len(self.ends):
            raise GraphtextError(f"{self.name} holds no link. Add some, or drop --links.")
        if not (rows[self.ends] >= 0).all(1).any():
            theirs, ours = self.unknown(rows)[1], list(filter(None, ids[:100]))[:3]
            raise GraphtextError(
                f"No link of {self.name} joins two rows. It has ids such as "
                f"{', '.join(map(quoted, theirs[:3]))}, but the column {quoted(id_column)} has "
                f"{', '.join(map(quoted, ours)) or 'none'}. Check the file, or name the column of "
                "ids with --id."
            )


def link_columns(table: Table) -> tuple[int, int, int | None, int | None]:
    """Return the columns of the source, the target, the weight and the type."""
    columns = Columns(table, table.sample)
    source, target, weight, kind = (
        next((index for name in names for index in columns.headed(name)), None)
        for names in HEADERS.values()
    )
    if source is not None and target is not None:
        return source, target, weight, kind
    if table.header == ["", ""]:
        return 0, 1, None, None
    raise GraphtextError(
        f"{table.name} has no columns 'source' and 'target'. {columns.menu()} Put those headers "
        "above the two columns of ids."
    )


def check_types(types: list[str], table_name: str) -> list[str]:
    if len(types) > MAX_TYPES:
        raise GraphtextError(
            f"{table_name} has {len(types):,} types of link, over the limit of {MAX_TYPES}: "
            f"{listed(map(quoted, types))}. Merge some, or rename its column 'type'."
        )
    return types


def sparse_links(
    rows: np.ndarray, columns: np.ndarray, weights: np.ndarray, shape: tuple[int, int]
) -> csr_array:
    """Return a matrix with these entries. Of repeated ones, the largest is kept."""
    places = rows.astype(np.int64) * shape[1] + columns
    order = np.argsort(places)
    places = places[order]
    starts = np.flatnonzero(np.diff(places, prepend=-1))
    largest = np.maximum.reduceat(weights[order], starts) if len(starts) else weights
    rows, columns = (part.astype(np.int32) for part in np.divmod(places[starts], shape[1]))
    return csr_array((largest, (rows, columns)), shape=shape, dtype=np.float32)


@dataclass(frozen=True)
class LinkGraph:
    """The links of one type, between the rows of a corpus."""

    name: str
    adjacency: csr_array  # [rows, rows]: symmetric, with no diagonal
    repeated: int  # how many links were dropped as repeats
    self_links: int

    @property
    def kind(self) -> str:
        return "links"

    @classmethod
    def of(cls, links: Links, rows: np.ndarray, size: int, name: str) -> Self:
        """`rows` has the row of each of `links.ids`, or -1. The corpus has `size` rows."""
        of_type = links.kinds == (links.types.index(name) if name in links.types else -1)
        ends, weights = rows[links.ends[of_type]], links.weights[of_type]
        first, last = ends.min(1), ends.max(1)
        kept = (first >= 0) & (first != last) & (weights > 0)
        upper = sparse_links(first[kept], last[kept], weights[kept], (size, size))
        self_links = int(((first >= 0) & (first == last)).sum())
        return cls(name, (upper + upper.T).tocsr(), int(kept.sum()) - upper.nnz, self_links)

    def summary(self) -> dict[str, int]:
        return {
            "links": self.adjacency.nnz // 2,
            "rows": int(np.count_nonzero(np.diff(self.adjacency.indptr))),
            "repeated": self.repeated,
            "self_links": self.self_links,
        }

    def preview(self) -> dict[str, Any]:
        edges = self.adjacency[:100].tocoo()
        return {"row": edges.row, "linked row": edges.col, "weight": edges.data}
