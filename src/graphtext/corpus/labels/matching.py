"""Matching the rows of a label file to the rows of the user's table, and copying their labels."""

import logging
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property

from ...core.errors import GraphtextError
from ..cells import Row, listed, quoted
from ..columns.choosing import Columns
from ..columns.layout import Table
from ..columns.names import ABOUT_PREDICTIONS, LABEL_NAMES, PREDICTED, name_key
from ..output.writing import unescape_formula
from ..table import CHOSEN_BY, distinct_names, duplicate_key
from .resaved import may_become, restored_labels
from .sets import split_names
from .spelling import label_key, tidy

log = logging.getLogger(__name__)

ROW = "row"  # the header of the column of row numbers
RENAME = "rename"  # the header of the column of renames
VERSION_COLUMN = "format_version"
COMPARED_CHARACTERS = 5000  # Excel cuts a long cell, so only the start is compared
MAX_TYPO_CHECKS = 50


@dataclass(frozen=True)
class Target:
    """The table that receives the labels, with the indexes of its text and label columns."""

    table: Table
    rows: Sequence[Row]
    text: Sequence[int]
    label: Sequence[int]
    chosen_by: int | None = None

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
class LabelFile:
    """One opened file of labels, and what has been taken from it so far."""

    columns: Columns
    unmatched: list[Row] | None = None  # labelled rows with no match yet; None before any matching
    counts: Counter[str] = field(default_factory=Counter)
    labels: set[str] = field(default_factory=set)  # the cells that it gave
    matched: dict[str, Row] = field(default_factory=dict)  # its row for each origin, in its order

    @property
    def name(self) -> str:
        return self.columns.table.name

    @property
    def is_from_page(self) -> bool:
        """Whether `graphtext label` wrote it."""
        return all(map(self.columns.headed, (CHOSEN_BY, RENAME, VERSION_COLUMN)))

    @property
    def renames(self) -> list[str]:
        """The rules OLD=NEW that `graphtext label` recorded."""
        columns = self.columns.headed(RENAME) if self.is_from_page else []
        cells = (row.cells[index] for row in self.columns.rows for index in columns)
        return [unescape_formula(cell) for cell in cells if cell.strip()]

    def extra_label_column(self, header: Sequence[str]) -> int | None:
        """Return a column with a label's header, such as `category`, that is not in `header`."""
        keys = set(map(name_key, header))
        extra = [index for index, key in enumerate(self.columns.keys) if key not in keys]
        return next(iter(self.columns.with_known_name(LABEL_NAMES, extra)), None)

    def label_keys(self, index: int) -> set[str]:
        return set(map(label_key, count_labels_in(self.columns.rows, [index])))


