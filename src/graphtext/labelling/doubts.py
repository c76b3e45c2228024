"""Every label, judged by a model that did not see it."""

from collections import Counter

import numpy as np
import pandas as pd

from ..core.errors import GraphtextError
from ..corpus.labels.spelling import check_trainable
from ..corpus.table import Corpus
from ..models.kernel_ridge import BlendSettings
from ..models.neighbours import NEIGHBOURS, nearest, unit
from .evidence import Evidence, LeaveOneOutClassifier, distinct_texts
from .tables import in_own_columns, places_of
from .word_space import embed_by_spelling

HEAD = BlendSettings(landmarks=4096)
SPELLING = 0.4  # its share in a cosine, beside the encoder: some labels hang on one word
SIMILAR = 3  # rows named for each
SHOWN_CHARACTERS = 300
EMPTY, ALONE = "empty text", "no other text has its label"


def judged_rows(corpus: Corpus) -> np.ndarray:
    """Return the labelled rows. Raises GraphtextError if they cannot judge each other."""
    check_trainable(corpus.rows["label"].tolist())
    return np.flatnonzero(corpus.rows["label"] != "")


def audit_rows(corpus: Corpus, embeddings: np.ndarray | None) -> pd.DataFrame:
    """Return every labelled row, most doubtful first, indexed by its place in the corpus.

    `embeddings` are those of `judged_rows`. Copies of a text are left out together, so that they
    cannot vouch for each other.
    """
    labelled = judged_rows(corpus)
    rows = corpus.rows.iloc[labelled]
    first, copy_of = distinct_texts(rows["text"])
    if len(first) < 2:
        raise GraphtextError(
            f"Every labelled row of {corpus.name} has the same text, so no other can judge it. "
            "Label more rows, or name the right column with --text."
        )
    points = _centred(embed_by_spelling(rows["text"].iloc[first].tolist()))
    if embeddings is not None:
        meaning = _centred(embeddings[first])
        points = np.hstack([SPELLING**0.5 * points, (1 - SPELLING) ** 0.5 * meaning])
    evidence = Evidence.of(rows["label"], copy_of)
    scores = evidence.held_out(points, HEAD)
    guesser = evidence.calibrated(scores)
    given = evidence.task.indicators(evidence.y, len(evidence.classes)) > 0
    chosen, doubts = guesser.task.chosen(scores), doubt(guesser, scores, given)

    similar = _disagreeing(points, copy_of, rows["label"], given, chosen)
    places, texts = places_of(corpus, labelled), rows["text"].tolist()
    labels = list(map(evidence.task.shown, rows["label"]))
    found = {
        **guesser.columns(scores),
        "disputed": (chosen != given).any(1),
        "doubt": doubts.astype(float).round(4),
        "similar_rows": ["; ".join(f"{places[r]} ({labels[r]})" for r in rs) for rs in similar],
        "similar_text": [texts[rs[0]][:SHOWN_CHARACTERS] if rs else "" for rs in similar],
        "audit_note": audit_notes(texts, copy_of, list(map(evidence.task.names, rows["label"]))),
    }
    order = np.argsort(-doubts, kind="stable")
    return in_own_columns(corpus, pd.DataFrame(found, index=labelled).iloc[order])


def doubt(guesser: LeaveOneOutClassifier, scores: np.ndarray, given: np.ndarray) -> np.ndarray:
    """Return about 0 where the model is sure of a row's label, and 1 where it is sure against it.

    Among exclusive classes that is the squared hinge loss, Σ_c max(0, 1 - y_c score_c)² / 8, which
    unlike a softmax sees that no class fits. Otherwise a sum would grow with the labels that a row
    has, so it is the chance that its most doubtful label is wrongly given or missing.
    """
    if guesser.task.exclusive:
        return np.square((1 - np.where(given, scores, -scores)).clip(min=0)).sum(1) / 8
    return np.abs(given - guesser.task.probabilities(scores, guesser.temperature)).max(1)


def _centred(points: np.ndarray) -> np.ndarray:
    return unit(points - points.mean(0))


def _disagreeing(
    points: np.ndarray,
    copy_of: np.ndarray,
    labels: pd.Series,
    given: np.ndarray,
    chosen: np.ndarray,
) -> list[list[int]]:
    """For each row, find near ones that differ on a class in dispute, or on any if none is."""
    pair_of = pd.factorize(pd.MultiIndex.from_arrays([copy_of, labels]))[0]
    first = np.unique(pair_of, return_index=True)[1]
    found, cosines = nearest(points[copy_of[first]], NEIGHBOURS)
    similar = []
    for row, others, close in zip(first, first[found], cosines > 0, strict=True):
        disputed = given[row] != chosen[row]
        differs = given[others] != given[row]
        differs = differs[:, disputed] if disputed.any() else differs
        similar.append(others[differs.any(1) & close][:SIMILAR].tolist())
    return [similar[pair] for pair in pair_of]


def audit_notes(texts: list[str], copy_of: np.ndarray, names: list[list[str]]) -> list[str]:
    """Say where the doubt is no evidence of a mistake."""
    pairs = {(text, name) for text, row in zip(copy_of, names, strict=True) for name in row}
    sizes = Counter(name for _, name in pairs)
    return [
        EMPTY if not text.strip() else ALONE if any(sizes[name] == 1 for name in row) else ""
        for text, row in zip(texts, names, strict=True)
    ]
