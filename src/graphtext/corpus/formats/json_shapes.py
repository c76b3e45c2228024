"""Where the rows are in a JSON value: as pandas writes them, or wrapped by a web service."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ...core.errors import GraphtextError
from ..cells import counted, listed, quoted
from ..columns.names import ANY_LABEL_NAME, ANY_TEXT_NAME, name_key, split_of
from ..table import TRAIN

MOST_DEPTH = 4
WRAPPERS = {"data", "documents", "hits", "inputs", "items", "records", "results", "rows", "texts"}
Keys = tuple[str | int, ...]  # the way to a value; a number is a place in an array


def leaves(value: dict[Any, Any], above: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    """Yield the values of an object and of the objects in it."""
    for key, inner in value.items():
        if isinstance(inner, dict) and inner and len(above) < MOST_DEPTH:
            yield from leaves(inner, (*above, key))
        else:
            yield (*above, key), inner


def as_record(value: Any) -> dict[Any, Any]:
    """Return a row as an object. The cells of an array are keyed by their places."""
    if isinstance(value, dict):
        return value
    return dict(enumerate(value if isinstance(value, list) else [value]))


@dataclass(frozen=True)
class RowFinder:
    name: str
    expected: set[str]
    sheet: str | None
    notes: list[str]

    def is_text(self, key: object) -> bool:
        return (found := name_key(str(key))) in ANY_TEXT_NAME or found in self.expected

    def has_text(self, row: Any, deep: bool = True) -> bool:
        if not isinstance(row, dict):
            return False
        items = ((keys[-1], value) for keys, value in leaves(row)) if deep else row.items()
        return any(isinstance(value, str) and self.is_text(key) for key, value in items)

    def is_document(self, value: dict[str, Any]) -> bool:
        """Say whether an object is one row. A wrapper may have a `message` or a `query` too."""
        if any(isinstance(value.get(key), str) for key in ("text", *self.expected)):
            return True
        lists = ((keys, rows) for keys, rows in leaves(value) if isinstance(rows, list) and rows)
        wraps = any(keys[-1] in WRAPPERS or self.has_text(rows[0]) for keys, rows in lists)
        return self.has_text(value, deep=False) and not wraps

    def page(self, value: Any) -> list[Any]:
        """Return the rows in a line of JSON Lines: itself, or those of a service's reply."""
        if not isinstance(value, dict) or self.has_text(value):
            return [value]
        lists = (rows for _, rows in leaves(value) if isinstance(rows, list) and rows)
        found = [rows for rows in lists if self.has_text(rows[0])]
        return found[0] if len(found) == 1 and not self.has_label(value) else [value]

    def has_label(self, value: dict[str, Any]) -> bool:
        return any(name_key(key) in ANY_LABEL_NAME | self.expected for key in value)

    def rows(self, value: Any) -> list[Any] | None:
        """Return the rows of a whole file, or None if none are found."""
        if not isinstance(value, dict):
            return value if isinstance(value, list) else None
        if self.sheet is None:
            if self.is_document(value):
                return [value]
            if (rows := self.frame(value)) is not None:
                return rows
        lists = {
            ".".join(map(str, keys)): rows
            for keys, rows in leaves(value)
            if isinstance(rows, list) and rows
        }
        return self.choose(lists) if lists or self.sheet else None

    def frame(self, value: dict[str, Any]) -> list[Any] | None:
        """Read pandas' `split`, `table`, `columns` and `index` shapes, or a list a column."""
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
            by_row = numbered or any(map(self.is_text, inner))
            if by_row and not any(map(self.is_text, value)):
                flat = numbered or all(self.has_text(part) for part in parts)
                return parts if flat else None
            if len(inner) * len(parts) <= 2 * sum(map(len, parts)) and not self.wraps(parts):
                return [{name: value[name].get(row) for name in value} for row in inner]
        elif all(isinstance(part, list) for part in parts):
            is_even = len(set(map(len, parts))) == 1 and not all(map(split_of, value))
            if is_even and any(all(isinstance(v, str | None) for v in part) for part in parts):
                return [dict(zip(value, row, strict=True)) for row in zip(*parts, strict=True)]
        elif numbered and all(isinstance(part, str | None) for part in parts):  # a Series
            return parts
        return None

    def wraps(self, parts: list[dict[str, Any]]) -> bool:
        """Say whether objects hold something else than the columns of a table."""
        has_strings = any(all(isinstance(v, str | None) for v in part.values()) for part in parts)
        lists = (v for part in parts for v in part.values() if isinstance(v, list) and v)
        return not has_strings or any(self.has_text(rows[0]) for rows in lists)

    def choose(self, lists: dict[str, list[Any]]) -> list[Any]:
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
