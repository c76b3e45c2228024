"""JSON Lines, which is read a line at a time, and JSON, which is loaded whole."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from ...core.errors import GraphtextError
from .. import limits
from ..cells import Grid, Row, cell_text, listed, quoted
from ..columns.names import name_key
from .base import InputFile
from .decoding import TextFile
from .exports import converter_for
from .json_shapes import Keys, RowFinder, as_record, leaves

LINE_SUFFIXES = (".jsonl", ".ndjson")
SUFFIXES = (*LINE_SUFFIXES, ".json")
JSON_ARRAY = re.compile(r"""\[(\s*(\{\s*["']|\]$)|\n\s*["\[\d])""")
JSON_OBJECT = re.compile(r"""\{\s*("[^"]*"|'[^']*')\s*:""")
MAYBE_JSON = re.compile(r'\[\s*[\["][^\t]*$', re.MULTILINE)  # or a text that opens with a bracket
SPACE = re.compile(r"[\s,]*")
FIX = 'Write each document as in {"text": "...", "label": "..."}.'

# Called once to find the columns, and again to read the rows.
Records = Callable[[], Iterator[tuple[int, dict[Any, Any]]]]


def read(file: InputFile) -> Grid | None:
    start = "\n".join(file.first_lines)
    is_sure = file.suffix in SUFFIXES or JSON_ARRAY.match(start) or JSON_OBJECT.match(start)
    if file.options.separator or not (is_sure or MAYBE_JSON.match(start)):
        return None
    if not is_sure and not is_json(_first_two_lines(file.text)[0]):
        return None
    finder = RowFinder(file.path.name, file.expected, file.options.sheet, file.notes)
    records, unit = _open_records(file, finder)
    first = [record for _, record in islice(records(), 100)]
    if file.labelled and (convert := converter_for(first)):
        records = convert(list(records()), file.expected, file.notes).__iter__
        first = [record for _, record in islice(records(), 100)]
    is_nested = not any(finder.has_text(record, deep=False) for record in first)
    is_nested |= any("." in name for name in file.expected)
    return _to_grid(file.path.name, records, unit, is_nested, file.expected)


def _first_two_lines(file: TextFile) -> list[str]:
    """Return the first two lines that are not blank, each cut to a line's maximum length."""
    with file.open() as handle:
        lines = iter(lambda: handle.readline(2 * limits.MAX_CHARACTERS), "")
        return list(islice(filter(None, (line.lstrip("\ufeff").strip() for line in lines)), 2))


def is_json(line: str) -> bool:
    try:
        json.loads(line.removesuffix(","), strict=False)
    except (ValueError, RecursionError):
        return False
    return True


def _open_records(file: InputFile, finder: RowFinder) -> tuple[Records, str]:
    """Return a function that yields the numbered records, and what those numbers count."""
    name, lines = file.path.name, _first_two_lines(file.text)
    if not lines or (len(lines) > 1 and is_json(lines[0])):
        if finder.sheet is not None:
            raise GraphtextError(f"{name} is JSON Lines, so it has no sheets. Drop --sheet.")

        def by_line() -> Iterator[tuple[int, dict[Any, Any]]]:
            kind = None
            for number, value in _line_values(file.text):
                if (kind := kind or type(value)) in (dict, list) and type(value) is not kind:
                    raise GraphtextError(
                        f"{name}, line {number} holds {quoted(cell_text(value))}, which is not "
                        f"like the lines above it. {FIX}"
                    )
                yield from ((number, as_record(row)) for row in finder.rows_in_line(value))

        return by_line, "line"
    values = _load_values(file.text)
    is_one_line = len(lines) == 1 and file.suffix in LINE_SUFFIXES and finder.sheet is None
    rows: list[Any] | None = [row for value in values for row in finder.rows_in_line(value)]
    if len(values) == 1 and not (is_one_line and isinstance(values[0], dict)):
        rows = finder.rows(values[0])
    if rows is None and len(lines) == 1 and file.suffix != ".json":
        rows = values
    if rows is None:
        keys = f" Its keys are {listed(map(quoted, values[0]))}." if type(values[0]) is dict else ""
        raise GraphtextError(f"{name} is JSON with no list of documents.{keys} {FIX}")
    return list(enumerate(map(as_record, rows), 1)).__iter__, "item"


def _line_values(file: TextFile) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(file.lines(), 1):
        if line.strip():
            origin = f"{file.path.name}, line {number}"
            yield number, _parse_line(line.strip().removesuffix(","), origin)


def _parse_line(text: str, origin: str) -> Any:
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError) as error:
        raise GraphtextError(
            f"{origin} is not valid JSON ({error}): {quoted(text)}. "
            "JSON Lines has one whole object on each line."
        ) from error


def _load_values(file: TextFile) -> list[Any]:
    """Return the JSON values in a file. There may be several, as `jq` prints them."""
    limits.check_size(file.path.name, file.path.stat().st_size, limits.MAX_BYTES)
    text, decoder, values, at = file.read().strip(), json.JSONDecoder(strict=False), [], 0
    try:
        while at < len(text):
            value, at = decoder.raw_decode(text, at)
            values.append(value)
            at = gap.end() if (gap := SPACE.match(text, at)) else at
    except (ValueError, RecursionError) as error:
        found = quoted(text[getattr(error, "pos", at) :][:41])
        raise GraphtextError(
            f"{file.path.name} is not valid JSON ({error}): {found}. "
            "Correct it there, or export it again if it is cut short."
        ) from error
    return values


def _to_grid(name: str, records: Records, unit: str, is_nested: bool, expected: set[str]) -> Grid:
    """Give each key a column. With `is_nested`, the keys of inner objects have their own."""

    def cells_of(record: dict[Any, Any]) -> dict[Keys, Any]:
        return dict(leaves(record)) if is_nested else {(k,): v for k, v in record.items()}

    paths: list[Keys] = []
    columns: dict[Keys, int] = {}
    spellings: dict[str, Keys] = {}
    has_text = False
    for _, record in records():
        found = cells_of(record)
        has_text = has_text or any(isinstance(value, str) for value in found.values())
        for keys in (keys for keys in found if keys not in columns):
            first_spelling = spellings.setdefault(_dotted(keys).strip().casefold(), keys)
            if first_spelling in found:
                columns[keys] = len(paths)
                paths.append(keys)
            else:  # an earlier record has this key in another letter case
                columns[keys] = columns[first_spelling]
        if len(columns) > limits.MAX_COLUMNS:
            raise GraphtextError(f"{name} has over {limits.MAX_COLUMNS:,} different keys. {FIX}")
    if paths and not has_text and is_nested:
        keys_found = listed(quoted(_dotted(keys)) for keys in paths)
        raise GraphtextError(f"{name} is JSON with no text under {keys_found}. {FIX}")

    def rows() -> Iterator[Row]:
        for number, record in records():
            cells = [""] * len(paths)
            for keys, value in cells_of(record).items():
                cells[columns[keys]] = cell_text(value)
            yield Row(number, cells)

    # A column is named by its last key, unless that is ambiguous or the user gave its path.
    last_keys = Counter(keys[-1] for keys in paths)
    short = [
        k[-1:] if last_keys[k[-1]] == 1 and name_key(_dotted(k)) not in expected else k
        for k in paths
    ]
    header = ["" if isinstance(keys[-1], int) else _dotted(keys) for keys in short]
    # An array of arrays may open with its header, which is then found as in a CSV.
    return Grid(name, rows(), header if any(header) or len(header) == 1 else None, unit)


def _dotted(keys: Keys) -> str:
    return cell_text(".".join(map(str, keys)))
