"""Metrics of sets of labels, in time and memory that grow with the labels given."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from ...core.lazy import pd
from ...corpus.labels.sets import memberships, split_names
from .single_label import RESAMPLES, wilson_interval

CONFUSED_LABELS = 100  # the largest, since the matrix grows with the square of their number


def micro_f1(rows: pd.DataFrame) -> float:
    return float(_f1(*_row_counts(rows).sum(axis=1)))


def score(rows: pd.DataFrame) -> dict[str, Any]:
    """Return micro and macro F1 and exact-match accuracy, with 95% intervals, and each label's.

    Macro F1 averages over the labels that occur, as true or as predicted ones.
    """
    labels, truth, given = _matrices(rows)
    hits, involved = truth * given, truth + given
    right, support, chosen = (matrix.sum(axis=0) for matrix in (hits, truth, given))
    exact = int((2 * hits.sum(axis=1) == involved.sum(axis=1)).sum())

    def both_f1(weights: np.ndarray) -> tuple[float, float]:
        found, occurs = weights @ hits, weights @ involved
        each = _f1(found, occurs)[occurs > 0]
        return float(_f1(found.sum(), occurs.sum())), float(each.mean()) if len(each) else 0.0

    micro, macro = both_f1(np.ones(len(rows)))
    intervals = np.quantile(list(map(both_f1, _resamples(len(rows)))), [0.025, 0.975], axis=0)
    return {
        "micro_f1": micro,
        "micro_f1_interval": intervals[:, 0].tolist(),
        "macro_f1": macro,
        "macro_f1_interval": intervals[:, 1].tolist(),
        "accuracy": exact / len(rows),
        "accuracy_interval": wilson_interval(exact, len(rows)),
        "per_class": {
            label: {
                "precision": float(right[i] / max(chosen[i], 1)),
                "recall": float(right[i] / max(support[i], 1)),
                "f1": float(_f1(right[i], chosen[i] + support[i])),
                "support": int(support[i]),
            }
            for i, label in enumerate(labels)
        },
        "confusion_matrix": _confusions(labels, truth, given),
    }


def permutation_test(ours: pd.DataFrame, theirs: pd.DataFrame) -> float:
    """Return how often swapping rows between two labellings parts their micro F1 as far."""
    first, second = _row_counts(ours), _row_counts(theirs)
    changes = (second - first)[:, (first != second).any(axis=0)]
    totals, random = (first.sum(axis=1), second.sum(axis=1)), np.random.default_rng(0)

    def gap(swapped: np.ndarray) -> float:
        moved = changes @ swapped
        return abs(float(_f1(*(totals[0] + moved)) - _f1(*(totals[1] - moved))))

    seen = gap(np.zeros(changes.shape[1]))
    gaps = (gap(random.integers(2, size=changes.shape[1])) for _ in range(RESAMPLES))
    return (1 + sum(other >= seen - 1e-12 for other in gaps)) / (1 + RESAMPLES)


def _f1(hits: np.ndarray, involved: np.ndarray) -> np.ndarray:
    """`involved` counts the true labels and the predicted ones."""
    return 2 * hits / np.maximum(involved, 1)


def _matrices(rows: pd.DataFrame) -> tuple[list[str], csr_array, csr_array]:
    labels, both = memberships([split_names(c) for c in (*rows["label"], *rows["predicted_label"])])
    return labels, both[: len(rows)], both[len(rows) :]


def _row_counts(rows: pd.DataFrame) -> np.ndarray:
    """Return the two arguments of `_f1` for each row: [2, rows]."""
    _, truth, given = _matrices(rows)
    return np.stack([(truth * given).sum(axis=1), (truth + given).sum(axis=1)])


def _resamples(rows: int) -> Iterator[np.ndarray]:
    random = np.random.default_rng(0)
    for _ in range(RESAMPLES):
        yield np.bincount(random.integers(rows, size=rows), minlength=rows)


def _confusions(labels: list[str], truth: csr_array, given: csr_array) -> dict[str, Any]:
    """The diagonal counts hits. Off it, a label was missed and another given that did not apply."""
    shown = np.sort(np.argsort(-truth.sum(axis=0), kind="stable")[:CONFUSED_LABELS])
    truth, given = truth[:, shown], given[:, shown]
    hits = truth * given
    counts = ((truth - hits).T @ (given - hits)).toarray() + np.diag(hits.sum(axis=0))
    return {"labels": [labels[place] for place in shown], "counts": counts.tolist()}
