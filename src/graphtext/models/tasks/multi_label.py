"""Multi-label classification: any number of labels for each document.

`y` is [rows, labels]. It holds ones and zeros, or -1 in an unlabelled row.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from ...core.lazy import pd
from ...corpus.labels.sets import format_set, indicator_matrix, join_names, set_cell, split_names
from . import set_metrics
from .single_label import calibration
from .thresholds import choose_thresholds, fit_sigmoids, fit_temperature, sigmoid

RULE_KEYS = ("slope", "intercept", "threshold")


@dataclass(frozen=True, eq=False)
class MultiLabel:
    """Predicts each label whose sigmoid(slope * score + intercept) is over that label's threshold.

    A label's slope, intercept and threshold make up its *rule*. `Task` documents the methods.
    """

    name: ClassVar[str] = "multi"
    exclusive: ClassVar[bool] = False
    headline: ClassVar[Mapping[str, str]] = {"micro_f1": "micro F1", "macro_f1": "macro F1"}
    caveat: ClassVar[str] = "The model gives every label that passes its threshold, or none."
    legend: ClassVar[str] = (
        "Off the diagonal, the row's label was missed and the column's was wrongly given. "
        "In the sections below, a row is right only if all of its labels are."
    )

    common: tuple[float, ...] = (1.0, 0.0, 0.5)  # the rule for a label that has none of its own
    per_label: np.ndarray | None = None  # [3, labels], set by `fitted`

    @property
    def rules(self) -> np.ndarray:
        """The slopes, intercepts and thresholds: [3, labels], or [3, 1] before `fitted`."""
        return np.array(self.common)[:, None] if self.per_label is None else self.per_label

    def encode(self, labels: pd.Series) -> tuple[list[str], np.ndarray]:
        return indicator_matrix(labels)

    def names(self, cell: str) -> list[str]:
        return split_names(cell)

    def cell(self, names: Sequence[str]) -> str:
        return set_cell(names)

    def shown(self, cell: str) -> str:
        return format_set(cell)

    def value(self, cell: str) -> list[str]:
        return split_names(cell)

    def is_labelled(self, y: np.ndarray) -> np.ndarray:
        return np.asarray((y[:, :1] >= 0).all(axis=1))

    def indicators(self, y: np.ndarray, classes: int) -> np.ndarray:
        return (y > 0).astype(np.int8)

    def row_weights(self, y: np.ndarray, balanced: bool) -> np.ndarray:
        """If `balanced`, weight each row by its rarest label. "No label" counts as a label."""
        if not balanced:
            return np.ones(len(y))
        has_label = np.column_stack([y > 0, ~(y > 0).any(axis=1)])
        return 1 / np.where(has_label, has_label.sum(axis=0), len(y)).min(axis=1)

    def initial_bias(self, y: np.ndarray, classes: int) -> np.ndarray:
        """Return each label's log-odds, so that no epoch is spent on learning how rare it is."""
        return np.log(((y > 0).sum(axis=0) + 1) / ((y == 0).sum(axis=0) + 1)).astype(np.float32)

    def normalise(self, logits: Any) -> Any:
        return logits

    def mix(self, first: Any, second: Any, share: float) -> Any:
        def log_probability(sign: int) -> Any:
            log_first = math.log(1 - share) - _softplus(-sign * first)
            return log_first.logaddexp(math.log(share) - _softplus(-sign * second))

        return log_probability(1) - log_probability(-1)

    def losses(self, scores: Any, y: Any, form: str) -> Any:
        margins = scores * (2 * y - 1)
        if form == "squared_hinge":
            return (1 - margins).relu().square().sum(1)
        return _softplus(-margins).sum(1)

    def credit(self, scores: Any, y: Any) -> Any:
        """Return R-precision: the share of a row's k labels that are among its k highest scores.

        A row with no label gets 1 if none of its scores is positive.
        """
        label_counts = y.sum(1)
        ranks = (-scores).argsort(1).argsort(1)
        hits = ((ranks < label_counts[:, None]) * y).sum(1)
        return hits / label_counts.clip(1) + (label_counts == 0) * (scores <= 0).all(1)

    def fitted(self, scores: np.ndarray, y: np.ndarray) -> Self:
        (slope, intercept), sigmoids = fit_sigmoids(scores, y > 0)
        threshold, thresholds = choose_thresholds(
            sigmoid(sigmoids[0] * scores + sigmoids[1]), y > 0
        )
        return type(self)((slope, intercept, threshold), np.vstack([sigmoids, thresholds]))

    def calibrate(self, scores: np.ndarray, y: np.ndarray) -> float:
        """Return 1 after `fitted`, since each label's sigmoid is then calibrated already."""
        return fit_temperature(scores, y > 0) if self.per_label is None else 1.0

    def refined(self, scores: np.ndarray, y: np.ndarray, temperature: float) -> Self:
        return self

    def settings(self, classes: Sequence[str]) -> dict[str, Any]:
        rules = () if self.per_label is None else zip(classes, self.rules.T.tolist(), strict=True)
        return {
            "name": self.name,
            "common": dict(zip(RULE_KEYS, self.common, strict=True)),
            "labels": {label: dict(zip(RULE_KEYS, rule, strict=True)) for label, rule in rules},
        }

    @classmethod
    def restore(cls, settings: Mapping[str, Any], classes: Sequence[str]) -> Self:
        """Invert `settings`. A label that first appeared in a refit gets the common rule."""
        common = settings["common"]
        rules = [settings["labels"].get(label, common) for label in classes]
        per_label = np.array([[rule[key] for rule in rules] for key in RULE_KEYS], dtype=float)
        return cls(tuple(common[key] for key in RULE_KEYS), per_label)

    def probabilities(self, scores: np.ndarray, temperature: float) -> np.ndarray:
        return sigmoid(self.logits(scores, temperature))

    def logits(self, scores: np.ndarray, temperature: float) -> np.ndarray:
        slopes, intercepts, _ = self.rules
        return (slopes * scores + intercepts) / temperature

    def scores_from(self, logits: np.ndarray, temperature: float) -> np.ndarray:
        slopes, intercepts, _ = self.rules
        return (logits * temperature - intercepts) / slopes

    def log_loss(self, probabilities: np.ndarray, y: np.ndarray) -> float:
        likelihoods = np.where(y > 0, probabilities, 1 - probabilities)
        return float(-np.log(likelihoods.clip(min=1e-12)).sum(axis=1).mean())

    def chosen(self, scores: np.ndarray) -> np.ndarray:
        return self._is_predicted(self.probabilities(scores, 1))

    def confidence(self, probabilities: np.ndarray) -> np.ndarray:
        """Return the probability of the predicted set, taking the labels as independent."""
        is_predicted = self._is_predicted(probabilities)
        return np.where(is_predicted, probabilities, 1 - probabilities).prod(axis=1)

    def decide(self, scores: np.ndarray, classes: Sequence[str]) -> list[str]:
        ranked = self._ranked(self.probabilities(scores, 1))
        return [join_names([classes[label] for label in row]) for row in ranked]

    def margin(self, scores: np.ndarray) -> np.ndarray:
        return scores

    def columns(
        self, probabilities: np.ndarray, classes: Sequence[str], top_k: int = 1
    ) -> pd.DataFrame:
        """Ranks 2 to `top_k` are the likeliest labels among those that were not predicted."""
        ranked = self._ranked(probabilities)
        labels = [join_names([classes[label] for label in row]) for row in ranked]
        label_confidences = [
            "|".join(f"{probability:.4f}" for probability in row[predicted])
            for row, predicted in zip(probabilities, ranked, strict=True)
        ]
        columns = {
            "predicted_label": np.array(labels, dtype=object),
            "confidence": self.confidence(probabilities),
            "label_confidences": np.array(label_confidences, dtype=object),
        }
        names, rows = np.array(classes, object), np.arange(len(labels))
        remaining = np.where(self._is_predicted(probabilities), -1, probabilities)
        for rank in range(2, min(top_k, len(classes) + 1) + 1):
            best = remaining.argmax(axis=1)
            confidence = remaining[rows, best]
            columns[f"predicted_label_{rank}"] = np.where(confidence >= 0, names[best], "")
            columns[f"confidence_{rank}"] = confidence.clip(min=0)
            remaining[rows, best] = -1
        return pd.DataFrame(columns)

    def matches(self, rows: pd.DataFrame) -> np.ndarray:
        pairs = zip(rows["label"], rows["predicted_label"], strict=True)
        return np.array([{*split_names(a)} == {*split_names(b)} for a, b in pairs], dtype=bool)

    def main_score(self, rows: pd.DataFrame) -> float:
        return set_metrics.micro_f1(rows)

    def metrics(self, rows: pd.DataFrame) -> dict[str, Any]:
        scores = set_metrics.score(rows)
        if "confidence" in rows:
            scores |= calibration(self.matches(rows), rows["confidence"].to_numpy())
        return {"task": self.name, **scores}

    def p_value(self, ours: pd.DataFrame, theirs: pd.DataFrame) -> float:
        return set_metrics.permutation_test(ours, theirs)

    def _is_predicted(self, probabilities: np.ndarray) -> np.ndarray:
        return probabilities > self.rules[2]

    def _ranked(self, probabilities: np.ndarray) -> list[np.ndarray]:
        """Return the indices of each row's predicted labels, the likeliest first."""
        predicted = map(np.flatnonzero, self._is_predicted(probabilities))
        pairs = zip(predicted, probabilities, strict=True)
        return [labels[np.argsort(-row[labels], kind="stable")] for labels, row in pairs]


def _softplus(x: Any) -> Any:
    return x.logaddexp(x.new_zeros(()))
