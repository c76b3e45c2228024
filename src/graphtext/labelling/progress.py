"""How good a pool's classifier is on the fair sample, and whether more labels are likely to pay."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..corpus.splits.fair_sample import MIN_ROWS, fair_sample
from ..models.out_of_fold import with_wider_intervals
from ..models.tasks.single_label import wilson_interval
from .leave_one_out import Examples
from .pool import Guesses, Pool

CURVE_SHARES = (1 / 8, 1 / 4, 1 / 2, 3 / 4, 1)  # of the labels, the earliest first
MIN_CURVE_LABELS = 5
MIN_ROWS_TO_JUDGE = 50
WORTHWHILE_GAIN = 0.02  # from doubling the labels


@dataclass(frozen=True)
class Assessment:
    """Every point of the curve is measured on the same rows, so its slope has little noise."""

    rows: int  # that were scored
    curve: list[tuple[int, float]]  # a number of labels, and the share of rows wholly right
    interval: list[float]  # of the last point, at 95%
    gain: float  # since there were half as many labels

    @property
    def advice(self) -> str:
        points = f"{100 * abs(self.gain):.0f} points"
        if self.rows < MIN_ROWS_TO_JUDGE:
            return "It is too early to say when to stop, so keep labelling."
        if self.gain >= WORTHWHILE_GAIN:
            return f"More labels are likely to pay: the last doubling of them gained {points}."
        return (
            f"More labels may gain little: the last doubling of them gained under "
            f"{100 * WORTHWHILE_GAIN:.0f} points. Look at the doubtful labels, and merge any "
            "classes that you find hard to tell apart."
        )


def assess(
    pool: Pool, examples: Examples, guesses: Guesses, labels: pd.DataFrame
) -> Assessment | None:
    """`labels` are the `examples`' rows, the oldest first. Return None if too few are fair."""
    fair = fair_sample(labels.assign(split=""), examples.example_of_row)
    scored = np.ones(len(labels), bool) if fair.rows is None else fair.rows
    if fair.warnings or min(scored.sum(), len(examples.text_ids)) < MIN_ROWS:
        return None
    truth = examples.task.indicators(examples.y, len(examples.classes)) > 0
    by_share = {}
    for share in CURVE_SHARES:
        count = round(share * len(labels))
        if len(subset := np.unique(examples.example_of_row[:count])) >= MIN_CURVE_LABELS:
            scores = pool.held_out_scores(examples, subset, guesses.graph_weight)
            right = (guesses.classifier.task.chosen(scores) == truth).all(1)[scored]
            by_share[share] = count, float(right.mean())
    gain = by_share[1][1] - by_share.get(1 / 2, (0, 0.0))[1]
    interval = wilson_interval(int(right.sum()), len(right))
    wider = with_wider_intervals({"accuracy": right.mean(), "accuracy_interval": interval})
    return Assessment(len(right), list(by_share.values()), wider["accuracy_interval"], gain)
