"""Finding the rows in a JSON value, as pandas writes them or as a web service wraps them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ...core.errors import GraphtextError
from ..cells import counted, listed, quoted
from ..columns.names import ANY_LABEL_NAME, ANY_TEXT_NAME, name_key, split_of
from ..table import TRAIN

MAX_DEPTH = 4
WRAPPERS = {"data", "documents", "hits", "inputs", "items", "records", "results", "rows", "texts"}
Keys = tuple[str | int, ...]  # the path to a nested value; a number is an index in an array


def leaves(value: dict[Any, Any], above: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    """Yield the path and the value of each item in an object, flattening nested objects."""
    for key, inner in value.items():
        if isinstance(inner, dict) and inner and len(above) < MAX_DEPTH:
            yield from leaves(inner, (*above, key))
        else:
            yield (*above, key), inner


def as_record(value: Any) -> dict[Any, Any]:
    """Return a row as an object. The cells of an array are keyed by their indexes."""
    if isinstance(value, dict):
        return value
    return dict(enumerate(value if isinstance(value, list) else [value]))


@dataclass(frozen=True)
class RowFinder:
    """Finds the rows of the file called `name`. `sheet` is the list that the user chose."""

    name: str
    expected: set[str]
    sheet: str | None
    notes: list[str]

    def _is_text_key(self, key: object) -> bool:
        return (found := name_key(str(key))) in ANY_TEXT_NAME or found in self.expected

    def has_text(self, row: Any, deep: bool = True) -> bool:
        """Return whether an object has a string under a key such as `text`."""
        if not isinstance(row, dict):
            return False
        items = ((keys[-1], value) for keys, value in leaves(row)) if deep else row.items()
        return any(isinstance(value, str) and self._is_text_key(key) for key, value in items)

    def _is_document(self, value: dict[str, Any]) -> bool:
        """Return whether an object is one row, and not a reply with a `message` beside its rows."""
        if any(isinstance(value.get(key), str) for key in ("text", *self.expected)):
            return True
        lists = ((keys, rows) for keys, rows in leaves(value) if isinstance(rows, list) and rows)
        has_rows = any(keys[-1] in WRAPPERS or self.has_text(rows[0]) for keys, rows in lists)
        return self.has_text(value, deep=False) and not has_rows

    def rows_in_line(self, value: Any) -> list[Any]:
        """Return the rows in a line of JSON Lines: itself, or those of a service's reply."""
        if not isinstance(value, dict) or self.has_text(value):
            return [value]
        lists = (rows for _, rows in leaves(value) if isinstance(rows, list) and rows)
        found = [rows for rows in lists if self.has_text(rows[0])]
        return found[0] if len(found) == 1 and not self._has_label(value) else [value]

    def _has_label(self, value: dict[str, Any]) -> bool:
        return any(name_key(key) in ANY_LABEL_NAME | self.expected for key in value)

    def rows(self, value: Any) -> list[Any] | None:
        """Return the rows of a whole file, or None if none are found."""
        if not isinstance(value, dict):
            return value if isinstance(value, list) else None
        if self.sheet is None:
            if self._is_document(value):
                return [value]
            if (rows := self._dataframe_rows(value)) is not None:
                return rows
        lists = {
            ".".join(map(str, keys)): rows
            for keys, rows in leaves(value)
            if isinstance(rows, list) and rows
        }
        return self._choose_list(lists) if lists or self.sheet else None

    def _dataframe_rows(self, value: dict[str, Any]) -> list[Any] | None:
        """Read pandas' `split`, `table`, `columns` and `index` shapes, or a dict of lists."""
        names, data, parts = value.get("columns"), value.get("data"), list(value.values())
        if isinstance(data, list) and "schema" in value:
            return data
        if isinstance(names, list) and isinstance(data, list):
            if not all(isinstance(row, list) and len(row) == len(names) for row in data):
                return None
            return [dict(zip(map(str, names), row, strict=True)) for row in data]
        numbered = all(key.isdecimal() for key in value)
        if all(isinstance(part, dict) for part in parts):
            inner = dict.fromkeys(key for part in parts for key in part)
            by_row = numbered or any(map(self._is_text_key, inner))
            if by_row and not any(map(self._is_text_key, value)):
                flat = numbered or all(self.has_text(part) for part in parts)
                return parts if flat else None
            if len(inner) * len(parts) <= 2 * sum(map(len, parts)) and not self._is_wrapper(parts):
                return [{name: value[name].get(row) for name in value} for row in inner]
        elif all(isinstance(part, list) for part in parts):
            same_length = len(set(map(len, parts))) == 1 and not all(map(split_of, value))
            if same_length and any(all(isinstance(v, str | None) for v in part) for part in parts):
                return [dict(zip(value, row, strict=True)) for row in zip(*parts, strict=True)]
        elif numbered and all(isinstance(part, str | None) for part in parts):  # a Series
            return parts
        return None

    def _is_wrapper(self, parts: list[dict[str, Any]]) -> bool:
        """Return whether these objects hold something other than the columns of a table."""
        has_strings = any(all(isinstance(v, str | None) for v in part.values()) for part in parts)
        lists = (v for part in parts for v in part.values() if isinstance(v, list) and v)
        return not has_strings or any(self.has_text(rows[0]) for rows in lists)

    def _choose_list(self, lists: dict[str, list[Any]]) -> list[Any]:
        """Return the list that the user chose, the lists of the splits, or the only likely one."""
        menu = listed((f"{quoted(k)} ({counted(len(v), 'row')})" for k, v in lists.items()), 30)
        if self.sheet is not None:
            if self.sheet not in lists:
                fix = f"Give --sheet one of: {menu}" if lists else "Drop --sheet"
                raise GraphtextError(f"{self.name} has no list {quoted(self.sheet)}. {fix}.")
            return lists[self.sheet]
        splits = {key: split for key in lists if (split := split_of(key.rpartition(".")[2]))}
        tables = [key for key, rows in lists.items() if isinstance(rows[0], dict | list)]
        chosen = [key for key in tables if self.has_text(lists[key][0])] or tables or list(lists)
        if by_split := TRAIN in splits.values() and len(splits) > 1:
            chosen = list(splits)
        elif len(chosen) > 1:
            raise GraphtextError(
                f"{self.name} has several lists that may hold the documents: {menu}. "
                "Choose one with --sheet."
            )
        if others := [quoted(key) for key in lists if key not in chosen]:
            self.notes.append(
                f"Read {listed(map(quoted, chosen))} of {self.name}, and not {listed(others)}. "
                "Choose another list with --sheet."
            )
        if by_split:
            return [as_record(row) | {"split": splits[key]} for key in chosen for row in lists[key]]
        return lists[chosen[0]]
