"""The raw scores that every model returns, and the stage that calibrates them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from ..core.lazy import pd
from ..core.records import added_field
from ..corpus.table import TEST, TRAIN
from .targets import targets_of

# These name the `parts` of scores that have links or columns. WITHOUT starts a graph's name.
TEXT_ALONE, WITHOUT = "text_alone", "without_"


def rows_to_score(labels: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Return the validation rows and the test rows.

    If there are no validation rows, the training rows take their place.
    """
    return targets_of(labels).monitored, np.flatnonzero(labels["split"] == TEST)


@dataclass(frozen=True)
class Scores:
    """A model's uncalibrated scores for the validation and test rows.

    Calibration, predictions, metrics and the report are all computed from this record. Make one
    with `Scores.of`.

    Attributes:
        rows: The scored rows' positions in the corpus, [rows].
        classes: The class names, sorted.
        seeds: The seed of each training run.
        values: The scores, [seeds, rows, classes]. A higher score means a likelier class.
        held_out: Whether the model was trained without the row's label, [rows].
        known: Whether the model recognised anything in the row's text, [rows].
        parts: For an ensemble, each member's scores by its name, shaped like `values`.
        optimism: If validation accuracy chose each seed's epoch, how far it is too high, [seeds].

    Examples:
        >>> import numpy as np, pandas as pd
        >>> labels = pd.DataFrame(
        ...     {"split": ["train", "validation", "test"], "label": ["late", "lost", ""]}
        ... )
        >>> values = np.array([[0.1, 0.9], [0.7, 0.3]])
        >>> scores = Scores.of(labels, {0: values}, known=np.array([True, True]))
        >>> scores.rows.tolist(), scores.classes
        ([1, 2], ['late', 'lost'])
        >>> scores.at(np.array([2])).values.tolist()
        [[[0.7, 0.3]]]
    """

    rows: np.ndarray
    classes: list[str]
    seeds: list[int]
    values: np.ndarray
    held_out: np.ndarray
    known: np.ndarray
    parts: dict[str, np.ndarray] = field(default_factory=dict)
    optimism: np.ndarray | None = added_field()

    @classmethod
    def of(
        cls,
        labels: pd.DataFrame,
        by_seed: Mapping[int, np.ndarray],
        known: np.ndarray,
        parts: Mapping[str, Sequence[np.ndarray]] | None = None,
    ) -> Self:
        """Make the record from a model's arrays of scores.

        Each array covers the rows of `rows_to_score(labels)`: first the validation rows, or the
        training rows if there are none, and then the test rows.

        Args:
            labels: The dataset `training_labels`, with the columns `split` and `label`.
            by_seed: Each seed's scores, [rows, classes].
            known: Whether the model recognised anything in each row's text, [rows].
            parts: For an ensemble, each member's name and its scores for each seed.

        Returns:
            The scores, with every row but the training rows marked as held out.
        """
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
        """Select some of the scored rows.

        Args:
            rows: Positions in the corpus.

        Returns:
            The scores of those rows, in that order.

        Raises:
            KeyError: If one of the rows was not scored.
        """
        positions = pd.Series(range(len(self.rows)), self.rows).loc[rows].to_numpy(int)
        return replace(
            self,
            rows=rows,
            values=self.values[:, positions],
            held_out=self.held_out[positions],
            known=self.known[positions],
            parts={name: part[:, positions] for name, part in self.parts.items()},
        )

    def preview(self) -> dict[str, Any]:
        first = dict(zip(self.classes[:8], self.values[0].T, strict=False))
        return {**first, "row": self.rows, "held_out": self.held_out}


def calibrate(scores: Scores, labels: pd.DataFrame) -> dict[str, Any]:
    """Calibrate each seed on the validation rows, and report its accuracy and log loss there.

    If training rows stand in for validation rows, those two figures are None.
    """
    targets = targets_of(labels)
    seeds: list[dict[str, Any]] = []
    scores = scores.at(targets.monitored)
    y = targets.y[scores.rows]
    optimism = np.zeros(len(scores.seeds)) if scores.optimism is None else scores.optimism
    for seed, values, excess in zip(scores.seeds, scores.values, optimism, strict=True):
        task = targets.task.fitted(values, y)
        temperature = task.calibrate(values, y)
        if scores.held_out.all():
            task = task.refined(values, y, temperature)
        seeds.append(
            {
                "seed": seed,
                "temperature": temperature,
                "task": task.settings(scores.classes),
                "accuracy": float(max(task.credit(values, y).mean() - excess, 0)),
                "log_loss": task.log_loss(task.probabilities(values, temperature), y),
            }
        )
    means = {k: float(np.mean([seed[k] for seed in seeds])) for k in ("accuracy", "log_loss")}
    if not scores.held_out.all():
        unknown = dict.fromkeys(means)
        return {**unknown, "held_out": False, "rows": 0, "seeds": [s | unknown for s in seeds]}
    return {**means, "held_out": True, "rows": len(y), "seeds": seeds}
