"""`--classes`: a file that names the classes, and may describe them."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from graphtext.core.errors import GraphtextError
from graphtext.corpus import limits
from graphtext.corpus.cells import counted, listed, quoted
from graphtext.corpus.formats.registry import open_table
from graphtext.corpus.label_sets import names_by_row
from graphtext.corpus.labels import label_key, tidy
from graphtext.corpus.names import LABEL_NAMES, name_key
from graphtext.corpus.table import TEST, Corpus, ReadOptions

NAME_HEADERS = {"name", "classname", "labelname", *set().union(*LABEL_NAMES)}
DESCRIPTION_HEADERS = {"description", "descriptions", "definition", "meaning", "desc"}
FIX = "Give it the columns label and description, with a row for each class."


def read_classes(path: Path) -> dict[str, str]:
    """Return each class's description, which may be empty."""
    table = open_table(path, ReadOptions(), [], True)
    lines = [list(table.header)] * any(table.header) + [list(row.cells) for row in table.rows]
    lines = [line for line in lines if any(map(str.strip, line))]
    # No value of such a file repeats, so only its words tell a header from a class.
    keys = [name_key(cell) for cell in lines[0]] if lines else []
    said = [place for place, key in enumerate(keys) if key in DESCRIPTION_HEADERS]
    named = [place for place, key in enumerate(keys) if key in NAME_HEADERS]
    if len(keys) > 2 and not (named and said):
        raise GraphtextError(f"It is unclear which columns of {table.name} to read. {FIX}")
    name = next((place for place in [*named, *range(len(keys))] if place not in said), 0)
    said = said or [place for place in range(len(keys)) if place != name]
    is_headed = bool({*keys} & (NAME_HEADERS | DESCRIPTION_HEADERS))
    pairs = [(line[name], line[said[0]] if said else "") for line in lines[is_headed:]]
    return check_classes(pairs, table.name)


def check_classes(pairs: list[tuple[str, str]], source: str) -> dict[str, str]:
    descriptions: dict[str, tuple[str, str]] = {}
    for label, description in pairs:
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
        share = f"{counted(len(unused), 'label')} of the classes file"
        notes.append(f"No training row has {share}: {listed(map(quoted, unused), 5)}.")
    return replace(corpus, descriptions=described, notes=notes)
