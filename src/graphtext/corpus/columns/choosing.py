"""Choosing the text and label columns: by the user's flag, by header, or by content."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property

from ...core.errors import GraphtextError
from .. import limits
from ..cells import Row, listed, quoted
from ..labels.lists import holds_lists
from .layout import Table
from .names import LABEL_NAMES, OUTPUT_NAMES, TEXT_NAMES, name_key, split_of
from .profiles import Profile

PROFILED_ROWS = 3000
RANGE_MARK = re.compile(r"\.\.|[-–:]")


class Columns:
    """Finds a table's columns, by index from 0. Their content is judged on a sample of `rows`."""

    def __init__(self, table: Table, rows: Sequence[Row]) -> None:
        self.table = table
        self.rows = rows
        self.keys = [name_key(name) for name in table.header]

    @cached_property
    def profiles(self) -> list[Profile]:
        # Sample neighbouring pairs, so that classes which alternate are both seen.
        step = 2 * (len(self.rows) // PROFILED_ROWS) + 1
        rows = self.rows if step == 1 else [*self.rows[::step], *self.rows[1::step]]
        return [Profile.of([row.cells[index] for row in rows]) for index in range(len(self.keys))]

    def title(self, index: int) -> str:
        """Return a column's name for a message."""
        name = self.table.header[index]
        return quoted(name) if name else f"column {index + 1}"

    def menu(self) -> str:
        """Return a sentence that lists the columns, with an example from each."""
        entries = []
        for index, name in enumerate(self.table.header):
            example = next((row.cells[index] for row in self.rows if row.cells[index].strip()), "")
            head = f"{index + 1} {quoted(name)}" if name else str(index + 1)
            entries.append(f"{head} ({f'such as {quoted(example, 30)}' if example else 'empty'})")
        return f"Its columns are: {listed(entries, 30)}."

    def headed(self, name: str) -> list[int]:
        """Return the columns with this header: spelled exactly so, or else loosely."""
        exact = [index for index, header in enumerate(self.table.header) if header == name]
        wanted = name_key(name)
        return exact or [index for index, key in enumerate(self.keys) if key == wanted]

    def find_all(self, names: Sequence[str]) -> list[int]:
        """Return the column of each name, or nothing unless every name has exactly one."""
        found = [self.headed(name) if name else [] for name in names]
        return [match[0] for match in found] if all(len(match) == 1 for match in found) else []

    def named(self, name: str, flag: str) -> int:
        """Return the column that the user named, by header or else by number from 1."""
        found = self.headed(name)
        if len(found) == 1:
            return found[0]
        numbers = [str(index + 1) for index in range(len(self.keys))]
        if not found and name.strip() in numbers:
            return int(name) - 1
        problem = "several columns" if found else "no column"
        raise GraphtextError(
            f"{self.table.name} has {problem} {quoted(name)}. {self.menu()} "
            f"Give {flag} one header or number."
        )

    def in_range(self, name: str) -> list[int]:
        """Return the columns of a range such as `4-8` or `Parking:Wifi`, or else nothing."""
        numbers = {str(index + 1): [index] for index in range(len(self.keys))}
        for mark in () if self.headed(name) else RANGE_MARK.finditer(name):
            ends = name[: mark.start()].strip(), name[mark.end() :].strip()
            first, last = (self.find_all([end]) or numbers.get(end, []) for end in ends)
            if first and last:
                return list(range(first[0], last[0] + 1))
        return []

    def all_named(self, names: Iterable[str], flag: str) -> list[int]:
        """Return the columns that the user named, one at a time or as ranges."""
        return [i for name in names for i in self.in_range(name) or [self.named(name, flag)]]

    @property
    def outputs(self) -> set[int]:
        """The columns that graphtext wrote. `theme` is ours only beside `broad_theme`."""
        names = OUTPUT_NAMES | ({"theme"} if "broad theme" in self.keys else set())
        return {index for index, key in enumerate(self.keys) if key in names}

    def available(self, taken: Iterable[int | None]) -> list[int]:
        """Return the columns that have values, and are neither taken nor graphtext's output."""
        taken = set(taken)
        taken |= self.outputs
        return [i for i, column in enumerate(self.profiles) if i not in taken and column.values]

    def with_known_name(self, tiers: Sequence[set[str]], among: list[int]) -> list[int]:
        """Return the columns whose header is in the first set of names that has a match."""
        matches = ([index for index in among if self.keys[index] in tier] for tier in tiers)
        return next(filter(None, matches), [])

    def text(self, taken: Iterable[int | None] = ()) -> int:
        """Return the text column. It is an error if none fits, or several do."""
        if len(self.keys) == 1:
            return 0
        free, profiles = self.available(taken), self.profiles
        filled = [index for index in free if not profiles[index].nearly_empty]
        textual = [i for i in filled if profiles[i].numeric < 0.5 and profiles[i].words]
        prose = [index for index in textual if profiles[index].is_prose]
        varied = [i for i in textual if not profiles[i].repeats and profiles[i].codes < 0.8]
        labels = self.with_known_name(LABEL_NAMES, free)
        # Short texts that repeat are classes, unless another column seems to hold the classes.
        numeric = [profiles[index] for index in filled if index not in textual]
        has_classes = labels or any(column.repeats and not column.dates for column in numeric)
        by_content = (
            [i for i in prose if i in varied],
            prose,
            varied,
            textual if has_classes else [],
        )
        best_first = (
            self.with_known_name(TEXT_NAMES[:1], filled),
            self.with_known_name(TEXT_NAMES[1:], prose or textual),
            self.with_known_name(TEXT_NAMES[:1], [] if prose else list(range(len(self.keys)))),
            *([index for index in found if index not in labels] for found in by_content),
        )
        choices = next(filter(None, best_first), [])
        return self.choose_one(choices, "text", "--text (repeat it to join several)")

    def label_choices(self, taken: Iterable[int | None]) -> list[int]:
        """Return the columns that are most likely to hold the labels."""
        free, profiles = self.available(taken), self.profiles
        filled = [index for index in free if not profiles[index].nearly_empty]
        classes = [
            index
            for index in filled
            if profiles[index].repeats
            and len(profiles[index].values) > 1
            and profiles[index].dates < 0.5
            and not all(map(split_of, profiles[index].values))
        ]
        sparse = self.with_known_name(LABEL_NAMES, free)
        best_first = (
            self.with_known_name(LABEL_NAMES, filled),
            sparse + classes,
            filled
            if len(filled) == 1
            else [],  # so that a later check can say what is wrong with it
            self.with_known_name(LABEL_NAMES, list(set(range(len(profiles))) - set(taken))),
        )
        choices = next(filter(None, best_first), [])
        return choices or [index for index in filled if holds_lists(profiles[index].values)]

    def choose_one(self, choices: list[int], role: str, flag: str) -> int:
        """Return the only choice, or raise an error that tells the user to give `flag`."""
        if len(choices) == 1:
            return choices[0]
        problem = f"No column of {self.table.name} looks like the {role}"
        if choices:
            titles = listed(map(self.title, choices), 30)
            problem = f"Several columns of {self.table.name} could be the {role}: {titles}"
        advice = f"Name the column with {flag}, by header or number."
        if len(self.keys) == 1:
            advice = "Add a column of labels, or name the file's separator with --separator."
        raise GraphtextError(f"{problem}. {self.menu()} {advice}")


def joined_text(table: Table, row: Row, columns: Sequence[int]) -> str:
    """Return a row's document: its text cells, one per line, with Unix line ends."""
    text = "\n".join(cell for index in columns if (cell := row.cells[index].strip()))
    limits.check_length(table.origin(row), len(text))
    return text.replace("\r\n", "\n").replace("\r", "\n")
