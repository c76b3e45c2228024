"""The user's own table, kept beside the corpus so that results can be given back in it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import pandas as pd

from ..cells import Row
from ..table import Corpus, distinct_names

STORED = "input:"  # before their names in the catalog's `answers`, apart from its own


@dataclass(frozen=True)
class OwnColumns:
    """`cells` is indexed by row number. `read` names the columns of the text, then the label."""

    cells: pd.DataFrame
    read: tuple[str, ...]
    others: tuple[str, ...]

    @classmethod
    def of(
        cls, header: Sequence[str], rows: Sequence[Row], read: Sequence[int], split: int | None
    ) -> Self:
        names = distinct_names(header)
        numbers = pd.Index([row.number for row in rows], name="row")
        cells = pd.DataFrame([row.cells for row in rows], numbers, names, dtype="str")
        others = (name for index, name in enumerate(names) if index not in (*read, split))
        return cls(cells, tuple(names[index] for index in read), tuple(others))

    @classmethod
    def lacking(cls, rows: pd.DataFrame) -> Self:
        """Stand in for a folder, whose documents are numbered in order."""
        cells = rows[["text", "label"]].set_axis(pd.RangeIndex(1, len(rows) + 1, name="row"))
        return cls(cells, ("text", "label"), ())

    def followed_by(self, test: Self) -> Self:
        """Add a test file's rows. Its text and label go under ours, whatever their headers."""
        renamed = dict(zip(test.read, self.read, strict=False))
        renamed = renamed if len(test.read) == len(self.read) else {}
        renamed |= {name: f"test_{name}" for name in test.others if name in self.read}
        names = distinct_names(renamed.get(name, name) for name in test.cells.columns)
        cells = pd.concat([self.cells, test.cells.set_axis(names, axis=1)]).fillna("")
        theirs = (renamed.get(name, name) for name in test.others)
        return type(self)(cells, self.read, tuple(dict.fromkeys([*self.others, *theirs])))


def with_other_columns(answers: pd.DataFrame, corpus: Corpus) -> pd.DataFrame:
    """Keep them with the test labels, which they may give away, and which no model learns from."""
    if corpus.cells is None:
        return answers
    others = corpus.cells[list(corpus.other_columns)].add_prefix(STORED)
    return answers.join(others.set_axis(answers.index))


def other_columns_of(answers: pd.DataFrame) -> pd.DataFrame:
    stored = [name for name in answers.columns if name.startswith(STORED)]
    return answers[stored].rename(columns=lambda name: name.removeprefix(STORED))


def names_beside(theirs: Sequence[str], ours: Sequence[str]) -> list[str]:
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
    others = other_columns_of(answers)
    return results.join(others.set_axis(names_beside([*others], [*results]), axis=1))
