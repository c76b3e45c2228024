"""How many rows can be answered at a given precision, judging by held-out rows."""

import math
from dataclasses import dataclass
from numbers import Real

import numpy as np

from ..core.errors import GraphtextError

SURE = 0.8  # that the true precision is at least the one asked for
CHANCE = 0.05  # a run of right answers that is likelier than this by luck promises nothing


@dataclass(frozen=True)
class Route:
    """Answer from the confidence `threshold` up.

    Of the `rows` held out, that answers `answered`, and `right` of those rightly. Unless
    `promised`, they are too few to show the precision, and the threshold is a best effort.
    """

    precision: float
    threshold: float
    promised: bool
    rows: int
    answered: int
    right: int

    @property
    def coverage(self) -> float:
        """The share of the held-out rows that is answered."""
        return self.answered / max(self.rows, 1)

    @property
    def columns(self) -> dict[str, float | bool]:
        """What a server adds to each answer, since its client sees no log."""
        return {"expected_coverage": self.coverage, "precision_promised": self.promised}

    def __str__(self) -> str:
        asked = f"{100 * self.precision:g}% precision"
        found = (
            f"a confidence of {self.threshold:.4f} or more answers {self.coverage:.0%} of the "
            f"{self.rows:,} held-out rows, and {self.right:,} of those {self.answered:,} are right."
        )
        if self.promised:
            return f"For {asked}, {found}"
        if self.answered:
            return (
                f"There are too few labels to promise {asked}. As a best effort, {found} "
                "Label more rows and train again, or ask for less."
            )
        if self.rows < rows_needed(self.precision):
            cause = (
                f"There are too few labels to promise {asked}: that takes at least "
                f"{rows_needed(self.precision):,} held-out rows, and the model has {self.rows:,}."
            )
        else:
            cause = f"The model cannot promise {asked}: its {self.rows:,} held-out rows fall short."
        return (
            f"{cause} Only a confidence of {self.threshold:.4f} or more is answered. "
            "Label more rows and train again, or ask for less."
        )


def rows_needed(precision: float) -> int:
    """Return how many answers, all of them right, it takes to show `precision`."""
    return math.ceil(math.log(CHANCE) / math.log(precision))


def check_precision(precision: object) -> None:
    if not (isinstance(precision, Real) and 0 < float(precision) < 1):
        raise GraphtextError(
            f"The precision must be above 0 and below 1, such as 0.95, but it is {precision!r}."
        )


def choose_route(confidence: np.ndarray, right: np.ndarray, precision: float) -> Route:
    """Return the lowest threshold whose held-out answers show `precision`.

    They show it if their Clopper-Pearson lower bound reaches it. Failing that, both their share of
    right answers and their mean confidence must, and nothing is promised.
    """
    from scipy.special import betaincinv

    check_precision(precision)
    order = np.argsort(-confidence, kind="stable")
    ranked = confidence[order]
    ends = np.flatnonzero(np.diff(ranked, append=-1))  # a threshold cannot part equal confidences
    answered, hits = ends + 1, right[order].cumsum()[ends]
    bound = betaincinv(hits, answered - hits + 1, 1 - SURE)
    shown = (bound >= precision) & (answered >= rows_needed(precision))
    likely = np.minimum(hits, ranked.cumsum()[ends]) >= precision * answered
    for promised, enough in ((True, shown), (False, likely)):
        if enough.any():
            last = np.flatnonzero(enough)[-1]
            counts = (len(ranked), int(answered[last]), int(hits[last]))
            return Route(precision, float(ranked[ends[last]]), promised, *counts)
    above_all = float(np.nextafter(ranked.max(initial=0), 2))
    return Route(precision, max(precision, above_all), False, len(ranked), 0, 0)
