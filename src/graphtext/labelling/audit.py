"""Finds doubtful labels, by predicting each labelled row with a classifier that did not see it.

`audit_rows` is the command `graphtext audit`. `review_labels` is the stage that runs the same check
for a report.
"""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..core.errors import GraphtextError
from ..corpus.labels.sets import names_by_row
from ..corpus.labels.spelling import check_trainable
from ..corpus.table import Corpus
from ..models.neighbours import NEIGHBOURS, nearest, unit
from ..models.tasks import task_of
from .leave_one_out import CalibratedClassifier, Examples, distinct_texts
from .spelling import MAX_TEXT_LENGTH, embed_by_spelling
from .tables import row_names, with_user_columns

MAX_LANDMARKS = 4096
SPELLING_WEIGHT = 0.4  # beside the encoder's, because some labels depend on a single word
MAX_SIMILAR_ROWS = 3
MAX_SIMILAR_TEXT_LENGTH = 300

REVIEW_FORMAT_VERSION = 1
# Larger corpora would slow a training run by more than a few seconds, so it skips the check.
MAX_REVIEW_ROWS = 4000
MAX_REVIEW_CHARACTERS = 1_000_000
MAX_REVIEW_SCORES = 2_000_000  # rows times classes
MIN_REVIEW_TEXTS = 20
MAX_LISTED_ROWS, MAX_LISTED_TEXT_LENGTH = 25, 500
MAX_LISTED_CONFLICTS = 10
STRONG_DOUBT = {"single": 0.6, "multi": 0.95}  # by task, as each has its own measure of doubt


@dataclass(frozen=True)
class _LabelCheck:
    examples: Examples
    points: np.ndarray  # [distinct texts, dimensions]
    scores: np.ndarray  # [rows, classes], each from a classifier that did not see the row
    given: np.ndarray  # [rows, classes]: whether the user gave that class
    predicted: np.ndarray  # [rows, classes]: whether the classifier did
    table: pd.DataFrame  # the audit's columns, most doubtful first, indexed by row position


def labelled_rows(corpus: Corpus) -> np.ndarray:
    """Return the positions of the labelled rows. Raises GraphtextError if they cannot train."""
    check_trainable(corpus.rows["label"].tolist())
    return np.flatnonzero(corpus.rows["label"] != "")


def audit_rows(corpus: Corpus, embeddings: np.ndarray | None) -> pd.DataFrame:
    """Return every labelled row, most doubtful first, indexed by its position in the corpus.

    `embeddings` has a vector for each of `labelled_rows(corpus)`. With no encoder, it is None.
    """
    positions = labelled_rows(corpus)
    rows = corpus.rows.iloc[positions]
    first_rows, text_ids = distinct_texts(rows)
    if len(first_rows) < 2:
        raise GraphtextError(
            f"Every labelled row of {corpus.name} has the same text, so there is nothing to check "
            "the labels against. Label more rows, or name the text column with --text."
        )
    check = _check_labels(rows, text_ids, embeddings)
    names, texts = row_names(corpus, positions), rows["text"].tolist()
    labels = list(map(check.examples.task.shown, rows["label"]))
    similar_by_row = _similar_rows_labelled_otherwise(check, rows["label"])
    similar = [similar_by_row[row] for row in check.table.index]

    table = check.table.set_axis(positions[check.table.index])
    audit_note = table.pop("audit_note")
    table["similar_rows"] = [
        "; ".join(f"{names[row]} ({labels[row]})" for row in others) for others in similar
    ]
    table["similar_text"] = [
        texts[others[0]][:MAX_SIMILAR_TEXT_LENGTH] if others else "" for others in similar
    ]
    return with_user_columns(corpus, table.assign(audit_note=audit_note))


