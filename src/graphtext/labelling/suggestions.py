"""`graphtext suggest`: picks the unlabelled rows most worth labelling.

Most suggested rows are at the centre of a cluster of texts that has no labelled row yet. Clusters
are found among embeddings smoothed over the document graph. A text weighs more the less confident
its predicted label is.

The other rows are drawn at random, because only those give a fair score.
"""

import logging

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from ..core.errors import GraphtextError
from ..corpus.cells import counted
from ..corpus.splits.fair_sample import was_chosen, was_drawn
from ..corpus.table import BY_MODEL, CHOSEN_BY, RANDOM, TEST, Corpus
from ..models.neighbours import unit
from .coverage import max_cosine, new_centres
from .leave_one_out import distinct_texts
from .pool import Pool
from .spelling import embed_by_spelling
from .tables import with_user_columns

log = logging.getLogger(__name__)

NEAR_COPY_COSINE = 0.95  # two texts this close are never both suggested
SIMILAR_COSINE = 0.85  # two texts this close are both suggested only if no other is left
BATCH_SIZE = 500  # rows picked from one clustering
SAMPLE_SIZE = 12_000  # texts in one clustering
UNCERTAINTY_POWER = 2  # a text's weight is its uncertainty's rank, from 0 to 1, to this power
# Every second row is drawn at random until there are enough for a rough score, and then fewer.
ENOUGH_RANDOM = 50
LATER_PICKS = 5  # by the model, for each row drawn at random


def candidate_rows(corpus: Corpus) -> np.ndarray:
    """Return the rows that could be suggested. Raises GraphtextError if there is none."""
    rows = corpus.rows
    has_text = rows["text"].str.strip() != ""
    candidates = np.flatnonzero((rows["label"] == "") & (rows["split"] != TEST) & has_text)
    if not len(candidates):
        raise GraphtextError(
            f"There is nothing to suggest: every training text of {corpus.name} has a label "
            "already. Add unlabelled rows, or name the right label column with --label. To check "
            "the labels that you have, use `graphtext audit`."
        )
    return candidates


def suggest_rows(
    corpus: Corpus, embeddings: np.ndarray | None, count: int, seed: int = 0
) -> pd.DataFrame:
    """Return up to `count` rows, the most useful first, indexed by their position in the corpus.

    Test rows and their near-copies are not suggested, and their labels are not read.
    """
    rows = corpus.rows
    embeddings = embed_by_spelling(rows["text"].tolist()) if embeddings is None else embeddings
    is_test, is_labelled = (rows["split"] == TEST).to_numpy(), (rows["label"] != "").to_numpy()
    training, candidates = np.flatnonzero(is_labelled & ~is_test), candidate_rows(corpus)
    copies = distinct_texts(rows.assign(label=rows["label"].mask(is_test, "")))[1]
    # Labelled rows come first, so that a text is represented by its labelled copy if it has one.
    pool = Pool.of(embeddings, copies, np.concatenate([training, candidates]))
    examples = pool.examples(rows["label"].iloc[training])
    guesses = pool.guess(examples) if examples else None
    if guesses is None:
        log.info("suggested_label will stay empty until two classes have labelled rows.")

    random, excluded = np.random.default_rng(seed), np.flatnonzero(is_labelled | is_test)
    is_drawn = was_drawn(rows)[training]
    so_far = int(is_drawn.sum()), int(was_chosen(rows)[training].sum())
    is_turn = _random_turns(*so_far, min(count, len(candidates)))
    picker = Picker(pool, rows["label"].iloc[training[~is_drawn]])
    picker.avoid(unit(embeddings[is_test] - pool.graph.centre))
    picker.avoid_rows(excluded)
    drawn = picker.draw(pool.text_ids[random.permutation(candidates)], is_turn.sum())
    picked = picker.choose(len(is_turn) - len(drawn), random)
    # The two kinds alternate, so that labelling only the first rows gives the same mix.
    turns = np.argsort(~is_turn, kind="stable")[: len(drawn) + len(picked)]
    chosen = pd.Series([RANDOM] * len(drawn) + [BY_MODEL] * len(picked), [*drawn, *picked], str)
    chosen = chosen.iloc[np.argsort(turns)]
    if len(chosen) < count:
        log.info(
            "Found only %s to suggest. Every other unlabelled text is a near-copy of a suggested, "
            "labelled or test row.",
            counted(len(chosen), "row"),
        )
    texts = chosen.index.to_numpy(int)
    blank = {"suggested_label": "", "suggested_confidence": np.nan}
    predictions = guesses.classifier.columns(guesses.scores[texts]) if guesses else blank
    results = pd.DataFrame({**predictions, CHOSEN_BY: chosen.to_numpy()}, pool.graph.rows[texts])
    return with_user_columns(corpus, results)


