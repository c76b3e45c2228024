"""Which row of the user's table each row of a file of labels is for."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property

from ...core.errors import GraphtextError
from ..cells import Row, listed, quoted
from ..columns.choosing import Columns
from ..columns.layout import Table
from ..columns.names import LABEL_NAMES, name_key
from ..output.writing import unescape_formula
from ..table import distinct_names, duplicate_key
from .sets import split_names
from .spelling import label_key, tidy

log = logging.getLogger(__name__)

ROW = "row"
COMPARED = 5000  # characters of a cell, since Excel cuts a long one
MOST_SLIPS = 50  # rare new names that are compared with the others


@dataclass(frozen=True)
class Target:
    """The table that labels are for. `text` and `label` are columns."""

    table: Table
    rows: Sequence[Row]
    text: Sequence[int]
    label: Sequence[int]

    @cached_property
    def names(self) -> list[str]:
        return distinct_names(self.table.header)

    @cached_property
    def by_number(self) -> dict[str, Row]:
        return {str(row.number): row for row in self.rows}

    @cached_property
    def by_text(self) -> dict[str, list[Row]]:
        found = defaultdict(list)
        for row in self.rows:
            found[_text_key(row, self.text)].append(row)
        return dict(found)


@dataclass
class Sheet:
    """One file of labels. `waiting` are its filled-in rows that have found no row yet."""

    columns: Columns
    waiting: list[Row] | None = None
    counts: Counter[str] = field(default_factory=Counter)

    @property
    def name(self) -> str:
        return self.columns.table.name

    def own_label(self, header: Sequence[str]) -> int | None:
        """Return a column that is headed as labels, and that a table with `header` lacks."""
        theirs = set(map(name_key, header))
        extra = [index for index, key in enumerate(self.columns.keys) if key not in theirs]
        return next(iter(self.columns.known(LABEL_NAMES, extra)), None)

    def values(self, index: int) -> set[str]:
        return set(map(label_key, names_in(self.columns.rows, [index])))


class Transfer:
    """One sheet's labels into one table. The sheet has the headers of `first`."""

    def __init__(self, sheet: Sheet, target: Target, first: Target) -> None:
        self.sheet, self.target = sheet, target
        self.number = self._column(ROW, renamed=False)
        self.label = self._label_columns(first)
        self.text = self._text_columns(first)
        if self.number is None and not self.text and len(sheet.columns.keys) == len(self.label):
            raise GraphtextError(
                f"{sheet.name} has only labels. Add the column of texts, of ids, or of row "
                f"numbers headed '{ROW}', to say which rows they are for."
            )
        self.shared = [
            (ours, theirs)
            for theirs, name in enumerate(target.names)
            if theirs not in (*target.text, *target.label)
            and (ours := self._column(name)) is not None
        ]

    def run(self, later: str | None) -> None:
        """Rows whose `origin` is the file called `later` are left waiting for it."""
        sheet, target, left = self.sheet, self.target, []
        if sheet.waiting is None:
            rows = [row for row in sheet.columns.rows if row.cells != sheet.columns.table.header]
            sheet.waiting = [row for row in rows if any(self._labels(row))]
            sheet.counts["empty"] = len(rows) - len(sheet.waiting)
            if len(self.label) == 1:
                given_names = names_in(sheet.waiting, self.label)
                _warn_of_slips(sheet.name, given_names, names_in(target.rows, target.label))
        origin = None if later in (None, target.table.name) else self._column("origin", False)
        given: dict[int, list[str]] = {}
        for row in sheet.waiting:
            elsewhere = origin is not None and row.cells[origin].startswith(f"{later}, ")
            found, labels = [] if elsewhere else self._find(row), self._labels(row)
            if not found or len(labels) != len(target.label):
                left.append(row)
                continue
            before = [found[0].cells[index].strip() for index in target.label]
            same = _same(before, labels)
            sheet.counts["same" if same else "changed" if any(before) else "new"] += 1
            sheet.counts["twice"] += not _same(given.get(found[0].number, labels), labels)
            for match in found:
                given[match.number] = labels
                for index, label in zip(target.label, labels, strict=True):
                    match.cells[index] = label
        sheet.waiting = left

    def _labels(self, row: Row) -> list[str]:
        return [unescape_formula(row.cells[index]).strip() for index in self.label]

    def _find(self, row: Row) -> list[Row]:
        """A row's number is trusted only if its text agrees, as the table may have been sorted."""
        target, number = self.target, "" if self.number is None else row.cells[self.number]
        numbered = target.by_number.get(number.strip().removesuffix(".0"))
        if not self.text:
            if self._id is None:
                return [numbered] if numbered else []
            ours, by_id = self._id
            return [by_id[key]] if (key := cell_key(row.cells[ours])) in by_id else []
        copies = target.by_text.get(key := _text_key(row, self.text), [])
        fits = numbered is not None and _text_key(numbered, target.text) == key
        if numbered and fits and self._agreement(row, numbered) == len(self.shared):
            return [numbered]
        if (
            len(copies) > 1
            and self._id
            and (same := self._id[1].get(cell_key(row.cells[self._id[0]])))
        ):
            copies = [same] if _text_key(same, target.text) == key else copies
        return [numbered] if numbered and fits and len(copies) > 1 else copies

    def _agreement(self, ours: Row, theirs: Row) -> int:
        return sum(cell_key(ours.cells[a]) == cell_key(theirs.cells[b]) for a, b in self.shared)

    @cached_property
    def _id(self) -> tuple[int, dict[str, Row]] | None:
        """Return a column of the sheet whose values are unique in the table, and their rows."""
        for ours, theirs in self.shared:
            by_id = {cell_key(row.cells[theirs]): row for row in self.target.rows}
            if len(by_id) == len(self.target.rows) and "" not in by_id:
                return ours, by_id
        return None

    def _column(self, name: str, renamed: bool = True) -> int | None:
        """A header that is also one of graphtext's was written with `input_` before it."""
        names = [f"input_{name}", name] if renamed else [name]
        found = (index for name in names for index in self.sheet.columns.headed(name))
        return next(found, None)

    def _all(self, first: Target, columns: Sequence[int]) -> list[int]:
        found = [self._column(first.names[index]) for index in columns]
        return [] if None in found else [index for index in found if index is not None]

    def _label_columns(self, first: Target) -> list[int]:
        if found := self._all(first, first.label):
            return found
        others = [name for index, name in enumerate(first.names) if index not in first.label]
        if len(first.label) == 1 and (own := self.sheet.own_label(others)) is not None:
            return [own]
        wanted = listed(quoted(first.names[index]) for index in first.label)
        raise GraphtextError(
            f"{self.sheet.name} has no column {wanted} of labels. {self.sheet.columns.menu()} "
            "Head its labels so, or name their column in both files with --label."
        )

    def _text_columns(self, first: Target) -> list[int]:
        if found := self._all(first, first.text):
            return found
        if len(first.text) == 1 and (own := self.sheet.columns.all_headed(["text"])):
            return own
        return []


