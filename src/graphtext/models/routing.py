"""Selective prediction: the confidence threshold that gives a requested precision.

The method is Learn then Test (Angelopoulos et al., https://arxiv.org/abs/2110.01052), with
fixed-sequence testing from two starts. Taking the lowest threshold that passes a test would not
do: among so many thresholds, some pass by luck.
"""

import math
from dataclasses import dataclass
from numbers import Real

import numpy as np

from ..core.errors import GraphtextError

# The shares of the held-out rows, surest first, at which a sequence of tests starts. The first
# serves a model that can answer few rows, and the second survives a few confident mistakes.
STARTS = (0.1, 0.5)
RISK = 0.1  # the greatest chance that a promise is false
SIGNIFICANCE = RISK / len(STARTS)  # of each test
# With few labels, the saved model is not the one that the folds scored. At a given confidence, it
# also makes about a quarter more mistakes on its own unlabelled rows. So the folds may use only
# this share of the mistakes that are allowed. It was chosen on banking77's training rows.
MISTAKES_BY_FOLDS = 0.7
MIN_BEST_EFFORT_ROWS = 10  # fewer right answers than this are no evidence for a threshold


@dataclass(frozen=True)
class Route:
    """The confidence threshold for a requested precision, and its results on held-out rows.

    `Classifier.route` returns it. A text is answered if its confidence is at least `threshold`.
    Printing a route describes it in a sentence.

    Attributes:
        precision: The requested share of correct answers, between 0 and 1.
        threshold: The lowest confidence that is answered.
        promised: Whether the precision is promised. At least 9 times in 10, a promise holds on new
            texts like the held-out ones. Without one, the threshold is the best-supported one.
        rows: The number of held-out rows. Near-copies count once.
        answered: How many of those rows reach the threshold.
        right: How many of the answered rows are predicted correctly.
        by_folds: Whether cross-validation scored the rows, so that they need a higher precision.

    Examples:
        >>> route = Route(0.95, threshold=0.8, promised=True, rows=200, answered=150, right=148)
        >>> route.coverage
        0.75
    """

    precision: float
    threshold: float
    promised: bool
    rows: int
    answered: int
    right: int
    by_folds: bool = False

    @property
    def coverage(self) -> float:
        """The share of the held-out rows that reach the threshold."""
        return self.answered / max(self.rows, 1)

    @property
    def refused(self) -> bool:
        """Whether even the held-out rows miss the precision, so that predicting is refused."""
        return not self.answered or self.right / self.answered < self.precision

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
            odds = "On new texts like those, such a promise holds at least 9 times in 10."
            return f"For {requested}, {result} {odds}"
        if not self.rows:
            return (
                f"The model has no held-out rows, so it cannot aim at {requested}. Label some rows "
                "and train again, or give a minimum confidence instead."
            )
        fix = "Label more rows and train again, or ask for a lower precision."
        if self.refused:
            return f"The model cannot reach {requested}. At best, {result} {fix}"
        needed = rows_needed(_target(self.precision, self.by_folds))
        return (
            f"There are too few labels to promise {requested}: that takes at least "
            f"{needed:,} right answers on held-out rows, and more for each "
            f"mistake. As a best effort, which may fall short, {result} {fix}"
        )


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


def choose_route(
    confidence: np.ndarray, right: np.ndarray, precision: float, by_folds: bool = False
) -> Route:
    """Choose a threshold from each held-out row's `confidence`, and whether it was `right`.

    The first of these rules that can be met decides:

    1. The lowest threshold that the tests accept. Only this is promised.
    2. Of those at which the held-out rows reach `precision`, the best supported: the one with the
       highest Clopper-Pearson lower bound.
    3. The best supported of all. That route is `refused`.

    Only the order of the confidences matters, so they need not be calibrated.
    """
    from scipy.special import betaincinv

    check_precision(precision)
    if not len(confidence):
        return Route(precision, 1.0, False, 0, 0, 0)
    order = np.argsort(-confidence, kind="stable")
    ranked = confidence[order]
    # Each distinct confidence is a candidate threshold. These are the last rows that each answers.
    ends = np.flatnonzero(np.diff(ranked, append=-1))
    answered, correct = ends + 1, right[order].cumsum()[ends]
    target = _target(precision, by_folds)
    chosen = _last_accepted(answered, correct, target)
    promised = chosen is not None
    if chosen is None:
        lower_bound = np.nan_to_num(betaincinv(correct, answered - correct + 1, SIGNIFICANCE))
        has_enough = answered >= min(MIN_BEST_EFFORT_ROWS, len(ranked))
        is_reached = (correct / answered >= aim for aim in (target, precision))
        chosen = int(np.lexsort((lower_bound, *is_reached, has_enough))[-1])
    counts = (len(ranked), int(answered[chosen]), int(correct[chosen]))
    return Route(precision, float(ranked[ends[chosen]]), promised, *counts, by_folds)


def _target(precision: float, by_folds: bool) -> float:
    """Return the precision that the held-out rows must show."""
    return 1 - MISTAKES_BY_FOLDS * (1 - precision) if by_folds else precision


def _last_accepted(answered: np.ndarray, correct: np.ndarray, precision: float) -> int | None:
    """Return the index of the lowest threshold that the tests accept, or None if they accept none.

    From each start, ever lower thresholds get an exact binomial test, until one fails. A sequence
    can accept a bad threshold only if the first bad one passes, so its length adds no risk.
    """
    from scipy.special import bdtr, bdtrin

    mistakes = answered - correct
    passes = bdtr(mistakes, answered, 1 - precision) <= SIGNIFICANCE
    # Test only where one more mistake is allowed, and at the end. The thresholds in between allow
    # no more mistakes among more rows, and would only stop a sequence early.
    sizes = bdtrin(np.arange(mistakes[-1] + 1), SIGNIFICANCE, 1 - precision)
    steps = np.unique(np.searchsorted(answered, [*sizes, np.inf]).clip(max=len(answered) - 1))
    accepted: list[int] = []
    for start in STARTS:
        sequence = steps[answered[steps] >= start * answered[-1]]
        accepted += sequence[np.logical_and.accumulate(passes[sequence])].tolist()
    return max(accepted, default=None)
