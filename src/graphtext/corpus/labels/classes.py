"""`--classes`: a file that names the classes, and may describe them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...core.errors import GraphtextError
from ...core.remote import local_copy
from .. import limits
from ..cells import counted, listed, quoted
from ..columns.header import MAX_TITLE_ROWS
from ..columns.names import LABEL_NAMES, OUTPUT_NAMES, name_key
from ..formats.registry import open_table, side_encoding
from ..output.writing import unescape_formula
from ..table import MULTI, TEST, Corpus, ReadOptions
from .renames import new_names
from .sets import names_by_row
from .spelling import label_key, tidy

NAME_HEADERS = (*(key for keys in LABEL_NAMES for key in sorted(keys)), "class name", "name")
DESCRIPTION_HEADERS = {"description", "descriptions", "definition", "meaning", "desc"}
FIX = "Give it the columns label and description, with a row for each class."


def read_with_classes(
    read: Callable[[ReadOptions], Corpus], options: ReadOptions, remote: Mapping[str, Any] | None
) -> Corpus:
    """Call `read` for the corpus, which may have no labels, and add the class descriptions."""
    with local_copy(str(options.classes), remote) as path:
        descriptions = read_classes(path, options.encoding)
    kept = (*options.keep_labels, *descriptions)
    corpus = read(without_classes := replace(options, classes=None, keep_labels=kept))
    descriptions = _renamed(descriptions, options.rename)
    if not options.label and (column := _column_of_classes(corpus, descriptions)):
        corpus = read(replace(without_classes, label=column))
    if options.task == MULTI and not corpus.rows["label"].any():
        raise GraphtextError(
            "Descriptions alone cannot tell how many labels a row takes. Label some rows, or drop "
            "--task multi."
        )
    return with_classes(corpus, descriptions)


def _renamed(descriptions: Mapping[str, str], rules: Sequence[str]) -> dict[str, str]:
    """A merged class gets the descriptions of all its parts."""
    merged: dict[str, str] = {}
    for old, new in new_names(descriptions, rules).items():
        merged[new] = f"{merged.get(new, '')} {descriptions[old]}".strip()
    return merged


def read_classes(path: Path, encoding: str | None = None) -> dict[str, str]:
    """Return each class's description, which may be empty."""
    if not path.is_file():
        raise GraphtextError(f"{path} is not a file. --classes takes a table of the classes.")
    # The usual search for a header relies on repeated values, and this file has none.
    options = ReadOptions(header=False, encoding=side_encoding(path, encoding))
    table = open_table(path, options, [], labelled=True)
    lines = [list(table.header), *(list(row.cells) for row in table.rows)]
    lines = [line for line in lines if "".join(line).strip().strip("`")]  # no blanks or code fences
    at = next((at for at, line in enumerate(lines[:MAX_TITLE_ROWS]) if _is_header(line)), None)
    if at is None and len(table.header) > 1:
        raise GraphtextError(f"{table.name} has no header that names its columns. {FIX}")
    if at is None:
        return _check_classes([(line[0], "") for line in lines], table.name)
    keys = [name_key(cell) for cell in lines[at]]
    names = [keys.index(key) for key in NAME_HEADERS if key in keys]
    descriptions = [index for index, key in enumerate(keys) if key in DESCRIPTION_HEADERS]
    others = [index for index in range(len(keys)) if index not in (*names[:1], *descriptions)]
    if (len(others) > 1 and not (names and descriptions)) or not (names or others):
        raise GraphtextError(f"It is unclear which columns of {table.name} to read. {FIX}")
    name, descriptions = (names or others)[0], descriptions or others
    body = lines[at + 1 :]
    pairs = [(line[name], line[descriptions[0]] if descriptions else "") for line in body]
    return _check_classes(pairs, table.name)


def _is_header(line: list[str]) -> bool:
    """Accept few names, since a row such as `question,asks for something` is a class."""
    keys = [key for key in map(name_key, line) if key]
    if len(line) == 1:
        return name_key(line[0]) in {"label", "labels", "class", "classes", "category", "name"}
    return len(keys) > 1 and not {"label", *DESCRIPTION_HEADERS}.isdisjoint(keys)


def _check_classes(pairs: list[tuple[str, str]], source: str) -> dict[str, str]:
    descriptions: dict[str, tuple[str, str]] = {}
    for label, description in (map(unescape_formula, pair) for pair in pairs):
        if not label_key(label):
            raise GraphtextError(f"In {source}, {quoted(description)} describes no label. {FIX}")
        if label_key(label) in descriptions:
            raise GraphtextError(f"{source} lists {quoted(label)} twice. Join its rows into one.")
        descriptions[label_key(label)] = tidy(label), description.strip()
    if not 0 < len(descriptions) <= limits.MAX_CLASSES:
        raise GraphtextError(
            f"{source} lists {len(descriptions):,} classes, but it takes from 1 to "
            f"{limits.MAX_CLASSES:,}. {FIX}"
        )
    return dict(descriptions.values())


def with_classes(corpus: Corpus, descriptions: Mapping[str, str]) -> Corpus:
    """Add the descriptions, under the rows' own spellings of the classes."""
    rows = corpus.rows
    spellings = {label_key(name): name for row in names_by_row(rows["label"]) for name in row}
    described = {spellings.get(label_key(c), c): text for c, text in descriptions.items()}
    used = {name for row in names_by_row(rows["label"][rows["split"] != TEST]) for name in row}
    if spellings and described.keys().isdisjoint(spellings.values()):
        raise GraphtextError(
            f"None of the described classes ({listed(map(quoted, described), 3)}) is among the "
            f"labels of {corpus.name} ({listed(map(quoted, spellings.values()), 3)}). Spell them "
            "alike, or name the right column with --label."
        )
    notes = list(corpus.notes)
    if missing := sorted(used - described.keys()):
        notes.append(f"No description is given for {listed(map(quoted, missing), 5)}.")
    if used and (unused := sorted(described.keys() - used)):
        count = f"{counted(len(unused), 'label')} of the classes file"
        notes.append(f"No training row has {count}: {listed(map(quoted, unused), 5)}.")
    return replace(corpus, descriptions=described, notes=notes)


def _column_of_classes(corpus: Corpus, descriptions: Mapping[str, str]) -> str | None:
    """If no labels were found, return the header of a column that holds these classes."""
    if corpus.cells is None or corpus.rows["label"][corpus.rows["split"] != TEST].any():
        return None
    keys = set(map(label_key, descriptions))
    for name in corpus.other_columns:
        filled = corpus.cells[name][corpus.cells[name] != ""]
        if name_key(name) not in OUTPUT_NAMES and filled.map(label_key).isin(keys).mean() > 0.5:
            return name
    return None