class Matcher:
    """Copies one file's labels into `target`, which is the training table or the test table.

    The file's headers are those of the `training` table in both cases.
    """

    def __init__(self, file: LabelFile, target: Target, training: Target) -> None:
        self.file, self.target = file, target
        self._restored: dict[str, str] = {}
        self.number_column = self._column(ROW)
        self.label_columns = self._find_label_columns(training)
        self.text_columns = self._find_text_columns(training)
        if self.number_column is None and not self.text_columns:
            self._check_has_other_columns()
        # The other columns that both have, as (index in the file, index in the target).
        self.shared_columns = [
            (in_file, in_target)
            for in_target, name in enumerate(target.names)
            if in_target not in (*target.text, *target.label, target.chosen_by)
            and (in_file := self._user_column(name)) is not None
        ]

    def copy_labels(self, later: Collection[str]) -> None:
        """Change the target's cells. Rows whose `origin` is one of the `later` files are left."""
        file, target = self.file, self.target
        rows = self._labelled_rows() if file.unmatched is None else file.unmatched
        origin, chosen_by = self._column("origin"), self._column(CHOSEN_BY)
        elsewhere = tuple(f"{name}, " for name in later if name != target.table.name)
        if len(self.label_columns) == 1:
            given = count_labels_in(rows, self.label_columns)
            self._restored = restored_labels(given, count_labels_in(target.rows, target.label))
        copied: dict[int, list[str]] = {}
        file.unmatched = []
        for row in rows:
            is_later = origin is not None and row.cells[origin].startswith(elsewhere)
            matches, labels = [] if is_later else self._find_matches(row), self._labels(row)
            if not matches or len(labels) != len(target.label):
                file.unmatched.append(row)
                continue
            before = [matches[0].cells[index].strip() for index in target.label]
            if _same_labels(before, labels):
                file.counts["same"] += 1
            else:
                file.counts["changed" if any(before) else "new"] += 1
            file.counts["twice"] += not _same_labels(copied.get(matches[0].number, labels), labels)
            file.labels.update(labels)
            for match in matches:
                copied[match.number] = labels
                file.matched[target.table.origin(match)] = row
                if chosen_by is not None and target.chosen_by is not None and row.cells[chosen_by]:
                    match.cells[target.chosen_by] = row.cells[chosen_by]
                for index, label in zip(target.label, labels, strict=True):
                    match.cells[index] = label

    def _labelled_rows(self) -> list[Row]:
        file, target = self.file, self.target
        rows = [row for row in file.columns.rows if row.cells != file.columns.table.header]
        labelled = [row for row in rows if any(self._labels(row))]
        file.counts["empty"] = len(rows) - len(labelled) - len(file.renames)
        if len(self.label_columns) == 1 and not file.is_from_page:
            given = count_labels_in(labelled, self.label_columns)
            _warn_of_typos(file.name, given, count_labels_in(target.rows, target.label))
        return labelled

    def _labels(self, row: Row) -> list[str]:
        cells = (unescape_formula(row.cells[index]).strip() for index in self.label_columns)
        return [self._restored.get(cell, cell) for cell in cells]

    def _find_matches(self, row: Row) -> list[Row]:
        """Match by row number only if the text agrees too, since the table may have been sorted."""
        number = "" if self.number_column is None else row.cells[self.number_column]
        by_number = self.target.by_number.get(number.strip().removesuffix(".0"))
        if not self.text_columns:
            match = self._match_by_id(row) if self._id_column else by_number
            return [match] if match else []

        key = _text_key(row, self.text_columns)
        if by_number and (original := _text_key(by_number, self.target.text)) != key:
            if key not in self.target.by_text and may_become(original, key):
                return [by_number]
            by_number = None
        if by_number and self._other_cells_agree(row, by_number):
            return [by_number]
        same_text = self.target.by_text.get(key, [])
        if len(same_text) < 2:
            return same_text
        by_id = self._match_by_id(row)
        if by_id and _text_key(by_id, self.target.text) == key:
            return [by_id]
        return [by_number] if by_number else same_text

    def _other_cells_agree(self, row: Row, match: Row) -> bool:
        pairs = ((row.cells[a], match.cells[b]) for a, b in self.shared_columns)
        return all(cell_key(a) == cell_key(b) for a, b in pairs)

    def _match_by_id(self, row: Row) -> Row | None:
        if self._id_column is None:
            return None
        index, rows_by_id = self._id_column
        return rows_by_id.get(cell_key(row.cells[index]))

    @cached_property
    def _id_column(self) -> tuple[int, dict[str, Row]] | None:
        """A column of the file whose values are unique in the target, and the row of each."""
        for in_file, in_target in self.shared_columns:
            rows_by_id = {cell_key(row.cells[in_target]): row for row in self.target.rows}
            if len(rows_by_id) == len(self.target.rows) and "" not in rows_by_id:
                return in_file, rows_by_id
        return None

    def _column(self, name: str) -> int | None:
        return next(iter(self.file.columns.headed(name)), None)

    def _user_column(self, name: str) -> int | None:
        """Find a user's column, which has the prefix `input_` if its name is also one of ours."""
        prefixed = self._column(f"input_{name}")
        return self._column(name) if prefixed is None else prefixed

    def _user_columns(self, training: Target, columns: Sequence[int]) -> list[int]:
        """Return the file's column for each of these training columns, or [] if it lacks one."""
        found = [self._user_column(training.names[index]) for index in columns]
        return [] if None in found else [index for index in found if index is not None]

    def _find_label_columns(self, training: Target) -> list[int]:
        if found := self._user_columns(training, training.label):
            return found
        others = [name for index, name in enumerate(training.names) if index not in training.label]
        extra = self.file.extra_label_column(others)
        if len(training.label) == 1 and extra is not None:
            return [extra]
        wanted = listed(quoted(training.names[index]) for index in training.label)
        fix = "Give its labels that header, or name their column in both files with --label."
        raise GraphtextError(
            f"{self.file.name} has no column {wanted} of labels. {self.file.columns.menu()} "
            f"{ABOUT_PREDICTIONS if PREDICTED in self.file.columns.keys else fix}"
        )

    def _find_text_columns(self, training: Target) -> list[int]:
        if found := self._user_columns(training, training.text):
            return found
        return self.file.columns.find_all(["text"]) if len(training.text) == 1 else []

    def _check_has_other_columns(self) -> None:
        if len(self.file.columns.keys) == len(self.label_columns):
            raise GraphtextError(
                f"{self.file.name} has only labels. Add the column of texts, of ids, or of row "
                f"numbers headed '{ROW}', to say which rows they are for."
            )


def count_labels_in(rows: Iterable[Row], columns: Sequence[int]) -> Counter[str]:
    """Count each label in these columns, where a cell may hold several."""
    cells = Counter(row.cells[index] for row in rows for index in columns)
    names: Counter[str] = Counter()
    for cell, count in cells.items():
        names.update({name.strip(): count for name in split_names(cell.strip())})
    return names


def cell_key(cell: str) -> str:
    """Return a form of a cell that survives being written, opened in Excel and saved again."""
    return duplicate_key(tidy(unescape_formula(cell))[:COMPARED_CHARACTERS])


def _warn_of_typos(source: str, given: Counter[str], known: Counter[str]) -> None:
    """Warn of each label that is used once and looks like a commoner one. It is still kept."""
    counts: Counter[str] = Counter()
    for name, count in (*given.items(), *known.items()):
        counts[label_key(name)] += count
    common = {label_key(name): name for name in (*given, *known) if counts[label_key(name)] > 1}
    rare = [name for name in given if counts[label_key(name)] == 1 and name.isprintable()]
    typos = [
        f"{quoted(name)} for {quoted(common[close])}"
        for name in rare[:MAX_TYPO_CHECKS]
        for close in get_close_matches(label_key(name), common, n=1, cutoff=0.85)
        if abs(len(close) - len(name)) < 2 and not any(map(str.isdigit, set(close) ^ set(name)))
    ]
    if typos:
        log.warning("%s may have typos, which make new classes: %s.", source, listed(typos))


def _text_key(row: Row, columns: Sequence[int]) -> str:
    return "\n".join(cell_key(row.cells[index]) for index in columns)


def _same_labels(first: Sequence[str], second: Sequence[str]) -> bool:
    def key(cell: str) -> tuple[bool, set[str]]:
        return bool(cell), set(map(label_key, split_names(cell)))

    return list(map(key, first)) == list(map(key, second))