def review_labels(
    texts: pd.DataFrame, answers: pd.DataFrame, embeddings: np.ndarray | None = None
) -> dict[str, Any]:
    """Return the dataset `label_review`, for a run's report.

    It has the audit's strongest `doubts`, the `conflicts` between copies, and a `curve` of the
    score against the number of labels, or else the reason why the check was `skipped`.
    """
    rows = answers[["origin", "label"]].join(texts["text"])
    rows = rows[rows["label"] != ""]
    review = {"format_version": REVIEW_FORMAT_VERSION, "rows": len(rows)}
    if reason := _too_large_to_review(rows):
        return review | {"skipped": reason}
    text_ids = distinct_texts(rows)[1]
    review |= _conflicts(rows, text_ids)
    if reason := _reason_to_skip_review(rows, text_ids):
        return review | {"skipped": reason}
    check = _check_labels(rows, text_ids, None if embeddings is None else embeddings[rows.index])
    table, task = check.table, check.examples.task
    is_strong = table["doubt"] > STRONG_DOUBT[task.name]
    doubted = table[is_strong & table["disputed"] & (table["audit_note"] == "")]

    suggestions = doubted[["suggested_label", "suggested_confidence"]].head(MAX_LISTED_ROWS)
    listed = rows.reset_index(drop=True).join(suggestions, how="right")
    listed["label"] = listed["label"].map(task.shown)
    listed["text"] = listed["text"].str[:MAX_LISTED_TEXT_LENGTH]
    return review | {
        "reads": "words" if embeddings is None else "embeddings",
        "curve": _score_by_labels(check),
        "doubted": len(doubted),
        "doubts": listed.to_dict("records"),
    }


def _check_labels(
    rows: pd.DataFrame, text_ids: np.ndarray, embeddings: np.ndarray | None
) -> _LabelCheck:
    """`rows` all have a label, and at least two distinct texts."""
    first_rows = np.unique(text_ids, return_index=True)[1]
    points = _centred(embed_by_spelling(rows["text"].iloc[first_rows].tolist()))
    if embeddings is not None:
        meaning = _centred(embeddings[first_rows])
        points = np.hstack([SPELLING_WEIGHT**0.5 * points, (1 - SPELLING_WEIGHT) ** 0.5 * meaning])
    examples = Examples.of(rows["label"], text_ids)
    scores = examples.held_out_scores(points, MAX_LANDMARKS)
    classifier = examples.calibrate(scores)
    given = examples.task.indicators(examples.y, len(examples.classes)) > 0
    predicted = classifier.task.chosen(scores)
    doubt = _doubt(classifier, scores, given)
    columns = {
        **classifier.columns(scores),
        "disputed": (predicted != given).any(axis=1),
        "doubt": doubt.astype(float).round(4),
        "audit_note": _audit_notes(rows, text_ids),
    }
    table = pd.DataFrame(columns).iloc[np.argsort(-doubt, kind="stable")]
    return _LabelCheck(examples, points, scores, given, predicted, table)


def _centred(points: np.ndarray) -> np.ndarray:
    return unit(points - points.mean(axis=0))


def _doubt(classifier: CalibratedClassifier, scores: np.ndarray, given: np.ndarray) -> np.ndarray:
    """Return about 0 where the classifier is sure a label is right, and 1 where sure it is wrong.

    With one label a row, this is the squared hinge loss, Σ_c max(0, 1 - y_c score_c)² / 8. Unlike a
    softmax, it is high when no class fits. With several, that sum would grow with a row's number of
    labels, so it is the highest probability that one label is wrongly given or missing.
    """
    if classifier.task.exclusive:
        margins = np.where(given, scores, -scores)
        return np.square((1 - margins).clip(min=0)).sum(axis=1) / 8
    return np.abs(given - classifier.probabilities(scores)).max(axis=1)