def names_in(rows: Iterable[Row], columns: Sequence[int]) -> Counter[str]:
    cells = Counter(row.cells[index] for row in rows for index in columns)
    names: Counter[str] = Counter()
    for cell, count in cells.items():
        names.update({name.strip(): count for name in split_names(cell.strip())})
    return names


def _warn_of_slips(source: str, given: Counter[str], known: Counter[str]) -> None:
    """Name each label that is used once and looks like a commoner one. It is kept."""
    counts: Counter[str] = Counter()
    for name, count in (*given.items(), *known.items()):
        counts[label_key(name)] += count
    common = {label_key(name): name for name in (*given, *known) if counts[label_key(name)] > 1}
    rare = [name for name in given if counts[label_key(name)] == 1 and name.isprintable()]
    slips = [
        f"{quoted(name)} for {quoted(common[close])}"
        for name in rare[:MOST_SLIPS]
        for close in get_close_matches(label_key(name), common, 1, 0.85)
        if abs(len(close) - len(name)) < 2 and not any(map(str.isdigit, set(close) ^ set(name)))
    ]
    if slips:
        log.warning("%s may have slips, which make new classes: %s.", source, listed(slips))


def cell_key(cell: str) -> str:
    return duplicate_key(tidy(unescape_formula(cell))[:COMPARED])


def _text_key(row: Row, columns: Sequence[int]) -> str:
    return "\n".join(cell_key(row.cells[index]) for index in columns)


def _same(first: Sequence[str], second: Sequence[str]) -> bool:
    def names(cell: str) -> tuple[bool, set[str]]:
        return bool(cell), set(map(label_key, split_names(cell)))

    return list(map(names, first)) == list(map(names, second))
