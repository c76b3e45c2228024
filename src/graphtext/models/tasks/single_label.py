"""Single-label classification: one class for each document.

`y` holds each row's class index, or -1 for an unlabelled row.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Self

import numpy as np

from ...core.lazy import pd
from ..calibration import (
    AdaptiveTemperature,
    fit_adaptive_temperature,
    fit_temperature,
    probabilities,
)

CALIBRATION_BINS = 10
RESAMPLES = 1000


@dataclass(frozen=True)
class SingleLabel:
    """Predicts the class with the highest score. `Task` documents the methods."""

    name: ClassVar[str] = "single"
    exclusive: ClassVar[bool] = True
    headline: ClassVar[Mapping[str, str]] = {"accuracy": "accuracy", "macro_f1": "macro F1"}
    caveat: ClassVar[str] = "The model gives one of its labels even to a text that fits none."
    legend: ClassVar[str] = ""

    adaptive: AdaptiveTemperature | None = None

    calibrate = staticmethod(fit_temperature)

    def encode(self, labels: pd.Series) -> tuple[list[str], np.ndarray]:
        y, classes = pd.factorize(labels.mask(labels == ""), sort=True)
        return list(classes), y

    def names(self, cell: str) -> list[str]:
        return [cell] if cell else []

    def cell(self, names: Sequence[str]) -> str:
        return names[0] if names else ""

    def shown(self, cell: str) -> str:
        return cell

    def value(self, cell: str) -> str:
        return cell

    def is_labelled(self, y: np.ndarray) -> np.ndarray:
        return y >= 0

    def indicators(self, y: np.ndarray, classes: int) -> np.ndarray:
        return (y[:, None] == np.arange(classes)).astype(np.int8)

    def row_weights(self, y: np.ndarray, balanced: bool) -> np.ndarray:
        return 1 / np.bincount(y)[y] if balanced else np.ones(len(y))

    def initial_bias(self, y: np.ndarray, classes: int) -> np.ndarray:
        return np.zeros(classes, np.float32)

    def normalise(self, logits: Any) -> Any:
        return logits.log_softmax(1)

    def mix(self, first: Any, second: Any, share: float) -> Any:
        return (first + math.log(1 - share)).logaddexp(second + math.log(share))

    def losses(self, scores: Any, y: Any, form: str) -> Any:
        y = y.long()
        if form == "squared_hinge":  # Σ_c max(0, 1 - y_c score_c)², with y_c = ±1
            signs = scores.new_full(scores.shape, -1).scatter_(1, y[:, None], 1)
            return (1 - signs * scores).relu().square().sum(1)
        log_probabilities = scores if form == "nll" else scores.log_softmax(1)
        return -log_probabilities.gather(1, y[:, None])[:, 0]

    def credit(self, scores: Any, y: Any) -> Any:
        return scores.argmax(1) == y

    def fitted(self, scores: np.ndarray, y: np.ndarray) -> Self:
        return self

    def refined(self, scores: np.ndarray, y: np.ndarray, temperature: float) -> Self:
        return type(self)(fit_adaptive_temperature(scores, y, temperature))

    def settings(self, classes: Sequence[str]) -> dict[str, Any]:
        return {"name": self.name, "curve": asdict(self.adaptive)} if self.adaptive else {}

    def probabilities(self, scores: np.ndarray, temperature: float) -> np.ndarray:
        return probabilities(self.adaptive.apply(scores) if self.adaptive else scores, temperature)

    def logits(self, scores: np.ndarray, temperature: float) -> np.ndarray:
        return (self.adaptive.apply(scores) if self.adaptive else self.margin(scores)) / temperature

    def scores_from(self, logits: np.ndarray, temperature: float) -> np.ndarray:
        centred = self.margin(logits) * temperature
        return self.adaptive.undo(centred) if self.adaptive else centred

    def log_loss(self, probabilities: np.ndarray, y: np.ndarray) -> float:
        return float(-np.log(probabilities[np.arange(len(y)), y].clip(min=1e-12)).mean())

    def chosen(self, scores: np.ndarray) -> np.ndarray:
        return scores.argmax(1)[:, None] == np.arange(scores.shape[1])

    def confidence(self, probabilities: np.ndarray) -> np.ndarray:
        return probabilities.max(axis=1)

    def margin(self, scores: np.ndarray) -> np.ndarray:
        return scores - scores.mean(axis=-1, keepdims=True)

    def decide(self, scores: np.ndarray, classes: Sequence[str]) -> list[str]:
        return [classes[best] for best in scores.argmax(1).tolist()]

    def columns(
        self, probabilities: np.ndarray, classes: Sequence[str], top_k: int = 1
    ) -> pd.DataFrame:
        ranked = np.argsort(-probabilities, axis=1, kind="stable")[:, :top_k]
        labels = np.array(classes, dtype=object)[ranked]
        confidences = np.take_along_axis(probabilities, ranked, axis=1)
        columns = {}
        for rank in range(ranked.shape[1]):
            suffix = f"_{rank + 1}" if rank else ""
            columns[f"predicted_label{suffix}"] = labels[:, rank]
            columns[f"confidence{suffix}"] = confidences[:, rank]
        return pd.DataFrame(columns)

    def matches(self, rows: pd.DataFrame) -> np.ndarray:
        return (rows["label"] == rows["predicted_label"]).to_numpy()

    def main_score(self, rows: pd.DataFrame) -> float:
        return float(self.matches(rows).mean())

    def p_value(self, ours: pd.DataFrame, theirs: pd.DataFrame) -> float:
        return mcnemar(self.matches(ours), self.matches(theirs))

    def metrics(self, rows: pd.DataFrame) -> dict[str, Any]:
        scores = score(rows["label"].tolist(), rows["predicted_label"].tolist())
        if "confidence" in rows:
            scores |= calibration(self.matches(rows), rows["confidence"].to_numpy())
        return scores


def score(truth: Sequence[str], predicted: Sequence[str]) -> dict[str, Any]:
    """Return accuracy and macro F1 with 95% intervals, per-class scores and the confusion matrix.

    Macro F1 averages over the classes that occur, as true or as predicted labels.
    """
    codes, labels = pd.factorize(np.array([*truth, *predicted], dtype=object), sort=True)
    cells, counts = np.unique(codes.reshape(2, -1), axis=1, return_counts=True)
    matrix = np.zeros((len(labels), len(labels)), dtype=int)
    matrix[*cells] = counts
    correct, support, predicted_counts = matrix.diagonal(), matrix.sum(axis=1), matrix.sum(axis=0)

    def macro_f1(weights: np.ndarray) -> float:
        hits = np.bincount(cells[0], weights * (cells[0] == cells[1]), len(labels))
        totals = sum(np.bincount(side, weights, len(labels)) for side in cells)
        return float((2 * hits / np.maximum(totals, 1)).sum() / np.count_nonzero(totals))

    resampled = np.random.default_rng(0).multinomial(len(truth), counts / len(truth), RESAMPLES)
    return {
        "accuracy": float(correct.sum() / len(truth)),
        "accuracy_interval": wilson_interval(int(correct.sum()), len(truth)),
        "macro_f1": macro_f1(counts),
        "macro_f1_interval": np.quantile(list(map(macro_f1, resampled)), [0.025, 0.975]).tolist(),
        "per_class": {
            label: {
                "precision": float(correct[i] / max(predicted_counts[i], 1)),
                "recall": float(correct[i] / max(support[i], 1)),
                "f1": float(2 * correct[i] / (predicted_counts[i] + support[i])),
                "support": int(support[i]),
            }
            for i, label in enumerate(labels)
        },
        "confusion_matrix": {"labels": list(labels), "counts": matrix.tolist()},
    }


def calibration(correct: np.ndarray, confidence: np.ndarray) -> dict[str, Any]:
    """Return the expected calibration error, and its equal-width bins of confidence."""
    table = pd.DataFrame({"confidence": confidence, "accuracy": correct.astype(float)})
    groups = table.groupby(
        np.minimum((confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    )
    bins = groups.mean().assign(documents=groups.size())
    gaps = (bins["confidence"] - bins["accuracy"]).abs()
    return {
        "expected_calibration_error": float(np.average(gaps, weights=bins["documents"])),
        "calibration": bins.to_dict("records"),
    }


def wilson_interval(correct: int, total: int) -> list[float]:
    """Return the 95% Wilson score interval of an accuracy."""
    from scipy.stats import binomtest

    interval = binomtest(correct, total).proportion_ci(method="wilson")
    return [float(interval.low), float(interval.high)]


def mcnemar(ours: np.ndarray, theirs: np.ndarray) -> float:
    """Return the p-value of McNemar's exact test, for two boolean arrays of correct answers."""
    from ..paired import paired_test

    return paired_test(ours, theirs).p_value
