"""Multi-label metrics. Matrices are sparse, so the cost does not grow with rows × labels."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from ...core.lazy import pd
from ...corpus.labels.sets import label_matrix, split_names
from .single_label import RESAMPLES, wilson_interval

MAX_CONFUSION_LABELS = 100  # the confusion matrix shows only the commonest labels


def micro_f1(rows: pd.DataFrame) -> float:
    return float(f1_from_counts(*_row_counts(rows).sum(axis=1)))


def score(rows: pd.DataFrame) -> dict[str, Any]:
    """Return micro F1, macro F1 and exact-match accuracy with 95% intervals, and per-label scores.

    Macro F1 averages over the labels that occur, as true or as predicted ones.
    """
    labels, truth, predicted = _matrices(rows)
    hits, totals = truth * predicted, truth + predicted
    correct, support, predicted_counts = (matrix.sum(axis=0) for matrix in (hits, truth, predicted))
    exact = int((2 * hits.sum(axis=1) == totals.sum(axis=1)).sum())

    def both_f1(weights: np.ndarray) -> tuple[float, float]:
        label_hits, label_totals = weights @ hits, weights @ totals
        per_label = f1_from_counts(label_hits, label_totals)[label_totals > 0]
        micro = float(f1_from_counts(label_hits.sum(), label_totals.sum()))
        return micro, float(per_label.mean()) if len(per_label) else 0.0

    micro, macro = both_f1(np.ones(len(rows)))
    resampled = [both_f1(weights) for weights in _bootstrap_weights(len(rows))]
    intervals = np.quantile(resampled, [0.025, 0.975], axis=0)
    return {
        "micro_f1": micro,
        "micro_f1_interval": intervals[:, 0].tolist(),
        "macro_f1": macro,
        "macro_f1_interval": intervals[:, 1].tolist(),
        "accuracy": exact / len(rows),
        "accuracy_interval": wilson_interval(exact, len(rows)),
        "per_class": {
            label: {
                "precision": float(correct[i] / max(predicted_counts[i], 1)),
                "recall": float(correct[i] / max(support[i], 1)),
                "f1": float(f1_from_counts(correct[i], predicted_counts[i] + support[i])),
                "support": int(support[i]),
            }
            for i, label in enumerate(labels)
        },
        "confusion_matrix": _confusion_matrix(labels, truth, predicted),
    }


def permutation_test(ours: pd.DataFrame, theirs: pd.DataFrame) -> float:
    """Return the two-sided p-value of the gap in micro F1 between two sets of predictions.

    It is the share of random swaps of rows between the two that give a gap at least as large.
    """
    first, second = _row_counts(ours), _row_counts(theirs)
    changes = (second - first)[:, (first != second).any(axis=0)]
    totals, rng = (first.sum(axis=1), second.sum(axis=1)), np.random.default_rng(0)

    def gap(swapped: np.ndarray) -> float:
        moved = changes @ swapped
        difference = f1_from_counts(*(totals[0] + moved)) - f1_from_counts(*(totals[1] - moved))
        return abs(float(difference))

    observed = gap(np.zeros(changes.shape[1]))
    gaps = (gap(rng.integers(2, size=changes.shape[1])) for _ in range(RESAMPLES))
    return (1 + sum(other >= observed - 1e-12 for other in gaps)) / (1 + RESAMPLES)


def f1_from_counts(hits: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Return F1, where `totals` is the number of true labels plus the number of predicted ones."""
    return 2 * hits / np.maximum(totals, 1)


def _matrices(rows: pd.DataFrame) -> tuple[list[str], csr_array, csr_array]:
    """Return the label names, and the true and the predicted indicator matrices."""
    labels, both = label_matrix(
        [split_names(c) for c in (*rows["label"], *rows["predicted_label"])]
    )
    return labels, both[: len(rows)], both[len(rows) :]


def _row_counts(rows: pd.DataFrame) -> np.ndarray:
    """Return the two arguments of `_f1` for each row: [2, rows]."""
    _, truth, predicted = _matrices(rows)
    return np.stack([(truth * predicted).sum(axis=1), (truth + predicted).sum(axis=1)])


def _bootstrap_weights(rows: int) -> Iterator[np.ndarray]:
    rng = np.random.default_rng(0)
    for _ in range(RESAMPLES):
        yield np.bincount(rng.integers(rows, size=rows), minlength=rows)


def _confusion_matrix(labels: list[str], truth: csr_array, predicted: csr_array) -> dict[str, Any]:
    """Count hits on the diagonal. Cell (i, j) counts rows that missed i and wrongly got j."""
    shown = np.sort(np.argsort(-truth.sum(axis=0), kind="stable")[:MAX_CONFUSION_LABELS])
    truth, predicted = truth[:, shown], predicted[:, shown]
    hits = truth * predicted
    counts = ((truth - hits).T @ (predicted - hits)).toarray() + np.diag(hits.sum(axis=0))
    return {"labels": [labels[index] for index in shown], "counts": counts.tolist()}
