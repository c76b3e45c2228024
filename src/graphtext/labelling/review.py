"""For a run's report: which labels look wrong, and whether more of them would help.

Both come from a stand-in for the model, a linear ridge over the commonest words or over the run's
embeddings. Its scores for each row with that row left out take one matrix inverse, where the real
model would have to be trained again for every fold and size. `graphtext audit` is more thorough.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, hstack, issparse

from ..corpus.labels.sets import names_by_row
from ..models.baseline import word_features
from ..models.neighbours import unit
from .doubts import audit_notes
from .evidence import Evidence, distinct_texts

FORMAT_VERSION = 1
FEWEST_TEXTS, MOST_ROWS, MOST_CELLS = 20, 20_000, 2_000_000  # cells are rows times classes
CHARACTERS, WORDS = 500, 1000  # of each text, and of the vocabulary
RIDGE = 0.5
UNLIKELY = 0.1  # of a blind guess's chance: a label with less is doubted
CALIBRATED_ROWS, LISTED = 2000, 25
HALVINGS = 3


def review_labels(
    texts: pd.DataFrame, answers: pd.DataFrame, embeddings: np.ndarray | None = None
) -> dict[str, Any]:
    """Return the `doubts` and the `curve` of every labelled row, or why they were `skipped`."""
    rows = answers[["origin", "label"]].join(texts["text"])
    rows = rows[rows["label"] != ""]
    review = {"format_version": FORMAT_VERSION, "rows": len(rows)}
    if len(rows) > MOST_ROWS:
        return review | {"skipped": f"there are over {MOST_ROWS:,} labelled rows"}
    names = names_by_row(rows["label"])
    if len(rows) * len({name for row in names for name in row}) > MOST_CELLS:
        return review | {"skipped": f"the rows times the labels are over {MOST_CELLS:,}"}
    first, copy_of = distinct_texts(rows["text"])
    if len(first) < FEWEST_TEXTS:
        return review | {"skipped": f"fewer than {FEWEST_TEXTS} different texts have a label"}
    evidence = Evidence.of(rows["label"], copy_of)
    if embeddings is None:
        points = word_features([text[:CHARACTERS] for text in rows["text"].iloc[first]], WORDS)
    else:
        points = embeddings[rows.index[first]]
        points = unit(points - points.mean(axis=0))
    if points is None or not evidence.can_tell_apart:
        return review | {"skipped": "nothing in the texts tells the labels apart"}

    order, curve = np.random.default_rng(0).permutation(len(first)), []
    for size in (len(first) >> halved for halved in range(HALVINGS, -1, -1)):
        if size >= FEWEST_TEXTS // 2:
            scores = held_out_scores(points, evidence.signs, order[:size])[evidence.example_of]
            score = float(evidence.task.credit(scores, evidence.y).mean())
            curve.append({"labels": int(np.isin(copy_of, order[:size]).sum()), "score": score})

    some = np.random.default_rng(0).permutation(len(rows))[:CALIBRATED_ROWS]
    guesser = replace(evidence, y=evidence.y[some]).calibrated(scores[some])
    given = evidence.task.indicators(evidence.y, len(evidence.classes)) > 0
    notes = np.array(audit_notes(rows["text"].tolist(), copy_of, names))
    disputed = (guesser.task.chosen(scores) != given).any(axis=1) & (notes == "")
    chance = 1 - np.abs(given - guesser.task.probabilities(scores, guesser.temperature)).max(axis=1)
    doubted = np.flatnonzero(disputed & (chance < UNLIKELY / len(evidence.classes)))
    worst = doubted[np.argsort(chance[doubted], kind="stable")]
    listed = rows.iloc[worst[:LISTED]].assign(**guesser.columns(scores[worst[:LISTED]]))
    listed["label"] = listed["label"].map(evidence.task.shown)
    listed["text"] = listed["text"].str[:CHARACTERS]
    return review | {
        "reads": "words" if embeddings is None else "embeddings",
        "curve": curve,
        "doubted": len(doubted),
        "doubts": listed.to_dict("records"),
    }


def held_out_scores(points: Any, signs: np.ndarray, taught: np.ndarray) -> np.ndarray:
    """Score every point by a ridge that learned from the `taught` ones, less that point itself."""
    from scipy.linalg.lapack import spotrf, strtri

    ones = np.ones((len(signs), 1), np.float32)
    if issparse(points):  # a word that no taught text has would get no weight
        points = csr_array(hstack([points[:, np.unique(points[taught].indices)], ones]))
    else:
        points = np.hstack([points, ones]).astype(np.float32)
    own, signs = points[taught], signs[taught].astype(np.float32)
    system = (own.T @ own).toarray() if issparse(own) else own.T @ own
    system.flat[:: len(system) + 1] += RIDGE
    root = strtri(spotrf(system, lower=True)[0], lower=True)[0].T  # the inverse is root rootᵀ
    scores = points @ (root @ (root.T @ (own.T @ signs)))
    whitened = own @ root
    leverage = np.einsum("rc,rc->r", whitened, whitened)[:, None]
    scores[taught] = (scores[taught] - leverage * signs) / (1 - leverage)
    return np.asarray(scores)
