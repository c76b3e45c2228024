"""The unlabelled rows most worth labelling.

Each stands at the centre of a group of texts that no label covers yet. Groups are found among
embeddings smoothed over the document graph, and a text counts for more the less sure its guess is.
"""

import logging
import re

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from ..core.errors import GraphtextError
from ..corpus.cells import counted
from ..corpus.table import TEST, Corpus, duplicate_key
from ..models.kernel_ridge import BlendSettings
from ..models.neighbours import document_graph, smoothed_points, unit
from .coverage import closeness, new_centres
from .evidence import Evidence, LeaveOneOutClassifier, distinct_texts
from .tables import in_own_columns
from .word_space import embed_by_spelling

log = logging.getLogger(__name__)

COPY, ALIKE = 0.95, 0.85  # cosines: never choose both texts, and only if no other is left
BATCH, SAMPLE = 500, 12_000  # rows chosen at once, and the texts that they are to cover
UNSURE = 3  # a text weighs its rank in uncertainty, from 0 to 1, to this power
GRAPH_SHARES = (0.7, 0.0)  # of the guess; the held-out labels choose, the first in a tie
HEAD = BlendSettings(landmarks=2048)


def open_rows(corpus: Corpus) -> np.ndarray:
    """Return the rows that could be suggested. Raises GraphtextError if there is none."""
    rows = corpus.rows
    worded = rows["text"].str.strip() != ""
    found = np.flatnonzero((rows["label"] == "") & (rows["split"] != TEST) & worded)
    if not len(found):
        raise GraphtextError(
            f"Every text of {corpus.name} that can be trained on has a label already. Add "
            "unlabelled rows, or name the right column with --label. `graphtext audit` finds the "
            "labels most worth checking."
        )
    return found


def suggest_rows(
    corpus: Corpus, embeddings: np.ndarray | None, count: int, seed: int = 0
) -> pd.DataFrame:
    """Return up to `count` rows, the most useful first, indexed by their place in the corpus.

    Test rows are not suggested, nor are their near-copies, and their labels are not read.
    """
    rows = corpus.rows
    embeddings = embed_by_spelling(rows["text"].tolist()) if embeddings is None else embeddings
    is_test, is_labelled = (rows["split"] == TEST).to_numpy(), (rows["label"] != "").to_numpy()
    taught = np.flatnonzero(is_labelled & ~is_test)
    used = np.concatenate([taught, open_rows(corpus)])  # so a text's first copy has any label
    first, copy_of = distinct_texts(rows["text"].iloc[used])
    graph = document_graph(embeddings, used[first])
    plain, smoothed = graph.points(embeddings), smoothed_points(graph, embeddings)
    weights = 1 + np.log(np.bincount(copy_of))

    evidence = (
        Evidence.of(rows["label"].iloc[taught], copy_of[: len(taught)]) if len(taught) else None
    )
    guesser = None
    if evidence and evidence.can_tell_apart:
        guesser, scores = _guess(evidence, plain, smoothed)
        weights *= (rankdata(-guesser.confidence(scores)) / len(scores)) ** UNSURE
    else:
        log.info("There is no guess yet: that takes labelled examples of two classes.")

    settled, keys = is_labelled | is_test, rows["text"].map(wording)
    picker = _Picker(plain, smoothed, keys.iloc[graph.rows], is_labelled[graph.rows])
    picker.avoid(unit(embeddings[settled] - graph.centre), keys[settled])
    chosen = picker.choose(weights.astype(plain.dtype), count, np.random.default_rng(seed))
    if len(chosen) < count:
        log.info(
            "There are only %s to suggest. Any other unlabelled text is a near-copy of one of "
            "them, or of a labelled or test row.",
            counted(len(chosen), "row"),
        )
    blank = {"suggested_label": "", "suggested_confidence": np.nan}
    guesses = guesser.columns(scores[chosen]) if guesser else blank
    return in_own_columns(corpus, pd.DataFrame(guesses, index=graph.rows[chosen]))


def wording(text: str) -> str:
    """Return what texts share that differ only in case, punctuation or numbers such as ids."""
    words = re.sub(r"\d{2,}", "00", text.casefold())
    return " ".join(re.sub(r"[!-/:-@\[-`{-~]", " ", words).split()) or duplicate_key(text)


def _guess(
    evidence: Evidence, plain: np.ndarray, smoothed: np.ndarray
) -> tuple[LeaveOneOutClassifier, np.ndarray]:
    """The graph hurts where classes do not follow topic, so it has to earn its share."""
    alone, joined = (evidence.held_out(points, HEAD) for points in (plain, smoothed))
    mixes = {share: (1 - share) * alone + share * joined for share in GRAPH_SHARES}
    share = max(mixes, key=lambda share: evidence.task.credit(mixes[share], evidence.y).mean())
    scores = (1 - share) * evidence.scores(plain, HEAD)
    if share:
        scores += share * evidence.scores(smoothed, HEAD)
    return evidence.calibrated(mixes[share]), scores


class _Picker:
    """Takes the text nearest each new centre, unless it is too like one that is taken."""

    def __init__(
        self, plain: np.ndarray, smoothed: np.ndarray, keys: pd.Series, labelled: np.ndarray
    ) -> None:
        self.plain, self.smoothed, self.keys = plain, smoothed, keys
        self.codes = pd.factorize(keys)[0]
        self.covered = closeness(smoothed, smoothed[labelled])
        self.likeness = np.zeros(len(plain), plain.dtype)  # to the nearest text that is taken

    def avoid(self, points: np.ndarray, keys: pd.Series) -> None:
        self.likeness = np.maximum(self.likeness, closeness(self.plain, points))
        self.likeness[self.keys.isin(keys).to_numpy()] = 1

    def choose(self, weights: np.ndarray, count: int, random: np.random.Generator) -> list[int]:
        chosen: list[int] = []
        while len(chosen) < count and len(free := np.flatnonzero(self.likeness < COPY)):
            sample = random.permutation(free)[:SAMPLE]
            wanted = min(BATCH, count - len(chosen), len(sample))
            points = self.smoothed[sample]
            centres = new_centres(points, weights[sample], self.covered[sample], wanted, random)
            for cosines in centres @ points.T:
                likeness = self.likeness[sample]
                if (likeness >= COPY).all():
                    break
                ranks = np.where(likeness < COPY, cosines - 3 * (likeness >= ALIKE), -np.inf)
                chosen.append(self._take(int(sample[ranks.argmax()])))
        return chosen

    def _take(self, text: int) -> int:
        self.likeness = np.maximum(self.likeness, self.plain @ self.plain[text])
        self.likeness[self.codes == self.codes[text]] = 1
        self.covered = np.maximum(self.covered, self.smoothed @ self.smoothed[text])
        return text
