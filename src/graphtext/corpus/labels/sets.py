"""How multi-label data stores a set of labels in one cell.

In a corpus, a set of labels is a JSON array of sorted names. `[]` says that no label applies, and
an empty cell that the row is not labelled yet. Users are shown the names joined by `|`.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence

import numpy as np
from scipy.sparse import csr_array

from ...core.lazy import pd

NO_LABEL, JOIN = "[]", "|"


def set_cell(names: Iterable[str]) -> str:
    """Return the cell that stores a set of labels."""
    return json.dumps(sorted(set(names)), ensure_ascii=False)


def parse_set(cell: str) -> list[str] | None:
    """Return the names in a JSON array of strings, or None for any other cell."""
    if cell != NO_LABEL and not (cell.startswith('["') and cell.endswith('"]')):
        return None
    try:
        names = json.loads(cell)
    except (ValueError, RecursionError):
        return None
    return names if all(isinstance(name, str) for name in names) else None


def has_sets(cells: Iterable[str]) -> bool:
    """Return whether a corpus's label column is multi-label, so that every label is a set."""
    filled = set(cells) - {""}
    return bool(filled) and all(parse_set(cell) is not None for cell in filled)


def join_names(names: Sequence[str]) -> str:
    """Return `a|b`, or a JSON array where that would not read back as the same names."""
    joined = JOIN.join(names)
    return joined if split_names(joined) == list(names) else json.dumps(names, ensure_ascii=False)


def format_set(cell: str) -> str:
    """Return a stored set as `a|b`, for output. It reads back as the same set."""
    return cell and (join_names(split_names(cell)) or NO_LABEL)


def split_names(cell: str) -> list[str]:
    """Undo `join_names` or `set_cell`."""
    names = parse_set(cell)
    return [name for name in cell.split(JOIN) if name] if names is None else names


def names_by_row(cells: Iterable[str]) -> list[list[str]]:
    """Return each row's labels, for either kind of label column."""
    cells = list(cells)
    is_multi_label = has_sets(cells)
    names = {c: split_names(c) if is_multi_label else [c] if c else [] for c in set(cells)}
    return [names[cell] for cell in cells]


def label_matrix(rows: Sequence[Sequence[str]]) -> tuple[list[str], csr_array]:
    """Return the sorted names, and a [rows, names] matrix of ones and zeros."""
    flat = np.array([name for row in rows for name in row], dtype=object)
    codes, names = pd.factorize(flat, sort=True)
    starts = np.cumsum([0, *map(len, rows)])
    ones = np.ones(len(codes), np.int64)
    return list(names), csr_array((ones, codes, starts), shape=(len(rows), len(names)))


def indicator_matrix(
    cells: pd.Series, classes: Sequence[str] | None = None
) -> tuple[list[str], np.ndarray]:
    """Return the classes, sorted unless given, and a 0/1 matrix with -1 in unlabelled rows."""
    codes, distinct = pd.factorize(cells)
    names, members = label_matrix([split_names(cell) for cell in distinct])
    table = pd.DataFrame(members.astype(np.int8).toarray(), columns=names)
    table = table if classes is None else table.reindex(columns=classes, fill_value=0)
    y = table.to_numpy(np.int8)[codes]
    y[np.asarray(cells == "")] = -1
    return list(table.columns), y


def strata(cells: pd.Series) -> pd.Series:
    """Return each row's rarest label, to stratify by. A row with no label keeps its cell."""
    rows = names_by_row(cells)
    counts = pd.Series([name for row in rows for name in row]).value_counts().to_dict()
    pairs = zip(rows, cells, strict=True)
    return pd.Series([min(row, key=counts.get, default=cell) for row, cell in pairs], cells.index)
