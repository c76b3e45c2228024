"""The page's background work: finding the themes, and learning from each new label.

It reads a random sample of a large file, so its time does not grow with the file.
"""

import logging
from collections import deque
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Any

import numpy as np
import pandas as pd
from sklearn.manifold import TSNE

from ..core.errors import GraphtextError
from ..corpus.splits.fair_sample import was_drawn
from ..corpus.table import Corpus
from ..labelling.audit import audit_rows
from ..labelling.leave_one_out import distinct_texts
from ..labelling.pool import Guesses, Pool
from ..labelling.progress import Assessment, assess
from ..labelling.spelling import embed_by_spelling
from ..labelling.suggestions import Picker
from ..platform.workspace import Workspace
from ..themes.clusters import find_themes, theme_points
from ..themes.description import describe_themes

log = logging.getLogger(__name__)

MAP_TEXTS = 1500
BATCH_SIZE, MIN_WAITING = 20, 8  # picks


@dataclass(frozen=True)
class ThemeMap:
    """The themes of a sample, and a place on the map for some of its texts."""

    summary: dict[str, Any]  # as from `describe_themes`, whose `typical_rows` index `Learner.rows`
    rows: np.ndarray  # [points], of the corpus
    fine: np.ndarray  # [points]
    places: np.ndarray  # [points, 2]


class Learner:
    """`run` is the thread. The page reads the attributes, which are only ever replaced whole.

    Attributes:
        rows: The rows of the corpus that it knows.
        positions: Each of those rows' place in `rows`.
        status: What it is doing, for the page, or "" once it is ready.
        picks: The rows that it wants labelled next.
    """

    def __init__(self, workspace: Workspace, rows: np.ndarray) -> None:
        self.rows, self._workspace = rows, workspace
        self.status = "Reading the texts. That can take a few minutes the first time."
        self.picks: deque[int] = deque()
        self.themes: ThemeMap | None = None
        self.assessment: Assessment | None = None
        self._pool: Pool | None = None
        self._guesses: Guesses | None = None
        self._embeddings: np.ndarray | None = None
        self.positions = dict(zip(rows.tolist(), range(len(rows)), strict=True))
        self._texts = workspace.corpus.rows[["text", "origin"]].iloc[rows].reset_index(drop=True)
        self._lessons: SimpleQueue[tuple[pd.DataFrame, list[int]]] = SimpleQueue()
        self._random = np.random.default_rng(workspace.parameters.seed)

    def learn(self, labels: pd.DataFrame, passed: list[int]) -> None:
        """`labels` has `label` and `chosen_by`, by row. `passed` are other rows not to pick."""
        self._lessons.put((labels, passed))

    def text_id(self, row: int) -> int | None:
        """Return the id that a row shares with its near-copies, if it is known yet."""
        if self._pool is None or row not in self.positions:
            return None
        return int(self._pool.text_ids[self.positions[row]])

    def chances(self, row: int) -> dict[str, float]:
        guesses, text = self._guesses, self.text_id(row)
        if guesses is None or text is None:
            return {}
        chances = guesses.classifier.probabilities(guesses.scores[text : text + 1])[0]
        return dict(zip(guesses.classifier.classes, chances.tolist(), strict=True))

    def doubts(self, labels: pd.DataFrame) -> list[int]:
        """Return the rows that `audit` disputes, the most doubtful first."""
        if self._pool is None:
            raise GraphtextError("The model is still reading the texts. Try again in a minute.")
        known = self._by_position(labels)
        rows = self._texts.assign(label=known["label"].reindex(self._texts.index, fill_value=""))
        embeddings = None if self._embeddings is None else self._embeddings[np.sort(known.index)]
        table = audit_rows(Corpus(self._workspace.corpus.name, rows), embeddings)
        doubted = table.index[table["disputed"] & (table["audit_note"] == "")]
        return list(self.rows[doubted].tolist())

    def run(self) -> None:
        try:
            pool = self._prepare()
            while True:
                lesson = self._lessons.get()
                while not self._lessons.empty():
                    lesson = self._lessons.get()
                self._fit(pool, *lesson)
                if self.themes is None:
                    self.themes, self.status = self._find_themes(), ""
        except Exception as error:  # labelling must go on without it
            log.warning(
                "The model stopped: %s", error, exc_info=not isinstance(error, GraphtextError)
            )
            self.status = f"The model stopped, but your labels are still being saved. {error}"

    def _prepare(self) -> Pool:
        self._embeddings = vectors = self._workspace.embed(self._texts)
        if vectors is None:
            vectors = embed_by_spelling(self._texts["text"].tolist())
        self._pool = Pool.of(vectors, distinct_texts(self._texts)[1], np.arange(len(self.rows)))
        self.status = "Finding the themes."
        return self._pool

    def _by_position(self, labels: pd.DataFrame) -> pd.DataFrame:
        return labels.set_axis(pd.Index([self.positions[row] for row in labels.index], dtype=int))

    def _fit(self, pool: Pool, labels: pd.DataFrame, passed: list[int]) -> None:
        labels = self._by_position(labels)
        examples = pool.examples(labels["label"])
        self._guesses = guesses = pool.guess(examples) if examples else None
        if len(self.picks) < MIN_WAITING:
            picker = Picker(pool, labels["label"][~was_drawn(labels)])
            for row in list(self.picks):
                picker.mark_picked(pool.text_ids[self.positions[row]])
            others = [self.positions[row] for row in passed if row in self.positions]
            picker.avoid_rows(np.array([*labels.index, *others], int))
            texts = picker.choose(BATCH_SIZE, self._random)
            self.picks.extend(self.rows[pool.graph.rows[texts]].tolist())
        self.assessment = assess(pool, examples, guesses, labels) if examples and guesses else None

    def _find_themes(self) -> ThemeMap:
        parameters, texts = self._workspace.chosen_parameters, self._texts
        points = theme_points(texts, self._embeddings)
        themes = find_themes(texts, points, parameters.discover.themes, parameters.seed)
        shown = np.random.default_rng(0).permutation(len(texts))[:MAP_TEXTS]
        places = np.zeros((len(shown), 2))
        if len(np.unique(points[shown], axis=0)) > 3:
            perplexity = min(30, (len(shown) - 1) / 3)
            places = TSNE(perplexity=perplexity, random_state=0).fit_transform(points[shown])
        summary = describe_themes(texts, themes, parameters.tokens)
        return ThemeMap(summary, self.rows[shown], themes.fine[shown], places)
