"""Any number of labels a document. `y` is [rows, labels]: ones and zeros, or -1 if unlabelled."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from ...core.lazy import pd
from ...corpus.labels.sets import indicator_matrix, join_names, set_cell, shown_set, split_names
from . import set_metrics
from .single_label import calibration
from .thresholds import choose_thresholds, fit_sigmoids, fit_temperature, sigmoid

RULE = ("slope", "intercept", "threshold")


@dataclass(frozen=True, eq=False)
class MultiLabel:
    """A label is given when sigmoid(slope * score + intercept) is over its threshold.

    `rules` is [3, labels], in the order of `RULE`, or [3, 1] before `fitted`. `common` is the rule
    for a label that the held-out rows say nothing of.
    """

    name: ClassVar[str] = "multi"
    exclusive: ClassVar[bool] = False
    headline: ClassVar[Mapping[str, str]] = {"micro_f1": "micro F1", "macro_f1": "macro F1"}
    caveat: ClassVar[str] = "The model gives every label that passes its threshold, or none."
    legend: ClassVar[str] = (
        "Off the diagonal, the line's label was missed and the column's was wrongly given. "
        "In the sections below, a row is right only if all of its labels are."
    )

    common: tuple[float, ...] = (1.0, 0.0, 0.5)
    own: np.ndarray | None = None

    @property
    def rules(self) -> np.ndarray:
        return np.array(self.common)[:, None] if self.own is None else self.own

    def encode(self, labels: pd.Series) -> tuple[list[str], np.ndarray]:
        return indicator_matrix(labels)

    def names(self, cell: str) -> list[str]:
        return split_names(cell)

    def cell(self, names: Sequence[str]) -> str:
        return set_cell(names)

    def shown(self, cell: str) -> str:
        return shown_set(cell)

    def value(self, cell: str) -> list[str]:
        return split_names(cell)

    def is_labelled(self, y: np.ndarray) -> np.ndarray:
        return np.asarray((y[:, :1] >= 0).all(axis=1))

    def indicators(self, y: np.ndarray, classes: int) -> np.ndarray:
        return (y > 0).astype(np.int8)

    def row_weights(self, y: np.ndarray, balanced: bool) -> np.ndarray:
        """Balanced, a row weighs as its rarest label does. Having none counts as one more label."""
        if not balanced:
            return np.ones(len(y))
        given = np.column_stack([y > 0, ~(y > 0).any(axis=1)])
        return 1 / np.where(given, given.sum(axis=0), len(y)).min(axis=1)

    def initial_bias(self, y: np.ndarray, classes: int) -> np.ndarray:
        """Each label's log-odds. From zero, the first epochs would only learn that it is rare."""
        return np.log(((y > 0).sum(axis=0) + 1) / ((y == 0).sum(axis=0) + 1)).astype(np.float32)

    def normalise(self, logits: Any) -> Any:
        return logits

    def mix(self, first: Any, second: Any, share: float) -> Any:
        def log_chance(sign: int) -> Any:
            ours = math.log(1 - share) - _softplus(-sign * first)
            return ours.logaddexp(math.log(share) - _softplus(-sign * second))

        return log_chance(1) - log_chance(-1)

    def losses(self, scores: Any, y: Any, form: str) -> Any:
        margins = scores * (2 * y - 1)
        if form == "squared_hinge":
            return (1 - margins).relu().square().sum(1)
        return _softplus(-margins).sum(1)

    def credit(self, scores: Any, y: Any) -> Any:
        """R-precision: the share of a row's k labels among its k highest scores.

        A row with no label has full credit if no score is positive.
        """
        wanted = y.sum(1)
        hits = (((-scores).argsort(1).argsort(1) < wanted[:, None]) * y).sum(1)
        return hits / wanted.clip(1) + (wanted == 0) * (scores <= 0).all(1)

    def fitted(self, scores: np.ndarray, y: np.ndarray) -> Self:
        (slope, intercept), sigmoids = fit_sigmoids(scores, y > 0)
        threshold, thresholds = choose_thresholds(
            sigmoid(sigmoids[0] * scores + sigmoids[1]), y > 0
        )
        return type(self)((slope, intercept, threshold), np.vstack([sigmoids, thresholds]))

    def calibrate(self, scores: np.ndarray, y: np.ndarray) -> float:
        """Once `fitted`, each label's sigmoid leaves a temperature nothing to do."""
        return fit_temperature(scores, y > 0) if self.own is None else 1.0

    def refined(self, scores: np.ndarray, y: np.ndarray, temperature: float) -> Self:
        return self

    def settings(self, classes: Sequence[str]) -> dict[str, Any]:
        own = () if self.own is None else zip(classes, self.own.T.tolist(), strict=True)
        return {
            "name": self.name,
            "common": dict(zip(RULE, self.common, strict=True)),
            "labels": {label: dict(zip(RULE, rule, strict=True)) for label, rule in own},
        }

    @classmethod
    def restore(cls, settings: Mapping[str, Any], classes: Sequence[str]) -> Self:
        """A refit may have met labels that the held-out rows did not. They take the common rule."""
        common = settings["common"]
        own = [[settings["labels"].get(label, common)[key] for label in classes] for key in RULE]
        return cls(tuple(common[key] for key in RULE), np.array(own, dtype=float))

    def probabilities(self, scores: np.ndarray, temperature: float) -> np.ndarray:
        slopes, intercepts, _ = self.rules
        return sigmoid((slopes * scores + intercepts) / temperature)

    def log_loss(self, probabilities: np.ndarray, y: np.ndarray) -> float:
        chances = np.where(y > 0, probabilities, 1 - probabilities)
        return float(-np.log(chances.clip(min=1e-12)).sum(axis=1).mean())

    def chosen(self, scores: np.ndarray) -> np.ndarray:
        return self._given(self.probabilities(scores, 1))

    def confidence(self, probabilities: np.ndarray) -> np.ndarray:
        """The labels are taken as independent, given the text."""
        return np.where(self._given(probabilities), probabilities, 1 - probabilities).prod(axis=1)

    def decide(self, scores: np.ndarray, classes: Sequence[str]) -> list[str]:
        ranked = self._ranked(self.probabilities(scores, 1))
        return [join_names([classes[place] for place in row]) for row in ranked]

    def margin(self, scores: np.ndarray) -> np.ndarray:
        return scores

    def columns(
        self, probabilities: np.ndarray, classes: Sequence[str], top_k: int = 1
    ) -> pd.DataFrame:
        """The runners-up are the likeliest labels that were not given."""
        ranked = self._ranked(probabilities)
        labels = [join_names([classes[place] for place in row]) for row in ranked]
        chances = (p[row] for p, row in zip(probabilities, ranked, strict=True))
        columns = {
            "predicted_label": np.array(labels, dtype=object),
            "confidence": self.confidence(probabilities),
            "label_confidences": np.array(
                ["|".join(f"{chance:.4f}" for chance in row) for row in chances], dtype=object
            ),
        }
        left, rows = np.where(self._given(probabilities), -1, probabilities), np.arange(len(labels))
        for rank in range(2, min(top_k, len(classes) + 1) + 1):
            best = left.argmax(axis=1)
            found = left[rows, best] >= 0
            columns[f"predicted_label_{rank}"] = np.where(
                found, np.array(classes, object)[best], ""
            )
            columns[f"confidence_{rank}"] = left[rows, best].clip(min=0)
            left[rows, best] = -1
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

    def _given(self, probabilities: np.ndarray) -> np.ndarray:
        return probabilities > self.rules[2]

    def _ranked(self, probabilities: np.ndarray) -> list[np.ndarray]:
        """Return the positions of each row's labels, the likeliest first."""
        given = map(np.flatnonzero, self._given(probabilities))
        pairs = zip(given, probabilities, strict=True)
        return [places[np.argsort(-row[places], kind="stable")] for places, row in pairs]


def _softplus(x: Any) -> Any:
    return x.logaddexp(x.new_zeros(()))
