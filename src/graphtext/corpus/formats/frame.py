"""A pandas DataFrame, taken as it is: its column names are the header, and every row is data."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...core.lazy import pd
from ..cells import Grid, Row, cell_text
from ..columns.layout import Table, find_table


def frame_table(frame: pd.DataFrame, name: str) -> Table:
    return find_table(frame_grid(frame, name), None, set(), [])


def frame_grid(frame: pd.DataFrame, name: str) -> Grid:
    """Return the cells as text. Rows count from 1, and an index is a column if it has a name."""
    is_numbered = isinstance(frame.columns, pd.RangeIndex)
    header = ["" if is_numbered else _as_text(column) for column in frame.columns]
    columns = [column for _, column in frame.items()]
    for level, title in enumerate(frame.index.names):
        if title is not None and title not in frame.columns:
            header.append(_as_text(title))
            columns.append(frame.index.get_level_values(level))
    cells = zip(*(map(_as_text, column.array) for column in columns), strict=True)
    return Grid(name, (Row(number, list(row)) for number, row in enumerate(cells, 1)), header)


def _as_text(value: Any) -> str:
    if isinstance(value, np.floating):
        value = float(str(value))  # widened directly, a float32's 0.1 would be 0.10000000149
    elif isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    return "" if value is pd.NA or value is pd.NaT else cell_text(value)
