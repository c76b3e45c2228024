"""What every model returns. Calibration, blending and reports are stages that read it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from ..core.lazy import pd
from ..corpus.table import TEST, TRAIN
from .targets import targets_of


def rows_to_score(labels: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Return the validation rows, or the training rows if there are none, and the test rows."""
    return targets_of(labels).monitored, np.flatnonzero(labels["split"] == TEST)


@dataclass(frozen=True)
class Scores:
    """Raw scores, which are not yet calibrated. A higher one speaks more for its class."""

    rows: np.ndarray  # of the corpus
    classes: list[str]
    seeds: list[int]
    values: np.ndarray  # [seeds, rows, classes]
    held_out: np.ndarray  # [rows]: whether the model was trained without the row's label
    known: np.ndarray  # [rows]: whether it knew anything in the row's text
    parts: dict[str, np.ndarray] = field(default_factory=dict)  # of a mix, each like `values`

    @classmethod
    def of(
        cls,
        labels: pd.DataFrame,
        by_seed: Mapping[int, np.ndarray],
        known: np.ndarray,
        parts: Mapping[str, Sequence[np.ndarray]] | None = None,
    ) -> Self:
        """From arrays that have a line for each of `rows_to_score(labels)`, in that order."""
        rows = np.concatenate(rows_to_score(labels))
        return cls(
            rows,
            targets_of(labels).classes,
            list(by_seed),
            np.stack(list(by_seed.values())),
            labels["split"].to_numpy()[rows] != TRAIN,
            known,
            {name: np.stack(part) for name, part in (parts or {}).items()},
        )

    def at(self, rows: np.ndarray) -> Self:
        """Return the scores of these corpus rows. Raises KeyError for one that was not scored."""
        places = pd.Series(range(len(self.rows)), self.rows).loc[rows].to_numpy(int)
        return replace(
            self,
            rows=rows,
            values=self.values[:, places],
            held_out=self.held_out[places],
            known=self.known[places],
            parts={name: part[:, places] for name, part in self.parts.items()},
        )

    def preview(self) -> dict[str, Any]:
        first = dict(zip(self.classes[:8], self.values[0].T, strict=False))
        return {**first, "row": self.rows, "held_out": self.held_out}


def calibrate(scores: Scores, labels: pd.DataFrame) -> dict[str, Any]:
    """Calibrate each seed on the validation rows, and say how well it does there."""
    targets = targets_of(labels)
    seeds: list[dict[str, Any]] = []
    scores = scores.at(targets.monitored)
    y = targets.y[scores.rows]
    for seed, values in zip(scores.seeds, scores.values, strict=True):
        task = targets.task.fitted(values, y)
        temperature = task.calibrate(values, y)
        if scores.held_out.all():
            task = task.refined(values, y, temperature)
        seeds.append(
            {
                "seed": seed,
                "temperature": temperature,
                "task": task.settings(scores.classes),
                "accuracy": float(task.credit(values, y).mean()),
                "log_loss": task.log_loss(task.probabilities(values, temperature), y),
            }
        )
    means = {k: float(np.mean([seed[k] for seed in seeds])) for k in ("accuracy", "log_loss")}
    return {**means, "held_out": bool(scores.held_out.all()), "rows": len(y), "seeds": seeds}
