"""The labels, classes and renames that people make in the page, and the two files that hold them.

The labels file has a line for each row that was labelled or skipped, and for each rename. The
classes file is what `--classes` reads. A change is on disk before its method returns.
"""

import csv
import io
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path

import pandas as pd

from ..core.errors import GraphtextError
from ..corpus import limits
from ..corpus.cells import quoted
from ..corpus.labels.matching import RENAME, VERSION_COLUMN
from ..corpus.labels.renames import new_names
from ..corpus.labels.sets import has_sets, names_by_row, parse_set, set_cell
from ..corpus.labels.spelling import label_key, tidy
from ..corpus.output.writing import escape_formula, write_rows
from ..corpus.table import CHOSEN_BY, TEST, Corpus
from ..labelling.tables import label_header, with_user_columns

FORMAT_VERSION = "1"
MAX_NAME_LENGTH = 200

Names = tuple[str, ...]


@dataclass(frozen=True)
class Entry:
    names: Names | None  # None for a row that was skipped
    chosen_by: str = ""


class LabelStore:
    """Rows are positions in the corpus. Each change either succeeds whole or changes nothing.

    Attributes:
        entries: What the page has for each row, the oldest first.
        classes: Each class's description, by its name.
        renames: The new name of each class that was renamed.
        other_cells: The labels file's cells in columns that a person added, by row.
        other_lines: Its lines that match no row of the corpus. They are kept as they are.
        version: Counts the changes.
    """

    def __init__(self, corpus: Corpus, file: Path) -> None:
        self.corpus, self.file = corpus, file
        self.classes_file = file.with_name(f"{file.stem.removesuffix('.labels')}.classes.csv")
        self.entries: dict[int, Entry] = {}
        self.renames: dict[str, str] = {}
        self.other_cells: dict[int, dict[str, str]] = {}
        self.other_lines: list[dict[str, str]] = []
        self.version = 0

        rows = corpus.rows
        given = rows["label"][(rows["label"] != "") & (rows["split"] != TEST)]
        self._given = dict(zip(given.index, map(tuple, names_by_row(given)), strict=True))
        self._own = self._given  # the corpus's own labels, under their new names
        self._given_classes = dict.fromkeys(name for row in self._given.values() for name in row)
        self._has_own_sets = has_sets(given)
        self.classes = dict.fromkeys(self._given_classes, "") | corpus.descriptions
        blank = pd.DataFrame({RENAME: "", VERSION_COLUMN: FORMAT_VERSION}, rows.index)
        blank.insert(0, CHOSEN_BY, rows.get(CHOSEN_BY, ""))
        self._table, self.label_column = with_user_columns(corpus, blank), label_header(corpus)
        self._columns, self._cells = list(self._table), self._table.astype(str).to_numpy(object)
        self._marks: list[str] = self._table[CHOSEN_BY].tolist()
        self._header: list[str] = []  # of the file, once this process has written it
        self._seen = self._stamps()

    @property
    def has_several(self) -> bool:
        """Whether a row may have any number of labels."""
        sizes = (len(entry.names) for entry in self.entries.values() if entry.names is not None)
        return self._has_own_sets or any(size != 1 for size in sizes)

    def names_of(self, row: int) -> Names | None:
        """Return a row's classes, or None if it is not labelled."""
        if (entry := self.entries.get(row)) and entry.names is not None:
            return entry.names
        return self._own.get(row)

    def chosen_by(self, row: int) -> str:
        entry = self.entries.get(row)
        return (entry and entry.chosen_by) or self._marks[row]

    def labelled(self) -> dict[int, Names]:
        """Return every labelled row: first the corpus's own, and then in the order of labelling."""
        return self._own | {r: e.names for r, e in self.entries.items() if e.names is not None}

    def sizes(self) -> Counter[str]:
        return Counter(name for names in self.labelled().values() for name in names)

    def current_names(self, names: Names) -> Names:
        """Bring names up to date that were read before some renames."""
        now = (name if name in self.classes else self.renames.get(name) for name in names)
        return tuple(dict.fromkeys(name for name in now if name is not None))

    def find_class(self, name: str) -> str | None:
        key = label_key(name)
        return next((known for known in self.classes if label_key(known) == key), None)

    def put(self, row: int, entry: Entry | None) -> None:
        """Label or skip a row. None takes back whatever the page had for it."""
        if entry and self._header and row not in self.entries:
            self._append(self._line(row, entry))
            self.entries[row] = entry
            return
        with self._change():
            if entry:
                self.entries[row] = entry
            else:
                self.entries.pop(row, None)

    def add_class(self, name: str, description: str = "") -> str:
        """Return the class of this name, which is made if there is none."""
        if known := self.find_class(name):
            return known
        if len(self.classes) >= limits.MAX_CLASSES:
            raise GraphtextError(f"There may be at most {limits.MAX_CLASSES:,} classes.")
        with self._change():
            self._release(name := _checked(name))
            self.classes[name] = description.strip()
        return name

    def describe(self, name: str, description: str) -> None:
        self._require(name)
        with self._change():
            self.classes[name] = description.strip()

    def remove_class(self, name: str) -> None:
        self._require(name)
        if self.sizes()[name]:
            raise GraphtextError(f"Some texts have the class {quoted(name)}. Merge it instead.")
        with self._change():
            del self.classes[name]
            self.renames = {old: new for old, new in self.renames.items() if new != name}

    def rename(self, old: str, new: str) -> None:
        """Rename a class. If another has the `new` name, the two are merged."""
        self._require(old)
        new = _checked(new)
        if (other := self.find_class(new)) not in (None, old):
            new = str(other)
        if old == new:
            return

        def changed(names: Names | None) -> Names | None:
            return names and tuple(dict.fromkeys(new if name == old else name for name in names))

        with self._change():
            self._release(new, unless_now=old)
            self.renames = {
                a: new if b == old else b for a, b in (self.renames | {old: old}).items()
            }
            self.renames.pop(new, None)
            self.entries = {
                r: Entry(changed(e.names), e.chosen_by) for r, e in self.entries.items()
            }
            cells = (line.get(self.label_column, "") for line in self.other_lines)
            self.other_lines = [
                line | {self.label_column: _cell(changed(names_in(cell)))}
                for line, cell in zip(self.other_lines, cells, strict=True)
            ]
            if "=" in old:  # a rule with such a name could be misread
                self.apply_renames()
                self._release(old)
            description = self.classes.pop(old)
            self.classes[new] = f"{self.classes.get(new, '')} {description}".strip()

    def apply_renames(self) -> None:
        """Give the corpus's own labels their new names."""
        now = new_names(self._given_classes, self._rules())
        renamed = {
            row: tuple(dict.fromkeys(map(now.__getitem__, row))) for row in {*self._given.values()}
        }
        self._own = {row: renamed[names] for row, names in self._given.items()}

    def cells_for(self, labels: Iterable[Names]) -> list[str]:
        """Return the labels as a corpus holds them."""
        return list(map(set_cell if self.has_several else itemgetter(0), labels))

    def labelled_table(self) -> pd.DataFrame:
        """Return the user's whole table, with the labels so far."""
        table, labelled = self._table.drop(columns=[RENAME, VERSION_COLUMN]), self.labelled()
        table.loc[list(labelled), self.label_column] = self.cells_for(labelled.values())
        table.loc[list(labelled), CHOSEN_BY] = list(map(self.chosen_by, labelled))
        return table

    def _rules(self) -> list[str]:
        return [f"{old}={new}" for old, new in self.renames.items()]

    def _require(self, name: str) -> None:
        if name not in self.classes:
            raise GraphtextError(f"Someone has just renamed or removed {quoted(name)}.")

    def _release(self, name: str, unless_now: str | None = None) -> None:
        """Drop a rename from `name`, so that it can be used again. Its rows keep their class."""
        key = label_key(name)
        for old in [old for old in self.renames if label_key(old) == key]:
            if self.renames[old] != unless_now:
                for row, names in self._given.items():
                    if key in map(label_key, names):
                        self.entries[row] = Entry(self.names_of(row), self.chosen_by(row))
                del self.renames[old]

    @contextmanager
    def _change(self) -> Iterator[None]:
        """Write both files whole after the block, or else undo it."""
        self._check_unchanged()
        changing = ("entries", "classes", "renames", "other_lines")
        before = {name: copy(getattr(self, name)) for name in changing}
        try:
            yield
            lines = [self._line(row, entry) for row, entry in self.entries.items()]
            lines += [
                *self.other_lines,
                *({RENAME: rule, VERSION_COLUMN: FORMAT_VERSION} for rule in self._rules()),
            ]
            header = list(dict.fromkeys([*self._table, *(name for line in lines for name in line)]))
            write_rows(pd.DataFrame(lines, columns=header, dtype=object), self.file)
        except BaseException:
            vars(self).update(before)
            self.apply_renames()
            raise
        self._header, self.version = header, self.version + 1
        if self.renames != before["renames"]:
            self.apply_renames()
        try:
            classes = pd.DataFrame(self.classes.items(), columns=["label", "description"])
            write_rows(classes, self.classes_file)
        finally:
            self._seen = self._stamps()

    def _append(self, line: dict[str, str]) -> None:
        self._check_unchanged()
        text = io.StringIO()
        csv.writer(text).writerow(escape_formula(line.get(name, "")) for name in self._header)
        content = text.getvalue().encode()
        try:
            with self.file.open("ab", buffering=0) as handle:
                end = handle.tell()
                if handle.write(content) != len(content):  # the disk is full
                    handle.truncate(end)
                    raise OSError("There is no room")
                os.fsync(handle.fileno())
        except OSError as error:
            raise GraphtextError(
                f"The label was not saved in {self.file.name}: {error.strerror or error}. Check "
                "that the disk has room, and that no other program has the file open."
            ) from error
        finally:
            self._seen = self._stamps()
        self.version += 1

    def _line(self, row: int, entry: Entry) -> dict[str, str]:
        line = dict(zip(self._columns, self._cells[row], strict=True))
        line |= {self.label_column: _cell(entry.names), CHOSEN_BY: entry.chosen_by}
        return line | self.other_cells.get(row, {})

    def _stamps(self) -> list[tuple[int, int] | None]:
        found = (file.stat() if file.exists() else None for file in (self.file, self.classes_file))
        return [status and (status.st_size, status.st_mtime_ns) for status in found]

    def _check_unchanged(self) -> None:
        if self._stamps() != self._seen:
            raise GraphtextError(
                f"Nothing was saved, because another program has changed {self.file.name} or "
                f"{self.classes_file.name}. Stop `graphtext label` and start it again to read them."
            )


def names_in(cell: str) -> Names | None:
    """Read a label cell of the labels file."""
    names = parse_set(cell)
    return tuple(names) if names is not None else (cell,) if cell else None


def _cell(names: Names | None) -> str:
    return "" if names is None else names[0] if len(names) == 1 else set_cell(names)


def _checked(name: str) -> str:
    name = " ".join(tidy(name).split())
    if not label_key(name) or len(name) > MAX_NAME_LENGTH or parse_set(name) is not None:
        raise GraphtextError(f"Give the class a plain name, of up to {MAX_NAME_LENGTH} characters.")
    return name
