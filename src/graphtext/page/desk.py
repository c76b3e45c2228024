"""What all the open pages share: the store, the learner, and who is looking at which row."""

from collections import Counter
from threading import Thread

import numpy as np
import pandas as pd

from ..corpus.table import BY_MODEL, CHOSEN_BY, RANDOM, TEST
from ..labelling.suggestions import is_random_turn
from ..platform.workspace import Workspace
from ..text.tokens import unicode_tokens
from ..text.vocabulary import stop_words
from .learner import Learner
from .store import LabelStore, Names
from .training import Training

POOL_ROWS = 10_000  # the most unlabelled rows that the learner reads, and the most labelled ones
MAX_MATCHED_LENGTH = 2000  # characters of a text that are matched with the descriptions


class Desk:
    """Its methods are quick, and are called from the server's one event loop."""

    def __init__(self, workspace: Workspace, store: LabelStore, training: Training) -> None:
        self.store, self.training = store, training
        rows = store.corpus.rows
        self.texts: list[str] = rows["text"].tolist()
        usable = (rows["text"].str.strip() != "") & (rows["split"] != TEST)
        order = np.random.default_rng(workspace.parameters.seed).permutation(np.flatnonzero(usable))
        self._order: list[int] = order[(rows["label"] == "").to_numpy()[order]].tolist()
        labelled = [row for row in reversed(store.labelled()) if usable.iat[row]][:POOL_ROWS]
        self.learner = Learner(workspace, np.union1d(order[:POOL_ROWS], labelled).astype(int))
        self.total = len(order)
        self.open_rows: dict[object, int] = {}  # by the page that shows each
        self.sizes: Counter[str] = Counter()
        self.labelled = 0
        self._version = -1
        self._words: dict[tuple[str, str], set[str]] = {}

    def start(self) -> None:
        self.catch_up()
        Thread(target=self.learner.run, daemon=True).start()

    def catch_up(self) -> None:
        """Count the labels and hand them to the learner, if any has changed."""
        if self._version != self.store.version:
            self._version, self.sizes = self.store.version, self.store.sizes()
            self.labelled = len(self.store.labelled())
            self.learner.learn(self.labels(), [*self.store.entries, *self.open_rows.values()])

    def labels(self) -> pd.DataFrame:
        """Return `label` and `chosen_by` for the learner's labelled rows, the oldest first."""
        store, knows = self.store, self.learner.positions
        labelled = {row: names for row, names in store.labelled().items() if row in knows}
        marks = list(map(store.chosen_by, labelled))
        columns = {"label": store.cells_for(labelled.values()), CHOSEN_BY: marks}
        return pd.DataFrame(columns, pd.Index(labelled, dtype=int), dtype=object)

    def next_row(self, page: object) -> tuple[int, str] | None:
        """Return a row for `page` to label, and how it was chosen. No other page gets it."""
        self.open_rows.pop(page, None)
        entries, learner = self.store.entries, self.learner
        taken = {*entries, *self.open_rows.values()}
        seen_texts = set(map(learner.text_id, taken)) - {None}

        def is_free(row: int) -> bool:
            is_new = row not in taken and learner.text_id(row) not in seen_texts
            return is_new and self.store.names_of(row) is None

        marks = Counter(entry.chosen_by for entry in entries.values() if entry.names is not None)
        while learner.picks and not is_random_turn(marks[RANDOM], marks[BY_MODEL]):
            if is_free(row := learner.picks.popleft()):
                self.open_rows[page] = row
                return row, BY_MODEL
        drawn = next(filter(is_free, self._order), None)
        if drawn is None:  # only near-copies of labelled rows are left
            drawn = next((row for row in self._order if row not in taken), None)
        if drawn is None:
            return None
        self.open_rows[page] = drawn
        return drawn, RANDOM

    def likeliest(self, row: int) -> Names:
        """Rank the classes. One with few labels also gains by the words of its description."""
        chances = self.learner.chances(row)
        words = set(unicode_tokens(self.texts[row][:MAX_MATCHED_LENGTH]))

        def rank(name: str) -> tuple[float, int]:
            shared = len(words & self._words_of(name))
            bonus = shared / (shared + 1) / (1 + self.sizes[name])
            return chances.get(name, 0) + bonus, self.sizes[name]

        return tuple(sorted(self.store.classes, key=rank, reverse=True))

    def skipped_at_random(self) -> int:
        return sum(e.names is None and e.chosen_by == RANDOM for e in self.store.entries.values())

    def _words_of(self, name: str) -> set[str]:
        if (key := (name, self.store.classes[name])) not in self._words:
            self._words[key] = set(unicode_tokens(" ".join(key).replace("_", " "))) - stop_words()
        return self._words[key]
