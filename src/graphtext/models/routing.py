"""Selective prediction: the confidence threshold that gives a requested precision."""

import math
from dataclasses import dataclass
from numbers import Real

import numpy as np

from ..core.errors import GraphtextError

CONFIDENCE_LEVEL = 0.8  # of the one-sided lower bound on the precision
SIGNIFICANCE = 0.05  # sets the minimum number of answers: see `rows_needed`


@dataclass(frozen=True)
class Route:
    """The confidence threshold for a requested precision, and its results on held-out rows.

    `Classifier.route` returns it. A text is answered if its confidence is at least `threshold`.
    Printing a route describes it in a sentence.

    Attributes:
        precision: The requested share of correct answers, between 0 and 1.
        threshold: The lowest confidence that is answered.
        promised: Whether the held-out rows support the precision statistically. If not, the
            threshold is a best effort.
        rows: The number of held-out rows.
        answered: How many of those rows reach the threshold.
        right: How many of the answered rows are predicted correctly.

    Examples:
        >>> route = Route(0.95, threshold=0.8, promised=True, rows=200, answered=150, right=147)
        >>> route.coverage
        0.75
    """

    precision: float
    threshold: float
    promised: bool
    rows: int
    answered: int
    right: int

    @property
    def coverage(self) -> float:
        """The share of the held-out rows that reach the threshold."""
        return self.answered / max(self.rows, 1)

    @property
    def columns(self) -> dict[str, float | bool]:
        """The fields that a server adds to each prediction, since its client sees no log."""
        return {"expected_coverage": self.coverage, "precision_promised": self.promised}

    def __str__(self) -> str:
        requested = f"{100 * self.precision:g}% precision"
        result = (
            f"a confidence of {self.threshold:.4f} or more answers {self.coverage:.0%} of the "
            f"{self.rows:,} held-out rows, and {self.right:,} of those {self.answered:,} are right."
        )
        if self.promised:
            return f"For {requested}, {result}"
        fix = "Label more rows and train again, or ask for a lower precision."
        if self.answered:
            return (
                f"There are too few labels to promise {requested}. As a best effort, {result} {fix}"
            )
        if self.rows < rows_needed(self.precision):
            cause = (
                f"There are too few labels to promise {requested}: that takes at least "
                f"{rows_needed(self.precision):,} held-out rows, and the model has {self.rows:,}."
            )
        else:
            cause = (
                f"The model cannot promise {requested}: its {self.rows:,} held-out rows fall short "
                "of it at every threshold."
            )
        return f"{cause} Only a confidence of {self.threshold:.4f} or more is answered. {fix}"


def rows_needed(precision: float) -> int:
    """Return the fewest answered rows that can support a promise of `precision`: 59 for 0.95.

    With fewer, a model of lower precision could get them all right by luck over 5% of the time.
    """
    return math.ceil(math.log(SIGNIFICANCE) / math.log(precision))


def check_precision(precision: object) -> None:
    if not (isinstance(precision, Real) and 0 < float(precision) < 1):
        raise GraphtextError(
            f"The precision must be above 0 and below 1, such as 0.95, but it is {precision!r}."
        )


def choose_route(confidence: np.ndarray, right: np.ndarray, precision: float) -> Route:
    """Choose a threshold from each held-out row's `confidence`, and whether it was `right`.

    The first of these rules that can be met decides:

    1. The lowest threshold at which the Clopper-Pearson lower bound reaches `precision`, with at
       least `rows_needed` answers. Only this is promised.
    2. The lowest at which both the observed precision and the mean confidence reach it.
    3. A threshold above every held-out row's confidence, and no lower than `precision`.
    """
    from scipy.special import betaincinv

    check_precision(precision)
    order = np.argsort(-confidence, kind="stable")
    ranked = confidence[order]
    # Each distinct confidence is a candidate threshold. These are the last rows that each answers.
    ends = np.flatnonzero(np.diff(ranked, append=-1))
    answered, correct = ends + 1, right[order].cumsum()[ends]
    lower_bound = betaincinv(correct, answered - correct + 1, 1 - CONFIDENCE_LEVEL)
    is_supported = (lower_bound >= precision) & (answered >= rows_needed(precision))
    is_plausible = np.minimum(correct, ranked.cumsum()[ends]) >= precision * answered
    for promised, is_acceptable in ((True, is_supported), (False, is_plausible)):
        if is_acceptable.any():
            last = np.flatnonzero(is_acceptable)[-1]
            counts = (len(ranked), int(answered[last]), int(correct[last]))
            return Route(precision, float(ranked[ends[last]]), promised, *counts)
    above_all = float(np.nextafter(ranked.max(initial=0), 2))
    return Route(precision, max(precision, above_all), False, len(ranked), 0, 0)
