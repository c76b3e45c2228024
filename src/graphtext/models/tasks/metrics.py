"""Scores of single labels against the true ones, ready for JSON."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

BINS = 10
RESAMPLES = 1000
Z95 = 1.959964


def score(truth: Sequence[str], predicted: Sequence[str]) -> dict[str, Any]:
    """Return accuracy and macro F1 with 95% intervals, per-class scores and the confusion matrix.

    Macro F1 averages over the classes that occur, as true or as predicted labels.
    """
    codes, labels = pd.factorize(np.array([*truth, *predicted], dtype=object), sort=True)
    cells, counts = np.unique(codes.reshape(2, -1), axis=1, return_counts=True)
    matrix = np.zeros((len(labels), len(labels)), dtype=int)
    matrix[*cells] = counts
    right, support, chosen = matrix.diagonal(), matrix.sum(axis=1), matrix.sum(axis=0)

    def macro_f1(weights: np.ndarray) -> float:
        hits = np.bincount(cells[0], weights * (cells[0] == cells[1]), len(labels))
        involved = sum(np.bincount(side, weights, len(labels)) for side in cells)
        return float((2 * hits / np.maximum(involved, 1)).sum() / np.count_nonzero(involved))

    resampled = np.random.default_rng(0).multinomial(len(truth), counts / len(truth), RESAMPLES)
    return {
        "accuracy": float(right.sum() / len(truth)),
        "accuracy_interval": wilson_interval(int(right.sum()), len(truth)),
        "macro_f1": macro_f1(counts),
        "macro_f1_interval": np.quantile(list(map(macro_f1, resampled)), [0.025, 0.975]).tolist(),
        "per_class": {
            label: {
                "precision": float(right[i] / max(chosen[i], 1)),
                "recall": float(right[i] / max(support[i], 1)),
                "f1": float(2 * right[i] / (chosen[i] + support[i])),
                "support": int(support[i]),
            }
            for i, label in enumerate(labels)
        },
        "confusion_matrix": {"labels": list(labels), "counts": matrix.tolist()},
    }


def calibration(right: np.ndarray, confidence: np.ndarray) -> dict[str, Any]:
    """Compare confidence with accuracy in equal-width bins."""
    table = pd.DataFrame({"confidence": confidence, "accuracy": right.astype(float)})
    groups = table.groupby(np.minimum((confidence * BINS).astype(int), BINS - 1))
    bins = groups.mean().assign(documents=groups.size())
    gaps = (bins["confidence"] - bins["accuracy"]).abs()
    return {
        "expected_calibration_error": float(np.average(gaps, weights=bins["documents"])),
        "calibration": bins.to_dict("records"),
    }


def wilson_interval(right: int, total: int) -> list[float]:
    centre = (right + Z95**2 / 2) / (total + Z95**2)
    reach = Z95 * np.sqrt(right * (total - right) / total + Z95**2 / 4) / (total + Z95**2)
    return [float(max(0, centre - reach)), float(min(1, centre + reach))]
