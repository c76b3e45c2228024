"""`--labels`: labels in separate files, such as those that `suggest` and `audit` write."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Self, TypeAlias

import pandas as pd

from ...core.errors import GraphtextError
from ...core.remote import local_copy
from ..cells import Row, counted, listed
from ..columns.choosing import Columns
from ..columns.layout import Table
from ..columns.names import ABOUT_PREDICTIONS, OUTPUT_NAMES, PREDICTED
from ..formats.frame import frame_table
from ..formats.registry import open_table, side_encoding
from ..table import CHOSEN_BY, ReadOptions
from .matching import ROW, LabelFile, Matcher, Target
from .sets import parse_set

DOCUMENT_COLUMNS = ["origin", "text", "label", CHOSEN_BY]

LabelSource: TypeAlias = str | PathLike[str] | pd.DataFrame


class _Documents(Table):
    def origin(self, row: Row) -> str:
        return row.cells[0]


class LabelFiles:
    """Writes labels into a table as it is read, so that the table needs no label column.

    Args:
        sources: Files or DataFrames of labels. A later one overrules an earlier one.
        test: The test file, which will be read after the training table.
        remote: Options for the file system of a source that is an fsspec address.
        wants_unlabelled: Whether the table is expected to have unlabelled rows.
        ignores_labels: Whether to read only the table's texts, and look for no label column.

    Attributes:
        encoding: The user's `--encoding`, which the reader sets before any file is opened.
        more_files: The name of each further file of the corpus, by its path or address.
        later: The names of the corpus's files that are still to be read.
    """

    def __init__(
        self,
        sources: Sequence[LabelSource] = (),
        test: str | Path | None = None,
        remote: Mapping[str, Any] | None = None,
        wants_unlabelled: bool = False,
        ignores_labels: bool = False,
    ) -> None:
        self._sources, self.remote = sources, remote
        self.wants_unlabelled, self.ignores_labels = wants_unlabelled, ignores_labels
        self.later = {Path(test).name} if test else set()
        self.encoding: str | None = None
        self.more_files: dict[str, str] = {}
        self._notes: list[str] = []
        self._training: Target | None = None

    @classmethod
    def from_options(
        cls, options: ReadOptions, test: str | Path | None, remote: Mapping[str, Any] | None = None
    ) -> Self | None:
        is_needed = options.label_files or options.more_files  # any one file may have no labels
        return cls(options.label_files, test, remote) if is_needed else None

    @cached_property
    def opened(self) -> list[LabelFile]:
        return [LabelFile(self._open(source, n)) for n, source in enumerate(self._sources, 1)]

    @property
    def say_how_chosen(self) -> bool:
        return any(file.columns.headed(CHOSEN_BY) for file in self.opened)

    @property
    def renames(self) -> list[str]:
        return [rule for file in self.opened for rule in file.renames]

    def page_labels(self) -> tuple[list[str], bool]:
        """Return the classes given in `graphtext label`, and whether any row there got a set."""
        cells = {cell for file in self.opened if file.is_from_page for cell in file.labels}
        sets = {cell: names for cell in cells if (names := parse_set(cell)) is not None}
        return [name for cell in cells for name in sets.get(cell, [cell])], bool(sets)

    def fill(self, target: Target) -> None:
        """Change the label cells of `target.rows`, for each of the corpus's files in turn."""
        self._training = self._training or target
        self.later.discard(target.table.name)
        for file in self.opened:
            Matcher(file, target, self._training).copy_labels(self.later)

    def fill_documents(self, name: str, rows: pd.DataFrame) -> pd.DataFrame:
        """Return the `rows` of a source with no columns, such as a folder, with their labels."""
        cells = enumerate(rows.assign(**{CHOSEN_BY: ""})[DOCUMENT_COLUMNS].to_numpy().tolist(), 1)
        lines = [Row(number, line) for number, line in cells]
        table = _Documents(name, ROW, DOCUMENT_COLUMNS, [], iter(()))
        self.fill(Target(table, lines, [1], [2], 3))
        marks = {CHOSEN_BY: [line.cells[3] for line in lines]} if self.say_how_chosen else {}
        return rows.assign(label=[line.cells[2] for line in lines], **marks)

    def report(self, notes: list[str]) -> None:
        """Add notes on what was taken and what was not. A file that matched no row is an error."""
        notes += self._notes
        corpus = self._training.table.name if self._training else "the corpus"
        for file in self.opened:
            notes += _describe_matches(file, corpus)

    def _open(self, source: LabelSource, number: int) -> Columns:
        if isinstance(source, pd.DataFrame):
            table = frame_table(source, f"labels {number}")
            return Columns(table, list(table.rows))
        with local_copy(str(source), self.remote) as path:
            if path.is_dir() or not path.exists():
                raise GraphtextError(
                    f"{path} is not a file. Give --labels a table of labels, such as the one that "
                    "`graphtext suggest` wrote. To name a column, use --label."
                )
            options = ReadOptions(encoding=side_encoding(path, self.encoding))
            table = open_table(path, options, self._notes, labelled=True, headers=(ROW,))
            return Columns(table, list(table.rows))


def _describe_matches(file: LabelFile, corpus: str) -> list[str]:
    counts, unmatched = file.counts, file.unmatched or []
    taken = counts["new"] + counts["changed"] + counts["same"]
    if unmatched and not taken:
        raise GraphtextError(
            f"No labelled row of {file.name} is in {corpus}. Rows are matched by their "
            f"number in the column '{ROW}' and by their text. Give the file that it was "
            "made from, with the same --text."
        )
    is_predictions = PREDICTED in file.columns.keys and OUTPUT_NAMES.isdisjoint(file.columns.keys)
    if is_predictions and not counts["new"] + counts["changed"]:
        raise GraphtextError(f"{file.name} adds no label to {corpus}. {ABOUT_PREDICTIONS}")
    if not taken:
        return [f"{file.name} has no label filled in. Its guesses are not read."]
    outcomes = {"changed": "changed a label", "same": "were there already"}
    details = [f"{counts[key]:,} {words}" for key, words in outcomes.items() if counts[key]]
    of_which = f", of which {' and '.join(details)}" if details else ""
    empty = f" It leaves {counted(counts['empty'], 'row')} empty." if counts["empty"] else ""
    notes = [f"Took {counted(taken, 'label')} from {file.name}{of_which}.{empty}"]
    if counts["twice"]:
        twice = counted(counts["twice"], "row")
        notes.append(f"{file.name} labels {twice} in two ways. The later one counts.")
    if unmatched:
        unit = file.columns.table.unit + ("s" if len(unmatched) > 1 else "")
        numbers = listed((str(row.number) for row in unmatched), 20)
        notes.append(
            f"Left out {counted(len(unmatched), 'labelled row')} of {file.name} that could "
            f"not be matched: {unit} {numbers}. Restore the text as it is in {corpus}."
        )
    return notes
