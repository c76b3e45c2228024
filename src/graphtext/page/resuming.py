"""Opening the store, with whatever was saved in its files before."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from ..core.errors import GraphtextError
from ..corpus.columns.layout import Table
from ..corpus.formats.registry import open_table
from ..corpus.labels.classes import read_classes
from ..corpus.labels.files import LabelFiles
from ..corpus.labels.matching import RENAME, ROW, VERSION_COLUMN, cell_key
from ..corpus.labels.renames import check_renames, parse_rename
from ..corpus.labels.sets import names_by_row
from ..corpus.output.writing import unescape_formula
from ..corpus.table import CHOSEN_BY, ReadOptions
from ..labelling.tables import with_user_columns
from ..platform.workspace import Workspace
from .store import FORMAT_VERSION, Entry, LabelStore


def open_store(workspace: Workspace, file: Path, renames: Sequence[str] = ()) -> LabelStore:
    """`renames` are rules OLD=NEW, which are recorded as if made in the page."""
    store = LabelStore(workspace.corpus, file)
    if file.exists() and file.stat().st_size:
        _read_labels(store, workspace)
    if store.classes_file.exists() and len(_lines(store.classes_file)[1]):
        for name, description in read_classes(store.classes_file).items():
            name = store.renames.get(name, name)
            store.classes[store.find_class(name) or name] = description
    if not (
        rules := [r for r in renames if parse_rename(r, store.renames)[0] not in store.renames]
    ):
        return store
    check_renames(rules, store.classes)
    for rule in rules:
        old, new = parse_rename(rule, store.classes)
        if known := store.find_class(old):
            store.rename(known, new)
    return store


def _lines(file: Path) -> tuple[Table, list[list[str]]]:
    """Return the table, and the lines below its header."""
    table = open_table(file, ReadOptions(header=False), [], labelled=True)
    return table, [row.cells for row in table.rows][1:]


def _read_labels(store: LabelStore, workspace: Workspace) -> None:
    """Match the file's lines to the corpus as `--labels` does, so that both agree."""
    table, lines = _lines(store.file)
    if not {CHOSEN_BY, RENAME, VERSION_COLUMN} <= set(table.sample[0].cells):
        raise GraphtextError(
            f"{store.file} was not written by `graphtext label`, so it is kept. Choose another "
            "--out, and give this file with --labels."
        )
    if not lines:
        return
    sources = [*workspace.parameters.read.label_files, str(store.file)]
    files = LabelFiles(sources, workspace.parameters.test, wants_unlabelled=True)
    rows, saved = workspace.read_with(files).rows, files.opened[-1]
    header, own = saved.columns.table.header, with_user_columns(store.corpus, rows[[]])

    def as_line(cells: list[str]) -> dict[str, str]:
        return {name: unescape_formula(cell) for name, cell in zip(header, cells, strict=True)}

    lines_read = [as_line(line.cells) for line in saved.columns.rows]
    if {line.get(VERSION_COLUMN, "") for line in lines_read} - {FORMAT_VERSION, ""}:
        raise GraphtextError(f"{store.file} is from a later graphtext. Upgrade to open it.")
    positions = pd.Index(rows["origin"]).get_indexer(pd.Index(saved.matched)).tolist()
    names = names_by_row(rows["label"].iloc[positions])
    marks = rows[CHOSEN_BY].iloc[positions]
    added = set(header) - {*own, CHOSEN_BY, RENAME, VERSION_COLUMN}
    for row, labels, mark, line in zip(
        positions, names, marks, saved.matched.values(), strict=True
    ):
        store.entries[row] = Entry(tuple(labels), mark)
        store.other_cells[row] = {k: v for k, v in as_line(line.cells).items() if k in added}
    store.other_lines = [as_line(line.cells) for line in saved.unmatched or ()]
    _read_skipped(store, own, [line for line in lines_read if not line.get(store.label_column)])

    store.renames = dict(parse_rename(rule, store.classes) for rule in saved.renames)
    store.apply_renames()
    given = store.corpus.descriptions
    described = {store.renames.get(name, name): text for name, text in given.items()}
    store.classes = dict.fromkeys(store.sizes(), "") | described


def _read_skipped(store: LabelStore, own: pd.DataFrame, lines: list[dict[str, str]]) -> None:
    """A skipped row is known again only if its number and all its cells are as they were."""
    shared = [name for name in own if name not in (CHOSEN_BY, store.label_column)]
    marks = {tuple(cell_key(line.get(n, "")) for n in shared): line[CHOSEN_BY] for line in lines}
    candidates = own[own[ROW].astype(str).isin([line.get(ROW) for line in lines])]
    for row, cells in zip(candidates.index, candidates[shared].astype(str).to_numpy(), strict=True):
        if (mark := marks.get(tuple(map(cell_key, cells)))) is not None:
            store.entries.setdefault(row, Entry(None, mark))