def is_random_turn(drawn: int, picked: int) -> bool:
    """Return whether to draw the next row at random, after so many of each kind."""
    if drawn < ENOUGH_RANDOM:
        return drawn < picked
    return LATER_PICKS * (drawn + 1 - ENOUGH_RANDOM) <= picked - ENOUGH_RANDOM


def _random_turns(drawn: int, picked: int, count: int) -> np.ndarray:
    turns = []
    for _ in range(count):
        turns.append(is_turn := is_random_turn(drawn, picked))
        drawn, picked = drawn + is_turn, picked + (not is_turn)
    return np.array(turns)


class Picker:
    """Picks the text nearest each new centre, unless it is too like a text already picked.

    `labels` are indexed by row, and their texts count as centres. They must leave out the rows that
    were drawn at random. If the picks kept away from those, each would be harder than a new text
    once it was held out. Even their labels' effect on the uncertainty costs the score 5 points.
    """

    def __init__(self, pool: Pool, labels: pd.Series) -> None:
        self.pool, self.points, self.smoothed = pool, pool.points, pool.smoothed
        self.labels, is_covered = labels, pool.has(labels.index.to_numpy(int))
        self.coverage = max_cosine(self.smoothed, self.smoothed[is_covered])
        self.similarity = max_cosine(self.points, self.points[is_covered])

    def avoid(self, points: np.ndarray) -> None:
        self.similarity = np.maximum(self.similarity, max_cosine(self.points, points))

    def avoid_rows(self, rows: np.ndarray) -> None:
        self._avoid_copies_of(self.pool.has(rows))

    def draw(self, shuffled: np.ndarray, count: int) -> list[int]:
        """Return the first `count` of the `shuffled` texts that are no near-copy of another."""
        drawn: list[int] = []
        for text in shuffled.tolist():
            if len(drawn) < count and self.similarity[text] < NEAR_COPY_COSINE:
                drawn.append(text)
                self._avoid_copies_of(np.array([text]))
        return drawn

    def _avoid_copies_of(self, texts: np.ndarray) -> None:
        self.similarity[max_cosine(self.points, self.points[texts]) >= NEAR_COPY_COSINE] = 1
        self.similarity[texts] = 1

    def choose(self, count: int, random: np.random.Generator) -> list[int]:
        """Return up to `count` texts, the most useful first."""
        weights = 1 + np.log(self.pool.sizes, dtype=self.points.dtype)  # copies make it matter more
        if examples := self.pool.examples(self.labels):
            guesses = self.pool.guess(examples)
            confidence = guesses.classifier.confidence(guesses.scores)
            weights *= (rankdata(-confidence) / len(confidence)) ** UNCERTAINTY_POWER
        chosen: list[int] = []
        while len(chosen) < count:
            available = np.flatnonzero(self.similarity < NEAR_COPY_COSINE)
            if not len(available):
                break
            sample = random.permutation(available)[:SAMPLE_SIZE]
            wanted = min(BATCH_SIZE, count - len(chosen), len(sample))
            smoothed = self.smoothed[sample]
            centres = new_centres(smoothed, weights[sample], self.coverage[sample], wanted, random)
            for cosines in centres @ smoothed.T:
                similarity = self.similarity[sample]
                if (similarity >= NEAR_COPY_COSINE).all():
                    break
                # Cosines span 2, so a penalty of 3 puts the similar texts after all the others.
                priority = cosines - 3 * (similarity >= SIMILAR_COSINE)
                priority[similarity >= NEAR_COPY_COSINE] = -np.inf
                chosen.append(int(sample[priority.argmax()]))
                self.mark_picked(chosen[-1])
        return chosen

    def mark_picked(self, text_id: int) -> None:
        self.similarity = np.maximum(self.similarity, self.points @ self.points[text_id])
        self.similarity[text_id] = 1
        self.coverage = np.maximum(self.coverage, self.smoothed @ self.smoothed[text_id])
