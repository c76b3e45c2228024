"""A sigmoid and a threshold for each label, from held-out rows.

Most labels have too few such rows to stand alone, so each is drawn toward what suits them all.
`scores` and `truth` are [rows, labels].
"""

import numpy as np

SLOPE_STD, INTERCEPT_STD = 0.25, 0.5  # of a label's sigmoid about the common one, in its logits
HALF_TRUST = 15  # a label with this many held-out examples is halfway to its own threshold
GRID = np.arange(1, 100) / 100
NEWTON_STEPS, LEAST_SLOPE = 50, 1e-3


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -logits))


def fit_temperature(scores: np.ndarray, truth: np.ndarray) -> float:
    """Return the T for which sigmoid(score / T) is likeliest."""
    return 1 / _common_sigmoid(scores, truth, intercept_std=1e-6)[0]


def fit_sigmoids(scores: np.ndarray, truth: np.ndarray) -> tuple[tuple[float, float], np.ndarray]:
    """Platt's method. Return the common slope and intercept, and each label's: [2, labels]."""
    slope, intercept = _common_sigmoid(scores, truth, intercept_std=10)
    logits = slope * scores.astype(np.float64) + intercept
    gains, shifts = _logistic(logits, _softened(truth), SLOPE_STD, INTERCEPT_STD)
    return (slope, intercept), np.stack([gains * slope, gains * intercept + shifts])


def choose_thresholds(probabilities: np.ndarray, truth: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the threshold with the best micro F1, and each label's, shrunk toward it.

    A label's own gives the best sum of micro and macro F1 while the others keep the common one.
    For its own F1 alone, a label that is hard to tell would be given far too often.
    """
    hits, given = (_counts_over(probabilities, weights) for weights in (truth, None))
    support = truth.sum(axis=0)
    involved = given + support
    common = float(_best(_f1(hits.sum(1, keepdims=True), involved.sum(1, keepdims=True)))[0])
    at = np.abs(GRID - common).argmin()
    micro = _f1(*(counts[at].sum() - counts[at] + counts for counts in (hits, involved)))
    own = _best(micro + _f1(hits, involved) / len(support))
    trust = support / (support + HALF_TRUST)
    return common, trust * own + (1 - trust) * common


def _counts_over(probabilities: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Count each label's rows over each threshold: [grid, labels]."""
    labels = probabilities.shape[1]
    cells = (np.searchsorted(GRID, probabilities) * labels + np.arange(labels)).ravel()
    counted = cells if weights is None else cells[weights.ravel()]
    counts = np.bincount(counted, minlength=(len(GRID) + 1) * labels).reshape(-1, labels)
    return counts[::-1].cumsum(axis=0)[::-1][1:]


def _f1(hits: np.ndarray, involved: np.ndarray) -> np.ndarray:
    return 2 * hits / np.maximum(involved, 1)


def _best(f1: np.ndarray) -> np.ndarray:
    """Return the middle of the thresholds that tie for each column's best F1."""
    best = f1 == f1.max(axis=0)
    return GRID @ best / best.sum(axis=0)


def _softened(truth: np.ndarray) -> np.ndarray:
    """Platt's pseudo-count, so that a few rows, all of them right, do not make a model certain."""
    ones = int(truth.sum())
    return np.where(truth, (ones + 1) / (ones + 2), 1 / (truth.size - ones + 2))


def _common_sigmoid(
    scores: np.ndarray, truth: np.ndarray, intercept_std: float
) -> tuple[float, float]:
    column = scores.astype(np.float64).reshape(-1, 1)
    slope, intercept = _logistic(column, _softened(truth).reshape(-1, 1), 30, intercept_std)[:, 0]
    return float(slope), float(intercept)


def _logistic(
    x: np.ndarray, targets: np.ndarray, slope_std: float, intercept_std: float
) -> np.ndarray:
    """Fit sigmoid(a x + b) to each column at once, with normal priors about a = 1 and b = 0."""
    mean, precision = np.array([[1.0], [0.0]]), np.array([[slope_std], [intercept_std]]) ** -2.0

    def cost(line: np.ndarray) -> np.ndarray:
        logits = line[0] * x + line[1]
        data = (np.logaddexp(0, logits) - targets * logits).sum(axis=0)
        return data + (precision * (line - mean) ** 2).sum(axis=0) / 2

    line = np.repeat(mean, x.shape[1], axis=1)
    lowest, reach = cost(line), np.ones(x.shape[1])
    for _ in range(NEWTON_STEPS):
        p = sigmoid(line[0] * x + line[1])
        errors, weights = p - targets, p * (1 - p)
        da, db = np.stack([(errors * x).sum(0), errors.sum(0)]) + precision * (line - mean)
        aa, bb = np.stack([(weights * x * x).sum(0), weights.sum(0)]) + precision
        ab = (weights * x).sum(0)
        step = reach * np.stack([bb * da - ab * db, aa * db - ab * da]) / (aa * bb - ab**2)
        if np.abs(step).max(initial=0) < 1e-4:
            break
        tried = line - step
        tried[0] = tried[0].clip(min=LEAST_SLOPE)  # a higher score never speaks against its label
        now = cost(tried)
        better = now < lowest
        line, lowest = np.where(better, tried, line), np.where(better, now, lowest)
        reach = np.where(better, np.minimum(2 * reach, 1), reach / 4)
    return line
