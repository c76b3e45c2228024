"""Keeping the user's own columns beside the corpus, so that tables of results can include them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import pandas as pd

from ..cells import Row
from ..columns.names import name_key
from ..labels.sets import format_set, has_sets
from ..table import Corpus, distinct_names

STORED_PREFIX = "input:"  # marks the user's columns in the catalog's `answers`


@dataclass(frozen=True)
class OwnColumns:
    """The user's table as text."""

    cells: pd.DataFrame  # indexed by row number
    read: tuple[str, ...]  # the text columns, and then the label columns
    others: tuple[str, ...]  # the rest, except the split column

    @classmethod
    def from_rows(
        cls, header: Sequence[str], rows: Sequence[Row], read: Sequence[int], split: int | None
    ) -> Self:
        names = distinct_names(header)
        numbers = pd.Index([row.number for row in rows], name="row")
        cells = pd.DataFrame([row.cells for row in rows], numbers, names, dtype="str")
        others = (name for index, name in enumerate(names) if index not in (*read, split))
        return cls(cells, tuple(names[index] for index in read), tuple(others))

    @classmethod
    def from_documents(cls, rows: pd.DataFrame) -> Self:
        """Make a table for a source that has none, such as a folder, numbering its documents."""
        cells = rows[["text", "label"]].set_axis(pd.RangeIndex(1, len(rows) + 1, name="row"))
        return cls(cells, ("text", "label"), ())

    def with_labels(self, labels: list[str], before: list[str]) -> Self:
        """Write the labels that differ from `before` into the one label column."""
        shown = format_set if has_sets(labels) else str
        rows = zip(labels, before, self.cells[self.read[-1]], strict=True)
        column = [cell if new == old else shown(new) for new, old, cell in rows]
        return replace(self, cells=self.cells.assign(**{self.read[-1]: column}))

    def followed_by(self, test: Self) -> Self:
        """Add another file's rows. Its text and label go under ours, whatever their headers."""
        renamed = dict(zip(test.read, self.read, strict=False))
        renamed = renamed if len(test.read) == len(self.read) else {}
        renamed |= {name: f"test_{name}" for name in test.others if name in self.read}
        spellings = {name_key(name): name for name in self.others}
        renamed = {name: spellings.get(name_key(name), name) for name in test.others} | renamed
        names = distinct_names(renamed.get(name, name) for name in test.cells.columns)
        cells = pd.concat([self.cells, test.cells.set_axis(names, axis=1)]).fillna("")
        theirs = (renamed.get(name, name) for name in test.others)
        return type(self)(cells, self.read, tuple(dict.fromkeys([*self.others, *theirs])))


def with_other_columns(answers: pd.DataFrame, corpus: Corpus) -> pd.DataFrame:
    """Add the user's other columns to `answers`, which no model sees: they may reveal labels."""
    if corpus.cells is None:
        return answers
    others = corpus.cells[list(corpus.other_columns)].add_prefix(STORED_PREFIX)
    return answers.join(others.set_axis(answers.index))


def stored_columns(answers: pd.DataFrame) -> pd.DataFrame:
    """Return the user's columns that `with_other_columns` added."""
    stored = [name for name in answers.columns if name.startswith(STORED_PREFIX)]
    return answers[stored].rename(columns=lambda name: name.removeprefix(STORED_PREFIX))


def prefix_clashing_names(theirs: Sequence[str], ours: Sequence[str]) -> list[str]:
    """Return the user's headers, with `input_` before each that is also one of ours."""
    taken, names = {*theirs, *ours}, []
    for name in theirs:
        clashes = name in ours
        while clashes and name in taken:
            name = f"input_{name}"
        names.append(name)
    return names


def join_other_columns(results: pd.DataFrame, answers: pd.DataFrame) -> pd.DataFrame:
    """Add the user's columns after those of `results`, whose index is that of `answers`."""
    others = stored_columns(answers)
    return results.join(others.set_axis(prefix_clashing_names([*others], [*results]), axis=1))


def without_other_columns(results: pd.DataFrame, answers: pd.DataFrame) -> pd.DataFrame:
    """Undo `join_other_columns`, for a table that will be shared. `origin` still names each row."""
    return results.iloc[:, : results.shape[1] - stored_columns(answers).shape[1]]
