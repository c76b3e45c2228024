"""A folder's JSON files, each of which holds one document among other values."""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ...core.errors import GraphtextError
from .. import limits
from ..cells import Row, cell_text, listed, quoted
from ..columns.choosing import Columns
from ..columns.layout import Table
from .json_shapes import leaves

SAMPLE_FILES = 200


def is_json_file(path: Path) -> bool:
    return path.suffix.lower() == ".json"


def values_of(path: Path, content: str) -> dict[str, str]:
    """Return a file's values by key. An inner key is written as `ticket.body`."""
    try:
        value: Any = json.loads(content, strict=False)
    except (ValueError, RecursionError) as error:
        raise GraphtextError(
            f"{path} is not valid JSON ({error}). Correct it, or end its name with .txt."
        ) from error
    value = value[0] if isinstance(value, list) and len(value) == 1 else value
    value = {"text": value} if isinstance(value, str) else value
    if not isinstance(value, dict):
        raise GraphtextError(
            f"{path} does not hold one document. In a folder, write each JSON file as in "
            '{"text": "..."}. To read a list of documents, name the file itself.'
        )
    return {cell_text(".".join(map(str, keys))): cell_text(inner) for keys, inner in leaves(value)}


def text_keys(
    folder: Path,
    records: Sequence[dict[str, str]],
    named: Sequence[str],
    preferred: Sequence[str],
    notes: list[str],
) -> tuple[str, ...]:
    """Choose the keys that hold the text, as a table's text columns are chosen."""
    keys = list(dict.fromkeys(key for record in records for key in record))[: limits.MAX_COLUMNS]
    uses = Counter(key.rpartition(".")[2] for key in keys)
    header = [
        last
        if uses[last := key.rpartition(".")[2]] == 1 and key not in (*named, *preferred)
        else key
        for key in keys
    ]
    rows = [Row(n, [record.get(key, "") for key in keys]) for n, record in enumerate(records, 1)]
    columns = Columns(Table(f"the JSON in {folder}", "file", header, rows, iter(())), rows)
    chosen = columns.all_named(named, "--text") or columns.find_all(preferred) or [columns.text()]
    if not named and len(keys) > 1:
        notes.append(
            f"In the JSON files of {folder.name} the text is "
            f"{listed(map(columns.title, chosen))}. Choose other keys with --text."
        )
    return tuple(keys[index] for index in chosen)


def text_of(path: Path, content: str, keys: Sequence[str]) -> str:
    values = values_of(path, content)
    if values.keys().isdisjoint(keys):
        raise GraphtextError(
            f"{path} has no key {listed(map(quoted, keys))}, where the other files have their "
            "text. Move it out of the folder, or name its key too with --text."
        )
    return "\n".join(filter(None, (values.get(key, "").strip() for key in keys)))
