"""`Corpus`, the table that every source is read into, and `ReadOptions`, which say how."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Final, Literal

from ..core.lazy import pd

TRAIN, VALIDATION, TEST, UNLABELLED = "train", "validation", "test", "unlabelled"
BY_FOLDS, NO_SPLIT = "cross-validation", "none"  # values of `split` in a corpus's summary
UNUSED = "unused"  # labelled, but beyond a few-shot budget
SEEN = "seen"  # in `answers`, a test row that copies a training row, and so is not scored
CLASS = "class"  # a row that holds a class's name and description, not a document
FOLD = "fold"  # a column of `training_labels`, with -1 for a row that is in no fold
CHOSEN_BY = "chosen_by"  # the column that says how a row came to be labelled
RANDOM, BY_MODEL, BY_PERSON = "random", "model", "person"
SINGLE: Final = "single"
MULTI: Final = "multi"
LIST_OPTIONS = (  # the fields of `ReadOptions`, besides `text`, that hold several values
    *("label_files", "unlabelled", "keep_labels", "rename", "more_files", "link_types", "columns"),
)


@dataclass(frozen=True)
class ReadOptions:
    """How to read a user's file. Whatever is left unset is worked out from the file.

    Columns are named by header or by number from 1. `label` may name several.
    """

    text: tuple[str, ...] = ()
    label: str | tuple[str, ...] | None = None
    split: str | None = None
    date: str | None = None
    group: str | None = None
    sheet: str | None = None
    separator: str | None = None
    encoding: str | None = None
    header: bool | None = None
    date_format: str | None = None
    task: Literal["single", "multi"] | None = None
    label_separator: str | None = None
    label_files: tuple[str, ...] = ()
    unlabelled: tuple[str, ...] = ()  # labels, such as `?`, that stand for no label
    keep_labels: tuple[str, ...] = ()  # labels that are classes, whatever they look like
    classes: str | None = None  # the path of a file that describes the classes
    rename: tuple[str, ...] = ()  # each is OLD=NEW
    more_files: tuple[str, ...] = ()  # paths or addresses, whose rows follow the first file's
    links: str | None = None  # the path or address of a table of links between the rows
    id: str | None = None  # the column that the links name
    link_types: tuple[str, ...] = ()  # those to use; a run fills in all that the table has
    columns: tuple[str, ...] = ()  # further columns, to use as evidence

    def __post_init__(self) -> None:
        for name in LIST_OPTIONS:
            object.__setattr__(self, name, tuple(getattr(self, name)))
        if len(self.labels) < 2:
            object.__setattr__(self, "label", next(iter(self.labels), None))

    @property
    def has_relations(self) -> bool:
        """Whether the rows come with links, or with columns to use as evidence."""
        return bool(self.links or self.columns)

    @property
    def labels(self) -> tuple[str, ...]:
        return (self.label,) if isinstance(self.label, str) else tuple(self.label or ())


@dataclass(frozen=True)
class Corpus:
    """Documents in the order of their source.

    `rows` has a default index and these columns, with no missing values:

    - `text`: the document, which may be empty.
    - `label`: its class, or "" for a row with no label. In multi-label data it is a set of
      classes, as `labels.sets.set_cell` writes one.
    - `split`: TRAIN, VALIDATION or TEST where the source says so, otherwise "".
    - `origin`: where a person finds the row, such as "tickets.csv, row 12".
    - `group` (text) and `date` (datetime), each only when that column was asked for.
    - `chosen_by`: RANDOM, BY_MODEL, BY_PERSON or "", only when the source or its labels say.

    `text_columns` and `label_column` are the headers used, empty where the source has none.
    Several label columns are named as `a|b|c`.
    `notes` tell the user what was decided or changed while reading.

    `cells` is the user's own table as text, in the order of `rows`, or None where the source has
    no columns. Its index is each row's number in its file. `other_columns` names its columns
    other than the text, the label and the split.
    """

    name: str
    rows: pd.DataFrame
    text_columns: tuple[str, ...] = ()
    label_column: str | None = None
    notes: list[str] = field(default_factory=list)
    cells: pd.DataFrame | None = field(default=None, repr=False)
    other_columns: tuple[str, ...] = ()
    descriptions: dict[str, str] = field(default_factory=dict, repr=False)  # from `--classes`

    @property
    def has_test_set(self) -> bool:
        return bool((self.rows["split"] == TEST).any())

    def identity(self) -> object:
        """Return a JSON value that changes whenever the corpus does, for the stage cache."""
        cells = None if self.cells is None else [*self.cells.columns, _digest(self.cells)]
        return {**vars(self), "rows": _digest(self.rows), "cells": cells}


def _digest(table: pd.DataFrame) -> str:
    rows = pd.util.hash_pandas_object(table, index=False).to_numpy()
    return hashlib.sha256(rows.tobytes()).hexdigest()


def distinct_names(header: Iterable[str]) -> list[str]:
    """Give each column a name of its own: `column_3` if it has none, and `id_2` after `id`."""
    given = [name or f"column_{number}" for number, name in enumerate(header, 1)]
    taken, names = set(given), {}
    for name in given:
        free, number = name, 1
        while free in names or (number > 1 and free in taken):
            number += 1
            free = f"{name}_{number}"
        names[free] = name
    return list(names)


def duplicate_key(text: str) -> str:
    """Normalise letter case and spacing, so that copies of a text compare equal."""
    return " ".join(text.casefold().split())
