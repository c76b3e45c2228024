"""Labels that come back in files of their own, such as the sheets of `suggest` and `audit`."""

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
from ..columns.layout import Table, find_table
from ..formats.frame import frame_grid
from ..formats.registry import open_table
from ..table import ReadOptions
from .matching import ROW, Sheet, Target, Transfer

DOCUMENT_COLUMNS = ["origin", "text", "label"]

LabelSource: TypeAlias = str | PathLike[str] | pd.DataFrame


class LabelFiles:
    """Writes the labels of `sources` into a table as it is read. A later one overrules an earlier.

    With it, the table needs no column of labels.
    """

    def __init__(
        self,
        sources: Sequence[LabelSource] = (),
        test: str | Path | None = None,
        remote: Mapping[str, Any] | None = None,
        wants_unlabelled: bool = False,
    ) -> None:
        """`test` is the place of a test file that will be read second."""
        self._sources, self._remote, self.wants_unlabelled = sources, remote, wants_unlabelled
        self._later = Path(test).name if test else None
        self._notes: list[str] = []
        self._filled: list[Target] = []

    @classmethod
    def named_in(
        cls, options: ReadOptions, test: str | Path | None, remote: Mapping[str, Any] | None = None
    ) -> Self | None:
        return cls(options.label_files, test, remote) if options.label_files else None

    @cached_property
    def sheets(self) -> list[Sheet]:
        return [Sheet(self._open(source, at)) for at, source in enumerate(self._sources, 1)]

    def fill(self, target: Target) -> None:
        """Change the label cells of `target.rows`. A later call takes what this one leaves."""
        later = None if self._filled else self._later
        self._filled.append(target)
        for sheet in self.sheets:
            Transfer(sheet, target, self._filled[0]).run(later)

    def fill_documents(self, name: str, rows: pd.DataFrame) -> pd.DataFrame:
        """Return the `rows` of a source with no columns, such as a folder, with their labels."""
        cells = enumerate(rows[DOCUMENT_COLUMNS].to_numpy().tolist(), 1)
        lines = [Row(number, line) for number, line in cells]
        self.fill(Target(Table(name, ROW, DOCUMENT_COLUMNS, [], iter(())), lines, [1], [2]))
        return rows.assign(label=[line.cells[2] for line in lines])

    def report(self, notes: list[str]) -> None:
        """Say what was taken and what was not. Raises GraphtextError if a file matched nothing."""
        notes += self._notes
        corpus = self._filled[0].table.name if self._filled else "the corpus"
        for sheet in self.sheets:
            counts, lost = sheet.counts, sheet.waiting or []
            taken = counts["new"] + counts["changed"] + counts["same"]
            places = listed((str(row.number) for row in lost), 20)
            if lost and not taken:
                raise GraphtextError(
                    f"No labelled row of {sheet.name} is in {corpus}. Rows are matched by their "
                    f"number in the column '{ROW}' and by their text. Give the file that it was "
                    "made from, with the same --text."
                )
            if not taken:
                notes.append(f"{sheet.name} has no label filled in. Its guesses are not read.")
                continue
            parts = {"changed": "changed a label", "same": "were there already"}
            details = [f"{counts[key]:,} {words}" for key, words in parts.items() if counts[key]]
            notes.append(
                f"Took {counted(taken, 'label')} from {sheet.name}"
                + (f", of which {' and '.join(details)}." if details else ".")
                + (f" It leaves {counted(counts['empty'], 'row')} empty." * bool(counts["empty"]))
            )
            if counts["twice"]:
                twice = counted(counts["twice"], "row")
                notes.append(f"{sheet.name} labels {twice} in two ways. The later one counts.")
            if lost:
                notes.append(
                    f"Left out {counted(len(lost), 'labelled row')} of {sheet.name} that could "
                    f"not be matched: {sheet.columns.table.unit}{'s' * bool(lost[1:])} {places}. "
                    f"Restore the text as it is in {corpus}."
                )

    def _open(self, source: LabelSource, number: int) -> Columns:
        if isinstance(source, pd.DataFrame):
            grid = frame_grid(source, f"labels {number}")
            table = find_table(grid, None, set(), self._notes)
            return Columns(table, list(table.rows))
        with local_copy(str(source), self._remote) as path:
            if path.is_dir() or not path.exists():
                raise GraphtextError(
                    f"{path} is not a file. Give --labels a table of labels, such as the one that "
                    "`graphtext suggest` wrote. To name a column, use --label."
                )
            table = open_table(path, ReadOptions(), self._notes, True, (ROW,))
            return Columns(table, list(table.rows))
