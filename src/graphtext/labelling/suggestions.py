"""`graphtext suggest`: picks the unlabelled rows most worth labelling.

Each suggested row is at the centre of a cluster of texts that has no labelled row yet. Clusters are
found among embeddings smoothed over the document graph. A text weighs more the less confident its
predicted label is.
"""

import logging

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from ..core.errors import GraphtextError
from ..corpus.cells import counted
from ..corpus.table import TEST, Corpus
from ..models.neighbours import document_graph, smoothed_points, unit
from .coverage import max_cosine, new_centres
from .leave_one_out import CalibratedClassifier, Examples, distinct_texts
from .spelling import embed_by_spelling
from .tables import with_user_columns

log = logging.getLogger(__name__)

NEAR_COPY_COSINE = 0.95  # two texts this close are never both suggested
SIMILAR_COSINE = 0.85  # two texts this close are both suggested only if no other is left
BATCH_SIZE = 500  # rows picked from one clustering
SAMPLE_SIZE = 12_000  # texts in one clustering
UNCERTAINTY_POWER = 3  # a text's weight is its uncertainty's rank, from 0 to 1, to this power
GRAPH_WEIGHTS = (0.7, 0.0)  # to try in the predictions; the first wins a tie
MAX_LANDMARKS = 2048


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
    training = np.flatnonzero(is_labelled & ~is_test)
    # Labelled rows come first, so that a text is represented by its labelled copy if it has one.
    used = np.concatenate([training, candidate_rows(corpus)])
    copies = distinct_texts(rows.assign(label=rows["label"].mask(is_test, "")))[1]
    text_ids = pd.factorize(copies[used])[0]
    first_rows = np.unique(text_ids, return_index=True)[1]
    graph = document_graph(embeddings, used[first_rows])
    points, smoothed = graph.points(embeddings), smoothed_points(graph, embeddings)
    weights = 1 + np.log(np.bincount(text_ids))  # a text with copies matters more

    classifier = None
    if len(training):
        examples = Examples.of(rows["label"].iloc[training], text_ids[: len(training)])
        if examples.targets_vary:
            classifier, scores = _predict(examples, points, smoothed)
            uncertainty = rankdata(-classifier.confidence(scores)) / len(scores)
            weights *= uncertainty**UNCERTAINTY_POWER
    if classifier is None:
        log.info("suggested_label will stay empty until two classes have labelled rows.")

    is_excluded = is_labelled | is_test
    picker = _Picker(points, smoothed, is_labelled[graph.rows])
    is_copy = np.isin(copies[graph.rows], copies[is_excluded])
    picker.avoid(unit(embeddings[is_excluded] - graph.centre), is_copy)
    chosen = picker.choose(weights.astype(points.dtype), count, np.random.default_rng(seed))
    if len(chosen) < count:
        log.info(
            "Found only %s to suggest. Every other unlabelled text is a near-copy of a suggested, "
            "labelled or test row.",
            counted(len(chosen), "row"),
        )
    blank = {"suggested_label": "", "suggested_confidence": np.nan}
    predictions = classifier.columns(scores[chosen]) if classifier else blank
    return with_user_columns(corpus, pd.DataFrame(predictions, index=graph.rows[chosen]))


def _predict(
    examples: Examples, points: np.ndarray, smoothed: np.ndarray
) -> tuple[CalibratedClassifier, np.ndarray]:
    """Score every text, by a mix of one classifier on the points and one on the smoothed points.

    Smoothing hurts where classes do not follow topics, so held-out accuracy chooses the mix.
    """
    without_graph = examples.held_out_scores(points, MAX_LANDMARKS)
    with_graph = examples.held_out_scores(smoothed, MAX_LANDMARKS)
    mixes = {weight: (1 - weight) * without_graph + weight * with_graph for weight in GRAPH_WEIGHTS}
    best = max(mixes, key=lambda weight: examples.accuracy(mixes[weight]))
    scores = (1 - best) * examples.scores(points, MAX_LANDMARKS)
    if best:
        scores += best * examples.scores(smoothed, MAX_LANDMARKS)
    return examples.calibrate(mixes[best]), scores


class _Picker:
    """Picks the text nearest each new centre, unless it is too like a text already picked."""

    def __init__(self, points: np.ndarray, smoothed: np.ndarray, is_labelled: np.ndarray) -> None:
        self.points, self.smoothed = points, smoothed
        self.coverage = max_cosine(smoothed, smoothed[is_labelled])
        self.similarity = np.zeros(len(points), points.dtype)  # to any picked or avoided text

    def avoid(self, points: np.ndarray, is_copy: np.ndarray) -> None:
        self.similarity = np.maximum(self.similarity, max_cosine(self.points, points))
        self.similarity[is_copy] = 1

    def choose(self, weights: np.ndarray, count: int, random: np.random.Generator) -> list[int]:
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
                self._mark_picked(chosen[-1])
        return chosen

    def _mark_picked(self, text_id: int) -> None:
        self.similarity = np.maximum(self.similarity, self.points @ self.points[text_id])
        self.similarity[text_id] = 1
        self.coverage = np.maximum(self.coverage, self.smoothed @ self.smoothed[text_id])