def _audit_notes(rows: pd.DataFrame, text_ids: np.ndarray) -> list[str]:
    """Mark the rows that would be doubted even if their labels were right."""
    labels = names_by_row(rows["label"])
    pairs = {(text, name) for text, names in zip(text_ids, labels, strict=True) for name in names}
    texts_per_class = Counter(name for _, name in pairs)

    def note(text: str, names: list[str]) -> str:
        if not text.strip():
            return "empty text"
        if any(texts_per_class[name] == 1 for name in names):
            return "no other text has its label"
        return ""

    return list(map(note, rows["text"], labels))


def _similar_rows_labelled_otherwise(check: _LabelCheck, labels: pd.Series) -> list[list[int]]:
    """For each row, list the nearest rows that differ from it on a disputed class.

    If no class is disputed, any difference counts. Rows with the same text and label are searched
    only once, so that copies do not crowd out the other neighbours.
    """
    given, text_ids = check.given, check.examples.example_of_row
    group_of_row = pd.factorize(pd.MultiIndex.from_arrays([text_ids, labels]))[0]
    first_rows = np.unique(group_of_row, return_index=True)[1]
    neighbours, cosines = nearest(check.points[text_ids[first_rows]], NEIGHBOURS)
    similar = []
    for row, others, is_close in zip(first_rows, first_rows[neighbours], cosines > 0, strict=True):
        disputed = given[row] != check.predicted[row]
        differs = given[others] != given[row]
        if disputed.any():
            differs = differs[:, disputed]
        similar.append(others[differs.any(axis=1) & is_close][:MAX_SIMILAR_ROWS].tolist())
    return [similar[group] for group in group_of_row]


def _conflicts(rows: pd.DataFrame, text_ids: np.ndarray) -> dict[str, Any]:
    """Count the texts whose copies have different labels, and list the first of them."""
    shown = task_of(rows["label"]).shown
    firsts = rows.assign(id=text_ids).drop_duplicates(["id", "label"])
    groups = [group for _, group in firsts[firsts.duplicated("id", keep=False)].groupby("id")]
    listed = [
        {
            "text": group["text"].iloc[0][:MAX_LISTED_TEXT_LENGTH],
            "labels": [[shown(row.label), row.origin] for row in group.itertuples()],
        }
        for group in groups[:MAX_LISTED_CONFLICTS]
    ]
    return {"conflicted": len(groups), "conflicts": listed}


def _too_large_to_review(rows: pd.DataFrame) -> str | None:
    if len(rows) > MAX_REVIEW_ROWS:
        return f"there are over {MAX_REVIEW_ROWS:,} labelled rows"
    if rows["text"].str.len().clip(upper=MAX_TEXT_LENGTH).sum() > MAX_REVIEW_CHARACTERS:
        return f"the labelled texts have over {MAX_REVIEW_CHARACTERS:,} characters"
    return None


def _reason_to_skip_review(rows: pd.DataFrame, text_ids: np.ndarray) -> str | None:
    if len(set(text_ids)) < MIN_REVIEW_TEXTS:
        return f"fewer than {MIN_REVIEW_TEXTS} different texts have a label"
    examples = Examples.of(rows["label"], text_ids)
    if len(rows) * len(examples.classes) > MAX_REVIEW_SCORES:
        return f"{len(examples.classes):,} different labels are too many for {len(rows):,} rows"
    return None if examples.targets_vary else "every text has the same labels"


def _score_by_labels(check: _LabelCheck) -> list[dict[str, float]]:
    """Score all the rows after training on an eighth, a quarter, half and all of the texts."""
    examples, curve = check.examples, []
    shuffled = np.random.default_rng(0).permutation(len(examples.text_ids))
    for divisor in (8, 4, 2):
        subset = shuffled[: len(shuffled) // divisor]
        if len(subset) >= MIN_REVIEW_TEXTS // 2:
            scores = examples.held_out_scores_from(subset, check.points, MAX_LANDMARKS)
            rows = int(np.isin(examples.example_of_row, subset).sum())
            curve.append({"labels": rows, "score": examples.accuracy(scores)})
    return [*curve, {"labels": len(check.scores), "score": examples.accuracy(check.scores)}]
