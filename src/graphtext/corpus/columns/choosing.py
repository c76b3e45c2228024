"""Choose the text and label columns: as told, by header, or by content."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from ...core.errors import GraphtextError
from .. import limits
from ..cells import Row, listed, quoted
from ..labels.lists import holds_lists
from .layout import Table
from .names import GUESS_NAMES, LABEL_NAMES, TEXT_NAMES, name_key, split_of
from .profiles import Profile

PROFILED_ROWS = 3000


class Columns:
    """A table's columns, judged on rows from all through `rows`."""

    def __init__(self, table: Table, rows: Sequence[Row]) -> None:
        self.table = table
        self.rows = rows
        self.keys = [name_key(name) for name in table.header]

    @cached_property
    def profiles(self) -> list[Profile]:
        # Pairs of neighbours, so that no regular order of the rows hides a value.
        step = 2 * (len(self.rows) // PROFILED_ROWS) + 1
        rows = self.rows if step == 1 else [*self.rows[::step], *self.rows[1::step]]
        return [Profile.of([row.cells[index] for row in rows]) for index in range(len(self.keys))]

    def title(self, index: int) -> str:
        name = self.table.header[index]
        return quoted(name) if name else f"column {index + 1}"

    def menu(self) -> str:
        entries = []
        for index, name in enumerate(self.table.header):
            example = next((row.cells[index] for row in self.rows if row.cells[index].strip()), "")
            head = f"{index + 1} {quoted(name)}" if name else str(index + 1)
            entries.append(f"{head} ({f'such as {quoted(example, 30)}' if example else 'empty'})")
        return f"Its columns are: {listed(entries, 30)}."

    def headed(self, name: str) -> list[int]:
        exact = [index for index, header in enumerate(self.table.header) if header == name]
        wanted = name_key(name)
        return exact or [index for index, key in enumerate(self.keys) if key == wanted]

    def all_headed(self, names: Sequence[str]) -> list[int]:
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

    def free(self, taken: Iterable[int | None]) -> list[int]:
        taken = set(taken)
        taken |= {index for index, key in enumerate(self.keys) if key in GUESS_NAMES}
        return [i for i, column in enumerate(self.profiles) if i not in taken and column.values]

    def known(self, names: Sequence[set[str]], among: list[int]) -> list[int]:
        matches = ([index for index in among if self.keys[index] in tier] for tier in names)
        return next(filter(None, matches), [])

    def text(self, taken: Iterable[int | None] = ()) -> int:
        if len(self.keys) == 1:
            return 0
        free, profiles = self.free(taken), self.profiles
        full = [index for index in free if not profiles[index].nearly_empty]
        wordy = [i for i in full if profiles[i].figures < 0.5 and profiles[i].words]
        prose = [index for index in wordy if profiles[index].is_prose]
        varied = [i for i in wordy if not profiles[i].repeats and profiles[i].codes < 0.8]
        labels = self.known(LABEL_NAMES, free)
        # Short texts that repeat are classes, unless another column seems to hold those.
        numbered = any(profiles[i].repeats and not profiles[i].dates for i in {*full} - {*wordy})
        short = wordy if labels or numbered else []
        by_content = [
            [index for index in found if index not in labels]
            for found in ([index for index in prose if index in varied], prose, varied, short)
        ]
        choices = (
            self.known(TEXT_NAMES[:1], full)
            or self.known(TEXT_NAMES[1:], prose or wordy)
            or self.known(TEXT_NAMES[:1], [] if prose else list(range(len(self.keys))))
            or next(filter(None, by_content), [])
        )
        return self.only(choices, "text", "--text (repeat it to join several)")

    def label(self, taken: Iterable[int | None]) -> int:
        choices = self.label_choices(taken)
        flag = "--label (repeat it if each holds a label)" if choices else "--label"
        return self.only(choices, "labels", flag)

    def label_choices(self, taken: Iterable[int | None]) -> list[int]:
        free, profiles = self.free(taken), self.profiles
        full = [index for index in free if not profiles[index].nearly_empty]
        classes = [
            index
            for index in full
            if profiles[index].repeats
            and len(profiles[index].values) > 1
            and profiles[index].dates < 0.5
            and not all(map(split_of, profiles[index].values))
        ]
        choices = self.known(LABEL_NAMES, full)
        if not choices and (sparse := self.known(LABEL_NAMES, free)):
            choices = sparse + classes
        # With no likely column, the only one left lets the labels be refused for what they are.
        choices = choices or classes or (full if len(full) == 1 else [])
        choices = choices or self.known(LABEL_NAMES, list(set(range(len(profiles))) - set(taken)))
        return choices or [index for index in full if holds_lists(profiles[index].values)]

    def only(self, choices: list[int], role: str, flag: str) -> int:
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
